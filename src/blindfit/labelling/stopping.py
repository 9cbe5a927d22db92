"""When a search for one class may stop (Callaghan and Müller-Hansen, 2020).

Take the latest rows that were read as a random sample of the rows that were unread before them. If
many positives were still unread, that sample would have held more. The rows were in fact the
likeliest ones, and not random, which only makes the test more cautious.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy.stats import hypergeom

from blindfit.arrays import Array
from blindfit.errors import InputError


def may_stop(
    is_positive: Sequence[bool] | Array,
    n_unread: int,
    *,
    found_otherwise: int = 0,
    recall: float = 0.95,
    confidence: float = 0.95,
) -> bool:
    """Whether that share of all the positives has been found. See `most_missed` for the rest."""
    if not 0 < recall <= 1:
        raise InputError(f"recall must be above 0 and at most 1, such as 0.95; got {recall!r}.")
    return recall <= assured_recall(
        is_positive, n_unread, found_otherwise=found_otherwise, confidence=confidence
    )


def assured_recall(
    is_positive: Sequence[bool] | Array,
    n_unread: int,
    *,
    found_otherwise: int = 0,
    confidence: float = 0.95,
) -> float:
    """A lower bound on the share of the positives that has been found; 1 if there are none.

    `found_otherwise` counts the positives among the labelled rows that `is_positive` leaves out.
    """
    found = int(np.count_nonzero(is_positive)) + found_otherwise
    missed = most_missed(is_positive, n_unread, confidence=confidence)
    return found / (found + missed) if missed else 1.0


def most_missed(
    is_positive: Sequence[bool] | Array, n_unread: int, *, confidence: float = 0.95
) -> int:
    """An upper bound on the number of positives among the unread rows.

    Args:
        is_positive: For each row that was offered and read, the earliest first. Leave out rows
            that a person picked or that came labelled: a run of negatives among those says nothing
            about the unread rows.
        n_unread: The rows without a label, skipped ones too.
        confidence: How sure the bound is to be.
    """
    if not 0 < confidence < 1:
        raise InputError(f"confidence must be between 0 and 1, such as 0.95; got {confidence!r}.")
    # Of the latest runs of rows that hold 0, 1, 2... positives, the longest is the best evidence.
    lengths = np.append(np.flatnonzero(np.asarray(is_positive)[::-1]), len(is_positive))
    runs = np.stack([np.arange(len(lengths)), lengths])

    def chance(missed: int, runs: Array) -> Array:
        """Of so few positives in each run, if `missed` more were unread."""
        held, length = runs
        return np.asarray(hypergeom.cdf(held, n_unread + length, held + missed, length))

    def bound(run: Array) -> int:
        counts = range(1, n_unread + 1)
        return bisect_left(counts, True, key=lambda m: float(chance(m, run)) < 1 - confidence)

    # A bound for every run would be slow, so take only those of runs that refute the best so far.
    most = n_unread
    while most and (chances := chance(most, runs)).min() < 1 - confidence:
        most = min(most - 1, bound(runs[:, chances.argmin()]))
    return most
