"""Which rows to label next, from no labels to many: Uncertainty Herding (Bae et al., 2025).

A label covers the rows around it. Each pick is the row that adds most cover, where a row counts by
how much the model doubts it. It counts less in a crowd, so that small classes get their turn.
"""

import numpy as np

from blindfit.arrays import Array
from blindfit.features.points import class_doubt, points_of, squared_distances
from blindfit.problem.rows import row_keys

__all__ = ["choose", "class_doubt", "highest", "likeliest", "points_of"]

_COMPARED_ROWS, _PICKS_A_ROUND, _REFRESHED = 3000, 300, 16
_WIDTH, _PROBES = 0.7, 500
_LEAST_DOUBT, _CROWDING = 0.02, 0.75
_FARTHEST = 30  # Beyond it the similarities would be subnormal numbers, which are slow.


def choose(
    points: Array,
    n: int,
    *,
    labelled: Array | None = None,
    doubt: Array | None = None,
    skipped: Array | None = None,
    seed: int = 0,
) -> Array:
    """The positions of the `n` rows to label, the most useful first; fewer if no more are left.

    Args:
        points: From `points_of`.
        n: How many.
        labelled: A mask of the rows that have a label.
        doubt: For each row, a number from 0 up. Without a model all rows count alike.
        skipped: A mask of further rows to leave alone.
        seed: Of a large table, each round compares a random sample.
    """
    rng, nobody = np.random.default_rng(seed), np.zeros(len(points), bool)
    known = nobody.copy() if labelled is None else labelled.copy()
    free = ~known & ~(nobody if skipped is None else skipped)
    weights = row_weights(np.ones(len(points)) if doubt is None else doubt)
    chosen = np.zeros(0, int)
    while len(chosen) < n and free.any():
        count = min(n - len(chosen), _PICKS_A_ROUND)
        rows, mass = weighted_sample(np.flatnonzero(free), weights, _COMPARED_ROWS, rng)
        width = _width(points, int(known.sum()) + count, rng)
        anchors = points[rng.permutation(np.flatnonzero(known))[:_COMPARED_ROWS]]
        cover = _similarity(points[rows], anchors, width).max(axis=1, initial=0)
        similarity = _similarity(points[rows], points[rows], width)
        crowd = (similarity @ (mass / weights[rows])).clip(1)
        picks = rows[_herd(similarity, mass / crowd**_CROWDING, cover, count)]
        chosen, known[picks], free[picks] = np.r_[chosen, picks], True, False
    return chosen


def likeliest(points: Array, scores: Array, n: int, *, skipped: Array | None = None) -> Array:
    """The positions of the `n` rows that score highest. Copies of a row come after all others."""
    rows = np.arange(len(scores)) if skipped is None else np.flatnonzero(~skipped)
    return rows[highest(scores[rows], row_keys(points)[rows], n)]


def highest(scores: Array, keys: Array, n: int) -> Array:
    """The same, for rows that are known by their hashes."""
    is_copy = np.ones(len(keys), bool)
    is_copy[np.unique(keys, return_index=True)[1]] = False
    return np.lexsort((-scores, is_copy))[:n]


def row_weights(doubt: Array) -> Array:
    """How much each row counts. A model can be sure and wrong, so no row counts for nothing."""
    doubt = np.nan_to_num(doubt, posinf=0).clip(0)
    return np.maximum(doubt / (doubt.max(initial=0) or 1), _LEAST_DOUBT).astype(np.float32)


def weighted_sample(
    rows: Array, weights: Array, size: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """At most `size` of the positions `rows`, in no order, and the weight that each stands for.

    This is priority sampling: heavy rows are kept, and a light one stands for many.
    """
    if len(rows) <= size:
        rows = rng.permutation(rows)  # So that ties do not go to the top of the file.
        return rows, weights[rows]
    priority = weights[rows] / (1 - rng.random(len(rows), np.float32))
    order = np.argpartition(-priority, size)
    kept = rows[order[:size]]
    return kept, np.maximum(weights[kept], priority[order[size]])


def _width(points: Array, n_labels: int, rng: np.random.Generator) -> float:
    """From the squared distance at which a row has its nearest of that many labels."""
    sample = points[rng.choice(len(points), min(len(points), _COMPARED_ROWS), replace=False)]
    rank = min(max(len(sample) // n_labels, 2), len(sample) - 1)
    squared = squared_distances(sample[:_PROBES], sample)
    reach = np.partition(squared, rank, axis=1)[:, rank]
    # The floor serves a table of many copies.
    return float(max(_WIDTH * np.median(reach), 1e-3 * squared.mean(), 1e-12))


def _similarity(rows: Array, others: Array, width: float) -> Array:
    values = squared_distances(rows, others)
    values *= -1 / width
    return np.asarray(np.exp(values.clip(-_FARTHEST, 0, out=values), out=values))


def _herd(similarity: Array, mass: Array, cover: Array, count: int) -> Array:
    """Greedy picks. Gains only fall, so each step works out no more than the best few anew."""
    gains, picks = similarity @ mass, list[int]()
    while len(picks) < min(count, len(mass)):
        best = np.argpartition(-gains, min(_REFRESHED, len(gains) - 1))[:_REFRESHED]
        best = best[gains[best] >= 0]
        gains[best] = np.maximum(similarity[best] - cover, 0) @ mass
        pick = best[gains[best].argmax()]
        if gains[pick] >= gains.max():
            picks.append(pick)
            gains[pick], cover = -1, np.maximum(cover, similarity[pick])
    return np.array(picks)
