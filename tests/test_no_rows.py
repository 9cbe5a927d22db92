"""Tries to read rows and single values back from a model, its ONNX file and its report.

Each attempt must succeed with `store_rows=True`, which shows that it can.
"""

import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load as load_arrays
from scipy.spatial.distance import cdist

import blindfit
from blindfit import BlindfitClassifier, BlindfitRegressor, TextEncoder
from blindfit.inference.rows import Distances
from blindfit.problem.rows import row_keys
from blindfit.recipes import Jahrer, Romaszko

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.BlindfitWarning")
FAST = {"preset": "fast", "random_state": 0, "n_jobs": 1}
NUMBER = re.compile(r"\d[\d,]*\.?\d*(?:e[+-]?\d+)?")


def people(n=400):
    """Amounts so large that few other numbers of a model lie among them."""
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 3, n)
    shape = rng.normal(size=(n, 3)) + 3 * np.eye(3)[kind]
    X = pd.DataFrame(60_000 + 7_000 * shape, columns=["salary", "debt", "savings"]).round(2)
    X["bonus"] = np.where(np.arange(n) == 1, 123_456.78, np.nan)
    X["windfall"] = np.where(np.arange(n) == 3, 87_654.32, 0)
    X["town"] = np.where(np.arange(n) == 2, "Llanfair", np.array(["north", "south"])[kind % 2])
    amount = 250_000 + 20_000 * np.sin(shape[:, 0]) * shape[:, 1] + 9_000 * rng.normal(size=n)
    return X, kind, amount.round(2)


def first(values, n):
    return np.where(np.arange(len(values)) < n, values, np.nan)


def fit(regime, store_rows, encoder):
    X, kind, amount = people()
    options = FAST | {"store_rows": store_rows}
    if regime == "handful":
        return BlindfitClassifier(**options).fit(X, first(kind, 12)), X
    if regime == "classes":
        model = BlindfitClassifier(candidates=["kernel", "ranked_kernel"], **options)
        return model.fit(X, first(kind, 120), sample_weight=amount), X
    if regime == "rare":
        is_rare = X["salary"] > X["salary"].quantile(0.96)
        return BlindfitClassifier(**options).fit(X, first(is_rare, 200)), X
    if regime == "number":
        return BlindfitRegressor(**options).fit(X, first(amount, 120)), X
    if regime == "several":
        y = pd.DataFrame({"amount": first(amount, 100), "half": first(amount[::-1] / 2, 80)})
        return BlindfitRegressor(**options).fit(X, y), X
    rng, words = np.random.default_rng(0), ["the", "cat", "dog", "good", "bad", "is", "a", "very"]
    X = pd.DataFrame({"text": [" ".join(rng.choice(words, 9)) for _ in kind]})
    y = first(X["text"].str.contains("cat"), 60)
    return BlindfitClassifier(encoders={"text": TextEncoder(encoder)}, **options).fit(X, y), X


def values_among(numbers, text=""):
    """The cells of `people` that stand among these numbers, in single or double precision."""
    X, _, amount = people()
    cells = np.r_[X.select_dtypes(float).to_numpy().ravel(), amount, amount / 2]
    cells = cells[cells != 0]
    written = [float(found.replace(",", "")) for found in NUMBER.findall(text)]
    numbers = np.abs(np.concatenate([np.ravel(part) for part in [*numbers, written]], dtype=float))
    is_double = np.isin(cells, numbers)
    singles = numbers[(numbers < 1e30) & (numbers == numbers.clip(0, 1e30).astype(np.float32))]
    found = is_double | np.isin(cells.astype(np.float32), singles)
    return [*cells[found], *(["Llanfair"] * ("Llanfair" in text))]


def values_in_file(model, path):
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        arrays = load_arrays(archive.read("arrays.safetensors"))
        return values_among(arrays.values(), archive.read("manifest.json").decode())


def n_same(rows, stored):
    """How many of `stored` are a hundred times nearer to one of `rows` than those to each other."""
    rows = np.unique(rows[np.isfinite(rows).all(axis=1)], axis=0)
    if len(rows) < 50 or rows.shape[1] < 3:
        return 0
    usual = np.median(np.sort(cdist(rows[:100], rows), axis=1)[:, 1])
    return int(np.sum(cdist(stored, rows).min(axis=1) < usual / 100))


def rows_in_model(model, X, monkeypatch):
    """Every stored centre is compared with the real rows, in the form in which it meets them."""
    found, measure = [], Distances.apply

    def watching(self, rows):
        found.append(n_same(rows, self.rows))
        return measure(self, rows)

    with monkeypatch.context() as patch:
        patch.setattr(Distances, "apply", watching)
        model.predict(X), model.unfamiliar(X)
    for own in getattr(model, "targets_", {"": model}).values():
        if (anchors := own.fitted_.head.anchors) is not None:
            found.append(n_same(own.fitted_.represented(own.schema_.encode(X)), anchors))
    return sum(found)


def read_onnx(model, X, path):
    """The values in the graph, and how many rows of its matrices equal a real row at some step."""
    onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    blindfit.export_onnx(model, path, inputs="columns")
    graph = onnx.load(path)
    arrays = [onnx.numpy_helper.to_array(tensor) for tensor in graph.graph.initializer]
    arrays = [array for array in arrays if array.dtype.kind == "f"]
    steps = {node.input[0] for node in graph.graph.node if node.op_type in ("Gemm", "MatMul")}
    graph.graph.output.extend(onnx.ValueInfoProto(name=name) for name in steps)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    encoded, given = model.schema_.encode(X), {}
    for each in session.get_inputs():
        if "string" in each.type:
            given[each.name] = X[[each.name]].to_numpy(object)
        elif each.name in X.select_dtypes(float):
            given[each.name] = X[[each.name]].to_numpy()
        else:
            given[each.name] = encoded.astype(float if "double" in each.type else np.float32)
    n_rows = sum(
        n_same(rows, array)
        for rows in session.run(sorted(steps), given)
        for array in arrays
        if array.shape[1:] == rows.shape[1:]
    )
    texts = [a.strings for node in graph.graph.node for a in node.attribute]
    return values_among(arrays, f"{texts} {graph.metadata_props}"), n_rows


REGIMES = ["handful", "classes", "rare", "number", "several", "vectors"]


@pytest.mark.parametrize("regime", REGIMES)
def test_a_default_model_gives_away_no_row_and_no_value(
    regime, text_encoder, tmp_path, monkeypatch
):
    model, X = fit(regime, BlindfitClassifier().store_rows, text_encoder)
    assert values_in_file(model, tmp_path / "model.blindfit") == []
    assert rows_in_model(blindfit.load(tmp_path / "model.blindfit"), X, monkeypatch) == 0
    assert read_onnx(model, X, tmp_path / "model.onnx") == ([], 0)
    blindfit.write_report(model, tmp_path / "report.html")
    page = re.sub(r"base64,[^\"')]*", "", (tmp_path / "report.html").read_text())
    assert values_among([], page) == []
    assert not model.summary_.stores_rows and not model.summary_.n_stored_rows
    pickled = pickle.dumps(model)
    assert not any(np.float64(cell).tobytes() in pickled for cell in people()[0]["salary"])


@pytest.mark.parametrize("regime", ["handful", "classes"])
def test_the_same_attempts_read_a_model_that_stores_rows(regime, tmp_path, monkeypatch):
    model, X = fit(regime, True, None)
    assert len(values_in_file(model, tmp_path / "model.blindfit")) > 0
    assert rows_in_model(model, X, monkeypatch) >= model.summary_.n_labelled
    assert model.summary_.stores_rows
    assert model.summary_.n_stored_rows == {"handful": 400, "classes": 120}[regime]
    if regime == "classes":
        values, n_rows = read_onnx(model, X, tmp_path / "model.onnx")
        assert values and n_rows >= 120


def test_recipes_and_distilled_copies_hold_no_value(tmp_path):
    X, kind, amount = people()
    original = BlindfitRegressor(candidates=["linear"], **FAST).fit(X[:100], amount[:100])
    small = {"n_folds": 2, "random_state": 0, "n_jobs": 1}
    for model in (
        original.distill(X[:40], validation=(X[100:200], amount[100:200]), n_jobs=1),
        Romaszko(n_components=4, filter_iterations=2, max_epochs=2, **small).fit(X, kind),
        Jahrer(n_nets=1, autoencoder_epochs=1, max_epochs=1, **small).fit(X[:80], kind[:80]),
    ):
        assert values_in_file(model, tmp_path / "model.blindfit") == []


def test_a_column_whose_mean_would_tell_one_value_is_left_out():
    X, kind, _ = people()
    X["flag"] = np.arange(len(X)) == 4
    model = BlindfitClassifier(candidates=["linear"], **FAST).fit(X, first(kind, 60))
    left_out = [column.name for column in model.schema_.columns if column.kind == "ignored"]
    assert left_out == ["bonus", "windfall"] and "'bonus', 'windfall'" in model.summary_.notices[0]


def test_made_up_amounts_keep_the_errors_and_the_odd_label():
    X, _, amount = people(200)
    amount[7] *= 100
    model = BlindfitRegressor(candidates=["extra_trees"], **FAST).fit(X, amount)
    known = model.fitted_.head.evidence
    assert known.suspects[0] == 7
    usual = ~np.isin(np.arange(200), known.suspects)
    made_up, real = ((y - known.oof[:, 0])[usual] for y in (known.y, amount))
    assert np.allclose([made_up.mean(), made_up.std()], [real.mean(), real.std()])
    assert not np.isclose(known.y, amount).any()


def test_short_hashes_know_their_rows_and_no_others():
    X, kind, _ = people(200)
    model = BlindfitClassifier(candidates=["linear"], **FAST).fit(X[["salary"]], kind)
    known = model.fitted_.head.evidence
    assert known.key_bits == 24
    others = np.random.default_rng(0).integers(-(2**63), 2**63, 500_000)
    assert np.isin(known.shortened(others), known.row_keys).any()
    assert not known.recognises(others).any()
    assert known.recognises(row_keys(X[["salary"]].to_numpy()[:1])).all()
