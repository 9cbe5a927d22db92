"""Awkward labels and tables, through the whole search."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import KFold

from blindfit import BlindfitClassifier, BlindfitRegressor, BlindfitWarning, load
from blindfit.problem.metrics import REGRESSION_METRICS, classification_metrics

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
CLASSIFICATION_METRICS = tuple(classification_metrics(2, 1))
QUICK = {"candidates": ["linear", "scaled_kernel"], "random_state": 0}
FAST = {"preset": "fast", "random_state": 0}


def test_with_twenty_rows_and_an_obvious_rule_every_candidate_beats_a_constant(blobs):
    X, y = blobs(20, gap=8)
    model = BlindfitClassifier(random_state=0).fit(X[:, :3], y)
    assert {"lightgbm", "extra_trees", "whitened_nets"} <= set(model.leaderboard_.candidate)
    assert model.leaderboard_.score.min() >= 0.8
    assert model.leaderboard_.weight.sum() == pytest.approx(1)


def test_a_class_of_one_row_is_kept_with_a_warning(blobs):
    X, y = blobs(60)
    with pytest.warns(BlindfitWarning, match="Too few"):
        model = BlindfitClassifier(**FAST).fit(X, np.r_[7, y[1:]], X_unlabeled=blobs(80, 1)[0])
    assert model.classes_.tolist() == [0, 1, 7]
    assert model.predict_proba(X).shape == (60, 3)


def test_five_positives_get_a_pooled_auc(blobs):
    X, y = blobs(555, share=5 / 555)
    model = BlindfitClassifier(metric="roc_auc", **QUICK).fit(X, y)
    assert model.estimate_.value == pytest.approx(roc_auc_score(y, model.oof_predictions_[:, 1]))
    assert model.estimate_.low < 0.8 < model.estimate_.value


@pytest.mark.parametrize(
    "metric", CLASSIFICATION_METRICS + REGRESSION_METRICS, ids=lambda m: m.name
)
def test_rows_of_little_weight_barely_count_with_each_metric(metric, blobs):
    X, y = blobs(160, gap=5)
    kind = BlindfitClassifier if metric in CLASSIFICATION_METRICS else BlindfitRegressor
    spoiled, weights = np.r_[y[:80], 1 - y[80:]], np.repeat([1, 1e-4], 80)
    model = kind(metric=metric.name, **QUICK).fit(X, spoiled, sample_weight=weights)
    assert np.mean(np.rint(model.predict(X)) == y) > 0.95
    assert abs(model.estimate_.value - metric.higher_is_better) < 0.25


@pytest.mark.parametrize(
    ("metric", "score"), [("balanced_accuracy", balanced_accuracy_score), ("f1", f1_score)]
)
def test_the_decision_rule_follows_the_metric(metric, score, blobs):
    (X, y), (X_new, y_new) = blobs(400, 0, 0.1, 1), blobs(4000, 1, 0.1, 1)
    plain, suited = (BlindfitClassifier(metric=m, **QUICK).fit(X, y) for m in (None, metric))
    assert score(y_new, suited.predict(X_new)) > score(y_new, plain.predict(X_new)) + 0.08
    assert suited.predict_proba(X_new)[:, 1].mean() == pytest.approx(0.1, abs=0.03)


def test_f1_is_that_of_the_class_with_a_plus_sign(blobs):
    X, y = blobs(400, 0, 0.1, 1)
    numbered, signed = (
        BlindfitClassifier(metric="f1", candidates=["linear"], cv=KFold(5)).fit(X, labels)
        for labels in (y, np.where(y, "+", "-"))
    )
    assert signed.estimate_.value == pytest.approx(numbered.estimate_.value, abs=0.02)
    assert signed.estimate_.value < 0.7
    assert np.mean((signed.predict(X) == "+") == numbered.predict(X)) > 0.99


def test_a_constant_target_is_predicted_exactly(blobs):
    X = blobs(30)[0]
    predicted = BlindfitRegressor(**FAST).fit(X, np.full(30, 0.1)).predict(X + 1)
    np.testing.assert_allclose(predicted, 0.1, rtol=1e-12)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e9), (0, 1e-9)])
def test_the_targets_units_do_not_matter(offset, scale, blobs):
    X = blobs(80)[0]
    y = X[:, 0] + X[:, 1] * X[:, 2] / 4
    names = ["linear", "scaled_kernel", "lightgbm", "extra_trees", "whitened_nets"]
    plain, moved = (
        BlindfitRegressor(candidates=names, **FAST).fit(X, target).leaderboard_.score
        for target in (y, offset + scale * y)
    )
    np.testing.assert_allclose(moved / scale, plain, rtol=0.05)


def test_timestamps_a_second_apart_are_learned_from():
    seconds = np.random.default_rng(0).permutation(60)
    model = BlindfitClassifier(**FAST).fit(1.7e9 + seconds[:, None], seconds >= 30)
    assert model.leaderboard_.score.min() > 0.9


def test_with_every_column_constant_the_model_is_the_class_shares(tmp_path):
    with pytest.warns(BlindfitWarning, match="constant"):
        model = BlindfitClassifier().fit(np.ones((40, 3)), [0] * 30 + [1] * 10)
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").predict_proba([[5, 1, 1]])[0] == pytest.approx([0.75, 0.25])


def test_a_table_of_only_text_fits():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.choice(["x", "y", "z"], 60), "b": rng.choice(["p", "q"], 60)})
    y = (X.a == "x") | (X.b == "p")
    assert BlindfitClassifier(**FAST).fit(X, y, X_unlabeled=X).score(X, y) == 1


def test_twenty_thousand_columns_and_a_hundred_rows_fit():
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    X = rng.normal(size=(100, 20_000)).astype("f4")
    X[:, :500] += y[:, None]
    assert BlindfitClassifier(cv=2, **FAST).fit(X, y).estimate_.value > 0.9


def test_copies_of_rows_do_not_inflate_the_estimate():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(60, 5)), (4, 1)), np.tile(np.arange(60) % 2, 4)
    with pytest.warns(BlindfitWarning, match="180 labelled rows are copies"):
        model = BlindfitClassifier(candidates=["extra_trees"], **FAST).fit(X, y, X_unlabeled=X)
    assert model.estimate_.low < 0.5 and not model.summary_.is_corrected


def test_shuffled_labels_teach_nothing_and_the_summary_says_so(blobs):
    X, y = blobs(120)
    shuffled = np.random.default_rng(1).permutation(y)
    model = BlindfitClassifier(**FAST).fit(X, shuffled, X_unlabeled=blobs(200, 1)[0])
    assert model.estimate_.low < model.summary_.baseline == 0.5
    assert "Nothing was learned" in model.summary_.findings()[1]


@pytest.mark.parametrize("kind", ["elsewhere", "other shares"])
def test_unlike_unlabelled_rows_do_no_harm_and_are_noticed(kind, blobs):
    (X, y), (X_new, y_new) = blobs(150), blobs(2000, 1)
    unlabelled = blobs(600, 2)[0] * 3 + 10 if kind == "elsewhere" else blobs(600, 2, 0.92)[0]
    with pytest.warns(BlindfitWarning, match="unlabelled rows"):
        model = BlindfitClassifier(**FAST).fit(X, y, X_unlabeled=unlabelled)
    without = BlindfitClassifier(**FAST).fit(X, y)
    assert model.score(X_new, y_new) > without.score(X_new, y_new) - 0.015


def test_unlabelled_rows_help_where_classes_form_clusters(tmp_path):
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order], y[order]
    hidden = np.where(np.arange(1200) < 80, y[:1200], np.nan)
    model = BlindfitClassifier(**FAST).fit(X[:1200], hidden)
    without = BlindfitClassifier(**FAST).fit(X[:80], y[:80])
    assert model.score(X[1200:], y[1200:]) > without.score(X[1200:], y[1200:]) + 0.02
    assert model.summary_.unlabeled_gain.value > 0
    assert np.isnan(model.oof_predictions_).any(axis=1).tolist() == np.isnan(hidden).tolist()
    model.save(tmp_path / "m")
    np.testing.assert_allclose(load(tmp_path / "m").predict_proba(X), model.predict_proba(X))
