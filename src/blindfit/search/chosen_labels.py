"""Notice labels that were chosen for being hard, as `suggest` chooses them.

They say little of the classes' shares, and little of which candidate is best on ordinary rows.
"""

from collections import defaultdict
from itertools import accumulate, pairwise

import numpy as np
from scipy.stats import mannwhitneyu

from blindfit.arrays import Array
from blindfit.features.points import class_doubt, points_of, squared_distances
from blindfit.learners.gaussian_process import Posterior
from blindfit.problem.problem import Problem
from blindfit.problem.rows import sample_positions

_LABELLED_ROWS, _POOL_ROWS, _FEWEST_POOL_ROWS = 500, 1000, 100
_NOISE = 0.05
# On random labels the errors spread by about 1.2. With few of them a false alarm costs little.
_CLEAR_ERRORS, _LIKELY_ERRORS, _FEW_LABELS = 3.5, 2.0, 100


def look_chosen(targets: list[Problem]) -> list[bool]:
    """For each target of one table: are its labelled rows clearly harder than the pool's?"""
    same_rows = defaultdict[bytes, list[int]](list)
    for position, problem in enumerate(targets):
        y, classes = problem.y[problem.weights > 0], problem.target.n_classes
        has_pool = problem.pool.shape[0] >= _FEWEST_POOL_ROWS
        is_sample = problem.at_random is not None and problem.at_random.all()
        if (
            has_pool
            and not is_sample
            and 0 < classes < len(y)
            and np.ptp(y)
            and problem.times is None
        ):
            same_rows[problem.labelled.tobytes()].append(position)
    found = [False] * len(targets)
    for positions in same_rows.values():
        problems = [targets[position] for position in positions]
        is_few = np.count_nonzero(problems[0].weights) <= _FEW_LABELS
        for position, errors in zip(positions, _errors_harder(problems), strict=True):
            found[position] = errors >= (_LIKELY_ERRORS if is_few else _CLEAR_ERRORS)
    return found


def _errors_harder(targets: list[Problem]) -> list[float]:
    """By how many standard errors a Gaussian process doubts left-out labels more than the pool.

    The `targets` are labelled in the same rows, so one process serves them all.
    """
    problem = targets[0]
    counted = np.flatnonzero(problem.weights > 0)
    rows = counted[sample_positions(len(counted), _LABELLED_ROWS)]
    # A copy of a labelled row is never in doubt, which would make any labels seem hard.
    pool = problem.with_new_rows(_POOL_ROWS).pool
    if pool.shape[0] < _FEWEST_POOL_ROWS:
        return [0.0] * len(targets)
    both = [problem.checked(part) for part in (problem.X[rows], pool)]
    points = points_of(np.concatenate(both), problem.checked_level_counts).astype(float)
    squared = squared_distances(points, points[: len(rows)]).clip(0)
    own, others = np.split(np.exp(-np.sqrt(squared / (squared.mean() or 1))), [len(rows)])
    truths = [each.target.matrix(each.y[rows]) - 1 / each.target.n_classes for each in targets]
    fitted = Posterior(own, _NOISE, np.hstack(truths))
    left_out, on_pool = fitted.leave_one_out(), fitted.predict(others)
    ends = pairwise(accumulate((truth.shape[1] for truth in truths), initial=0))
    return [
        errors_above(class_doubt(left_out[:, a:b]), class_doubt(on_pool[:, a:b])) for a, b in ends
    ]


def errors_above(values: Array, others: Array) -> float:
    """By how many standard errors `values` rank above `others` (Mann and Whitney's test)."""
    n, m = len(values), len(others)
    wins = mannwhitneyu(values, others, method="asymptotic").statistic
    return float((wins - n * m / 2) / np.sqrt(n * m * (n + m + 1) / 12))
