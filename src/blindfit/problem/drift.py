"""Signs that the rows change over time, which shuffled folds would hide."""

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.notices import drift_along, drift_down_the_rows
from blindfit.inference.evaluator import as_dense
from blindfit.problem.dataset import Dataset
from blindfit.problem.rows import column_moments, sample_positions

_FEWEST_ROWS, _MOST_ROWS = 80, 2000
_SCREENED_COLUMNS, _MOST_COLUMNS, _MOST_DATES, _MOST_OUTPUTS = 200, 30, 3, 20
_STRETCHES = 16
_CLEAR_ERRORS, _CLEAR_EXCESS = 4.0, 0.15


def drift_notices(dataset: Dataset) -> list[str]:
    """At most one notice, for the first date column, or the rows' order, that shows drift."""
    rows = np.flatnonzero(dataset.weights > 0)
    rows = rows[sample_positions(len(rows), _MOST_ROWS)]
    if len(rows) < _FEWEST_ROWS:
        return []
    y = dataset.y[rows]
    names = [column.name for column in dataset.schema.columns if column.kind == "date"]
    dates = [dataset.schema.feature_names.index(name) for name in names]
    columns = np.setdiff1d(dataset.checked_columns, dates)
    columns = columns[sample_positions(len(columns), _SCREENED_COLUMNS)]
    others, times = (as_dense(dataset.X[np.ix_(rows, c)]) for c in (columns, np.array(dates, int)))
    targets = dataset.target.matrix(y)
    targets = targets[:, np.argsort(-targets.var(axis=0), kind="stable")[:_MOST_OUTPUTS]]
    for name, time in list(zip(names, times.T, strict=True))[:_MOST_DATES]:
        if _drifts(others, targets, np.argsort(time, kind="stable")):
            return [drift_along(name)]
    if not _is_sorted(y) and _drifts(others, targets, np.arange(len(y))):
        return [drift_down_the_rows()]
    return []


def _is_sorted(y: Array) -> bool:
    """A table that was sorted or grouped by its target says nothing about time."""
    steps = np.diff(y)
    n_values = len(np.unique(y))
    in_blocks = n_values < len(y) / 4 and np.count_nonzero(steps) < 2 * n_values
    return bool(in_blocks or (steps >= 0).all() or (steps <= 0).all())


def _drifts(X: Array, targets: Array, order: Array) -> bool:
    """Is a row predicted clearly worse from the other half of time than from rows all around it?"""
    X, targets = _leading_columns(X[order], targets[order]), targets[order]
    # Whole stretches, so that replicates in adjacent rows stay on one side.
    stretch = np.arange(len(order)) * _STRETCHES // len(order)
    apart, around = (
        _errors(X, targets, side) for side in (stretch < _STRETCHES / 2, stretch % 2 == 0)
    )
    # Ranks, so that a few far-off rows decide nothing.
    worse = np.sign(apart - around)
    is_clear = worse.mean() * np.sqrt(len(worse)) > _CLEAR_ERRORS
    return bool(is_clear and apart.mean() > (1 + _CLEAR_EXCESS) * around.mean())


def _leading_columns(X: Array, targets: Array) -> Array:
    """Standardised columns, few enough that a linear fit on half of the rows is steady."""
    if X.shape[1]:
        means, spreads = column_moments(X)
        X = np.nan_to_num((X - means) / np.where(spreads > 0, spreads, 1)).clip(-3, 3)
    halves = np.array_split(np.arange(len(X)), 2)
    links = sum(np.square(X[h].T @ (targets[h] - targets[h].mean(axis=0))).sum(1) for h in halves)
    return np.asarray(X[:, np.argsort(-np.asarray(links))[: min(_MOST_COLUMNS, len(X) // 20)]])


def _errors(X: Array, targets: Array, side: Array) -> Array:
    """Each row's squared error, from ridge regression on the rows of the other side."""
    from sklearn.dummy import DummyRegressor
    from sklearn.linear_model import Ridge

    errors = np.empty(len(X))
    for train in (side, ~side):
        model = Ridge(alpha=0.1 * train.sum()) if X.shape[1] else DummyRegressor()
        predicted = model.fit(X[train], targets[train]).predict(X[~train])
        predicted = predicted.reshape(targets[~train].shape)
        errors[~train] = np.square(predicted - targets[~train]).sum(axis=1)
    return errors
