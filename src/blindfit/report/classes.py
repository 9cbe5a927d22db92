"""Where a classifier goes wrong, from its out-of-fold predictions."""

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from blindfit.arrays import Array
from blindfit.model.class_table import ClassTable
from blindfit.model.fitted import Fitted
from blindfit.problem.classes import Classes
from blindfit.report.drawing import (
    BLUE,
    GREY,
    INK,
    Picture,
    Table,
    canvas,
    legend_below,
    picture,
    short,
    with_interval,
)

_MAX_CLASSES, _MAX_NUMBERED = 26, 10
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def class_panels(fitted: Fitted, target: Classes) -> list[Picture | Table]:
    rows, classes = fitted.scored_rows, target.classes
    predicted = fitted.decide(rows.probabilities)
    table = ClassTable.of(rows, predicted, classes)
    return [
        _confusion(rows.y, predicted, classes),
        _calibration(rows.y, rows.probabilities, rows.weights, target),
        _each_class(table),
        *([_commonest_mistakes(table)] if len(classes) > 2 and table.confused else []),
    ]


def _confusion(y: Array, predicted: Array, classes: Array) -> Picture:
    mistakes = np.bincount(np.r_[y, predicted], np.tile(y != predicted, 2), len(classes))
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MAX_CLASSES])
    counts = (y == shown[:, None]).astype(float) @ (predicted == shown[:, None]).T
    shares = counts / np.maximum(np.bincount(y, minlength=len(classes))[shown], 1)[:, None]
    true, guess = np.nonzero(counts)

    def shade(share: Array) -> Array:
        return np.asarray(colormaps["Blues"](0.12 + 0.88 * share))

    many = len(shown) > _MAX_NUMBERED
    names = [short(label, 12) for label in classes[shown]]
    upright = max(map(len, names)) * len(names) <= 40
    figure, axes = canvas(3.2 if len(shown) < 4 else 4.4 + 0.6 * many + 0.5 * (not upright))
    cells = np.column_stack([guess, true])[:, None] + _CORNERS
    axes.add_collection(PolyCollection(list(cells), facecolors=shade(shares[true, guess])))
    if many:
        steps = np.array([0.05, 0.25, 0.5, 1])
        patches = [Patch(color=colour) for colour in shade(steps).tolist()]
        legend_below(figure, patches, [f"{step:.0%}" for step in steps])
    else:
        for row, column in zip(true, guess, strict=True):
            colour = "white" if shares[row, column] > 0.5 else INK
            size = 10 if len(shown) * len(f"{counts.max():.0f}") < 28 else 7
            text = f"{counts[row, column]:.0f}"
            axes.text(column, row, text, ha="center", va="center", color=colour, size=size)
    axes.set_xticks(range(len(shown)), names, rotation=0 if upright else 90)
    axes.set_yticks(range(len(shown)), names)
    axes.tick_params(length=0, labelsize=8 if many else 9)
    edge = len(shown) - 0.5
    axes.set(xlim=(-0.5, edge), ylim=(edge, -0.5), xlabel="predicted class", ylabel="true class")
    caption = "Held-out rows. The shade is the share of the true class; the diagonal is correct."
    if len(classes) > len(shown):
        caption += f" These are the {len(shown)} of {len(classes):,} classes with most mistakes."
    return picture(figure, "Confusion matrix", caption)


def _calibration(y: Array, oof: Array, weights: Array, target: Classes) -> Picture:
    if target.n_classes == 2:
        stated, happened = oof[:, target.positive], y == target.positive
        names = (
            f"probability given to {short(target.classes[target.positive])}",
            "share of rows in that class",
        )
    else:
        stated, happened = oof.max(axis=1), oof.argmax(axis=1) == y
        names = "probability of the likeliest class", "share of rows where it is right"
    edges = np.unique(np.quantile(stated, np.linspace(0, 1, np.clip(len(y) // 30, 2, 10) + 1)))
    group = np.unique(np.searchsorted(edges[1:-1], stated), return_inverse=True)[1]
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


def _each_class(table: ClassTable) -> Table:
    shown = table.worst(_MAX_CLASSES)
    rows: list[tuple[str, ...]] = [
        (str(c.label), f"{c.n_labels:,}", with_interval(c.precision), with_interval(c.recall))
        for c in shown
    ]
    caption = (
        "Precision: how often the model is right when it names the class. Recall: how many of "
        "its rows it finds. In brackets: 95% intervals."
    )
    if len(shown) < len(table.per_class):
        caption += f" These {len(shown)} of {len(table.per_class):,} classes are found least often."
    return Table("Each class", caption, ("Class", "Labels", "Precision", "Recall"), rows, (1, 2, 3))


def _commonest_mistakes(table: ClassTable) -> Table:
    rows: list[tuple[str, ...]] = [
        (str(pair.label), str(pair.taken_for), f"{pair.n_rows:,} of {pair.n_labels:,}")
        for pair in table.confused
    ]
    header = ("True class", "Taken for", "Rows")
    return Table("Commonest mistakes", "Among the held-out rows.", header, rows, (2,))
