"""For two classes: what each threshold would flag, catch and miss."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.model.deciding import among_labelled, decide
from blindfit.model.decision import Decision
from blindfit.model.fitted import Fitted
from blindfit.problem.classes import Classes
from blindfit.report.drawing import (
    BLUE,
    INK,
    ORANGE,
    Picture,
    canvas,
    legend_below,
    picture,
    short,
    with_interval,
)

_SHARES = [n / 1000 for n in (*range(1, 20), *range(20, 100, 5), *range(100, 1000, 10))]
_TICKS = (1e-6, 1e-4, 0.001, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.999, 0.9999)
_LISTED = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7)
_MOST_TICKS = 7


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
    n_labelled: int
    n_positive: int


def slider(fitted: Fitted, target: Classes) -> Slider | None:
    """Each position is what `decide --share` would set."""
    rows = fitted.scored_rows
    decisions: dict[Any, Decision] = {}
    for share in _SHARES:
        with suppress(InputError):
            found = decide(rows, fitted.pool, target, {"share": share})[1]
            earlier = decisions.get(found.threshold)
            if found.threshold and (earlier is None or _miss(found) < _miss(earlier)):
                decisions[found.threshold] = found
    points, is_positive = list(decisions.values()), rows.y == target.positive
    if len(points) < 2 or not is_positive.any():
        return None
    places = logit(np.clip(list(decisions), 1e-12, 1 - 1e-12))
    drawn, across = _curves(points, places, str(target.classes[target.positive]))
    texts = []
    for point, x in zip(points, across, strict=True):
        threshold = among_labelled(rows, fitted.pool, target.positive, point.threshold or 0)
        flagged = rows.probabilities[:, target.positive] >= threshold
        texts.append(
            {
                "x": f"{x:.2f}%",
                "asked": f"{point.asked:g}",
                "threshold": f"{point.threshold:.3g}",
                "share": f"{100 * (point.asked or 0):.3g}%",
                "precision": with_interval(point.precision),
                "recall": with_interval(point.recall),
                "flagged": f"{flagged.sum():,}",
                "caught": f"{(flagged & is_positive).sum():,}",
                "missed": f"{(~flagged & is_positive).sum():,}",
            }
        )
    asked = np.array([point.asked for point in points])
    start = np.abs(asked - rows.class_shares()[target.positive]).argmin()
    if fitted.rule and fitted.rule.flag_from is not None:
        start = np.abs(np.array(list(decisions)) - fitted.rule.flag_from).argmin()
    listed = [texts[i] for i in sorted({np.abs(asked - share).argmin() for share in _LISTED})]
    label = f"'{short(target.classes[target.positive], 40)}'"
    return Slider(drawn, texts, int(start), listed, label, len(rows.y), int(is_positive.sum()))


def _miss(decision: Decision) -> float:
    return abs((decision.asked or 0) - (decision.share.value if decision.share else 0))


def _curves(points: list[Decision], places: Array, label: str) -> tuple[Picture, Array]:
    """The picture, and how far across it each point lies, in per cent."""
    figure, axes = canvas()
    lines = []
    for name, colour in (("precision", BLUE), ("recall", ORANGE)):
        rates = [getattr(point, name) for point in points]
        value, low, high = np.array([(r.value, r.low, r.high) for r in rates]).T
        axes.fill_between(places, low, high, color=colour, alpha=0.14, linewidth=0)
        lines += axes.plot(places, value, color=colour, linewidth=1.6)
    lines += axes.plot(places, [p.asked for p in points], color=INK, linewidth=1, linestyle="--")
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
