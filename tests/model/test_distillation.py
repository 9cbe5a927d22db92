import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.svm import SVC

from blindfit import (
    BlindfitClassifier,
    BlindfitRegressor,
    BlindfitWarning,
    InputError,
    export_onnx,
    load,
)
from blindfit.inference.composite import Foreign
from blindfit.inference.rows import Distances
from blindfit.model.distillation import copy, nets
from blindfit.model.distillation.variations import variations

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    small = replace(nets._NETS, hidden=(32, 32), batch_size=128, min_steps=150, max_steps=150)
    monkeypatch.setattr(nets, "_NETS", small)
    monkeypatch.setattr(copy, "_WANTED_ROWS", 1500)


def table(n_rows, seed):
    """An amount that depends on a number, on whether it is missing, and on a category."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "city": rng.choice(list("pqr"), n_rows)})
    X.loc[rng.random(n_rows) < 0.2, "a"] = np.nan
    return X, X.a.fillna(0) + 2 * (X.city == "q") + 0.3 * rng.normal(size=n_rows)


@pytest.fixture(scope="module")
def regressor():
    return BlindfitRegressor(candidates=["scaled_kernel"], cv=2, random_state=0).fit(*table(150, 0))


def test_a_users_estimator_becomes_a_net_that_saves_and_exports(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    X = np.random.default_rng(0).normal(size=(1600, 3))
    y = np.where(X[:, 0] * X[:, 1] > 0, "same", "other")
    model = BlindfitClassifier(candidates=[SVC()], cv=2, random_state=0).fit(X[:200], y[:200])
    model.distill(X[200:600]).save(tmp_path / "m")
    small = pickle.loads(pickle.dumps(load(tmp_path / "m")))
    assert not any(isinstance(p, Foreign) for p in small.fitted_.predictor.walk())
    agreement, found = small.summary_.agreement, small.score(X[600:], model.predict(X[600:]))
    assert agreement.n_rows == 80
    assert max(agreement.low, 0.93) < found <= agreement.high
    export_onnx(small, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert session.run(["label"], {"X": X})[0].tolist() == small.predict(X).tolist()


def test_without_labels_a_copy_has_no_rows_no_estimate_and_no_error_bars(regressor):
    X = table(500, 2)[0]
    small = regressor.distill(table(60, 1)[0])
    assert np.abs(small.predict(X) - regressor.predict(X)).mean() < 0.08
    assert not any(isinstance(part, Distances) for part in small.fitted_.predictor.walk())
    assert not len(small.fitted_.head.evidence.y) and small.fitted_.head.evidence.row_keys is None
    assert small.feature_names_in_.tolist() == ["a", "city"]
    assert small.unfamiliar(X.assign(a=50.0)).all()
    assert "only 49 real rows" in small.summary_.notices[0]
    with pytest.raises(AttributeError, match="never saw"):
        small.estimate_  # noqa: B018
    with pytest.raises(InputError, match="never saw"):
        small.predict_interval(X)


def test_validation_rows_score_the_copy_unless_the_original_learned_from_them(regressor):
    (X, y), (X_new, y_new), seen = table(300, 3), table(3000, 4), table(150, 0)
    mixed = [pd.concat(parts, ignore_index=True) for parts in zip((X, y), seen, strict=True)]
    with pytest.warns(BlindfitWarning, match="validation rows were left out"):
        small = regressor.distill(table(400, 1)[0], validation=mixed)
    new = X.a.notna()  # A row without its number is a copy of a training row.
    errors = (small.predict(X) - y)[new]
    assert small.estimate_.value == pytest.approx(np.sqrt(np.mean(errors**2)))
    low, high = small.predict_interval(X_new, 0.8).T
    assert np.mean((low <= y_new) & (y_new <= high)) == pytest.approx(0.8, abs=0.06)
    with pytest.raises(InputError, match="Only 0 of the 150 validation rows are new"):
        regressor.distill(X, validation=seen)


def test_the_decision_rule_is_kept_without_its_figures():
    X, y = table(1500, 0)
    model = BlindfitClassifier(candidates=["linear"], random_state=0).fit(X[:300], y[:300] > 2)
    keen = model.decide(share=0.5)
    small = keen.distill(X[300:])
    assert small.predict(X).mean() == pytest.approx(keen.predict(X).mean(), abs=0.08)
    assert small.predict(X).mean() > model.predict(X).mean() + 0.15
    assert not hasattr(small, "decision_")


def test_sparse_rows_stay_sparse(monkeypatch):
    X = sparse.random_array((1100, 2000), density=0.01, format="lil", random_state=0)
    y = np.arange(1100) % 2
    X[np.arange(1100), y] = 1
    X = X.tocsr()
    model = BlindfitClassifier(candidates=["tf_idf_linear"], cv=2)
    small = model.fit(X[:200], y[:200], X_unlabeled=X[200:]).distill(X[200:800])
    assert "topics" in small.summary_.leaderboard[0].description
    assert small.score(X[800:], model.predict(X[800:])) > 0.95


@pytest.mark.parametrize("name", ["classifier", "jahrer_regressor", "romaszko"])
def test_a_file_of_the_release_is_copied(name, tmp_path):
    model = load(STORED / "release_1" / f"{name}.blindfit")
    X = pd.read_parquet(STORED / "release_1" / "train.parquet")
    model.distill(X).save(tmp_path / "m")
    small = load(tmp_path / "m")
    assert small.schema_ == model.schema_
    assert small.score(X, model.predict(X)) > 0.85


def test_the_held_back_rows_and_their_copies_teach_nothing(regressor, monkeypatch):
    taught, train_copy = [], copy.train_copy
    monkeypatch.setattr(copy, "train_copy", lambda *a: taught.append(a[1]) or train_copy(*a))
    X = table(100, 1)[0].dropna()[:50]
    agreement = regressor.distill(pd.concat([X, X, X])).summary_.agreement
    assert agreement.n_rows == 30
    assert np.isin(X.a, taught[0][:, 0]).sum() == 40


def test_too_few_rows_are_refused(regressor):
    with pytest.raises(InputError, match="at least 20 rows, and there are 5"):
        regressor.distill(table(5, 0)[0])


def test_variations_keep_categories_flags_and_ties():
    rng = np.random.default_rng(0)
    t = rng.normal(size=50)
    rows = np.c_[t, 2 * t, rng.integers(2, size=50), rng.integers(7, size=50)]
    made = variations(rows, [0, 0, 0, 9], 5000, rng)
    np.testing.assert_allclose(made[:, 1], 2 * made[:, 0], atol=1e-12)
    assert len(np.unique(made[:, 0])) > 4000
    assert set(made[:, 2]) == {0, 1}
    assert set(made[:, 3][~np.isnan(made[:, 3])]) == set(range(9))


def test_a_rare_class_that_the_copy_loses_is_named():
    theirs, classes = np.repeat([0, 1], [970, 30]), np.array(["no", "yes"])
    (notice,) = copy._weakest_class(theirs, theirs * (np.arange(1000) < 980), classes)
    assert "30 held-back rows that the original labels 'yes', the copy agrees on only 10" in notice
    assert not copy._weakest_class(theirs, theirs, classes)
