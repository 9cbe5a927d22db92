"""Prediction sets and intervals, calibrated on out-of-fold predictions."""

import math
import numbers

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError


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
