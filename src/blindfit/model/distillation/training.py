"""Train a net in each form for a while, and finish the one that follows the original best."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Run, TrainingData
from blindfit.model.distillation.forms import Form
from blindfit.problem.folds import Folds
from blindfit.problem.rows import Rows
from blindfit.runtime import progress

_TRIAL_SHARE = 0.1
_JUDGING_STRIDE = 20


@dataclass(frozen=True)
class _Taught(TrainingData):
    """Rows whose targets are the original's outputs, doubts included."""

    outputs: Array | None = None

    def targets(self) -> Array:
        return np.asarray(self.outputs)


def train_copy(
    forms: Iterable[Form], rows: Rows, outputs: Array, n_classes: int, run: Run
) -> tuple[Operation, str]:
    """The operation from encoded rows to the like of `outputs`, and its description."""
    judging = np.arange(len(outputs)) % _JUDGING_STRIDE == 0
    folds, weights = Folds(~judging[None], judging[None]), np.ones(len(outputs))
    y = outputs.argmax(axis=1) if n_classes else outputs[:, 0]

    def trial(form: Form) -> tuple[float, Form, _Taught]:
        progress.report(f"trying: {form.description.lower()}", 0.3)
        X = evaluate(form.inputs, rows, precision=rows.dtype, dtype=np.float32)
        data = _Taught(X, y, n_classes, weights, folds, outputs=outputs)
        # A schedule of its own, since a net in the middle of a long one is too noisy to judge.
        steps = math.ceil(_TRIAL_SHARE * form.nets.total_steps(len(X)))
        trained = replace(form.nets, min_steps=steps, max_steps=steps).train(data, run)
        gap = _gap(outputs[judging], trained.oof[judging])
        return gap, form, data

    _, form, data = min(map(trial, forms), key=lambda tried: tried[0])
    progress.report(f"training: {form.description.lower()}", 0.5)
    return chain(form.inputs, form.nets.train(data, run).members[0]), form.description


def _gap(outputs: Array, copied: Array) -> float:
    return float(np.nan_to_num(np.square(outputs - copied).mean(), nan=np.inf))
