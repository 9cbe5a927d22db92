"""Each row's nearest others, and the graph that links them."""

from typing import Any

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.runtime.deadline import Deadline

_CHUNK_ROWS = 512


def nearest(rows: Array, count: int, deadline: Deadline) -> tuple[Array, Array]:
    """The positions of each row's `count` nearest others, and their squared distances, rising."""
    import torch

    points, count = torch.from_numpy(rows), min(count, len(rows) - 1)
    lengths = points.square().sum(dim=1)
    # One buffer for all chunks: between the small results, the allocator would reuse none.
    buffer = points.new_empty(_CHUNK_ROWS, len(points))
    found = []
    for chunk in points.split(_CHUNK_ROWS):
        deadline.check()
        distances = torch.addmm(lengths, chunk, points.T, alpha=-2, out=buffer[: len(chunk)])
        found.append(distances.topk(count + 1, largest=False))
    squared = (torch.cat([f.values for f in found]) + lengths[:, None]).numpy()[:, 1:].clip(0)
    return torch.cat([f.indices for f in found]).numpy()[:, 1:], squared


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
