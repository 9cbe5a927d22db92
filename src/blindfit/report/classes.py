"""Where a classifier goes wrong, from its out-of-fold predictions."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from blindfit.arrays import Array
from blindfit.model.class_scores import class_scores, held_out_codes
from blindfit.model.fitted import Head
from blindfit.report.drawing import (
    BLUE,
    GREY,
    INK,
    PAPER,
    Panel,
    Picture,
    canvas,
    legend_below,
    picture,
    pooled,
    short,
    short_names,
)

_MAX_CLASSES, _MAX_NUMBERED, _MAX_PAIRS = 26, 10, 12
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def class_panels(head: Head) -> list[Panel]:
    scores = class_scores(head)
    grids = scores.grids(_MAX_CLASSES, _MAX_PAIRS) if scores else []
    return [confusion(head), *grids, *filter(None, [_calibration(head)])]


def confusion(head: Head) -> Picture:
    """Under a rule it shows shares, since counts flatter a rule that was set on them."""
    y, predicted, target = head.evidence.scored_rows.y, held_out_codes(head), head.target
    recall = head.decision.recall.value if head.decision and head.decision.recall else np.nan
    classes, has_rule = np.asarray(target.classes), not np.isnan(recall)
    mistakes = np.bincount(np.r_[y, predicted], np.tile(y != predicted, 2), len(classes))
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MAX_CLASSES])
    counts = (y == shown[:, None]).astype(float) @ (predicted == shown[:, None]).T
    shares = counts / np.maximum(np.bincount(y, minlength=len(classes))[shown], 1)[:, None]
    caption = "Held-out rows. The shade is the share of the true class; the diagonal is correct."
    if has_rule:
        shares[target.positive] = np.where(shown == target.positive, recall, 1 - recall)
        caption = "The share of each true class to expect under the rule. The diagonal is correct."
    true, guess = np.nonzero(shares)

    def shade(share: Array) -> Array:
        return np.asarray(to_rgba_array([BLUE] * len(share), 0.14 + 0.86 * share))

    many = len(shown) > _MAX_NUMBERED
    names = short_names(classes[shown], 20)
    longest = max(map(len, names))
    upright = longest * len(names) <= 46 - longest
    figure, axes = canvas(
        (2.8 if len(shown) < 4 else 3.8) + 0.6 * many + 0.06 * longest * (not upright)
    )
    cells = np.column_stack([guess, true])[:, None] + _CORNERS
    axes.add_collection(PolyCollection(list(cells), facecolors=shade(shares[true, guess]), lw=0))
    if many:
        steps = np.array([0.05, 0.25, 0.5, 1])
        patches = [Patch(facecolor=colour) for colour in shade(steps).tolist()]
        legend_below(figure, patches, [f"{step:.0%}" for step in steps])
    else:
        for row, column in zip(true, guess, strict=True):
            colour = PAPER if shares[row, column] > 0.65 else INK
            size = 10 if len(shown) * len(f"{counts.max():.0f}") < 28 else 7
            text = f"{shares[row, column]:.0%}" if has_rule else f"{counts[row, column]:.0f}"
            axes.text(column, row, text, ha="center", va="center", color=colour, size=size)
    axes.set_xticks(range(len(shown)), names, rotation=0 if upright else 90)
    axes.set_yticks(range(len(shown)), names)
    axes.tick_params(length=0, labelsize=7 if len(shown) > 20 else 8 if many else 9)
    edge = len(shown) - 0.5
    axes.set(xlim=(-0.5, edge), ylim=(edge, -0.5), xlabel="predicted class", ylabel="true class")
    if len(classes) > len(shown):
        caption += f" These are the {len(shown)} of {len(classes):,} classes with most mistakes."
    return picture(figure, "Confusion matrix", caption)


def _calibration(head: Head) -> Picture | None:
    rows, target = head.evidence.scored_rows, head.target
    y, oof, weights = rows.y, rows.probabilities, rows.weights
    if target.n_classes == 2:
        stated, happened = oof[:, target.positive], y == target.positive
        names = (
            f"probability given to {short(head.positive)}",
            "share of rows in that class",
        )
    else:
        stated, happened = oof.max(axis=1), oof.argmax(axis=1) == y
        names = "probability of the likeliest class", "share of rows where it is right"
    if not (groups := pooled(stated, 30, 10)):
        return None
    group = np.repeat(range(len(groups)), list(map(len, groups)))[np.concatenate(groups).argsort()]
    total = np.bincount(group, weights)
    x, share = (np.bincount(group, weights * values) / total for values in (stated, happened))
    # Wilson's interval, on the effective number of rows.
    n, z = total**2 / np.bincount(group, weights**2), 1.96
    middle = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    reach = z * np.sqrt(np.abs(share * (1 - share)) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    figure, axes = canvas()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")
    axes.vlines(x, middle - reach, middle + reach, color=BLUE, linewidth=1, alpha=0.5)
    axes.plot(x, share, "o-", color=BLUE, markersize=4, linewidth=1.2)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel=names[0], ylabel=names[1])
    caption = "On the dashed line, probabilities can be taken at face value. Bars: 95% intervals."
    return picture(figure, "Calibration", caption)
