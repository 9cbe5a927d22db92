"""Where a regressor goes wrong, from its out-of-fold predictions."""

from typing import Any

from blindfit.arrays import Array
from blindfit.model.fitted import Fitted
from blindfit.model.suspects import Suspects
from blindfit.report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    Picture,
    Table,
    canvas,
    picture,
    some,
)
from blindfit.report.suspects import MOST_LISTED


def target_panels(fitted: Fitted) -> list[Picture | Table]:
    y, predicted = fitted.y[fitted.scored], fitted.oof[fitted.scored, 0]
    odd = fitted.scored.cumsum()[Suspects.of(fitted).among_labelled[:MOST_LISTED]] - 1
    return [_against_true(y, predicted, odd), _residuals(y, predicted, odd)]


def _against_true(y: Array, predicted: Array, odd: Array) -> Picture:
    figure, axes = canvas()
    ends = [min(y.min(), predicted.min()), max(y.max(), predicted.max())]
    axes.plot(ends, ends, color=GREY, linewidth=1, linestyle="--")
    _points(axes, y, predicted, odd)
    axes.set(xlabel="true value", ylabel="predicted value")
    caption = "Held-out rows. A perfect prediction lies on the dashed line."
    return picture(figure, "Predicted against true", caption + _marked(odd))


def _residuals(y: Array, predicted: Array, odd: Array) -> Picture:
    figure, axes = canvas()
    axes.axhline(0, color=GREY, linewidth=1, linestyle="--")
    _points(axes, predicted, y - predicted, odd)
    axes.set(xlabel="predicted value", ylabel="true minus predicted")
    caption = "A bend shows something that the model misses; a funnel, where it is less precise."
    return picture(figure, "Residuals", caption + _marked(odd))


def _points(axes: Any, x: Array, y: Array, odd: Array) -> None:
    shown = some(len(x))
    axes.plot(x[shown], y[shown], "o", color=BLUE, markersize=3.5, alpha=0.45, markeredgewidth=0)
    axes.plot(x[odd], y[odd], "o", color=ORANGE, markersize=4.5)
    axes.locator_params(nbins=5)


def _marked(odd: Array) -> str:
    return " Orange: the label looks wrong." if len(odd) else ""
