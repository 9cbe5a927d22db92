"""Spread class probabilities along a nearest-neighbour graph of all rows."""

from typing import Any

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.learners.contract import TrainingData
from blindfit.runtime.deadline import Deadline

_NEIGHBOURS = 5
_FROM_NEIGHBOURS = 0.9
_STEPS = 20
_CHUNK_ROWS = 512


def neighbour_graph(rows: Array, deadline: Deadline) -> Any:
    """A sparse matrix that averages over each row's near neighbours, and those it is near to."""
    import torch

    points, count = torch.from_numpy(rows), min(_NEIGHBOURS, len(rows) - 1)
    lengths = points.square().sum(dim=1)
    # One buffer for all chunks: between the small results, the allocator would reuse none.
    buffer = points.new_empty(_CHUNK_ROWS, len(points))
    nearest = []
    for chunk in points.split(_CHUNK_ROWS):
        deadline.check()
        distances = torch.addmm(lengths, chunk, points.T, alpha=-2, out=buffer[: len(chunk)])
        nearest.append(distances.topk(count + 1, largest=False))
    squared = (torch.cat([n.values for n in nearest]) + lengths[:, None]).numpy()[:, 1:].clip(0)
    neighbours = torch.cat([n.indices for n in nearest]).numpy()[:, 1:]
    # Each row has its own scale, so sparse regions are as well connected as dense ones.
    closeness = np.exp(-4 * squared / np.maximum(squared[:, -1:], 1e-12))
    starts = np.arange(0, neighbours.size + 1, count)
    links = sparse.csr_array((closeness.ravel(), neighbours.ravel(), starts), (len(rows),) * 2)
    links = links + links.T
    return (sparse.diags_array(1 / links.sum(axis=1)) @ links).astype(np.float32).tocsr()


def propagate(graph: Any, data: TrainingData, taught: Array, deadline: Deadline) -> Array:
    """Smooth `taught` (folds, unlabelled rows, classes) over a graph of labelled rows, then those.

    In each fold the training rows keep their labels. Held-out rows only pass values on.
    """
    n_labelled = len(data.X)
    known = (data.folds.train & (data.weights > 0)).T[..., None]
    start = np.concatenate(
        [np.where(known, data.targets()[:, None], 1 / data.n_classes), taught.transpose(1, 0, 2)],
        dtype=np.float32,
    )
    openness: Array = np.full(start.shape, _FROM_NEIGHBOURS, np.float32)
    openness[:n_labelled] = ~known
    values, openness = start.reshape(len(start), -1), openness.reshape(len(start), -1)
    anchor = (1 - openness) * values
    for _ in range(_STEPS):
        deadline.check()
        values = openness * (graph @ values) + anchor
    return values.reshape(start.shape)[n_labelled:].transpose(1, 0, 2)
