"""Prediction sets and intervals, calibrated on out-of-fold predictions (conformal prediction)."""

import math
import numbers
from dataclasses import replace

import numpy as np
import scipy

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings import notices
from blindfit.model.error_model import ErrorModel
from blindfit.model.familiarity import Familiarity
from blindfit.model.fitted import Head
from blindfit.problem.problem import Problem
from blindfit.problem.scorer import wilson

_FAR_LESS, _BY_CHANCE = 0.15, 0.05


def with_error_bars(head: Head, problem: Problem, familiarity: Familiarity) -> Head:
    """`head`, with what its sets or intervals are computed from."""
    if head.target.n_classes:
        return with_sets(head)
    known, fold = head.evidence, problem.folds.held_out.argmax(axis=0)
    model, scores = ErrorModel.fit(
        familiarity, problem.X, known.y, known.oof[:, 0], fold, known.held_out, known.scored
    )
    scores = scores[known.scored & ~np.isnan(scores)]
    return replace(head, conformal_scores=np.sort(scores), error_model=model)


def with_sets(head: Head) -> Head:
    """`head`, with the conformal scores for its rule and its class shares."""
    rows, scores = head.evidence.scored_rows, _own_scores(head)
    if head.class_shares is not None:
        count = max(1, int(rows.weights.sum() / rows.unit()))
        levels = np.arange(1, count + 1) / count
        scores = np.quantile(scores, levels, weights=rows.weights, method="inverted_cdf")
    return replace(head, conformal_scores=np.sort(scores))


def set_limits(head: Head, coverage: float, by_class: bool | None) -> tuple[Array, list[str]]:
    """Each class's limit on the conformal score, and notices.

    With `by_class`, the coverage holds within every class. With None, it holds within rare ones.
    """
    coverage, y, classes = checked_coverage(coverage), head.evidence.scored_rows.y, head.classes
    scores, counts = _own_scores(head), np.bincount(y, minlength=len(classes))
    alone = np.full(len(classes), bool(by_class))
    if by_class is None and head.covers_rare_classes:
        alone = _are_rare(head, counts)
    limits = np.full(len(classes), 0.0 if by_class else threshold(head.conformal_scores, coverage))
    needed, found = rows_needed(coverage), list[str]()
    for k in np.flatnonzero(alone):
        own = threshold(np.sort(scores[y == k]), coverage) if counts[k] >= needed else np.inf
        limits[k] = max(limits[k], own)
    if few := {classes[k]: int(counts[k]) for k in np.flatnonzero(np.isinf(limits))}:
        found.append(notices.classes_in_every_set(coverage, needed, few))
    covered = np.bincount(y, scores <= limits[y], len(classes))
    is_clear = scipy.special.bdtr(covered, counts, coverage) < _BY_CHANCE / len(classes)
    short = np.flatnonzero(is_clear & (covered < (coverage - _FAR_LESS) * counts))
    if left_out := {classes[k]: (int(covered[k]), int(counts[k])) for k in short}:
        found.append(notices.classes_left_out_of_sets(coverage, left_out))
    return limits, found


def _are_rare(head: Head, counts: Array) -> Array:
    """Of two classes, a rare one. Of more, those that clearly have under half an equal share."""
    if len(counts) == 2:
        rows = head.evidence.scored_rows
        is_rare = head.summary.ranking is not None or not counts.all()
        return np.asarray(is_rare & (np.arange(2) == rows.class_shares().argmin()))
    most = np.array([wilson(count / counts.sum(), counts.sum())[1] for count in counts])
    return np.asarray(most < 0.5 / len(counts))


def _own_scores(head: Head) -> Array:
    rows = head.evidence.scored_rows
    scores = class_scores(rows.probabilities, head.decide(rows.probabilities))
    return np.asarray(scores[np.arange(len(rows.y)), rows.y])


def threshold(scores: Array, coverage: float) -> float:
    """The score that a new row stays within with probability `coverage`. `scores` are sorted.

    A new row is one of n + 1 exchangeable rows, so the rank is ceil((n + 1) * coverage).

    >>> threshold(np.arange(1.0, 20.0), 0.9)
    18.0
    """
    share = checked_coverage(coverage)
    if len(scores) < (needed := rows_needed(share)):
        most = math.floor(1e4 * len(scores) / (len(scores) + 1)) / 1e4
        raise InputError(
            f"A coverage of {share:g} needs at least {needed:,} labelled rows, and this model was "
            f"calibrated on {len(scores):,}. Ask for at most {most:g}, or label more rows."
        )
    return float(scores[min(max(1, math.ceil((len(scores) + 1) * share - 1e-9)), len(scores)) - 1])


def checked_coverage(coverage: float) -> float:
    if not isinstance(coverage, numbers.Real) or not 0 < coverage < 1:
        raise InputError(f"coverage must be between 0 and 1, such as 0.9; got {coverage!r}.")
    return float(str(coverage)) if isinstance(coverage, np.floating) else float(coverage)


def rows_needed(coverage: float) -> int:
    return max(1, math.ceil(coverage / (1 - coverage) - 1e-6))


def class_scores(probabilities: Array, predicted: Array) -> Array:
    """How surprising each class would be: 1 - probability, and 0 for the predicted class.

    The zero puts the predicted class in every set, and lets the calibration take credit for that.
    """
    scores: Array = 1 - probabilities
    scores[np.arange(len(scores)), predicted] = 0
    return scores
