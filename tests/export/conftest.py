import time

import numpy as np
import onnx
import onnxruntime
import pytest

from blindfit.estimators.table_model import TableClassifier, TableRegressor
from blindfit.export import export_onnx
from blindfit.findings.summary import Summary
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.search.result import Result


@pytest.fixture
def model_of():
    """A model around a given predictor, as if a fit had found it."""

    def build(X, y, predictor, decision_weights=None, **options):
        is_number = np.asarray(y).dtype.kind == "f"
        dataset = prepare(X, y, task="regression" if is_number else "classification", **options)
        summary = Summary(n_labelled=len(y), n_unlabeled=0)
        oof = np.ones((len(y), dataset.target.n_outputs))
        problem = build_problem(dataset, cv=2, seed=0)
        targets = [(problem, Result(predictor, oof, summary, decision_weights))]
        model = TableRegressor() if is_number else TableClassifier()
        return model._finish(problem, predictor, targets, time.time())

    return build


@pytest.fixture
def session_of(tmp_path):
    def export(model, **options):
        export_onnx(model, tmp_path / "m.onnx", **options)
        onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
        assert {n.domain for n in onnx.load(tmp_path / "m.onnx").graph.node} <= {"", "ai.onnx.ml"}
        return onnxruntime.InferenceSession(tmp_path / "m.onnx")

    return export
