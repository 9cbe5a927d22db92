"""Where a classifier goes wrong, from its out-of-fold predictions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from blindfit.arrays import Array
from blindfit.model.class_table import ClassScore, ClassTable
from blindfit.model.deciding import among_labelled
from blindfit.model.decision import Rule
from blindfit.model.fitted import Fitted
from blindfit.problem.classes import Classes
from blindfit.report.drawing import (
    BLUE,
    GREY,
    INK,
    PAPER,
    Panel,
    Picture,
    Table,
    canvas,
    legend_below,
    picture,
    pooled,
    short,
    short_names,
    with_interval,
)

_MAX_CLASSES, _MAX_NUMBERED, _MAX_PAIRS = 26, 10, 12
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


@dataclass(frozen=True)
class ClassErrors:
    """Under a rule from `decide`, every figure is the one that `decide` gave."""

    fitted: Fitted
    target: Classes

    def in_words(self) -> list[str]:
        if not self._pairs:
            return []
        weakest = self._weakest_first[0]
        sentence = (
            f"The weakest class is {weakest.label!r}, with {weakest.recall.value:.0%} of its rows "
            "found"
        )
        if self.target.n_classes == 2:
            return [f"{sentence}."]
        first, second, one_way, other_way = self._pairs[0]
        count = one_way + other_way
        return [
            f"{sentence}; the pair most confused is {first!r} and {second!r}, in {count:,} "
            f"row{'s' * (count > 1)}."
        ]

    def panels(self) -> list[Panel]:
        rows = self.fitted.scored_rows
        calibration = _calibration(rows.y, rows.probabilities, rows.weights, self.target)
        tables = [_each_class(self._weakest_first)]
        if self.target.n_classes > 2 and self._pairs:
            tables.append(_most_confused(self._pairs))
        return [self.confusion(), *tables, *filter(None, [calibration])]

    def confusion(self) -> Picture:
        decision = self.fitted.decision
        recall = decision.recall.value if decision and decision.recall else np.nan
        return _confusion(self.fitted.scored_rows.y, self._predicted, self.target, recall)

    @cached_property
    def _predicted(self) -> Array:
        fitted, rows, positive = self.fitted, self.fitted.scored_rows, self.target.positive
        if fitted.decision and fitted.decision.aim == "share":
            threshold = among_labelled(rows, fitted.pool, positive, fitted.decision.threshold or 0)
            return Rule(flag_from=threshold).codes(rows.probabilities, positive)
        return fitted.decide(rows.probabilities)

    @cached_property
    def _weakest_first(self) -> list[ClassScore]:
        table = ClassTable.of(self.fitted.scored_rows, self._predicted, self.target.classes)
        scores, decision = list(table.per_class), self.fitted.decision
        if decision and decision.precision and decision.recall:
            at = self.target.positive
            scores[at] = replace(scores[at], precision=decision.precision, recall=decision.recall)
        return sorted(scores, key=lambda c: (c.recall.value if c.n_labels else 2, -c.n_labels))

    @cached_property
    def _pairs(self) -> list[tuple[object, object, int, int]]:
        """Two classes, and how often each was taken for the other. The commonest come first."""
        y, names = self.fitted.scored_rows.y, self.target.classes.tolist()
        wrong = np.column_stack([y, self._predicted])[y != self._predicted]
        pairs, counts = np.unique(np.sort(wrong, axis=1), axis=0, return_counts=True)
        found = []
        for at in np.argsort(-counts, kind="stable")[:_MAX_PAIRS]:
            ways = [
                (int((wrong == p).all(axis=1).sum()), p[0]) for p in (pairs[at], pairs[at][::-1])
            ]
            (most, first), (fewest, second) = sorted(ways, key=lambda way: -way[0])
            found.append((names[first], names[second], most, fewest))
        return found


def _confusion(y: Array, predicted: Array, target: Classes, recall: float) -> Picture:
    """With a rule's `recall` it shows shares, since counts flatter a rule that was set on them."""
    classes, has_rule = target.classes, not np.isnan(recall)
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


def _calibration(y: Array, oof: Array, weights: Array, target: Classes) -> Picture | None:
    if target.n_classes == 2:
        stated, happened = oof[:, target.positive], y == target.positive
        names = (
            f"probability given to {short(target.classes[target.positive])}",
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


def _each_class(scores: list[ClassScore]) -> Table:
    shown = scores[:_MAX_CLASSES]
    rows: list[tuple[str, ...]] = [
        (str(c.label), f"{c.n_labels:,}", with_interval(c.precision), with_interval(c.recall))
        for c in shown
    ]
    caption = (
        "The weakest first. Precision: how often the model is right when it names the class. "
        "Recall: how many of its rows it finds. In brackets: 95% intervals."
    )
    if len(shown) < len(scores):
        caption += f" These {len(shown)} of {len(scores):,} classes are found least often."
    return Table("Each class", caption, ("Class", "Labels", "Precision", "Recall"), rows, (1, 2, 3))


def _most_confused(pairs: list[tuple[object, object, int, int]]) -> Table:
    rows: list[tuple[str, ...]] = [
        (str(first), str(second), f"{one_way + other_way:,} ({one_way:,} + {other_way:,})")
        for first, second, one_way, other_way in pairs
    ]
    caption = "Held-out rows. In brackets: the first taken for the second, and the reverse."
    return Table("Pairs most confused", caption, ("Class", "Confused with", "Rows"), rows, (2,))
