"""Run an operation over a dense or sparse table, a bounded number of rows at a time."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import DTypeLike

from blindfit.arrays import Array, issparse
from blindfit.inference.columns import FUNCTIONS, Clip, Elementwise, Fill, Rescale, Select
from blindfit.inference.composite import Chain, Foreign, Join, Mean
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, RowNorm
from blindfit.runtime import jit

_CHUNK_CELLS = 2**20
_CHUNK_ROWS = (64, 1024)

_DENSE_CELLS = 2**21


def evaluate(
    operation: Operation,
    X: Any,
    *,
    precision: DTypeLike = np.float64,
    dtype: DTypeLike | None = None,
    keep_sparse: bool = False,
    out: Array | None = None,
) -> Array:
    """`operation` applied to the rows of `X`, computed in `precision` and returned as `dtype`.

    Predictions use float64, so that a row's result does not depend on the rows beside it. With
    `keep_sparse`, sparse rows give a sparse result where the operation allows.
    """
    is_sparse = issparse(X)
    step = _CHUNK_ROWS[1]
    if not is_sparse:
        step = int(np.clip(_CHUNK_CELLS // max(X.shape[1], 1), *_CHUNK_ROWS))

    def chunk(start: int) -> Any:
        if is_sparse:
            return apply_sparse(operation, X[start : start + step].astype(precision))
        return operation.apply(np.asarray(X[start : start + step], precision))

    first, starts = chunk(0), range(step, X.shape[0], step)
    if keep_sparse and issparse(first):
        rows: Array = scipy.sparse.vstack([first, *map(chunk, starts)], "csr", dtype or precision)
        return rows
    result = np.empty((X.shape[0], first.shape[1]), dtype or precision) if out is None else out
    result[:step] = as_dense(first)
    for start in starts:
        result[start : start + step] = as_dense(chunk(start))
    return result


def apply(operation: Operation, rows: Any) -> Array:
    """`operation.apply` for one chunk of rows, dense or sparse."""
    if not isinstance(rows, np.ndarray):
        return np.asarray(as_dense(apply_sparse(operation, rows)))
    if len(rows) != 1 or rows.dtype != np.float64:
        return operation.apply(rows)
    is_first = "_programs" not in vars(operation)
    programs: dict[int, Any] = vars(operation).setdefault("_programs", {})
    if is_first and not jit.has_started():  # The process may want only this one row.
        return operation.apply(rows)
    if (width := rows.shape[1]) not in programs:
        from blindfit.inference.one_row import Program

        programs[width] = Program.of(operation, width)
    return (programs[width] or operation).apply(rows)


def apply_sparse(operation: Operation, x: Any) -> Any:
    """`operation.apply` for a `csr_array`. The result is sparse or dense."""
    if isinstance(operation, Chain):
        for position, part in enumerate(operation.parts):
            if not issparse(x):
                return Chain(operation.parts[position:]).apply(x)
            if not _takes_sparse(part):
                # All the rest at once, so that no wide step is ever held for all of the rows.
                return _in_dense_chunks(Chain(operation.parts[position:]), x)
            x = apply_sparse(part, x)
        return x
    if not _takes_sparse(operation) or not x.shape[0]:
        return _in_dense_chunks(operation, x)
    if isinstance(operation, Mean):
        outputs = (as_dense(apply_sparse(part, x)) for part in operation.parts)
        return sum(w * output for w, output in zip(operation.weights, outputs, strict=True))
    if isinstance(operation, Join):
        return np.hstack([as_dense(apply_sparse(part, x)) for part in operation.parts])
    if isinstance(operation, Foreign):
        result = operation.transformer.transform(x.copy())
        return scipy.sparse.csr_array(result) if issparse(result) else np.asarray(result, x.dtype)
    if isinstance(operation, Affine):
        return x @ operation.cast_like("weight", x) + operation.cast_like("bias", x)
    if isinstance(operation, Select):
        return x[:, operation.columns]
    return scipy.sparse.csr_array((_entries(operation, x), x.indices, x.indptr), x.shape)


def as_dense(x: Any) -> Any:
    return x.toarray() if issparse(x) else x


def _takes_sparse(operation: Operation) -> bool:
    if isinstance(operation, Rescale):
        return not operation.shift.any()
    if isinstance(operation, Clip):
        return operation.low <= 0 <= operation.high
    if isinstance(operation, Elementwise):
        return operation.function != "log" and not FUNCTIONS[operation.function](np.zeros(1))[0]
    if isinstance(operation, Foreign):
        return operation.takes_sparse
    if isinstance(operation, Join):  # Of whole predictors, as with several targets.
        return all(isinstance(part, Chain | Mean | Affine) for part in operation.parts)
    return isinstance(operation, Chain | Mean | Affine | Select | Fill | RowNorm)


def _entries(operation: Operation, x: Any) -> Any:
    """The stored entries, after an operation that leaves the zeros alone."""
    if isinstance(operation, Rescale):
        return x.data * operation.cast_like("scale", x)[x.indices]
    if isinstance(operation, Fill):
        return np.where(np.isnan(x.data), operation.cast_like("values", x)[x.indices], x.data)
    if isinstance(operation, RowNorm):
        return x.data / np.repeat(np.sqrt((x * x).sum(axis=1) + 1e-8), np.diff(x.indptr))
    return operation.apply(x.data)


def _in_dense_chunks(operation: Operation, x: Any) -> Any:
    step = max(1, _DENSE_CELLS // max(x.shape[1], 1))
    starts = range(0, max(x.shape[0], 1), step)
    return np.concatenate([operation.apply(x[at : at + step].toarray()) for at in starts])
