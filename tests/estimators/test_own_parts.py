"""A user's own learner, metric and folds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import PredefinedSplit, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from blindfit import (
    BlindfitClassifier,
    BlindfitRegressor,
    BlindfitWarning,
    Candidate,
    InputError,
    export_onnx,
    load,
)

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
LINEAR = {"candidates": ["linear"], "random_state": 0}


@pytest.mark.parametrize(
    "estimator",
    [SVC(), RidgeClassifier(), KNeighborsClassifier(), make_pipeline(StandardScaler(), SVC())],
    ids=str,
)
def test_an_estimator_predicts_and_pickles_but_is_not_stored(estimator, blobs, tmp_path):
    (X, y), (X_new, y_new) = blobs(100), blobs(500, 1)
    names = np.array(["no", "yes"])
    model = BlindfitClassifier(candidates=[Candidate("mine", "standard", estimator)])
    model = pickle.loads(pickle.dumps(model.fit(X, names[y])))
    assert model.score(X_new, names[y_new]) > 0.85
    assert not hasattr(estimator, "classes_")
    for store in (model.save, lambda path: export_onnx(model, path)):
        with pytest.raises(InputError, match=r"'mine' \(\w+\).*distill"):
            store(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_default_keeps_ours_and_the_self_training_beside_a_users_estimator(blobs):
    candidates = ["default", LogisticRegression(), "linear", SVC(kernel="wrong")]
    model = BlindfitClassifier(preset="fast", candidates=candidates, cv=2, random_state=0)
    board = model.fit(*blobs(80), X_unlabeled=blobs(100, 1)[0]).leaderboard_.set_index("candidate")
    assert {"linear", "lightgbm", "graph_student", "LogisticRegression"} <= set(board.index)
    assert board.score["LogisticRegression"] > 0.85
    assert "'wrong'" in board.status["SVC"]
    assert any("SVC failed" in notice for notice in model.summary_.notices)


def test_a_pipeline_gets_the_columns_by_name_and_the_labels_as_given():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"city": rng.choice(["Oslo", "Rome", "Bern"], 90), "size": rng.random(90)})
    y = np.where(X.city == "Rome", "south", "north")
    picker = make_column_transformer(
        (OneHotEncoder(categories=[["Bern", "Oslo", "Rome"]]), ["city"])
    )
    pipeline = make_pipeline(picker, LogisticRegression(class_weight={"south": 2, "north": 1}))
    assert BlindfitClassifier(candidates=pipeline).fit(X, y).score(X, y) == 1


def test_missing_values_reach_only_an_estimator_that_takes_them(blobs):
    X, y = blobs(120, gap=0)
    X[y == 1, 0] = np.nan
    both = [HistGradientBoostingClassifier(max_iter=10), LogisticRegression()]
    board = BlindfitClassifier(candidates=both, cv=2).fit(X, y).leaderboard_
    assert board.status.tolist() == ["done", "done"]
    assert board.score[0] == 1 > 0.7 > board.score[1]


def test_sample_weights_reach_the_last_step_of_a_pipeline(blobs):
    X = blobs(100)[0]
    y, weights = np.r_[X[:50, 0], -X[50:, 0]], np.repeat([1, 1e-6], 50)
    model = BlindfitRegressor(candidates=make_pipeline(StandardScaler(), LinearRegression()))
    np.testing.assert_allclose(
        model.fit(X, y, sample_weight=weights).predict(X), X[:, 0], atol=1e-3
    )


def test_an_estimator_of_the_other_kind_is_refused(blobs):
    with pytest.raises(InputError, match="LinearRegression does not suit classification"):
        BlindfitClassifier(candidates=[LinearRegression()]).fit(*blobs(40))


def test_a_scorer_drives_the_blend_and_keeps_its_sign(blobs):
    X, y = blobs(300)[0], np.random.default_rng(1).normal(size=300)
    high = Candidate("high", None, DummyRegressor(strategy="quantile", quantile=0.9))
    pinball = metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False)
    plain, own = (
        BlindfitRegressor(candidates=["linear", high], metric=metric, random_state=0).fit(X, y)
        for metric in (None, pinball)
    )
    assert abs(plain.predict(X).mean()) < 0.3
    assert 0.8 < own.predict(X).mean() < 1.5  # The 90th percentile is 1.28.
    assert own.leaderboard_.candidate[0] == "high"
    estimate = own.estimate_
    assert estimate.metric == "neg_mean_pinball_loss"
    assert estimate.value == pytest.approx(
        -metrics.mean_pinball_loss(y, own.oof_predictions_, alpha=0.9)
    )
    assert estimate.low < estimate.value < estimate.high < 0


def test_a_scorers_name_is_scored_on_pooled_predictions_and_survives_saving(blobs, tmp_path):
    X, y = blobs(200, gap=1)
    labels = np.array(["a", "b"])[y]
    BlindfitClassifier(metric="neg_brier_score", **LINEAR).fit(X, labels).save(tmp_path / "m")
    model = load(tmp_path / "m")
    expected = -metrics.brier_score_loss(y, model.oof_predictions_[:, 1])
    assert (model.estimate_.metric, model.estimate_.value) == (
        "neg_brier_score",
        pytest.approx(expected),
    )


def test_a_scorer_of_labels_moves_the_decision(blobs):
    (X, y), (X_new, y_new) = blobs(400, 0, 0.1, 1), blobs(3000, 1, 0.1, 1)
    f2 = metrics.make_scorer(metrics.fbeta_score, beta=2)
    plain, own = (BlindfitClassifier(metric=m, cv=2, **LINEAR).fit(X, y) for m in (None, f2))
    assert f2(own, X_new, y_new) > f2(plain, X_new, y_new) + 0.15


@pytest.mark.parametrize(
    ("metric", "advice"),
    [
        (metrics.f1_score, "make_scorer"),
        ("neg_mean_squared_error", "cannot score this target"),
        ("acuracy", "one of accuracy"),
    ],
)
def test_a_metric_that_cannot_work_is_refused_before_training(metric, advice, blobs):
    with pytest.raises(InputError, match=advice):
        BlindfitClassifier(metric=metric).fit(blobs(30)[0], list("abc") * 10)


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(4),
        ShuffleSplit(3, test_size=0.3, random_state=0),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        PredefinedSplit([-1] * 70 + [0] * 50),
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.parametrize("kind", [BlindfitClassifier, BlindfitRegressor])
def test_any_splitter_works_and_unscored_rows_are_nan(kind, cv, blobs, tmp_path):
    X, y = blobs(120, gap=4)
    scored = np.isin(np.arange(120), np.concatenate([test for _, test in cv.split(X)]))
    candidates = ["linear", "extra_trees", "whitened_nets"]
    kind(cv=cv, candidates=candidates, preset="fast").fit(X, y).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert (
        np.isfinite(model.oof_predictions_.reshape(120, -1)).all(axis=1).tolist() == scored.tolist()
    )
    assert np.mean(np.rint(model.predict(X)) == y) > 0.95
    bars = model.predict_set if kind is BlindfitClassifier else model.predict_interval
    assert bars(X).shape == (120, 2)


def drifting(n_rows=400):
    """The sign of the first column's effect turns over time. The rows are not in time order."""
    rng = np.random.default_rng(0)
    day, X = rng.permutation(n_rows), pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    y = X.a * np.cos(day / n_rows * 4) + 0.1 * rng.normal(size=n_rows)
    return X.assign(when=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")), y, day


def test_drift_is_noticed_unless_the_folds_follow_time():
    X, y, day = drifting()
    with pytest.warns(BlindfitWarning, match="changes along 'when'.*may flatter"):
        BlindfitRegressor(**LINEAR).fit(X, y)
    in_order = np.argsort(day)
    with pytest.warns(BlindfitWarning, match="first rows to the last.*may flatter"):
        BlindfitRegressor(**LINEAR).fit(X.iloc[in_order, :2], y[in_order])
    model = BlindfitRegressor(time_column="when", **LINEAR).fit(X, y)
    assert model.summary_.notices == ()
    assert np.isnan(model.oof_predictions_).tolist() == (day < 200).tolist()
    assert "from earlier rows only" in model.summary_.findings()[0]


def test_a_table_that_is_steady_or_sorted_by_its_class_shows_no_drift(blobs):
    X, y = blobs(300)
    for rows in (np.arange(300), np.argsort(y)):
        assert BlindfitClassifier(**LINEAR).fit(X[rows], y[rows]).summary_.notices == ()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time_column": "then"}, "no time column 'then'"),
        ({"time_column": "kind"}, "must hold dates or numbers"),
        ({"time_column": "gaps"}, "1 labelled rows have no time"),
        ({"time_column": "when", "cv": TimeSeriesSplit()}, "count of folds"),
    ],
)
def test_a_time_column_that_cannot_order_the_rows_is_refused(options, cause):
    X, y, day = drifting(40)
    X = X.assign(kind=["p", "q"] * 20, gaps=np.where(day == 3, np.nan, X.a))
    with pytest.raises(InputError, match=cause):
        BlindfitRegressor(**options).fit(X, y)
