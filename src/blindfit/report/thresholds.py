"""For two classes: what each threshold would flag, catch and miss."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.blocks import rate
from blindfit.findings.decision import Decision
from blindfit.findings.estimate import Estimate
from blindfit.model.decision import rule_for
from blindfit.model.fitted import Head
from blindfit.report.drawing import (
    BLUE,
    INK,
    ORANGE,
    Picture,
    canvas,
    legend_below,
    picture,
    short,
)

_SHARES = [n / 1000 for n in (*range(1, 20), *range(20, 100, 5), *range(100, 1000, 10))]
_TICKS = (1e-6, 1e-4, 0.001, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.999, 0.9999)
_LISTED = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7)
_MOST_TICKS, _NEW_ROWS = 7, 1000


@dataclass(frozen=True)
class Slider:
    """Each point is the text for one position, by the name of its place in the page.

    `listed` are the few that a page shows where scripts do not run.
    """

    picture: Picture
    points: list[dict[str, str]]
    start: int
    listed: list[dict[str, str]]
    positive: str
    among: str


def slider(head: Head) -> Slider | None:
    """Each position is what `decide --share` would set, but one is the model's own rule."""
    rows, target, n_unlabeled = head.evidence.scored_rows, head.target, head.summary.n_unlabeled
    decisions: dict[Any, Decision] = {}
    for share in _SHARES:
        with suppress(InputError):
            found = rule_for(rows, head.evidence.pool, target, {"share": share})[1]
            earlier = decisions.get(found.threshold)
            if found.threshold and (earlier is None or _miss(found) < _miss(earlier)):
                decisions[found.threshold] = found
    if len(decisions) < 2 or not (rows.y == target.positive).any():
        return None
    points, own = list(decisions.values()), _own_rule(head, target.positive)
    if own:
        points = [own, *(point for point in points if _is_in_order(point, own))]
        points.sort(key=lambda point: -(point.threshold or 0))
    places = logit(np.clip([point.threshold or 0 for point in points], 1e-12, 1 - 1e-12))
    drawn, across = _curves(points, places, str(head.positive))
    texts = [
        _texts(point, n_unlabeled or _NEW_ROWS) | {"x": f"{x:.2f}%", "own": "yes" * (point is own)}
        for point, x in zip(points, across, strict=True)
    ]
    shares = np.array([_value(point.share) for point in points])
    usual = int(np.abs(shares - rows.class_shares()[target.positive]).argmin())
    start = points.index(own) if own else usual
    listed = sorted({start, *(int(np.abs(shares - share).argmin()) for share in _LISTED)})
    label = f"'{short(head.positive, 40)}'"
    among = f"the {n_unlabeled:,} unlabelled" if n_unlabeled else f"every {_NEW_ROWS:,} new"
    return Slider(drawn, texts, start, [texts[at] for at in listed], label, among)


def _own_rule(head: Head, positive: int) -> Decision | None:
    """The model's decision, if it flags rows from some probability up."""
    rule, decision = head.rule, head.decision
    if not rule or not decision or not decision.recall:
        return None
    if rule.costs is None:
        return decision
    miss, alarm = (rule.costs[k, 1 - k] - rule.costs[k, k] for k in (positive, 1 - positive))
    return replace(decision, threshold=alarm / (miss + alarm)) if min(miss, alarm) > 0 else None


def _is_in_order(point: Decision, own: Decision) -> bool:
    """A rule's figures allow for its being set on the labels, which a share near it does not."""
    lower = np.sign((own.threshold or 0) - (point.threshold or 0))
    more = lower * (_value(point.share) - _value(own.share))
    return bool(more > 0 and lower * (_value(point.recall) - _value(own.recall)) >= 0)


def _texts(point: Decision, n_rows: int) -> dict[str, str]:
    share = (point.asked or 0) if point.aim == "share" else _value(point.share)
    queue = round(n_rows * _value(point.share))
    right = round(queue * np.nan_to_num(_value(point.precision)))
    return {
        "asked": f"{share:.3g}",
        "threshold": f"{point.threshold:.3g}",
        "share": f"{100 * share:.3g}%",
        "precision": rate(point.precision),
        "recall": rate(point.recall),
        "queue": f"{queue:,}",
        "right": "\N{EN DASH}" if np.isnan(_value(point.precision)) else f"{right:,}",
    }


def _value(figure: Estimate | None) -> float:
    return figure.value if figure else 0.0


def _miss(decision: Decision) -> float:
    return abs((decision.asked or 0) - _value(decision.share))


def _curves(points: list[Decision], places: Array, label: str) -> tuple[Picture, Array]:
    """The picture, and how far across it each point lies, in per cent."""
    figure, axes = canvas()
    lines = []
    for name, colour in (("precision", BLUE), ("recall", ORANGE)):
        rates = [getattr(point, name) for point in points]
        value, low, high = np.array([(r.value, r.low, r.high) for r in rates]).T
        axes.fill_between(places, low, high, color=colour, alpha=0.14, linewidth=0)
        lines += axes.plot(places, value, color=colour, linewidth=1.6)
    lines += axes.plot(
        places, [_value(p.share) for p in points], color=INK, linewidth=1, linestyle="--"
    )
    left, right = places.max() + 0.05, places.min() - 0.05
    ticks: list[float] = []
    for tick in _TICKS:
        has_room = not ticks or logit(tick) - logit(ticks[-1]) > (left - right) / _MOST_TICKS
        ticks += [tick] * bool(right <= logit(tick) <= left and has_room)
    ticks = ticks or [float(points[0].threshold or 0)]
    axes.set_xticks(logit(ticks), [f"{tick:.4g}" for tick in ticks])
    # The threshold falls to the right, so that the marker moves with the slider.
    axes.set(
        xlim=(left, right),
        ylim=(0, 1.02),
        xlabel=f"threshold on the probability of '{short(label, 14)}'",
    )
    legend_below(figure, lines, ["precision", "recall", "flagged"])
    caption = "A lower threshold catches more, and raises more false alarms. Bands: 95% intervals."
    drawn = picture(figure, "Precision and recall", caption)
    frame = axes.get_position()
    return drawn, 100 * (frame.x0 + frame.width * (left - places) / (left - right))
