"""The net of a distilled copy: the forms that it may take, and the choice among them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from blindfit.arrays import Array
from blindfit.features.scaling import RobustStandardizer
from blindfit.features.terms import TermWeights, Topics
from blindfit.features.whitening import Whitening
from blindfit.inference.columns import Elementwise, Equals, Rescale, Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, RowNorm
from blindfit.learners.contract import Run, TrainingData
from blindfit.learners.nets import Nets
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.folds import Folds
from blindfit.problem.rows import Matrix, sample_positions, sample_rows
from blindfit.runtime import progress

_TRIAL_SHARE = 0.1
_JUDGING_STRIDE = 20
# What is left of a megabyte for the first layer and the outline of the training rows, which
# takes as much for each input as `_OUTLINE_UNITS` units do. It grows beyond `_BUDGET_COLUMNS`.
_FIRST_LAYER_BYTES, _BUDGET_COLUMNS, _OUTLINE_UNITS = 640_000, 400, 64
_WIDEST, _NARROWEST, _SPARSE_UNITS = 128, 16, 48
_PERIODIC_COLUMNS, _WIDE, _MOST_PLAIN_COLUMNS = 64, 40, 1000
_MOST_LINEAR, _FITTED_CELLS = 16, 2**23

_NETS = Nets(
    hidden=(128, 128, 128),
    learning_rate=0.01,
    weight_decay=0.03,
    batch_size=256,
    epochs=20,
    min_steps=600,
    max_steps=2400,
)


@dataclass(frozen=True)
class Form:
    description: str
    inputs: Operation
    nets: Nets


def forms(
    real: Matrix, rows: Matrix, outputs: Array, level_counts: Sequence[int]
) -> Iterator[Form]:
    """The forms worth trying. `rows` are the `real` rows and their variations."""
    if sparse.issparse(rows):
        weights = TermWeights().fit(real).operation_
        weighted = evaluate(weights, rows, dtype=np.float32, keep_sparse=True)
        topics = Topics(n_components=_SPARSE_UNITS).fit(weighted[: real.shape[0]]).operation_
        assert isinstance(topics, Affine)
        axes = np.hstack([topics.weight, _linear_axes(weighted, outputs)])
        yield Form("Small net on topics", chain(weights, _standard(axes, weighted)), _NETS)
        return
    few = sample_positions(len(rows), max(_FITTED_CELLS // rows.shape[1], 500))
    encoding = _numbers(rows[few], level_counts)
    numbers = encoding.apply(sample_rows(real, len(few)))
    n_inputs = numbers.shape[1]
    budget = _FIRST_LAYER_BYTES * max(1, rows.shape[1] / _BUDGET_COLUMNS)
    units = int(np.clip(budget / (4 * n_inputs) - _OUTLINE_UNITS, _NARROWEST, _WIDEST))
    if n_inputs > rows.shape[1]:  # An indicator that the pool never sets must not be silenced.
        numbers = np.concatenate([numbers, encoding.apply(rows[few[-2000:]])])
    scaled = chain(
        encoding, RobustStandardizer(scale="std", soft_clip=False).fit(numbers).operation_
    )
    if n_inputs <= _MOST_PLAIN_COLUMNS or n_inputs > rows.shape[1]:
        periodic = 4 * (n_inputs <= _PERIODIC_COLUMNS)
        nets = replace(_NETS, hidden=(units, *_NETS.hidden[1:]), column_gates=1e-5)
        inputs = chain(scaled, Elementwise("soft_clip"))
        yield Form("Small net on the columns", inputs, replace(nets, periodic=periodic))

    standard = evaluate(scaled, rows[few], dtype=np.float32)
    linear = _linear_axes(standard, outputs[few])
    whitening = Whitening(n_components=units, exponent=0.3, device="cpu").fit(standard)
    centring, _, components = chain(whitening.operation_).parts
    assert isinstance(centring, Rescale) and isinstance(components, Affine)
    axes = np.hstack([centring.scale[:, None] * components.weight, linear]).astype(np.float32)
    projected = chain(scaled, Affine(axes, -standard.mean(axis=0) @ axes))
    yield Form("Small net on principal components", projected, _NETS)
    if n_inputs > _WIDE and outputs.shape[1] > 1:
        length = Rescale(np.zeros(axes.shape[1]), np.full(axes.shape[1], axes.shape[1] ** 0.5))
        nets = replace(_NETS, hidden=(256, 128, 128), activation="abs", learning_rate=0.005)
        inputs = chain(projected, RowNorm(), length)
        yield Form("Small net on components, rows normalised", inputs, nets)


def _numbers(rows: Array, level_counts: Sequence[int]) -> Operation:
    """Numbers and indicators, with one more for each number that is sometimes missing."""
    encoding = indicator_encoding(rows, level_counts)
    gaps = np.flatnonzero(np.isnan(rows).any(axis=0) & (np.asarray(level_counts) == 0))
    if not len(gaps):
        return encoding
    return Join((encoding, chain(Select(gaps), Equals(np.full(len(gaps), np.nan)))))


def _linear_axes(rows: Matrix, outputs: Array) -> Array:
    """The directions in which the outputs change most, which leading components may miss."""
    scores = np.log(outputs + 1e-3) if outputs.shape[1] > 1 else outputs
    scores = scores - scores.mean(axis=0)
    count = int(np.clip(outputs.shape[1] - 1, 1, _MOST_LINEAR))
    leading = np.linalg.svd(scores, full_matrices=False)[0][:, :count] * np.sqrt(len(scores))
    rows, penalty = (rows, 0.3) if sparse.issparse(rows) else (rows.astype(float), 1e-5 * len(rows))
    weights = Ridge(penalty).fit(rows, leading).coef_
    return np.asarray(weights.reshape(leading.shape[1], -1).T, np.float32)


def _standard(axes: Array, rows: Matrix) -> Affine:
    projected = rows @ axes
    scale = 1 / np.maximum(projected.std(axis=0), 1e-6)
    return Affine(np.ascontiguousarray(axes * scale, np.float32), -projected.mean(axis=0) * scale)


@dataclass(frozen=True)
class _Taught(TrainingData):
    """Rows whose targets are the original's outputs, doubts included."""

    outputs: Array | None = None

    def targets(self) -> Array:
        return np.asarray(self.outputs)


def train_copy(
    forms: Iterable[Form], rows: Matrix, outputs: Array, n_classes: int, run: Run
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
