"""Choose the unlabelled rows to learn from, and notice when they are unlike the labelled ones."""

from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.features.scaling import RobustStandardizer
from blindfit.findings.notices import pool_differs, strangers_in_pool
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.rows import Distances
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.problem import Problem
from blindfit.problem.rows import sample_rows

_COMPARED_ROWS = 500
_SCALED_CELLS = 2_000_000
_NEIGHBOUR = 5
_GROSS, _GROSS_COLUMNS = 5.0, 0.25
_FAR = 1.15
_FOREIGN_SHARE = 0.1
_SHIFT_ERRORS = 5.0
_SHIFT_SPREADS = 0.25


def sampled_pool(problem: Problem, most: int) -> tuple[Problem, list[str]]:
    """With at most `most` rows, none a copy of a labelled row or a far-off stranger.

    There is a notice if the rows seem to come from another population than the labelled ones.
    """
    # A held-out row that a student had trained on would no longer stand for a new row.
    problem = problem.with_new_rows(most)
    if not problem.pool.shape[0]:
        return problem, []
    X, rows, groups = problem.checked(problem.X), problem.checked(problem.pool), problem.groups
    representatives = slice(None) if groups is None else np.unique(groups, return_index=True)[1]
    labelled = sample_rows(X[representatives], _COMPARED_ROWS)
    if min(len(rows), len(labelled)) < 4 * _NEIGHBOUR:
        if len(labelled) >= _NEIGHBOUR and _is_on_another_scale(rows, labelled):
            return problem.with_pool(np.zeros(0, int)), [strangers_in_pool(1.0)]
        return problem, []

    encoding = indicator_encoding(labelled, problem.checked_level_counts)
    X = sample_rows(X, max(_COMPARED_ROWS, _SCALED_CELLS // X.shape[1]))
    scaling = RobustStandardizer(scale="std").fit(evaluate(encoding, X)).operation_
    standardise = chain(encoding, scaling)
    ours = evaluate(standardise, labelled, dtype=np.float32)
    theirs = evaluate(standardise, sample_rows(rows, 2 * _COMPARED_ROWS), dtype=np.float32)
    limit = _FAR**2 * np.quantile(_remoteness(ours, ours, _NEIGHBOUR + 1), 0.99)
    if limit > 0 and np.mean(_remoteness(theirs, ours, _NEIGHBOUR) > limit) > _FOREIGN_SHARE:
        far = _remoteness(evaluate(standardise, rows, dtype=np.float32), ours, _NEIGHBOUR) > limit
        return problem.with_pool(np.flatnonzero(~far)), [strangers_in_pool(far.mean())]
    if _means_differ(ours, theirs):
        return problem, [pool_differs()]
    return problem, []


def _is_on_another_scale(rows: Array, labelled: Array) -> bool:
    """Few labels show only a gross difference, as when a scaler was applied to them alone."""
    ours: Any = np.ma.masked_invalid(labelled)
    theirs: Any = np.ma.masked_invalid(sample_rows(rows, 1000))
    spreads = np.ma.masked_equal(ours.std(axis=0), 0), theirs.std(axis=0)
    middle = np.ma.median(theirs, axis=0)  # type: ignore[no-untyped-call, unused-ignore]
    is_shifted = np.abs(middle - ours.mean(axis=0)) > _GROSS * spreads[0]
    are_off = (is_shifted | (spreads[0] > _GROSS * spreads[1])).compressed()
    return bool(len(are_off) and are_off.mean() > _GROSS_COLUMNS)


def _remoteness(rows: Array, labelled: Array, neighbour: int) -> Array:
    distances = evaluate(Distances(labelled), rows, precision=np.float32)
    return np.partition(distances, neighbour - 1, axis=1)[:, neighbour - 1]


def _means_differ(ours: Array, theirs: Array) -> bool:
    """Along the direction that best separates one half of the rows, do the other halves differ?"""
    direction = theirs[::2].mean(axis=0) - ours[::2].mean(axis=0)
    a, b = ours[1::2] @ direction, theirs[1::2] @ direction
    gap, spread = b.mean() - a.mean(), np.sqrt((a.var() + b.var()) / 2)
    error = spread * np.sqrt(1 / len(a) + 1 / len(b))
    return bool(gap > max(_SHIFT_ERRORS * error, _SHIFT_SPREADS * spread))
