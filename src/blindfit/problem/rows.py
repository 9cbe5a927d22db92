"""A table's rows as a NumPy matrix or a sparse one: samples, moments and hashes of them."""

from typing import Any, TypeAlias

import numpy as np
import scipy

from blindfit.arrays import Array, issparse
from blindfit.runtime.deadline import PRODUCT, Deadline

Matrix: TypeAlias = Any
"""An `Array`, or a SciPy `csr_array`."""

_CHUNK_CELLS = 2**16
_FEWEST_PRODUCTS, _MOST_PRODUCTS, _PRODUCTS_AN_OUTPUT = 1e8, 2e9, 5000
_DECOMPOSED_ROWS = 20_000
_FEWEST_DIMENSIONS, _LENGTH_TOLERANCE = 16, 0.02
ENCODER_DIMENSIONS = 100  # and more: no single column then means anything

_MOMENT_CELLS = 2**17


def sample_positions(n_rows: int, most: int) -> Array:
    """A fixed random `most` of the positions, in order."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def sample_rows(rows: Array, most: int = 50_000) -> Array:
    """`rows`, or a fixed random `most` of them: enough for a mean, a quantile or a covariance."""
    return rows if rows.shape[0] <= most else rows[sample_positions(rows.shape[0], most)]


def has_unit_rows(rows: Array) -> bool:
    """Whether the rows have many columns and a length of 1, as an encoder's vectors do."""
    lengths = np.linalg.norm(sample_rows(rows, 100), axis=1)
    is_unit = np.abs(lengths - 1) < _LENGTH_TOLERANCE
    return rows.shape[1] >= _FEWEST_DIMENSIONS and bool(is_unit.all())


def affordable_sample(rows: Matrix, deadline: Deadline, n_outputs: int = 0) -> Array:
    """The positions of as many rows as can be decomposed in a moment, and well in time."""
    products = np.clip(deadline.steps_left / PRODUCT / 20, _FEWEST_PRODUCTS, _MOST_PRODUCTS)
    n_columns = min(rows.shape[1], 2000) if issparse(rows) else rows.shape[1]
    most = max(products / n_columns**2, np.sqrt(products / n_columns))
    most = min(most, products / (_PRODUCTS_AN_OUTPUT * (1 + n_outputs)), _DECOMPOSED_ROWS)
    return sample_positions(rows.shape[0], int(most))


def stacked(parts: list[Matrix]) -> Matrix:
    if any(map(issparse, parts)):
        return scipy.sparse.vstack([scipy.sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts)


def busiest_columns(rows: Matrix, most: int) -> Array:
    """The `most` columns of a sparse matrix that are most often not zero, in order."""
    counts = np.bincount(rows.indices, minlength=rows.shape[1])
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def row_keys(rows: Matrix) -> Array:
    """A 64-bit hash of each row's values: the same in any process, precision or sparse form."""
    columns = np.arange(1, rows.shape[1] + 1, dtype=np.uint64)
    factors = _scrambled(columns * np.uint64(0x9E3779B97F4A7C15)) | np.uint64(1)
    if issparse(rows):
        totals = np.cumsum(np.r_[np.uint64(0), _cell_keys(rows.data, factors[rows.indices])])
        return np.asarray(np.diff(totals[rows.indptr]).view(np.int64))
    keys, step = np.empty(len(rows), np.uint64), max(1, _CHUNK_CELLS // rows.shape[1])
    for start in range(0, len(rows), step):
        keys[start : start + step] = _cell_keys(rows[start : start + step], factors).sum(axis=1)
    return keys.view(np.int64)


def _cell_keys(cells: Array, factors: Array) -> Array:
    """Zero for a zero, so that a sparse row needs only its entries."""
    values = cells + np.float64(0)
    values[np.isnan(values)] = np.inf
    bits = _scrambled(values.view(np.uint64))
    bits *= factors
    return _scrambled(bits)


def _scrambled(bits: Array) -> Array:
    bits ^= bits >> np.uint64(32)
    return bits


def column_moments(rows: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of each column, ignoring NaN; 0 and 0 for an empty one."""
    step = max(1, _MOMENT_CELLS // rows.shape[1])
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
