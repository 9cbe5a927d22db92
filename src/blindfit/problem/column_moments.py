"""Each column's mean and spread, without a copy of the table."""

import numpy as np

from blindfit.arrays import Array

_CHUNK_CELLS = 2**17


def column_moments(rows: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of each column, ignoring NaN; 0 and 0 for an empty one."""
    step = max(1, _CHUNK_CELLS // rows.shape[1])
    # Measuring from a value of the column keeps a large offset from swamping a small spread.
    origin = np.nan_to_num(np.fmin.reduce(rows, axis=0)).astype(np.float64)
    count, total, squares = np.zeros((3, rows.shape[1]))
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step] - origin
        count += len(chunk)
        if (missing := np.isnan(chunk)).any():
            chunk[missing] = 0
            count -= missing.sum(axis=0)
        total += chunk.sum(axis=0)
        squares += np.einsum("ij,ij->j", chunk, chunk)
    count = np.maximum(count, 1)
    mean = total / count
    return origin + mean, np.sqrt(np.maximum(squares / count - mean**2, 0))
