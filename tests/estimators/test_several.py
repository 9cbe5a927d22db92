"""An estimator that is fitted on several targets."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.preprocessing import FunctionTransformer

import blindfit
from blindfit import BlindfitClassifier, BlindfitRegressor, Candidate, InputError
from blindfit.search import sharing

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

STORED = Path(__file__).parents[1] / "stored"
QUICK = {"candidates": ["linear"], "cv": 3, "n_jobs": 1, "random_state": 0}


def table(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    y = pd.DataFrame({"price": 1e4 + 100 * (X[:, 0] + X[:, 1] ** 2 + 0.2 * rng.normal(size=n))})
    y["sold"] = X[:, 0] + X[:, 2] > -0.4
    y["size"] = np.array(["small", "medium", "large"])[np.digitize(X[:, 1], [-0.5, 0.5])]
    return X, y


@pytest.fixture(scope="module")
def fitted():
    X, y = table(150, 0)
    y = y.astype({"sold": "boolean"}).mask(np.random.default_rng(0).random(y.shape) < 0.2)
    return BlindfitRegressor(preset="fast", cv=3, n_jobs=1, random_state=0).fit(X, y), y


def test_each_target_is_learned_with_its_own_estimate_and_error_bars(fitted):
    (model, labels), (X, y) = fitted, table(1000, 1)
    predicted = model.predict(X)
    scores = [np.sqrt(np.mean((predicted[:, 0] - y.price) ** 2))]
    scores += [np.mean(predicted[:, k] == y.iloc[:, k]) for k in (1, 2)]
    assert scores[0] < 0.35 * y.price.std() and min(scores[1:]) > 0.88
    assert [each.metric for each in model.estimate_] == ["rmse", "accuracy", "accuracy"]
    for each, score in zip(model.estimate_, scores, strict=True):
        assert abs(each.value - score) < each.high - each.low
    (low, high), sets = model.predict_interval(X)[0].T, model.predict_set(X)
    assert 0.83 < np.mean((low <= y.price) & (y.price <= high)) < 0.98
    assert sets[0] is None and sets[2][y[["size"]].to_numpy() == model.classes_[2]].mean() > 0.85
    assert np.isnan(model.oof_predictions_[0]).tolist() == labels.price.isna().tolist()
    assert model.score(X, y[["size", "price", "sold"]]) == model.score(X, y) > 0.88
    assert set(model.leaderboard_.status) <= {"done", "dropped early"}


def test_one_targets_model_gives_the_same_answers_and_can_decide(fitted, tmp_path):
    model, X = fitted[0], table(30, 1)[0]
    sold = model.targets_["sold"]
    assert sold.positive_ is True  # Though it is the commoner class.
    sold.decide(recall=0.9).save(tmp_path / "sold")
    found = blindfit.load(tmp_path / "sold").predict_proba(X)
    np.testing.assert_allclose(found, model.predict_proba(X)[1])
    np.testing.assert_allclose(model.predict_proba(X[:1])[1], found[:1])
    with pytest.raises(InputError, match=r"model.targets_\['price'\]"):
        model.distill(X)


def test_it_survives_saving_and_pickling(fitted, tmp_path):
    model, X = fitted[0], table(30, 1)[0]
    model.save(tmp_path / "m")
    for copy in (blindfit.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert (copy.predict(X) == model.predict(X)).all()
        assert copy.summary_.findings() == model.summary_.findings()


def test_the_stored_model_gives_its_recorded_results_in_onnx_too(tmp_path):
    import onnxruntime

    model, rows = blindfit.load(STORED / "several/mixed.blindfit"), pd.read_csv(STORED / "rows.csv")
    record = json.loads((STORED / "several/mixed.json").read_text())
    blindfit.export_onnx(model, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    feed = {name: rows[[name]].to_numpy(object if name == "colour" else float) for name in rows}
    assert list(model.targets_) == list(record)
    for position, (name, wanted) in enumerate(record.items()):
        assert model.estimate_[position].value == wanted.pop("estimate")
        assert model.unfamiliar(rows).tolist() == wanted.pop("unfamiliar")
        labels, found = wanted.pop("predict"), model.predict(rows)[:, position].tolist()
        assert found == pytest.approx(labels)
        for method, values in wanted.items():
            np.testing.assert_allclose(getattr(model, method)(rows)[position], values, atol=1e-7)
        outputs = {"prediction": labels}
        if "predict_proba" in wanted:
            outputs = {"probabilities": wanted["predict_proba"]}
            assert session.run([f"{name}_label"], feed)[0].tolist() == labels
        for output, values in outputs.items():
            np.testing.assert_allclose(
                session.run([f"{name}_{output}"], feed)[0], values, atol=1e-4
            )


@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame, pl.DataFrame]
)
def test_flags_come_in_any_form_and_one_may_never_be_set(form):
    X = table(60, 0)[0]
    y = np.c_[X[:, :2] > 0, np.zeros(60)].astype(int)
    model = BlindfitClassifier(**QUICK).fit(X, form(y))
    assert model.predict(X).dtype.kind == "i" and np.mean(model.predict(X) == y) > 0.95
    assert [each.shape for each in model.predict_proba(X)] == [(60, 2)] * 3
    assert any("in one class" in notice for notice in model.summary_.notices)
    assert not hasattr(model, "predict_interval")


def test_a_single_column_is_one_target_also_after_a_fit_on_several():
    X = table(40, 0)[0]
    model = BlindfitRegressor(**QUICK).fit(X, X[:, :2])
    assert model.oof_predictions_.shape == (40, 2) and not hasattr(model, "predict_proba")
    with pytest.warns(UserWarning, match="column-vector"):
        assert model.fit(X, X[:, :1]).predict(X).shape == (40,)
    assert not hasattr(model, "targets_")


def test_a_representation_is_fitted_once_for_all_targets():
    fits = []

    class Counted(FunctionTransformer):
        def fit(self, X, y=None):
            fits.append(len(X))
            return super().fit(X)

    candidates = [Candidate("mine", Counted(), "linear")]
    BlindfitRegressor(**QUICK | {"candidates": candidates}).fit(*table(40, 0))
    assert fits == [40]


def test_ctrl_c_keeps_what_was_trained(monkeypatch):
    def race(search, original=sharing.race):
        original(search)
        raise KeyboardInterrupt

    monkeypatch.setattr(sharing, "race", race)
    model, (X, y) = BlindfitRegressor(preset="fast", cv=2, n_jobs=1), table(60, 0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.summary_.interrupted and model.score(X, y) > 0.8


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda y: y.assign(price=np.nan), {}, "Target 'price': only 0 rows"),
        (lambda y: y.assign(size="big"), {}, "Target 'size': Every labelled row is in one class"),
        (lambda y: y.assign(price=["n/k", *y.price[1:]]), {}, "Column 'price', row 0"),
        (lambda y: y.assign(price=y.price[30:]), {"time_column": 0}, "Target 'price': its labels"),
        (lambda y: y[["price", "price"]], {}, "two columns named 'price'"),
        (lambda y: y[1:], {}, "inconsistent numbers"),
        (lambda y: np.zeros((40, 201)), {}, "at most 200"),
        (lambda y: y, {"positive": "maybe"}, "not one of any target's"),
    ],
)
def test_bad_targets_are_refused_by_name(change, options, message):
    X, y = table(40, 0)
    with pytest.raises(InputError, match=message):
        BlindfitRegressor(**QUICK, **options).fit(np.sort(X, axis=0), change(y))


def test_a_study_takes_one_target():
    with pytest.raises(InputError, match="it has 3 columns"):
        blindfit.tune(*table(40, 0))
