from functools import partial

import numpy as np
import pytest
from sklearn import metrics

from blindfit.errors import InputError
from blindfit.problem.target import ClassTarget, NumberTarget

rng = np.random.default_rng(0)
WEIGHTS = rng.random(200)


def find_metric(name, n_classes):
    return (ClassTarget(np.arange(n_classes)) if n_classes else NumberTarget()).metric(name)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_metrics_agree_with_scikit_learn(n_classes):
    y, p = rng.integers(n_classes, size=200), rng.integers(1, 5, (200, n_classes)).astype(float)
    p /= p.sum(axis=1, keepdims=True)
    label, weighted = p.argmax(axis=1), {"sample_weight": WEIGHTS}
    scores = p[:, 1] if n_classes == 2 else p
    expected = {
        "accuracy": metrics.accuracy_score(y, label, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, label, **weighted),
        "log_loss": metrics.log_loss(y, p, **weighted),
        "roc_auc": metrics.roc_auc_score(y, scores, multi_class="ovr", **weighted),
        "f1_macro": metrics.f1_score(y, label, average="macro", **weighted),
    }
    if n_classes == 2:
        expected["f1"] = metrics.f1_score(y, label, **weighted)
        expected["average_precision"] = metrics.average_precision_score(y, scores, **weighted)
    found = {name: find_metric(name, n_classes).score(y, p, WEIGHTS) for name in expected}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("r2", metrics.r2_score),
    ],
)
def test_regression_metrics_agree_with_scikit_learn(name, peer):
    y = 1e9 + rng.normal(size=200)
    predicted = y + rng.normal(size=200) / 2
    found = find_metric(name, 0).score(y, predicted[:, None], WEIGHTS)
    assert found == pytest.approx(peer(y, predicted, sample_weight=WEIGHTS))


@pytest.mark.parametrize(
    ("name", "n_classes", "remedy"), [("rmse", 2, "accuracy"), ("f1", 3, "f1_macro")]
)
def test_a_metric_that_does_not_fit_the_task_names_one_that_does(name, n_classes, remedy):
    with pytest.raises(InputError, match=remedy):
        find_metric(name, n_classes)


def test_average_precision_is_that_of_the_positive_class_under_each_weighting():
    y, p = (rng.random(200) < 0.9).astype(int), rng.random(200).round(1)
    metric, weightings = (
        ClassTarget(np.arange(2), 0).metric("average_precision"),
        rng.poisson(1, (5, 200)),
    )
    wanted = [metrics.average_precision_score(y == 0, p, sample_weight=w) for w in weightings]
    assert metric.compute(y, np.c_[p, 1 - p], weightings) == pytest.approx(wanted)
    assert metric.score(np.ones(200, int), np.c_[p, 1 - p]) == 0


def test_among_many_classes_resampled_roc_auc_is_close_to_the_exact_one():
    y = np.arange(800) % 40
    p, weightings = rng.random((800, 40)) + 0.3 * np.eye(40)[y], rng.exponential(size=(50, 800))
    metric = find_metric("roc_auc", 40)
    exact = np.array([metric.score(y, p, weights) for weights in weightings])
    assert np.abs(metric.compute(y, p, weightings) - exact).max() < exact.std()


@pytest.mark.parametrize(
    ("scorer", "name"),
    [
        (metrics.make_scorer(metrics.max_error, greater_is_better=False), "neg_max_error"),
        (metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.9), "mean_pinball_loss"),
        (metrics.make_scorer(lambda y, predicted: 0.0), "score"),
        (partial(metrics.check_scoring, None), "check_scoring"),
        (lambda model, X, y: 0.0, "score"),
    ],
)
def test_a_scorer_is_named_for_its_function_and_its_sign(scorer, name):
    assert NumberTarget().metric(scorer).name == name
