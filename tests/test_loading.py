"""Model files, stored as they were written. Every later release must open them."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from blindfit import export_onnx, load, write_report
from blindfit.inference.columns import FUNCTIONS
from blindfit.inference.records import OPERATIONS
from blindfit.loading import KINDS

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

STORED = Path(__file__).parent / "stored"
MODELS = sorted(STORED.glob("*.blindfit"))
ROWS = pd.read_csv(STORED / "rows.csv")

each_model = pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)


def expected(path):
    return json.loads(path.with_suffix(".json").read_text())


def assert_same(found, wanted, tolerance):
    if np.asarray(wanted).dtype.kind == "f":
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance / 100)
    else:
        assert found.tolist() == wanted


@each_model
def test_a_stored_model_gives_its_recorded_results(path):
    model, record = load(path), expected(path)
    assert (type(model).__name__, model.estimate_.value) == (record["kind"], record["estimate"])
    for method, wanted in record["results"].items():
        assert_same(getattr(model, method)(ROWS), wanted, 1e-6)


@each_model
def test_onnxruntime_gives_them_too(path, tmp_path):
    import onnxruntime

    export_onnx(load(path), tmp_path / "m.onnx")
    feed = {name: ROWS[[name]].to_numpy(object if name == "colour" else float) for name in ROWS}
    outputs = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feed)
    for method, found in zip(["predict", "predict_proba"], outputs, strict=False):
        assert_same(found, expected(path)["results"][method], 1e-4)


@pytest.mark.parametrize("name", ["every_operation", "romaszko", "net_regressor"])
def test_a_stored_model_has_a_report(name, tmp_path):
    write_report(load(STORED / f"{name}.blindfit"), tmp_path / "r.html", ROWS)
    assert "Map of the rows" in (tmp_path / "r.html").read_text("utf-8")


def test_the_stored_models_cover_every_kind_operation_and_function():
    assert {expected(path)["kind"] for path in MODELS} >= set(KINDS) - {"TableRegressor"}
    parts = [part for path in MODELS for part in load(path).fitted_.predictor.walk()]
    assert set(map(type, parts)) == set(OPERATIONS.values())
    assert {part.function for part in parts if hasattr(part, "function")} == set(FUNCTIONS)


def test_a_loaded_model_has_its_parameters():
    parameters = clone(load(STORED / "romaszko.blindfit")).get_params()
    assert (parameters["hidden_layer_sizes"], parameters["n_folds"]) == ((4,), 3)


def test_a_new_process_predicts_the_same_without_the_training_libraries():
    script = """
import json, sys, pandas, blindfit
rows = pandas.read_csv(sys.argv[1])
print(json.dumps([blindfit.load(path).predict(rows).tolist() for path in sys.argv[2:]]))
assert not {"torch", "lightgbm", "matplotlib", "optuna"} & set(sys.modules)
"""
    command = [sys.executable, "-c", script, STORED / "rows.csv", *MODELS]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    for path, found in zip(MODELS, json.loads(printed), strict=True):
        assert_same(np.array(found), expected(path)["results"]["predict"], 1e-6)


def test_one_row_needs_no_slow_import_and_the_model_is_still_an_estimator(tmp_path):
    path = STORED / "every_operation.blindfit"
    script = """
import copy, json, pickle, sys, polars, blindfit, blindfit.cli
row = polars.read_csv(sys.argv[1])[:1]
row.write_csv("row.csv")
every, models = blindfit.load(sys.argv[2]), [blindfit.load(sys.argv[3]) for _ in range(6)]
first = every.predict_proba(row)
try:
    blindfit.cli.main(["predict", sys.argv[2], "row.csv", "-o", "found.csv"])
except SystemExit as ending:
    assert not ending.code
slow = {"sklearn", "pandas", "numba", "scipy.sparse", "scipy.special"} & set(sys.modules)
assert not slow, slow
print(json.dumps([first.tolist(), every.predict_proba(row).tolist()]))

kind = getattr(blindfit, type(models[0]).__name__)
from sklearn.base import clone
whole = blindfit.load(sys.argv[3])
assert type(whole) is kind and isinstance(models[0], kind)
assert repr(models[1]) == repr(clone(models[2])) == repr(whole)
assert type(pickle.loads(pickle.dumps(models[3]))) is type(copy.deepcopy(models[4])) is kind
models[5].n_jobs = 7
assert models[5].get_params() == whole.get_params() | {"n_jobs": 7}
assert all(vars(model).keys() == vars(whole).keys() for model in models[1:])
"""
    command = [
        sys.executable,
        "-c",
        script,
        STORED / "rows.csv",
        path,
        STORED / "classifier.blindfit",
    ]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=tmp_path).stdout
    for found in json.loads(printed):
        assert_same(np.array(found), expected(path)["results"]["predict_proba"][:1], 1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory needs Linux")
def test_damaged_files_load_or_are_refused():
    outcomes = runpy.run_path(str(STORED.parent / "damaged_files.py"))["run"](MODELS, 200)
    assert [outcome for outcome in outcomes if outcome.startswith("FAILED")] == []
    assert {"loaded and predicted", "refused: altered", "refused: truncated"} <= set(outcomes)


@pytest.mark.skipif(sys.platform == "win32", reason="There is no kill -9")
def test_a_kill_while_saving_leaves_a_whole_file():
    command = [sys.executable, STORED.parent / "kill_while_saving.py", "--count=4"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert sum(int(line.split()[0]) for line in lines.splitlines()) == 4
