"""Which classes go into a prediction set: one limit for all, or one for each class."""

from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.model.conformal import checked_coverage, class_scores, rows_needed, threshold
from blindfit.model.fitted import Fitted
from blindfit.tables.cells import shown

_FAR_LESS, _BY_CHANCE = 0.15, 0.05
_MOST_NAMED = 3


def calibrated(fitted: Fitted) -> Fitted:
    """`fitted`, with the conformal scores for its rule and its class shares."""
    rows, scores = fitted.scored_rows, _own_scores(fitted)
    if fitted.class_shares is not None:
        count = max(1, int(rows.weights.sum() / rows.unit()))
        levels = np.arange(1, count + 1) / count
        scores = np.quantile(scores, levels, weights=rows.weights, method="inverted_cdf")
    return replace(fitted, scores=np.sort(scores))


def set_limits(
    fitted: Fitted, classes: Array, coverage: float, by_class: bool
) -> tuple[Array, str | None]:
    """Each class's limit on the conformal score, and a notice if the sets need one."""
    coverage, y, scores = checked_coverage(coverage), fitted.scored_rows.y, _own_scores(fitted)
    counts, needed = np.bincount(y, minlength=len(classes)), rows_needed(coverage)
    if not by_class:
        limit = threshold(fitted.scores, coverage)
        covered = np.bincount(y, scores <= limit, len(classes))
        return np.full(len(classes), limit), _neglected(classes, covered, counts, coverage)
    each = np.split(scores[np.lexsort((scores, y))], counts.cumsum()[:-1])
    limits = np.array([threshold(own, coverage) if len(own) >= needed else np.inf for own in each])
    if not len(few := np.flatnonzero(counts < needed)):
        return limits, None
    return limits, (
        f"A coverage of {coverage:g} within a class takes {needed:,} of its labels. These have too "
        f"few, and are in every set: {_listed([f'{shown(classes[k])} ({counts[k]})' for k in few])}"
        ". Label more of their rows, or ask for less coverage."
    )


def _own_scores(fitted: Fitted) -> Array:
    rows = fitted.scored_rows
    scores = class_scores(rows.probabilities, fitted.decide(rows.probabilities))
    return np.asarray(scores[np.arange(len(rows.y)), rows.y])


def _neglected(classes: Array, covered: Array, counts: Array, coverage: float) -> str | None:
    from scipy.special import bdtr

    is_clear = bdtr(covered, counts, coverage) < _BY_CHANCE / len(classes)
    short = np.flatnonzero(is_clear & (covered < (coverage - _FAR_LESS) * counts))
    if not len(short):
        return None
    named = [f"{shown(classes[k])} in {covered[k]:,.0f} of its {counts[k]:,} rows" for k in short]
    return (
        f"The coverage of {coverage:g} is an average over all rows. Among the labelled rows, the "
        f"sets hold {_listed(named)}. To cover each class, give --by-class (by_class=True in "
        "Python)."
    )


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
