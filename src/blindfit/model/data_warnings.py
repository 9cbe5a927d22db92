"""Signs in the training data that a score is too good to be true, or too thin to trust."""

import numpy as np

from blindfit.arrays import Array
from blindfit.findings import notices
from blindfit.problem.dataset import Dataset

_FEW_ROWS = 5
_LEAK_ROWS, _LEAK_CLASSES, _LEAK_COLUMNS_AT_ONCE = 500, 50, 2048
_SCREENED_ROWS, _SCREENED_COLUMNS = 64, 200


def data_warnings(dataset: Dataset) -> list[str]:
    """One sentence or two for each sign, with what to do about it."""
    rows = np.flatnonzero(dataset.weights > 0)
    found = [_leak(dataset, rows)]
    if dataset.target.classes is not None:
        found.append(_small_classes(dataset.target.classes, dataset.y[rows]))
    return [notice for notice in found if notice]


def _small_classes(classes: Array, y: Array) -> str | None:
    counts = np.bincount(y, minlength=len(classes))
    small = [k for k in np.argsort(counts, kind="stable") if 0 < counts[k] <= _FEW_ROWS]
    if len(small) in (0, np.count_nonzero(counts)):  # If all are small, the interval says so.
        return None
    return notices.small_classes({classes.tolist()[k]: int(counts[k]) for k in small})


def _leak(dataset: Dataset, rows: Array) -> str | None:
    """Sort by a column: if neighbours in that order agree, the column gives the target away."""
    if dataset.X.shape[1] < 2 or len(rows) < 30:
        return None
    is_class = dataset.target.classes is not None
    rows = np.random.default_rng(0).permutation(rows)
    if is_class:  # Take the classes in turn, so that a rare one is in the sample.
        commonest = np.argsort(-np.bincount(dataset.y[rows]), kind="stable")[:_LEAK_CLASSES]
        rows = rows[np.isin(dataset.y[rows], commonest)]
        y, turn = dataset.y[rows], np.empty(len(rows), int)
        order = np.argsort(y, kind="stable")
        turn[order] = np.arange(len(y)) - np.searchsorted(y[order], y[order])
        rows = rows[np.sort(np.argsort(turn, kind="stable")[:_LEAK_ROWS])]
    rows = rows[:_LEAK_ROWS]
    _, codes, counts = np.unique(dataset.y[rows], return_inverse=True, return_counts=True)
    target: Array
    if is_class:
        target, chance = codes, 1 - np.sum((counts / len(rows)) ** 2)
    else:
        from scipy.stats import rankdata

        target = rankdata(codes)  # So that a long tail hides nothing.
        chance = 2 * target.var()
    if chance == 0 or len(rows) - counts.max() < 10 or (is_class and len(rows) - len(counts) < 20):
        return None
    columns, X = _likely_leaks(dataset, rows, target)
    unexplained = _disagreement(X, target, is_class) / chance
    unexplained[dataset.schema.in_vector[columns]] = 1
    leaks = np.argsort(unexplained)[: np.sum(unexplained < (0.05 if is_class else 0.01))]
    if not len(leaks):
        return None
    return notices.leaking_columns([dataset.schema.feature_names[c] for c in columns[leaks]])


def _likely_leaks(dataset: Dataset, rows: Array, target: Array) -> tuple[Array, Array]:
    """The columns to check, and their cells in `rows`. A wide table is screened on a few rows."""
    if dataset.is_sparse:
        return dataset.checked_columns, dataset.checked(dataset.X[rows])
    columns, is_class = np.arange(dataset.X.shape[1]), dataset.target.classes is not None
    if len(columns) > _LEAK_COLUMNS_AT_ONCE:
        few = np.arange(len(rows))
        if is_class:  # Several rows of each of a few classes, or no neighbours could agree.
            kept = np.argsort(-np.bincount(target), kind="stable")[:8]
            few = np.concatenate([few[target == k][: _SCREENED_ROWS // len(kept)] for k in kept])
            few = np.random.default_rng(0).permutation(few)
        few = few[:_SCREENED_ROWS]
        rough = _disagreement(dataset.X[rows[few]], target[few], is_class)
        columns = np.sort(np.argsort(rough, kind="stable")[:_SCREENED_COLUMNS])
    return columns, dataset.X[np.ix_(rows, columns)]


def _disagreement(columns: Array, target: Array, is_class: bool) -> Array:
    order = np.argsort(columns, axis=0, kind="stable")
    values = np.take_along_axis(columns, order, axis=0)
    steps = np.diff(target[order], axis=0)
    misses = steps != 0 if is_class else steps**2
    # Even a perfect column must pass from each class to the next.
    passes = len(np.unique(target)) - 1 if is_class else 0
    overall = (misses.sum(axis=0) - passes) / (len(steps) - passes)
    # The order of a category's levels means nothing, so there only equal values are compared.
    tied = (values[1:] == values[:-1]) | np.isnan(values[:-1])
    n_tied = tied.sum(axis=0)
    among_tied = (misses * tied).sum(axis=0) / np.maximum(n_tied, 1)
    return np.asarray(np.where(n_tied > 0.8 * len(steps), among_tied, overall))
