"""Spread class probabilities along a nearest-neighbour graph of all rows."""

from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.features.neighbours import averaging, links, nearest, smoothed
from blindfit.learners.contract import TrainingData
from blindfit.runtime.deadline import Deadline

_NEIGHBOURS = 5
_FROM_NEIGHBOURS = 0.9
_STEPS = 20


def neighbour_graph(rows: Array, deadline: Deadline) -> Any:
    """A sparse matrix that averages over each row's near neighbours, and those it is near to."""
    return averaging(links(*nearest(rows, _NEIGHBOURS, deadline)))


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
    values = smoothed(graph, values, openness, _STEPS, deadline)
    return values.reshape(start.shape)[n_labelled:].transpose(1, 0, 2)
