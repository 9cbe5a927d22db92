"""Replicates that differ too much to be found by their columns, but share one measured amount."""

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.evaluator import as_dense
from blindfit.problem.dataset import Dataset
from blindfit.problem.several import Several

_COMPARED_CELLS, _COMPARED_ROWS = 1_000_000, (200, 1500)
_FEWEST_VALUES, _FARTHEST = 10, 5


def amounts_as_ids(dataset: Dataset) -> list[Array]:
    """For each numeric target whose values name samples, a code for each labelled row."""
    target, found = dataset.target, []
    parts = target.parts if isinstance(target, Several) else [target]
    for part, y in zip(parts, dataset.y.reshape(len(dataset.y), -1).T, strict=True):
        if part.classes is not None:
            continue
        rows = np.flatnonzero((dataset.weights > 0) & ~np.isnan(y))
        _, value, counts = np.unique(y[rows], return_inverse=True, return_counts=True)
        is_rare = counts[value] <= len(rows) / _FEWEST_VALUES
        if _FEWEST_VALUES <= len(counts) < len(rows) and _are_shared(dataset, rows, value, is_rare):
            found.append(-1 - np.arange(len(y)))
            found[-1][rows[is_rare]] = value[is_rare]
    return found


def _are_shared(dataset: Dataset, rows: Array, value: Array, is_rare: Array) -> bool:
    """Whether many rows have exactly the value of their nearest neighbour, and few others do."""
    # Sample whole values, which keeps a sample's replicates together.
    most = int(np.clip(_COMPARED_CELLS // len(dataset.checked_columns), *_COMPARED_ROWS))
    shuffled = np.random.default_rng(0).permutation(value.max() + 1)
    kept = np.argsort(shuffled[value], kind="stable")[:most]
    cells = np.ma.masked_invalid(as_dense(dataset.X[rows[kept]][:, dataset.checked_columns]))
    with np.errstate(all="ignore"):
        points = ((cells - cells.mean(0, float)) / cells.std(0, float)).filled(0)
    points, value = points.clip(-_FARTHEST, _FARTHEST), value[kept]
    sizes = np.einsum("ij,ij->i", points, points)
    distances = sizes[:, None] + sizes - 2 * points @ points.T
    distances[distances <= 1e-12 * (sizes[:, None] + sizes)] = np.inf  # Itself, and equal rows.
    gap = np.abs(value[distances.argmin(axis=1)] - value)
    # A smooth target that was rounded also gives neighbours the next value up or down.
    return bool(
        np.sum((gap == 0) & is_rare[kept]) >= max(6, 0.2 * len(value), 3 * np.sum(gap == 1))
    )
