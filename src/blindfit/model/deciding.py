"""From an aim to a rule, and to the figures that the rule can be expected to reach."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.model import thresholds
from blindfit.model.decision import Decision, Rule
from blindfit.model.rates import Rate, ScoredRows
from blindfit.problem.classes import Classes
from blindfit.problem.estimate import Estimate
from blindfit.problem.scorer import wilson
from blindfit.tables.cells import shown

_FLOORS = ("precision", "recall", "accuracy")


def decide(
    rows: ScoredRows,
    pool: Array | None,
    target: Classes,
    aims: dict[str, Any],
    confidence: float | None = None,
) -> tuple[Rule, Decision]:
    """`pool` holds the model's probabilities for unlabelled rows, which stand for those to come."""
    aim, asked = _the_aim(aims, confidence, target)
    if aim == "costs":
        return _by_costs(rows, pool, target, _cost_matrix(asked, target))
    decision = Decision(aim, float(asked), confidence and float(confidence))
    if aim == "accuracy":
        return _by_review(rows, pool, decision, asked)
    positive, precision = target.positive, None
    if aim == "share":
        source = (rows.probabilities, rows.weights) if pool is None else (pool, np.ones(len(pool)))
        threshold = thresholds.for_share(source[0][:, positive], source[1], asked)
    elif not (rows.y == positive).any():
        raise InputError(
            f"No row of the positive class was held out, so its {aim} is unknown. Label more of "
            "its rows and fit again, or ask for a share."
        )
    elif aim == "recall":
        threshold = thresholds.for_recall(rows, positive, asked, confidence)
    else:
        rates = thresholds.HitRates.of_precision(rows, positive)
        threshold, precision = rates.choose(asked, confidence)
    rule = Rule(flag_from=threshold)
    figures = _figures(rows, pool, rule, positive, chosen_on_labels=aim != "share")
    if precision is not None:
        figures["precision"] = precision.estimate("precision")
    return rule, replace(decision, threshold=threshold, **figures)


def _by_costs(
    rows: ScoredRows, pool: Array | None, target: Classes, costs: Array
) -> tuple[Rule, Decision]:
    """The probabilities are calibrated, and a threshold tuned on few labels would add noise."""
    rule = Rule(costs=costs)
    mean, error = rows.mean(costs[rows.y, rule.codes(rows.probabilities, target.positive)])
    # A dear mistake that no labelled row happened to show is still possible.
    unseen = np.ptp(costs) * wilson(0, rows.weights.sum() / rows.unit())[1] / 2
    low, high = np.clip(
        [mean - 1.96 * error, mean + 1.96 * error + unseen], costs.min(), costs.max()
    )
    figures = _figures(rows, pool, rule, target.positive, chosen_on_labels=False)
    cost = Estimate("cost", float(mean), float(low), float(high))
    return rule, Decision("costs", cost=cost, **figures)


def _by_review(
    rows: ScoredRows, pool: Array | None, decision: Decision, floor: float
) -> tuple[Rule, Decision]:
    threshold, rate = thresholds.HitRates.of_accuracy(rows).choose(floor, decision.confidence)
    share = _share(rows, pool, lambda probabilities: probabilities.max(axis=1) < threshold)
    decision = replace(decision, threshold=threshold, share=share)
    return Rule(review_below=threshold), replace(decision, accuracy=rate.estimate("accuracy"))


def _figures(
    rows: ScoredRows, pool: Array | None, rule: Rule, positive: int, *, chosen_on_labels: bool
) -> dict[str, Any]:
    predicted = rule.codes(rows.probabilities, positive)
    rates = {"accuracy": rows.share(predicted == rows.y)}
    figures = {}
    if rows.probabilities.shape[1] == 2:
        rates["precision"] = rows.precision(predicted, positive)
        rates["recall"] = rows.recall(predicted, positive)
        figures["share"] = _share(rows, pool, lambda p: rule.codes(p, positive) == positive)
    for name, rate in rates.items():
        figures[name] = (rate.with_miss() if chosen_on_labels else rate).estimate(name)
    return figures


def _share(rows: ScoredRows, pool: Array | None, is_flagged: Any) -> Estimate:
    if pool is None:
        return rows.share(is_flagged(rows.probabilities)).estimate("share")
    n_flagged = int(is_flagged(pool).sum())
    return Rate(n_flagged, len(pool) - n_flagged).estimate("share")


def _the_aim(aims: dict[str, Any], confidence: Any, target: Classes) -> tuple[str, Any]:
    given = {name: value for name, value in aims.items() if value is not None}
    if len(given) != 1:
        raise InputError(
            "Give exactly one aim: precision, recall, share, costs or accuracy; got "
            f"{' and '.join(given) or 'none'}."
        )
    ((aim, asked),) = given.items()
    for name, value in (given | {"confidence": confidence}).items():
        if (
            name != "costs"
            and value is not None
            and not (isinstance(value, Real) and 0 < float(value) < 1)
        ):
            raise InputError(f"{name} must be above 0 and below 1, such as 0.9; got {value!r}.")
    if confidence is not None and aim not in _FLOORS:
        raise InputError(
            f"confidence applies to a floor ({', '.join(_FLOORS)}), not to {aim}. Leave it out."
        )
    if aim not in ("costs", "accuracy") and target.n_classes != 2:
        raise InputError(
            f"{aim} needs two classes, and this model has {target.n_classes:,}. Aim at costs or "
            "accuracy, or fit one class against the rest."
        )
    return aim, asked


def _cost_matrix(given: Any, target: Classes) -> Array:
    classes, size = target.classes.tolist(), target.n_classes
    if hasattr(given, "loc") and {*given.index} == {*getattr(given, "columns", ())} == {*classes}:
        given = given.reindex(index=classes, columns=classes)
    try:
        costs = np.array(given, float)
    except (TypeError, ValueError):
        costs = np.empty(0)
    if costs.shape != (size, size) or not np.isfinite(costs).all():
        order = ", ".join(map(shown, classes[:10])) + ", ..." * (size > 10)
        raise InputError(
            f"costs must be {size} rows of {size} finite numbers: a row for each true class and a "
            f"column for each predicted one, both in the order {order}."
        )
    if not np.ptp(costs, axis=1).any():
        raise InputError("With these costs every prediction is as good. Give mistakes a cost.")
    return costs
