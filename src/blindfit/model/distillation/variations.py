"""Made-up rows near real ones, so that a small pool still shows the whole of a model."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.problem.rows import Matrix, sample_rows

_STEP, _SWAPPED_SHARE, _ANY_LEVEL_SHARE = 0.6, 0.3, 0.02
_FEW_VALUES, _TIED_CORRELATION = 5, 0.97
_INSPECTED_ROWS, _MOST_COMPARED_COLUMNS = 500, 3000
_CHUNK_CELLS = 2**20


def variations(
    rows: Matrix, level_counts: Sequence[int], count: int, rng: np.random.Generator
) -> Matrix:
    """`count` rows, each a real row with some of its numbers moved and some cells exchanged.

    A category, or a number with few values, only takes values that it is known to have.
    """
    if not count:
        return rows[:0]
    if sparse.issparse(rows):
        return _spliced(rows, count, rng)
    levels, inspected = np.asarray(level_counts), sample_rows(rows, _INSPECTED_ROWS)
    n_values = 1 + (np.diff(np.sort(inspected, axis=0), axis=0) > 0).sum(axis=0)
    smooth = (levels == 0) & (n_values > _FEW_VALUES)
    free = ~(smooth & _tied(inspected))
    bounds = np.fmin.reduce(rows), np.fmax.reduce(rows)
    made = np.empty((count, rows.shape[1]), rows.dtype)
    for part in np.array_split(made, 1 + made.size // _CHUNK_CELLS):
        part[:] = np.clip(_moved(rows, len(part), smooth, rng), *bounds)
        _exchange_cells(part, rows, free, rng)
        _add_other_levels(part, levels, rng)
    return made


def _moved(rows: Array, count: int, smooth: Array, rng: np.random.Generator) -> Array:
    """Along the difference of two rows, which keeps the ties between columns."""
    own, towards, away = rng.integers(len(rows), size=(3, count))
    # Half of the rows move straight towards another, which keeps the zeros that both have.
    away = np.where(rng.random(count) < 0.5, own, away)
    steps = rng.uniform(0, _STEP, (count, 1)) * smooth
    return np.asarray(rows[own] + steps * np.nan_to_num(rows[towards] - rows[away]))


def _exchange_cells(made: Array, rows: Array, free: Array, rng: np.random.Generator) -> None:
    shares = rng.uniform(0, max(_SWAPPED_SHARE, min(1, 2 / made.shape[1])), (len(made), 1))
    row, column = np.nonzero(rng.random(made.shape) < shares * free)
    made[row, column] = rows[rng.integers(len(rows), size=len(row)), column]


def _add_other_levels(made: Array, levels: Array, rng: np.random.Generator) -> None:
    """The model may know levels that the pool lacks, and takes an unknown one as missing."""
    row, column = np.nonzero(rng.random(made.shape) < _ANY_LEVEL_SHARE * (levels > 0))
    codes = rng.integers(levels[column] + 1)
    made[row, column] = np.where(codes < levels[column], codes, np.nan)


def _tied(rows: Array) -> Array:
    """The columns that follow another so closely, as in a spectrum, that none may change alone."""
    if rows.shape[1] > _MOST_COMPARED_COLUMNS:
        return np.ones(rows.shape[1], bool)
    numbers = np.ma.masked_invalid(rows.astype(float))
    centred = (numbers - numbers.mean(axis=0)).filled(0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return np.asarray((np.abs(centred.T @ centred) > _TIED_CORRELATION).sum(axis=0) > 1)


def _spliced(rows: Matrix, count: int, rng: np.random.Generator) -> Matrix:
    """Most of one row's entries, and some of another's."""
    shares = rng.uniform(0, 0.5, count)

    def thinned(kept_shares: Array) -> Matrix:
        part = rows[rng.integers(rows.shape[0], size=count)]
        part.data *= rng.random(part.nnz) < np.repeat(kept_shares, np.diff(part.indptr))
        part.eliminate_zeros()
        return part

    own, other = thinned(1 - shares), thinned(shares)
    return sparse.csr_array(own + other - other.multiply(own != 0))
