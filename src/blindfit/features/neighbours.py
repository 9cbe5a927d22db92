"""Each row's nearest others, the graph that links them, and that graph's eigenvectors."""

from typing import Any

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.inference.rows import RowNorm
from blindfit.runtime.deadline import Deadline

_CHUNK_CELLS, _FEWEST_CHUNK_ROWS = 2**20, 64
_GROUP_ROWS = 16

_FEWEST_VECTORS, _MOST_VECTORS, _SPARE_VECTORS = 40, 150, 20
_ROUNDS, _DEGREE, _DAMPED_BELOW = 4, 8, 0.7
_EMPHASIS = 1.5


def nearest(rows: Array, count: int, deadline: Deadline) -> tuple[Array, Array]:
    """The positions of each row's `count` nearest others, and their squared distances, rising.

    Selecting costs more than the distances do. So the others are put in groups, and only the
    groups whose minima are least are searched: the nearest rows can be in no other.
    """
    n_rows, count = len(rows), min(count, len(rows) - 1)
    size = max(1, min(_GROUP_ROWS, n_rows // (8 * (count + 1))))
    n_groups, lengths = -(-n_rows // size), np.einsum("ij,ij->i", rows, rows)
    # With a column of ones, one product gives the squared distance less the row's own length.
    others = np.zeros((rows.shape[1] + 1, size * n_groups), rows.dtype)
    others[:-1, :n_rows], others[-1, :n_rows] = -2 * rows.T, lengths
    padded = np.c_[rows, np.ones(n_rows, rows.dtype)]
    neighbours, squared = np.empty((n_rows, count), int), np.empty((n_rows, count), rows.dtype)
    step = min(n_rows, max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // n_rows))
    buffer = np.empty((step, size * n_groups), rows.dtype)
    for start in range(0, n_rows, step):
        deadline.check()
        chunk = slice(start, min(start + step, n_rows))
        distances = np.matmul(padded[chunk], others, out=buffer[: chunk.stop - start])
        each = np.arange(len(distances))[:, None]
        distances[:, n_rows:] = distances[each, start + each] = np.inf
        minima = distances.reshape(-1, size, n_groups).min(axis=1)
        groups = _least(minima, count)[..., None]
        members = (groups + n_groups * np.arange(size)).reshape(len(each), -1)
        neighbours[chunk] = members[each, _least(distances[each, members], count)]
        squared[chunk] = distances[each, neighbours[chunk]]
    return neighbours, (squared + lengths[:, None]).clip(0)


def _least(values: Array, count: int) -> Array:
    """The positions of each row's least `values`, rising. For a few, this beats a partition."""
    positions, each = np.empty((len(values), count), int), np.arange(len(values))
    for column in positions.T:
        column[:] = values.argmin(axis=1)
        values[each, column] = np.inf
    return positions


def links(neighbours: Array, squared: Array, decay: float = 4.0) -> Any:
    """A symmetric sparse matrix of how close each row is to its neighbours, and they to it."""
    # Each row has its own scale, so sparse regions are as well connected as dense ones.
    closeness = np.exp(-decay * squared / np.maximum(squared[:, -1:], 1e-12))
    starts, shape = np.arange(0, neighbours.size + 1, neighbours.shape[1]), (len(neighbours),) * 2
    one_way = sparse.csr_array((closeness.ravel(), neighbours.ravel(), starts), shape)
    return one_way + one_way.T


def averaging(graph: Any) -> Any:
    """The matrix that replaces each row's value by the mean of its neighbours' in `graph`."""
    return (sparse.diags_array(1 / graph.sum(axis=1)) @ graph).astype(np.float32).tocsr()


def smoothed(
    walk: Any, start: Array, openness: Any, steps: int, deadline: Deadline | None = None
) -> Array:
    """In each step a row is `openness` of its neighbours' mean, and for the rest its `start`."""
    values, anchor = start, (1 - openness) * start
    for _ in range(steps):
        if deadline is not None:
            deadline.check()
        values = walk @ values
        values *= openness
        values += anchor
    return values


def spectral_rows(graph: Any, n_clusters: int) -> Array:
    """The graph's smoothest eigenvectors, the first `n_clusters` far ahead, as rows of length 1."""
    root = np.sqrt(graph.sum(axis=1))
    scaling = sparse.diags_array(1 / root)
    count = max(2, min(_MOST_VECTORS, _FEWEST_VECTORS + 2 * n_clusters, len(root) // 4))
    values, vectors = _leading((scaling @ graph @ scaling).astype(np.float32), count)
    roughness, vectors = (1 - values).clip(0), vectors / root[:, None]
    gains = (roughness + roughness[min(n_clusters, count - 1)] + 1e-3) ** -_EMPHASIS
    return RowNorm().apply((vectors - vectors.mean(axis=0)) * gains).astype(np.float32)


def _leading(matrix: Any, count: int) -> tuple[Array, Array]:
    """Eigenvalues and vectors, by subspace iteration with a Chebyshev filter.

    Unlike Lanczos' method it has a fixed cost, and a graph in many pieces does it no harm.
    """
    n_rows, half = matrix.shape[0], np.float32((1 + _DAMPED_BELOW) / 2)
    shifted = (matrix + (1 - half) * sparse.eye_array(n_rows, dtype=np.float32)) / half
    basis = np.random.default_rng(0).standard_normal(
        (n_rows, min(count + _SPARE_VECTORS, n_rows // 2)), np.float32
    )
    for _ in range(_ROUNDS):
        before, now = basis, shifted @ basis
        for _ in range(_DEGREE - 1):
            before, now = now, 2 * (shifted @ now) - before
        now = now.astype(float)
        squares, axes = np.linalg.eigh(now.T @ now)
        basis = (now @ (axes / np.sqrt(squares.clip(1e-14 * squares[-1])))).astype(np.float32)
    values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
    return values[::-1][:count], basis @ rotation[:, ::-1][:, :count]
