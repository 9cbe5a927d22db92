"""From an aim to a rule, and to the figures that the rule can be expected to reach."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.decision import Decision, no_promise, only_random_rows_count
from blindfit.findings.estimate import Estimate
from blindfit.model import thresholds
from blindfit.model.class_shares import estimate_shares, read_shares, shifted, unfair_class
from blindfit.model.error_bars import with_sets
from blindfit.model.estimate import estimated
from blindfit.model.evidence import Rate, ScoredRows
from blindfit.model.fitted import DecisionRule, Head
from blindfit.model.thresholds import HitRates, OutOfReach
from blindfit.problem.scorer import wilson
from blindfit.problem.target import Target
from blindfit.search.decision import decision_weights
from blindfit.tables.cells import shown

_FLOORS = ("precision", "recall", "accuracy")


def decided(head: Head, pool: Array | None, aims: dict[str, Any], confidence: Any = None) -> Head:
    """`head`, with a rule that meets the one of `aims` that is not None."""
    known = head.evidence
    known.require_labels()
    if confidence is not None and not known.is_measured:
        aim, floor = _the_aim(aims, confidence, head.target)
        raise InputError(no_promise(_rows_to_check(head, aim, floor, confidence)))
    try:
        rule, decision = rule_for(known.scored_rows, pool, head.target, aims, confidence)
    except OutOfReach as error:
        if known.sample is None or known.sample.all():
            raise
        raise InputError(f"{error} {only_random_rows_count(int(known.sample.sum()))}") from None
    decision = replace(decision, is_measured=known.is_measured)
    return _restated(replace(head, rule=rule, decision=decision))


def with_class_shares(head: Head, pool: Array | None, shares: Any, keep_aim: bool) -> Head:
    """`head`, for rows whose classes come in these `shares`. Its rule is set again, or dropped."""
    aim, rows = _aim_of(head.rule, head.decision) if keep_aim else {}, head.evidence.scored_rows
    is_estimated = isinstance(shares, str) and shares == "pool"
    found = estimate_shares(head, pool) if is_estimated else read_shares(shares, rows, head.target)
    head, pool = shifted(head, pool, found)
    if head.decision_weights is not None:
        probabilities = head.evidence.scored_rows.probabilities
        weights = decision_weights(head.scoring(head.metric), probabilities)
        head = replace(head, decision_weights=weights)
    if not aim:
        return _restated(head)
    confidence = aim.pop("confidence")
    try:
        return decided(head, pool, aim, confidence)
    except InputError as error:
        raise InputError(
            f"The model's rule cannot be set again under these shares. {error} Give another "
            "aim with the shares (in Python, keep_aim=False and then decide)."
        ) from None


def _rows_to_check(head: Head, aim: str, floor: float, confidence: float) -> int:
    """About how many random rows would bear out the floor, if the model makes a mistake or two."""
    known, needed = head.evidence, 2 * math.log1p(-confidence) / math.log(floor)
    if aim != "accuracy":  # Only the positive rows among them count.
        outputs = known.scored_rows.probabilities if known.pool is None else known.pool
        needed /= max(float(outputs[:, head.target.positive].mean()), 1e-3)
    return 50 * math.ceil(needed / 50)


def _restated(head: Head) -> Head:
    return replace(with_sets(head), summary=estimated(head))


def rule_for(
    rows: ScoredRows,
    pool: Array | None,
    target: Target,
    aims: dict[str, Any],
    confidence: float | None = None,
) -> tuple[DecisionRule, Decision]:
    """`pool` holds the model's probabilities for unlabelled rows, which stand for those to come."""
    aim, asked = _the_aim(aims, confidence, target)
    positive = target.positive
    if aim == "costs":
        # The probabilities are calibrated, and a threshold tuned on few labels would add noise.
        rule = DecisionRule(costs=_cost_matrix(asked, target))
        return rule, Decision(aim, **measured(rows, pool, rule, positive))
    if aim in ("precision", "recall") and not (rows.y == positive).any():
        raise OutOfReach(
            f"No row of the positive class was held out, so its {aim} is unknown. Label more of "
            "its rows and fit again, or ask for a share."
        )
    if aim == "share":
        return _by_share(rows, pool, positive, asked)
    if aim == "recall":
        threshold, rate = thresholds.for_recall(rows, positive, asked, confidence), None
    elif aim == "precision":
        threshold, rate = HitRates.of_precision(rows, positive).choose(asked, confidence)
    else:
        threshold, rate = HitRates.of_accuracy(rows).choose(asked, confidence)
    rule = (
        DecisionRule(review_below=threshold)
        if aim == "accuracy"
        else DecisionRule(flag_from=threshold)
    )
    figures = measured(rows, pool, rule, positive, chosen_on_labels=True)
    figures |= {aim: rate.estimate(aim)} if rate else {}
    return rule, Decision(aim, float(asked), confidence and float(confidence), threshold, **figures)


def _aim_of(rule: DecisionRule | None, decision: Decision | None) -> dict[str, Any]:
    """The arguments that set this rule; none if there is none."""
    if rule is None or decision is None:
        return {}
    asked = decision.asked if rule.costs is None else rule.costs
    return {decision.aim: asked, "confidence": decision.confidence}


def _by_share(
    rows: ScoredRows, pool: Array | None, positive: int, share: float
) -> tuple[DecisionRule, Decision]:
    source = (rows.probabilities, rows.weights) if pool is None else (pool, np.ones(len(pool)))
    rule = DecisionRule(
        flag_from=(threshold := thresholds.for_share(source[0][:, positive], source[1], share))
    )
    alike = DecisionRule(flag_from=among_labelled(rows, pool, positive, threshold))
    figures = measured(rows, None, alike, positive)
    figures["share"] = _share(rows, pool, lambda p: rule.codes(p, positive) == positive, True)
    return rule, Decision("share", float(share), None, threshold, **figures)


def among_labelled(rows: ScoredRows, pool: Array | None, positive: int, threshold: float) -> float:
    """The threshold that flags as many of a fair sample as `threshold` does of the pool.

    One fold's probabilities are more spread out than the mean of all, which the pool gets.
    """
    if pool is None or unfair_class(rows, pool) is not None:
        return threshold
    share = float(np.mean(pool[:, positive] >= threshold))
    return thresholds.nearest_share(rows.probabilities[:, positive], rows.weights, share)[0]


def measured(
    rows: ScoredRows,
    pool: Array | None,
    rule: DecisionRule,
    positive: int,
    *,
    chosen_on_labels: bool = False,
) -> dict[str, Any]:
    """The figures that apply to `rule`, by their names in `Decision`."""
    predicted, figures = rule.codes(rows.probabilities, positive), {}
    passing = ~rule.needs_review(rows.probabilities)
    rates = {"accuracy": rows.share(predicted == rows.y, passing)}
    if rule.review_below is not None:
        figures["share"] = _share(rows, pool, rule.needs_review)
    elif rows.probabilities.shape[1] == 2:
        rates["precision"] = rows.precision(predicted, positive)
        rates["recall"] = rows.recall(predicted, positive)
        figures["share"] = _share(rows, pool, lambda p: rule.codes(p, positive) == positive)
    if rule.costs is not None:
        figures["cost"] = _cost(rows, rule.costs, predicted)
    for name, rate in rates.items():
        figures[name] = (rate.with_miss() if chosen_on_labels else rate).estimate(name)
    return figures


def _cost(rows: ScoredRows, costs: Array, predicted: Array) -> Estimate:
    mean, error = rows.mean(costs[rows.y, predicted])
    # A dear mistake that no labelled row happened to show is still possible.
    unseen = np.ptp(costs) * wilson(0, rows.weights.sum() / rows.unit())[1] / 2
    ends = np.clip([mean - 1.96 * error, mean + 1.96 * error + unseen], costs.min(), costs.max())
    return Estimate("cost", float(mean), float(ends[0]), float(ends[1]))


def _share(
    rows: ScoredRows,
    pool: Array | None,
    is_flagged: Callable[[Array], Array],
    is_asked: bool = False,
) -> Estimate:
    """Counted on the pool, unless the rows that give the other figures contradict that."""
    own = rows.share(is_flagged(rows.probabilities)).estimate("share")
    if pool is None:
        return own
    n_flagged = int(is_flagged(pool).sum())
    counted = Rate(n_flagged, len(pool) - n_flagged).estimate("share")
    return counted if is_asked or own.low <= counted.value <= own.high else own


def _the_aim(aims: dict[str, Any], confidence: Any, target: Target) -> tuple[str, Any]:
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


def _cost_matrix(given: Any, target: Target) -> Array:
    classes, size = np.asarray(target.classes).tolist(), target.n_classes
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
