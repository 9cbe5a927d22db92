"""What the search found: the leaderboard and the training curves."""

import math

import numpy as np

from blindfit.findings.estimate import Estimate
from blindfit.findings.summary import Summary
from blindfit.report.drawing import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    ORANGE,
    Picture,
    canvas,
    legend_below,
    picture,
    short,
    short_names,
)

_MAX_BARS, _MAX_CURVES = 24, 6
_ERRORS = ("log_loss", "mae", "rmse")


def leaderboard_picture(summary: Summary) -> Picture | None:
    estimate, baseline = summary.estimate, summary.baseline
    if summary.ranking and summary.ranking.estimate.metric == summary.compared_by:
        estimate, baseline = summary.ranking.estimate, summary.ranking.chance
    elif estimate.metric != summary.compared_by:
        estimate, baseline = Estimate(summary.compared_by, *[math.nan] * 3), math.nan
    scored = [s for s in summary.leaderboard if math.isfinite(s.score)]
    bars = [("final model", estimate.value, estimate.low, estimate.high, ORANGE)]
    names = short_names([s.candidate for s in scored[:_MAX_BARS]], 24)
    bars += [
        (name, s.score, s.low, s.high, BLUE if s.weight > 0 else GREY)
        for name, s in zip(names, scored, strict=False)
    ]
    bars.append(("constant", baseline, math.nan, math.nan, INK))
    bars = [bar for bar in bars if not math.isnan(bar[1])]
    if not bars:
        return None
    figure, axes = canvas(0.9 + 0.23 * len(bars))
    for place, (_, score, low, high, colour) in enumerate(bars):
        axes.plot([low, high], [place, place], color=colour, linewidth=1.6)
        axes.plot(score, place, "o", color=colour, markersize=5)
    axes.axvline(estimate.value, color=ORANGE, linewidth=0.6, linestyle=":")
    axes.set_yticks(range(len(bars)), [bar[0] for bar in bars])
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.locator_params(axis="x", nbins=4)
    direction = "lower" if estimate.metric in _ERRORS else "higher"
    axes.set_xlabel(f"{short(estimate.metric)} ({direction} is better)", loc="right")
    caption = "Scores on held-out rows, with 95% intervals. Blue candidates are in the model."
    if len(scored) > _MAX_BARS:
        caption += f" These are the best {_MAX_BARS} of {len(scored)}."
    return picture(figure, "Leaderboard", caption)


def curves_picture(summary: Summary) -> Picture | None:
    weights = {s.candidate: s.weight for s in summary.leaderboard}
    names = [name for name, curve in summary.curves.items() if np.isfinite(curve).sum() > 1]
    names = sorted(names, key=lambda name: -weights.get(name, 0))[:_MAX_CURVES]
    if not names:
        return None
    figure, axes = canvas(3.2 + 0.1 * len(names))
    for name, colour in zip(names, COLOURS, strict=False):
        curve = np.array(summary.curves[name])
        axes.plot(np.linspace(0, 100, len(curve)), curve, color=colour, linewidth=1.4)
    axes.set(xlabel="share of the training done (%)", ylabel="training loss")
    legend_below(figure, list(axes.lines), short_names(names, 24))
    caption = "A curve that is still falling at its end was stopped early or could train longer."
    return picture(figure, "Training curves", caption)
