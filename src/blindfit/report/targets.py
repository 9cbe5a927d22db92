"""Where a regressor goes wrong: row by row in the given table, or else in groups of rows."""

from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.model.fitted import Head
from blindfit.model.suspects import training_suspects
from blindfit.report.drawing import BLUE, GREY, ORANGE, Panel, canvas, picture, pooled, some
from blindfit.report.given import Given
from blindfit.report.mistakes import MOST_LISTED

_FEWEST_DOTS, _ROWS_A_GROUP, _MOST_GROUPS = 10, 12, 20


def target_panels(head: Head, given: Given | None) -> list[Panel]:
    (first, against), (second, residuals) = canvas(), canvas()
    if given and len(given.judged.y) >= _FEWEST_DOTS:
        y, predicted = given.judged.y, given.judged.outputs[:, 0]
        odd = given.suspects[:MOST_LISTED]
        _dots(against, predicted, y, odd)
        _dots(residuals, predicted, y - predicted, odd)
        meaning = "Each dot is a labelled row of the data."
        meaning += " Orange: the label looks wrong." * bool(len(odd))
    else:
        known = head.evidence
        y, predicted = known.y[known.scored], known.oof[known.scored, 0]
        # A label that is far off could be worked out from its group's mean and spread.
        usual = ~np.isin(np.flatnonzero(known.scored), training_suspects(head))
        y, predicted = y[usual], predicted[usual]
        if not (groups := pooled(predicted, _ROWS_A_GROUP, _MOST_GROUPS)):
            return []
        spread = np.array([np.std((y - predicted)[rows], ddof=1) for rows in groups])
        y, predicted = (np.array([v[rows].mean() for rows in groups]) for v in (y, predicted))
        for axes, heights in ((against, y), (residuals, y - predicted)):
            axes.errorbar(predicted, heights, spread, fmt="o", color=BLUE, ms=4, elinewidth=1)
        meaning = (
            f"Each dot is the mean of {len(groups[-1]):,} or more held-out rows with similar "
            "predictions, and its bar the standard deviation of their errors."
        )
        meaning += " Labels that look wrong are left out." * (not usual.all())
    ends = [min(y.min(), predicted.min()), max(y.max(), predicted.max())]
    against.plot(ends, ends, color=GREY, linewidth=1, linestyle="--")
    residuals.axhline(0, color=GREY, linewidth=1, linestyle="--")
    for axes, name in ((against, "true value"), (residuals, "true minus predicted")):
        axes.set(xlabel="predicted value", ylabel=name)
        axes.locator_params(nbins=5)
    perfect = "A perfect prediction lies on the dashed line."
    shapes = "A bend shows something that the model misses; a funnel, where it is less precise."
    return [
        picture(first, "Predicted against true", f"{meaning} {perfect}"),
        picture(second, "Residuals", shapes),
    ]


def _dots(axes: Any, x: Array, y: Array, odd: Array) -> None:
    shown = some(len(x))
    axes.plot(x[shown], y[shown], "o", color=BLUE, markersize=3.5, alpha=0.45, markeredgewidth=0)
    axes.plot(x[odd], y[odd], "o", color=ORANGE, markersize=4.5)
