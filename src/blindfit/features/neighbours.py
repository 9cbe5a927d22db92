"""Each row's nearest others, and the graph that links them."""

from typing import Any

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.runtime.deadline import Deadline

_CHUNK_CELLS, _FEWEST_CHUNK_ROWS = 2**20, 64
_GROUP_ROWS = 16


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
