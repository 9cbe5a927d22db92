"""Fit each representation once, and share it between the candidates that use it."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import joblib
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection
from sklearn.utils import get_tags

from blindfit.arrays import Array
from blindfit.inference.columns import Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Chain, Foreign, Join, chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.rows import Matrix, busiest_columns, column_moments, stacked
from blindfit.problem.stand_ins import pooled_columns
from blindfit.runtime.deadline import Deadline

_DENSE_CELLS, _DENSE_COLUMNS = 2**23, (64, 1000)
_KEPT_CELLS = 2**22
_LIGHT_STEPS = (Chain, Clip, Elementwise, Equals, Fill, Join, Rescale, Select)


@dataclass(frozen=True)
class Deferred:
    """`operation` of the dense `parts`, one below the other. `evaluate` takes it for an array.

    The rows are computed each time they are sliced, so that no copy of a large table is kept.
    """

    operation: Operation
    parts: Sequence[Array]
    dtype: np.dtype[Any]

    @cached_property
    def shape(self) -> tuple[int, int]:
        return sum(map(len, self.parts)), self.operation.width(self.parts[0].shape[1])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(len(self))
        result, done = np.empty((stop - start, self.shape[1]), self.dtype), 0
        for part in self.parts:
            piece = part[max(start, 0) : max(stop, 0)]
            evaluate(self.operation, piece, out=result[done : done + len(piece)])
            start, stop, done = start - len(part), stop - len(part), done + len(piece)
        return result


@dataclass(frozen=True)
class _Stage:
    """One fitted step of a pipeline, after all the steps before it."""

    step: Operation
    inputs: Matrix
    operation: Operation
    dense: bool = False

    @cached_property
    def outputs(self) -> Matrix:
        """`Deferred`, for as long as a large table has only been scaled."""
        if isinstance(self.step, Chain) and not self.step.parts:
            return self.inputs
        is_light = all(isinstance(part, _LIGHT_STEPS) for part in self.step.walk())
        if is_light and isinstance(self.inputs, Deferred):
            return replace(self.inputs, operation=self.operation)
        return evaluate(self.step, self.inputs, dtype=self.inputs.dtype, keep_sparse=not self.dense)

    def then(self, step: Operation, *, dense: bool = False) -> "_Stage":
        return _Stage(step, self.outputs, chain(self.operation, step), dense)


@dataclass(frozen=True)
class FittedRepresentation:
    """A fitted representation: `operation`, and what it gives for the labelled rows."""

    operation: Operation
    labelled: Matrix
    _stage: _Stage
    _as_columns: bool = False

    @property
    def is_dense_and_finite(self) -> bool:
        return not self._as_columns and not sparse.issparse(self.labelled)

    @property
    def on_pool(self) -> Matrix:
        """`unlabelled` for `evaluate`, which needs only a chunk of a large table at a time."""
        if not isinstance(rows := self._stage.outputs, Deferred):
            return self.unlabelled
        dtype = rows.dtype if self._as_columns else np.dtype(np.float32)
        return Deferred(self.operation, rows.parts[1:], dtype)

    @cached_property
    def unlabelled(self) -> Matrix:
        rows = self._stage.outputs[self.labelled.shape[0] :]
        if self._as_columns:
            return rows
        rows = rows.astype(np.float32, copy=False)
        return rows if sparse.issparse(rows) or np.isfinite(rows).all() else np.nan_to_num(rows)


class Representations:
    """Views of one table, fitted on all its rows. Pipelines that begin alike share those steps.

    A sparse table stays sparse for as long as the steps allow. Whatever needs dense rows then
    gets the columns that are most often filled.
    """

    def __init__(
        self,
        level_counts: Sequence[int],
        labelled: Matrix,
        unlabelled: Matrix,
        seed: int = 0,
        device: str = "cpu",
        vectors: Sequence[range] = (),
        store_rows: bool = False,
    ) -> None:
        rows = stacked([labelled, unlabelled]) if unlabelled.shape[0] else labelled
        encoding = chain() if sparse.issparse(rows) else indicator_encoding(rows, level_counts)
        if unlabelled.shape[0] and not sparse.issparse(rows) and rows.size > _KEPT_CELLS:
            rows = Deferred(chain(), (labelled, unlabelled), rows.dtype)
        self._labelled, self._seed, self._device = labelled, seed, device
        self._vectors, self._store_rows = vectors, store_rows
        self._stages = {"": _Stage(encoding, rows, encoding)}
        self._views: dict[str, FittedRepresentation] = {}
        # Each transformer is kept alive, since a freed one's id may be given to another.
        self._names: dict[int, tuple[str, Any]] = {}

    def view(
        self, representation: Any, deadline: Deadline | None = None, *, keep_sparse: bool = False
    ) -> FittedRepresentation:
        """Finite float32 rows, by a transformer, a pipeline or None."""
        key = ""
        for transformer in pipeline_steps(representation):
            key = key if get_tags(transformer).input_tags.sparse else self._densified(key)
            if id(transformer) not in self._names:
                self._names[id(transformer)] = _fingerprint(transformer), transformer
            before, key = self._stages[key], key + self._names[id(transformer)][0]
            if key not in self._stages:
                step = self._fit(transformer, before.outputs, deadline or Deadline())
                self._stages[key] = before.then(step)
        key = key if keep_sparse else self._densified(key)
        if key not in self._views:
            self._views[key] = self._finite(self._stages[key])
        return self._views[key]

    def columns_view(self) -> FittedRepresentation:
        """The rows as the schema encodes them, with their missing values and category codes."""
        stage = _Stage(chain(), self._stages[""].inputs, chain())
        return FittedRepresentation(chain(), self._labelled, stage, _as_columns=True)

    def view_by(self, operation: Operation) -> FittedRepresentation:
        """A view by an operation on encoded rows that is fitted already."""
        return self._finite(_Stage(operation, self._stages[""].inputs, operation, dense=True))

    def empty_view(self) -> FittedRepresentation:
        """A view with no columns."""
        return self.view_by(Select(np.zeros(0, int)))

    def _densified(self, key: str) -> str:
        """The key of a stage that has dense outputs and follows the one at `key`, or is it."""
        stage = self._stages[key]
        if not self._is_sparse(stage):
            return key
        if f"{key} dense" not in self._stages:
            most = int(np.clip(_DENSE_CELLS // stage.outputs.shape[0], *_DENSE_COLUMNS))
            busiest = Select(busiest_columns(stage.outputs, most))
            self._stages[f"{key} dense"] = stage.then(busiest, dense=True)
        return f"{key} dense"

    def _is_sparse(self, stage: _Stage) -> bool:
        # Asking the inputs first spares a dense table its last outputs until they are needed.
        return bool(sparse.issparse(stage.inputs) and sparse.issparse(stage.outputs))

    def _fit(self, transformer: Any, rows: Matrix, deadline: Deadline) -> Operation:
        deadline.check()
        transformer = clone(transformer)
        options = transformer.get_params(deep=False)
        if options.get("random_state", 0) is None:
            transformer.set_params(random_state=self._seed)
        if options.get("device") == "auto":
            transformer.set_params(device=self._device)
        if isinstance(own := options.get("vectors"), tuple) and not own:
            transformer.set_params(vectors=self._vectors)
        before: Operation = chain()
        if not sparse.issparse(rows):
            rows = rows[:]
            if not get_tags(transformer).input_tags.allow_nan:
                before = Fill(column_moments(rows)[0])
                rows = before.apply(rows)
            if not self._store_rows and _keeps_values(transformer):
                rows = pooled_columns(rows)
            rows.flags.writeable = False  # Other candidates read these rows too.
        if "deadline" in inspect.signature(transformer.fit).parameters:
            transformer.fit(rows, deadline=deadline)
        else:
            transformer.fit(rows)
        return chain(before, lower(transformer, rows[:2]))

    def _finite(self, stage: _Stage) -> FittedRepresentation:
        operation = stage.operation
        probe = operation.apply(np.full((1, self._labelled.shape[1]), np.nan))
        if np.isnan(probe).any():
            operation = chain(operation, Fill(np.zeros(probe.shape[1])))
        # By the very steps of prediction, so that a tree sees the same float32 values later.
        rows = evaluate(
            operation, self._labelled, dtype=np.float32, keep_sparse=self._is_sparse(stage)
        )
        return FittedRepresentation(operation, rows, stage)


def pipeline_steps(representation: Any) -> list[Any]:
    """The transformers of a pipeline, however nested; of one transformer, itself."""
    if isinstance(representation, Pipeline):
        return [step for _, part in representation.steps for step in pipeline_steps(part)]
    return [] if representation is None or isinstance(representation, str) else [representation]


def _keeps_values(transformer: Any) -> bool:
    """Whether it stores quantiles or extremes of its columns, each of which is one row's value."""
    is_known = isinstance(transformer, MinMaxScaler | MaxAbsScaler | RobustScaler)
    return is_known or getattr(transformer, "keeps_values", False)


def _fingerprint(transformer: Any) -> str:
    ours = type(transformer).__module__.startswith("blindfit.")
    # A user's transformer may hold what cannot be hashed, such as a lambda.
    return joblib.hash(transformer) if ours else f"<{id(transformer)}>"


def lower(transformer: Any, rows: Array) -> Operation:
    """The operation that computes `transformer.transform`. `rows` are a few example inputs."""
    if isinstance(operation := getattr(transformer, "operation_", None), Operation):
        return operation
    if isinstance(transformer, GaussianRandomProjection | SparseRandomProjection):
        components = transformer.components_
        dense = components.toarray() if sparse.issparse(components) else components
        return Affine(np.ascontiguousarray(dense.T), np.zeros(len(dense)))
    if isinstance(transformer, StandardScaler | MinMaxScaler | MaxAbsScaler | RobustScaler) and (
        not getattr(transformer, "clip", False)
    ):
        zeros, ones = transformer.inverse_transform(np.outer([0.0, 1.0], np.ones(rows.shape[1])))
        return Rescale(zeros, 1 / np.where(ones == zeros, 1, ones - zeros))
    width = transformer.transform(rows.copy()).shape[1]
    return Foreign(transformer, width, type(transformer).__name__, sparse.issparse(rows))
