"""What a model stores in place of rows and their values. Each stand-in draws on five rows or more.

The weights of every mixture are random, and are not kept. Their seed comes from the rows
themselves, so a fit repeats, but nobody who lacks the rows can draw the weights again.
"""

import zlib
from typing import Any

import numpy as np
import scipy

from blindfit.arrays import Array
from blindfit.inference.rows import Distances
from blindfit.problem.rows import row_keys

FEWEST_ROWS = 5
_NEIGHBOURHOOD, _SPREAD = 8, 0.7
_CHUNK_ROWS = 256


def pooled(values: Array) -> Array:
    """Each value that fewer than five rows share becomes a mean of at least five that are near it.

    NaN stays NaN.

    >>> pooled(np.array([7.0, 7, 7, 7, 7, 1, 2, 3, 4, 5])).round()
    array([7., 7., 7., 7., 7., 3., 3., 3., 3., 3.])
    """
    result, order = values.astype(float), np.argsort(values)
    order = order[: np.count_nonzero(~np.isnan(values))]
    ordered = result[order]
    edges = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    is_common = np.repeat(np.diff(edges) >= FEWEST_ROWS, np.diff(edges))
    common, rare = ordered[is_common], order[~is_common]
    if len(rare) < FEWEST_ROWS and len(common):
        # Mixed with a value that is stored as it is, they could be worked out.
        result[rare] = common[np.abs(result[rare, None] - common).argmin(axis=1)]
    elif len(rare):
        run, weights = _runs(len(rare)), _generator(values).uniform(0.5, 1.5, len(rare))
        means = (np.bincount(run, weights * result[rare]) / np.bincount(run, weights))[run]
        # Equal values must stay equal, or the order of their rows would matter.
        result[rare] = means[np.searchsorted(result[rare], result[rare])]
    return result


def pooled_columns(rows: Array) -> Array:
    """Each column `pooled` by itself, in the precision of `rows`."""
    result = np.empty_like(rows, order="F")
    for position in range(rows.shape[1]):
        result[:, position] = pooled(rows[:, position])
    return result


def coarse(values: Array) -> Array:
    """Each value that fewer than five rows share is rounded to five binary digits."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    fraction, exponent = np.frexp(values)
    rounded = np.ldexp(np.round(32 * fraction) / 32, exponent)
    return np.where(counts[position] < FEWEST_ROWS, rounded, values)


def round_between(low: Array, high: Array) -> Array:
    """A round number in the middle half of each gap. A midpoint would tell more of its ends."""
    step = 2 ** np.floor(np.log2((high - low) / 2))
    return np.asarray(np.round((low + high) / 2 / step) * step)


def with_same_moments(values: Array) -> Array:
    """Random values, of which each run of five has the mean and the spread of that of `values`."""
    run = _runs(len(values))

    def mean(of: Array) -> Array:
        return np.asarray((np.bincount(run, of) / np.bincount(run))[run])

    made_up = _generator(values).normal(size=len(values))
    made_up -= mean(made_up)
    return np.asarray(
        mean(values) + made_up * np.sqrt(mean((values - mean(values)) ** 2) / mean(made_up**2))
    )


def local_means(rows: Array, around: Array, store_rows: bool) -> Any:
    """A sparse matrix that averages the five rows nearest to each of the positions `around`.

    With `store_rows`, it picks those rows themselves.
    """
    near = around[:, None] if store_rows else _nearest(rows, around, FEWEST_ROWS)
    weights = _generator(rows).uniform(0.5, 1.5, near.shape)
    return _mixing(near, weights / weights.sum(axis=1, keepdims=True), len(rows))


def lookalikes(rows: Array, count: int) -> Array:
    """`count` made-up rows that are spread like `rows`, each a mixture of eight neighbours.

    Means would huddle together. So each neighbour is also added or subtracted at random, which
    puts the mixture about as far from the neighbours as they are from each other.
    """
    rng = _generator(rows)
    around = np.resize(rng.permutation(len(rows)), count)
    near = _nearest(rows, around[: len(rows)], _NEIGHBOURHOOD)
    near = np.resize(near, (count, near.shape[1]))
    signs = rng.permuted(np.broadcast_to(np.arange(near.shape[1]) % 2 - 0.5, near.shape), axis=1)
    weights = signs * rng.uniform(0.5, 1.5, near.shape)
    weights -= weights.mean(axis=1, keepdims=True)
    weights *= _SPREAD / (np.linalg.norm(weights, axis=1, keepdims=True) + 1e-12)
    weights[:, :FEWEST_ROWS] += 1 / min(FEWEST_ROWS, near.shape[1])
    return np.asarray(_mixing(near, weights, len(rows)) @ rows)


def _runs(count: int) -> Array:
    """For each position, the number of its run of five. Any left over join the last run."""
    return np.asarray(np.minimum(np.arange(count), max(count - FEWEST_ROWS, 0)) // FEWEST_ROWS)


def _nearest(rows: Array, around: Array, count: int) -> Array:
    """For each position, those of the nearest rows, rising. Copies count once, if enough differ."""
    _, others = np.unique(row_keys(rows), return_index=True)
    others = np.sort(others) if len(others) >= FEWEST_ROWS else np.arange(len(rows))
    centred, count = rows - rows.mean(axis=0), min(count, len(others))
    distances, found = Distances(centred[others]), []
    for start in range(0, len(around), _CHUNK_ROWS):
        squared = distances.apply(centred[around[start : start + _CHUNK_ROWS]])
        near = np.argpartition(squared, count - 1, axis=1)[:, :count]
        rising = np.take_along_axis(squared, near, 1).argsort(axis=1, kind="stable")
        found.append(others[np.take_along_axis(near, rising, 1)])
    return np.concatenate(found)


def _mixing(near: Array, weights: Array, n_rows: int) -> Any:
    starts = np.arange(0, near.size + 1, near.shape[1])
    return scipy.sparse.csr_array((weights.ravel(), near.ravel(), starts), (len(near), n_rows))


def _generator(rows: Array) -> np.random.Generator:
    """Seeded by the order of the first values, which neither units nor rounding change."""
    first = rows[:100] if rows.ndim == 1 else rows[:100, :20]
    return np.random.default_rng(zlib.crc32(first.argsort(axis=0, kind="stable").tobytes()))
