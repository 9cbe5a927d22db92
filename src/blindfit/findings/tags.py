"""How well each tag is predicted, and all of them on average."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from blindfit.findings.blocks import Grid, figure, listed, rate
from blindfit.findings.classes import ClassScore
from blindfit.findings.estimate import Estimate
from blindfit.findings.notices import (
    class_not_sampled,
    kind_of,
    one_class_only,
    small_classes,
    unfair_sample,
)
from blindfit.findings.summary import TO_MEASURE, Headline, Overview, Summary
from blindfit.tables.cells import shown
from blindfit.tables.tags import NO_TAG

_MOST_NAMED = 8
HOW_TO_WRITE_TAGS = (
    f"Write all of a row's tags in its cell, as a;b. For a row that has none, write {NO_TAG}: an "
    "empty cell leaves it unlabelled."
)


@dataclass(frozen=True)
class TagScore:
    """`baseline` is the score of the best constant, and `found` tells of the rows with the tag."""

    tag: str
    score: Estimate
    baseline: float
    found: ClassScore


def is_scored(score: Estimate, baseline: float) -> bool:
    """Not so a tag that none of the scored rows has, where even a constant scores 0."""
    return math.isfinite(score.value) and bool(baseline)


def macro_average(each: Sequence[tuple[Estimate, float]]) -> tuple[Estimate, float]:
    """The mean of the tags' scores and of their baselines.

    The distances to the ends of the tags' intervals add as independent errors do.
    """
    metric = "f1_macro" if (name := each[0][0].metric) == "f1" else name
    if not (scored := [pair for pair in each if is_scored(*pair)]):
        return Estimate(metric, math.nan, math.nan, math.nan), math.nan
    scores, baselines = zip(*scored, strict=True)
    value = fmean(score.value for score in scores)
    low = value - math.hypot(*(score.value - score.low for score in scores)) / len(scores)
    high = value + math.hypot(*(score.high - score.value for score in scores)) / len(scores)
    return Estimate(metric, value, low, high), fmean(baselines)


def tags_grid(title: str, each: Sequence[TagScore], remarks: Sequence[str] = ()) -> Grid:
    """The average, and then each tag from the commonest down."""
    mean, baseline = macro_average([(own.score, own.baseline) for own in each])
    rows = [["all, on average", "", *_cells(mean, baseline), "", ""]]
    for own in sorted(each, key=lambda own: -own.found.n_labels):
        cells = [
            *_cells(own.score, own.baseline),
            rate(own.found.precision),
            rate(own.found.recall),
        ]
        cells = cells if is_scored(own.score, own.baseline) else [figure(math.nan), *[""] * 4]
        rows.append([own.tag, f"{own.found.n_labels:,}", *cells])
    notes = ["To beat: the score of giving a tag to every row, or to none."]
    if not all(is_scored(own.score, own.baseline) for own in each):
        notes.append("A tag that too few rows have gets no score, and is left out of the average.")
    headings = ["tag", "rows", each[0].score.metric, "95% interval", "to beat"]
    return Grid(title, [*headings, "precision", "recall"], rows, range(1, 7), [*remarks, *notes])


def _cells(score: Estimate, baseline: float) -> list[str]:
    span = "" if math.isnan(score.low) else f"{score.low:.2f} to {score.high:.2f}"
    return [f"{score.value:.2f}", span, f"{baseline:.2f}"] if span else [figure(math.nan), "", ""]


def how_tags_were_read(column: str, labels: Sequence[str | None]) -> str:
    n_bare, n_empty = labels.count(NO_TAG), labels.count(None)
    line = f"Tags of {column!r}: {n_bare:,} of {len(labels) - n_empty:,} labelled rows have no tag"
    if n_empty and not n_bare:
        return f"{line} (write {NO_TAG} for that; an empty cell is unlabelled)"
    return line + " (if [] means unlabelled, give --na '[]')" * (2 * n_bare > len(labels))


class TagOverview(Overview):
    """What a fit found of tags. `targets` holds each tag's summary."""

    has_tags = True

    @classmethod
    def of(cls, targets: dict[str, Summary], n_labelled: int) -> Self:
        """The verdict names the tags that have too few rows, in place of a notice for each."""

        def brief(own: Summary) -> Summary:
            kinds = [small_classes, one_class_only, *[unfair_sample] * (not own.learned)]
            unsaid = {kind.__name__ for kind in [*kinds, class_not_sampled]}
            return replace(own, notices=tuple(n for n in own.notices if kind_of(n) not in unsaid))

        return super().of({name: brief(own) for name, own in targets.items()}, n_labelled)

    @property
    def is_measured(self) -> bool:
        """Whether the figures rest on a random sample. If not, they are guesses."""
        # The model's idea of a tag that it has not learned cannot show how rows were picked.
        each = self.targets.values()
        learned = [own.is_measured for own in each if own.learned]
        return all(learned) if learned else any(own.is_measured for own in each)

    @property
    def validation(self) -> str:
        """Which rows the estimate was scored on, and how."""
        return next((own.validation for own in self.targets.values() if own.validation), "")

    @property
    def has_guesses(self) -> bool:
        return not self.is_measured

    @property
    def estimate(self) -> Estimate:
        """The mean of the tags' scores."""
        return self.headline.estimate

    @property
    def headline(self) -> Headline:
        mean, baseline = macro_average([(s.estimate, s.baseline) for s in self.targets.values()])
        return Headline(mean, "The same answer for every row", baseline, self.is_measured)

    def findings(self) -> list[str]:
        lead, mean = self.headline, self.estimate
        if math.isnan(mean.value):
            return [f"There is no estimate of the {mean.metric}: label more rows of each tag."]
        opening, kind = (
            ("Expected", "95% interval") if lead.is_measured else ("A guess at the", "roughly")
        )
        basis = f"Measured on {self.validation}."
        guess = f"The labelled rows are no random sample, so this can be far off. {TO_MEASURE}"
        return [
            f"{opening} {mean.metric} on new rows: {figure(mean.value, 3)} ({kind} "
            f"{figure(mean.low, 3)} to {figure(mean.high, 3)}), as a mean over the tags. "
            f"{basis if lead.is_measured else guess}",
            self.verdict,
        ]

    @property
    def verdict(self) -> str:
        idle = [shown(name) for name, summary in self.targets.items() if not summary.learned]
        if not idle:
            return "For every tag, the model is clearly better than ignoring the columns."
        names = "any tag" if len(idle) == len(self.targets) else listed(idle, _MOST_NAMED)
        return (
            f"For {names}, the model is not yet clearly better than ignoring the columns. Label "
            "more rows that have those tags."
        )
