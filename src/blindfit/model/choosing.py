"""Which rows to label next, from no labels to many: Uncertainty Herding (Bae et al., 2025).

A label covers the rows around it. Each pick is the row that adds most cover, where a row counts by
how much the model doubts it.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.extmath import randomized_svd

from blindfit.arrays import Array
from blindfit.features.scaling import RobustStandardizer
from blindfit.inference.columns import Clip
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.rows import Affine, RowNorm
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.rows import row_keys, sample_rows

_COMPONENTS, _EVENING, _FEWEST_FOR_DIRECTIONS = 48, 0.2, 10
_COMPARED_ROWS, _PICKS_A_ROUND, _REFRESHED = 3000, 300, 16
_WIDTH, _PROBES = 0.7, 500
_LEAST_DOUBT = 0.02
_FARTHEST = 30  # Beyond it the similarities would be subnormal numbers, which are slow.


def points_of(rows: Array, level_counts: Sequence[int] | None = None) -> Array:
    """Coordinates to choose in: the leading components, partly evened out.

    With `level_counts`, the rows are as a schema encodes them, and are scaled first.
    """
    sample, steps = sample_rows(rows, _COMPARED_ROWS), []
    if level_counts is not None:
        encoding = indicator_encoding(sample, level_counts)
        scaling = RobustStandardizer(scale="range").fit(evaluate(encoding, sample)).operation_
        steps = [encoding, scaling]
        sample = evaluate(chain(*steps), sample, dtype=np.float32)
    centre, count = sample.mean(axis=0), min(_COMPONENTS, *sample.shape)
    _, sizes, axes = randomized_svd(sample - centre, count, n_iter=3, random_state=0)
    largest = float(sizes[0]) or 1.0
    real, gains = sizes > 1e-4 * largest, np.maximum(sizes / largest, 1e-4) ** (-2 * _EVENING)
    weight = axes.T.astype(float) * real * gains / largest
    steps.append(Affine(weight, -centre @ weight))
    if real.sum() >= _FEWEST_FOR_DIRECTIONS:
        steps.append(RowNorm())
    return np.nan_to_num(evaluate(chain(*steps, Clip(-1e3, 1e3)), rows, dtype=np.float32))


def class_doubt(probabilities: Array) -> Array:
    """1 minus the lead of the most likely class over the next."""
    top = np.partition(probabilities, -2, axis=1)
    return np.asarray(1 - (top[:, -1] - top[:, -2]))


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
    weights = np.ones(len(points)) if doubt is None else np.nan_to_num(doubt, posinf=0).clip(0)
    weights = weights / (weights.max(initial=0) or 1) + _LEAST_DOUBT
    chosen = np.zeros(0, int)
    while len(chosen) < n and free.any():
        count = min(n - len(chosen), _PICKS_A_ROUND)
        rows, mass = _weighted_sample(np.flatnonzero(free), weights, rng)
        width = _width(points, int(known.sum()) + count, rng)
        anchors = points[rng.permutation(np.flatnonzero(known))[:_COMPARED_ROWS]]
        cover = _similarity(points[rows], anchors, width).max(axis=1, initial=0)
        picks = rows[_herd(_similarity(points[rows], points[rows], width), mass, cover, count)]
        chosen, known[picks], free[picks] = np.r_[chosen, picks], True, False
    return chosen


def likeliest(points: Array, scores: Array, n: int, *, skipped: Array | None = None) -> Array:
    """The positions of the `n` rows that score highest. Copies of a row come after all others."""
    order = np.argsort(-scores, kind="stable")
    order = order if skipped is None else order[~skipped[order]]
    is_copy = np.ones(len(order), bool)
    is_copy[np.unique(row_keys(points)[order], return_index=True)[1]] = False
    return order[np.argsort(is_copy, kind="stable")[:n]]


def _weighted_sample(rows: Array, weights: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Priority sampling: heavy rows are kept, and a light one stands for those that were not."""
    if len(rows) <= _COMPARED_ROWS:
        rows = rng.permutation(rows)  # So that ties do not go to the top of the file.
        return rows, weights[rows].astype(np.float32)
    priority = weights[rows] / (1 - rng.random(len(rows)))
    order = np.argpartition(-priority, _COMPARED_ROWS)
    kept, limit = rows[order[:_COMPARED_ROWS]], priority[order[_COMPARED_ROWS]]
    return kept, np.maximum(weights[kept], limit).astype(np.float32)


def _width(points: Array, n_labels: int, rng: np.random.Generator) -> float:
    """From the squared distance at which a row has its nearest of that many labels."""
    sample = points[rng.choice(len(points), min(len(points), _COMPARED_ROWS), replace=False)]
    rank = min(max(len(sample) // n_labels, 2), len(sample) - 1)
    squared = _squared_distances(sample[:_PROBES], sample)
    reach = np.partition(squared, rank, axis=1)[:, rank]
    # The floor serves a table of many copies.
    return float(max(_WIDTH * np.median(reach), 1e-3 * squared.mean(), 1e-12))


def _squared_distances(rows: Array, others: Array) -> Array:
    squared = rows @ (-2 * others).T
    squared += np.square(others).sum(axis=1)
    squared += np.square(rows).sum(axis=1, keepdims=True)
    return np.asarray(squared)


def _similarity(rows: Array, others: Array, width: float) -> Array:
    values = _squared_distances(rows, others)
    values *= -1 / width
    return np.asarray(np.exp(values.clip(-_FARTHEST, 0, out=values), out=values))


def _herd(similarity: Array, mass: Array, cover: Array, count: int) -> Array:
    """Greedy picks. Gains only fall, so each step works out no more than the best few anew."""
    gains, picks = similarity @ mass, []
    while len(picks) < min(count, len(mass)):
        best = np.argpartition(-gains, min(_REFRESHED, len(gains) - 1))[:_REFRESHED]
        best = best[gains[best] >= 0]
        gains[best] = np.maximum(similarity[best] - cover, 0) @ mass
        pick = best[gains[best].argmax()]
        if gains[pick] >= gains.max():
            picks.append(pick)
            gains[pick], cover = -1, np.maximum(cover, similarity[pick])
    return np.array(picks)
