"""Was anything learned about a class that has a dozen labels?"""

import numpy as np

from blindfit.arrays import Array
from blindfit.model.evidence import ScoredRows
from blindfit.problem.dataset import Dataset
from blindfit.problem.rows import sample_positions

_FEWEST_FOLD_ROWS = 8
_MOST_RARE_ROWS, _MOST_COMMON_ROWS = 50, 1000
_SHUFFLES, _BY_CHANCE = 400, 0.05


def errors_above_chance(rows: ScoredRows, label: int, fold: Array) -> float:
    """How far up the ranking the rows with `label` stand, in standard errors of a random order.

    Rows are ranked within their fold: one that holds out more of the class has learned from
    fewer, and rates every row lower.
    """
    if len(fold) < _FEWEST_FOLD_ROWS * len(np.unique(fold)):
        fold = np.zeros_like(fold)
    scores = np.empty(len(fold))
    for own in (fold == each for each in np.unique(fold)):
        scores[own] = _normal_scores(rows.probabilities[own, label])
    sides = (rows.y == label, rows.y != label)
    above, below = (np.average(scores[side], weights=rows.weights[side]) for side in sides)
    variance = scores.var() * sum(rows.unit(side) / rows.weights[side].sum() for side in sides)
    return float((above - below) / np.sqrt(variance)) if variance > 0 else 0.0


def a_column_differs(dataset: Dataset) -> bool:
    """Whether some column sets the rarer class apart more than any does for shuffled labels."""
    rows = np.flatnonzero(dataset.weights > 0)
    if dataset.groups is not None:  # Replicates are no further evidence.
        rows = rows[np.unique(2 * dataset.groups[rows] + dataset.y[rows], return_index=True)[1]]
    rare, common = sorted((rows[dataset.y[rows] == k] for k in (0, 1)), key=len)
    if len(rare) > _MOST_RARE_ROWS:
        return False
    rows = np.r_[rare, common[sample_positions(len(common), _MOST_COMMON_ROWS)]]
    scores = np.column_stack([*map(_normal_scores, dataset.checked(dataset.X[rows]).T)])
    scores = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-9)
    own = np.arange(len(rows)) < len(rare)
    shuffled = np.random.default_rng(0).permuted(np.tile(own, (_SHUFFLES, 1)), axis=1)
    largest = np.abs(np.vstack([own, shuffled]) @ scores).max(axis=1)
    return bool(np.mean(largest >= largest[0] - 1e-9) <= _BY_CHANCE)


def _normal_scores(values: Array) -> Array:
    """Ranks as quantiles of the normal distribution, so that the ends count most."""
    from scipy.stats import norm, rankdata

    # A missing value ranks last.
    return np.asarray(norm.ppf((rankdata(np.nan_to_num(values, nan=np.inf)) - 0.5) / len(values)))
