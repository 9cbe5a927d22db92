"""Operations on a sparse matrix, which stays sparse through the steps that keep its zeros."""

from typing import Any

import numpy as np
from scipy import sparse

from blindfit.inference.columns import FUNCTIONS, Clip, Elementwise, Fill, Rescale, Select
from blindfit.inference.composite import Chain, Foreign, Join, Mean
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, RowNorm

_DENSE_CELLS = 2**21


def apply_sparse(operation: Operation, x: Any) -> Any:
    """`operation.apply` for a `csr_array`. The result is sparse or dense."""
    if isinstance(operation, Chain):
        for position, part in enumerate(operation.parts):
            if not sparse.issparse(x):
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
        return sparse.csr_array(result) if sparse.issparse(result) else np.asarray(result, x.dtype)
    if isinstance(operation, Affine):
        return x @ operation._cast("weight", x) + operation._cast("bias", x)
    if isinstance(operation, Select):
        return x[:, operation.columns]
    return sparse.csr_array((_entries(operation, x), x.indices, x.indptr), x.shape)


def as_dense(x: Any) -> Any:
    return x.toarray() if sparse.issparse(x) else x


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
        return x.data * operation._cast("scale", x)[x.indices]
    if isinstance(operation, Fill):
        return np.where(np.isnan(x.data), operation._cast("values", x)[x.indices], x.data)
    if isinstance(operation, RowNorm):
        return x.data / np.repeat(np.sqrt((x * x).sum(axis=1) + 1e-8), np.diff(x.indptr))
    return operation.apply(x.data)


def _in_dense_chunks(operation: Operation, x: Any) -> Any:
    step = max(1, _DENSE_CELLS // max(x.shape[1], 1))
    starts = range(0, max(x.shape[0], 1), step)
    return np.concatenate([operation.apply(x[at : at + step].toarray()) for at in starts])
