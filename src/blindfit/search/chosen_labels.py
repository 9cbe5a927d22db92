"""Notice labels that were chosen for being hard, as `suggest` chooses them.

They say little of the classes' shares, and little of which candidate is best on ordinary rows.
"""

import numpy as np
from scipy.stats import mannwhitneyu

from blindfit.arrays import Array
from blindfit.features.points import class_doubt, points_of, squared_distances
from blindfit.problem.problem import Problem
from blindfit.problem.rows import sample_positions

_LABELLED_ROWS, _POOL_ROWS, _FEWEST_POOL_ROWS = 500, 1000, 100
_NOISE = 0.05
# On random labels the errors spread by about 1.2. With few of them a false alarm costs little.
_CLEAR_ERRORS, _LIKELY_ERRORS, _FEW_LABELS = 3.5, 2.0, 100


def look_chosen(problem: Problem) -> bool:
    """Whether the labelled rows of a problem with classes are clearly harder than the pool's."""
    y = problem.y[problem.weights > 0]
    has_pool = problem.pool.shape[0] >= _FEWEST_POOL_ROWS
    if len(y) <= problem.target.n_classes or not np.ptp(y) or not has_pool:
        return False
    return _errors_harder(problem) >= (_LIKELY_ERRORS if len(y) <= _FEW_LABELS else _CLEAR_ERRORS)


def _errors_harder(problem: Problem) -> float:
    """By how many standard errors a Gaussian process doubts left-out labels more than the pool."""
    counted = np.flatnonzero(problem.weights > 0)
    rows = counted[sample_positions(len(counted), _LABELLED_ROWS)]
    # A copy of a labelled row is never in doubt, which would make any labels seem hard.
    pool = problem.with_new_rows(_POOL_ROWS).pool
    if pool.shape[0] < _FEWEST_POOL_ROWS:
        return 0.0
    both = [problem.checked(part) for part in (problem.X[rows], pool)]
    points = points_of(np.concatenate(both), problem.checked_level_counts).astype(float)
    squared = squared_distances(points, points[: len(rows)]).clip(0)
    own, others = np.split(np.exp(-np.sqrt(squared / (squared.mean() or 1))), [len(rows)])
    precision = np.linalg.inv(own + _NOISE * np.eye(len(rows)))
    truth = problem.target.matrix(problem.y[rows]) - 1 / problem.target.n_classes
    weight = precision @ truth
    left_out = truth - weight / np.diag(precision)[:, None]
    return errors_above(class_doubt(left_out), class_doubt(others @ weight))


def errors_above(values: Array, others: Array) -> float:
    """By how many standard errors `values` rank above `others` (Mann and Whitney's test)."""
    n, m = len(values), len(others)
    wins = mannwhitneyu(values, others, method="asymptotic").statistic
    return float((wins - n * m / 2) / np.sqrt(n * m * (n + m + 1) / 12))
