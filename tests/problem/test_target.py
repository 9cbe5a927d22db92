"""The kinds of target. `Counts` is the example of the contributing page."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import kl_div
from sklearn.metrics import get_scorer_names, mean_poisson_deviance

from blindfit import BlindfitRegressor
from blindfit.errors import InputError
from blindfit.inference.columns import Clip
from blindfit.problem.dataset import prepare
from blindfit.problem.metrics import Metric
from blindfit.problem.problem import build_problem
from blindfit.problem.target import TARGETS, NumberTarget, task_of_metric


def poisson_deviance(y, predictions, weights):
    return 2 * weights @ kl_div(y, predictions[:, 0].clip(0.01)) / weights.sum(axis=1)


@dataclass(frozen=True, eq=False)
class Counts(NumberTarget):
    task = "counts"

    def check(self, y, weights):
        if (y < 0).any() or (y % 1).any():
            raise InputError("Counts must be whole numbers from 0 up.")
        return []

    def metrics(self):
        return [Metric("deviance", poisson_deviance, higher_is_better=False), *super().metrics()]

    def calibration(self, strength):
        return Clip(0.01, 1e30)


rng = np.random.default_rng(0)
X = rng.normal(size=(150, 3))
Y = rng.poisson(np.exp(X[:, 0]))


def test_a_listed_kind_reads_checks_and_scores_its_labels(monkeypatch):
    monkeypatch.setitem(TARGETS, Counts.task, Counts)
    with pytest.raises(InputError, match="whole numbers"):
        prepare(X, Y + 0.5, task="counts")
    problem = build_problem(prepare(X, Y, task="counts"), cv=3, seed=0)
    means = np.exp(X[:, :1])
    assert problem.scorer.score(means) == pytest.approx(mean_poisson_deviance(Y, means[:, 0]))


def test_a_fit_blends_and_estimates_as_its_kind_of_target_says(monkeypatch):
    def fit():
        return BlindfitRegressor(candidates=["linear"], random_state=0, n_jobs=1).fit(X, Y)

    assert fit().predict(X).min() < 0
    monkeypatch.setitem(TARGETS, "regression", Counts)
    model = fit()
    assert model.predict(X).min() > 0
    estimate = model.summary_.estimate
    assert estimate.metric == "deviance"
    assert estimate.low < estimate.value < estimate.high < model.summary_.baseline


def test_each_named_scorer_belongs_to_the_task_that_it_can_score():
    ends = ("_error", "_error_score", "_deviance", "explained_variance", "r2")
    for name in get_scorer_names():
        assert task_of_metric(name) == ("regression" if name.endswith(ends) else "classification")
    assert task_of_metric("unheard_of") is None


def target(labels, **options):
    X = np.random.default_rng(0).normal(size=(len(labels), 2))
    return prepare(X, labels, task="classification", **options).target


@pytest.mark.parametrize(
    ("labels", "options", "wanted"),
    [
        (["fraud"] * 2 + ["ok"] * 6, {}, "fraud"),
        (["a", "b"] * 4, {}, "b"),
        (["+", "-"] * 4, {}, "+"),
        (["a"] * 2 + ["b"] * 6, {"sample_weight": [3] * 2 + [1] * 6}, "a"),
        (["a", "b"] * 4, {"sample_weight": [1, 9] * 4}, "a"),
        (["fraud"] * 2 + ["ok"] * 6, {"positive": "ok"}, "ok"),
        ([-1] * 2 + [1] * 6, {"positive": "+1"}, 1),
        ([0] * 6 + [1] * 2, {"positive": 0}, 0),
        ([False] * 2 + [True] * 6, {"positive": "true"}, True),
    ],
)
def test_the_positive_class_is_the_one_named_or_else_the_rarer(labels, options, wanted):
    found = target(labels, **options)
    assert found.classes[found.positive] == wanted


@pytest.mark.parametrize(
    ("labels", "message"), [("abab", r"one of the labels \('a', 'b'\)"), ("abcc", "one of two")]
)
def test_a_positive_class_that_cannot_be_is_refused(labels, message):
    with pytest.raises(InputError, match=message):
        target(list(labels), positive="c")


@pytest.mark.parametrize(("n_few", "rare"), [(3, True), (10, True), (15, False)])
def test_a_class_is_rare_up_to_a_tenth(n_few, rare):
    y = (np.arange(100) < n_few).astype(int)
    assert target(y).is_rare(y, np.ones(100)) is rare


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, 2] * 3 + [-1] * 30,
        [0.0, 1.0] * 3 + [-1.0] * 30,
        ["cat", "dog"] * 3 + ["-1"] * 30,
        ["cat", "dog"] * 3 + ["nan"] * 30,
    ],
)
def test_a_common_label_that_may_mean_unlabelled_is_refused_with_both_remedies(labels):
    with pytest.raises(InputError, match=r"^30 of .* leave their labels empty .* rename it"):
        target(labels)


@pytest.mark.parametrize(
    "labels", [[-1] * 30 + [1] * 3, [-1, 0, 1] * 9 + [-1] * 5, [-2, -1, 0, 1, 2] + [-1] * 20]
)
def test_minus_one_is_a_class_of_two_or_on_a_scale(labels):
    assert target(labels).classes.tolist() == sorted(set(labels))
