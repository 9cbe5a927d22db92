"""Probabilities into labels, for the metrics that want other than the likeliest label."""

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import ClassTarget

_THRESHOLDS = np.geomspace(0.01, 0.7, 30)
_MOST_FLAGGED = 5  # times as many rows as are of the class


def decision_weights(scorer: Scorer, probabilities: Array) -> Array | None:
    """Weights such that argmax(probabilities * weights) suits the metric, or None for all equal.

    Each rule has at most one fitted number, because a free threshold overfits few labels.
    """
    metric, target = scorer.metric, scorer.target
    if (
        not isinstance(target, ClassTarget)
        or not metric.uses_decisions
        or metric.name == "accuracy"
    ):
        return None
    rarity = target.rarity(scorer.y, scorer.weights)
    if metric.name == "balanced_accuracy":
        return rarity

    def score(rule: Array) -> float:
        return scorer.merit(probabilities * rule)

    def rule_at(threshold: float) -> Array:
        return np.where(np.arange(2) == target.positive, 1 - threshold, threshold)

    if metric.name == "f1":
        has_it, chances = scorer.y == target.positive, probabilities[:, target.positive]
        return rule_at(f1_threshold(has_it, chances, scorer.weights))
    if metric.name == "f1_macro":
        return max((rarity**power for power in (0.5, 0.25, 0.75, 0.0, 1.0)), key=score)
    rules = [rarity**power for power in (0.0, 0.5, 1.0)]
    if target.n_classes == 2:
        rules += [rule_at(threshold) for threshold in (0.35, 0.65, 0.2, 0.8, 0.1, 0.9)]
    return max(rules, key=score)


def f1_threshold(has_it: Array, chances: Array, weights: Array) -> float:
    """Half of the best F1, which is right for calibrated probabilities (Lipton et al., 2014).

    A few labels flatter that F1, so the probabilities' own forecast of it counts if it is lower.
    They may also be too timid, or know nothing, so the share of flagged rows is held in bounds.
    """
    if not (share := np.average(has_it, weights=weights)):
        return 0.5
    flagged, both = (chances >= _THRESHOLDS[:, None]) * weights, np.c_[has_it, chances]
    f1 = 2 * flagged @ both / np.maximum(flagged.sum(axis=1)[:, None] + weights @ both, 1e-300)
    # Less a standard error, or one missed row would drag a sure model's threshold down to its own.
    fewest = share * (1 - min(np.count_nonzero(has_it) ** -0.5, 0.5))
    ends = [min(_MOST_FLAGGED * share, 1), fewest]
    low, high = -np.quantile(-chances, ends, weights=weights, method="inverted_cdf")
    threshold = np.clip(f1.max(axis=0).min() / 2, low, high)
    # Rows that tie at a bound are flagged.
    return float(np.clip(threshold * (1 - 1e-9), 0.005, 0.995))
