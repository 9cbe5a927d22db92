"""Run an operation over a table, a bounded number of rows at a time."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from blindfit.arrays import Array
from blindfit.inference.one_row import Program
from blindfit.inference.operation import Operation
from blindfit.inference.sparse import apply_sparse, as_dense

_CHUNK_CELLS = 2**20
_CHUNK_ROWS = (64, 1024)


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
    is_sparse = sparse.issparse(X)
    step = _CHUNK_ROWS[1]
    if not is_sparse:
        step = int(np.clip(_CHUNK_CELLS // max(X.shape[1], 1), *_CHUNK_ROWS))

    def chunk(start: int) -> Any:
        if is_sparse:
            return apply_sparse(operation, X[start : start + step].astype(precision))
        return operation.apply(np.asarray(X[start : start + step], precision))

    first, starts = chunk(0), range(step, X.shape[0], step)
    if keep_sparse and sparse.issparse(first):
        rows: Array = sparse.vstack([first, *map(chunk, starts)], "csr", dtype or precision)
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
    programs: dict[int, Program | None] = vars(operation).setdefault("_programs", {})
    if (width := rows.shape[1]) not in programs:
        programs[width] = Program.of(operation, width)
    return (programs[width] or operation).apply(rows)
