"""Probabilities into labels, for the metrics that want other than the likeliest label."""

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import ClassTarget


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
        # With calibrated probabilities the best threshold is half of the best F1 (Lipton et al.).
        best = max(score(rule_at(threshold)) for threshold in np.geomspace(0.01, 0.7, 30))
        return rule_at(max(best / 2, 0.005))
    if metric.name == "f1_macro":
        return max((rarity**power for power in (0.5, 0.25, 0.75, 0.0, 1.0)), key=score)
    rules = [rarity**power for power in (0.0, 0.5, 1.0)]
    if target.n_classes == 2:
        rules += [rule_at(threshold) for threshold in (0.35, 0.65, 0.2, 0.8, 0.1, 0.9)]
    return max(rules, key=score)
