"""What to expect of a model after `decide`, or after a correction of its class shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from blindfit.findings.blocks import Block, Grid, Section, figure, percent, rate
from blindfit.findings.estimate import Estimate
from blindfit.findings.summary import TO_MEASURE

FIGURES = ("precision", "recall", "share", "cost", "accuracy")
_NO_SAMPLE = "The labelled rows are no random sample."
_MOST_CLASSES, _MOST_COSTS = 10, 6


@dataclass(frozen=True)
class Decision:
    """What to expect of `predict` on new rows. A figure that does not apply is None.

    Each figure has `metric`, `value`, and `low` and `high` at 95%.

    Attributes:
        aim: "precision", "recall", "share", "costs" or "accuracy".
        asked: The floor or the share that was asked for.
        confidence: The probability with which the floor is met; None if it is met on average.
        threshold: The least probability at which a row is flagged, or needs no review.
        precision: The share of the flagged rows that are positive.
        recall: The share of the positive rows that are flagged.
        share: The share of all rows that are flagged, or that need review.
        cost: The mean cost of a row.
        accuracy: The share of right labels, among the rows that need no review.
        is_measured: Whether the figures rest on a random sample. If not, they are guesses.
    """

    aim: str
    asked: float | None = None
    confidence: float | None = None
    threshold: float | None = None
    precision: Estimate | None = None
    recall: Estimate | None = None
    share: Estimate | None = None
    cost: Estimate | None = None
    accuracy: Estimate | None = None
    is_measured: bool = True

    def in_words(self, positive: object) -> str:
        """The aim and the rule."""
        if self.asked is None:
            return "Each row gets the class with the least expected cost."
        aim = f"To flag {100 * self.asked:.4g}% of the rows"
        if self.aim != "share":
            sure = f"with probability {self.confidence:g}" if self.confidence else "on average"
            aim = f"To keep {self.aim} at {self.asked:g} or more {sure}"
        if self.aim != "accuracy":
            return (
                f"{aim}, a row is flagged as {positive!r} if its probability is at least "
                f"{_probability(self.threshold)}."
            )
        if not self.threshold:
            return f"{aim}, no row needs review."
        return (
            f"{aim}, a row needs review if its likeliest class has a probability below "
            f"{_probability(self.threshold)}."
        )

    def figures(self, positive: object) -> list[tuple[Estimate, str]]:
        """The figures that are known, each with its meaning."""
        reviews = self.aim == "accuracy"
        meanings = (
            f"of the flagged rows are {positive!r}",
            f"of the {positive!r} rows are flagged",
            f"of all rows {'need review' if reviews else 'are flagged'}",
            "is the mean cost of a row",
            f"of {'the other' if reviews else 'all'} rows get the right label",
        )
        pairs = zip((getattr(self, name) for name in FIGURES), meanings, strict=True)
        found = [pair for pair in pairs if pair[0] and not math.isnan(pair[0].value)]
        # Precision, recall and share fix the accuracy, and one that was counted apart could differ.
        return [pair for pair in found if pair[0] is not self.accuracy or not self.recall]

    def blocks(self, positive: object, title: str = "") -> list[Block]:
        """The rule, and a table of its figures. A `title` says that they are of other rows."""
        is_guess = not title and not self.is_measured
        title = title or ("A guess at the figures" if is_guess else "To expect on new rows")
        rows = []
        for found, meaning in self.figures(positive):
            spelled = figure if found.metric == "cost" else percent
            span = f"{spelled(found.low)} to {spelled(found.high)}"
            rows.append([found.metric, spelled(found.value), span, meaning])
        return [
            Section("Decision", [self.in_words(positive)]),
            Grid(
                title,
                ["figure", "value", "roughly" if is_guess else "95% interval", ""],
                rows,
                (1, 2),
                [f"{_NO_SAMPLE} {TO_MEASURE}"] * is_guess,
            ),
        ]

    def in_brief(self, positive: object, stated: str) -> str:
        """The same as one finding, beside an estimate of the metric `stated`."""
        figures = (
            f"{figure(own.value) if own.metric == 'cost' else rate(own)} {meaning}"
            for own, meaning in self.figures(positive)
            if own.metric != stated or self.aim == "accuracy"
        )
        then = "Then" if self.is_measured else "At a guess,"
        return f"{self.in_words(positive)} {then} {'; '.join(figures)}."


def no_promise(n_rows: int) -> str:
    return (
        f"{_NO_SAMPLE} Nothing can be promised with confidence from them. Label about {n_rows:,} "
        f"rows drawn at random (`blindfit suggest MODEL FILE --check -n {n_rows} -o check.csv`) "
        "and fit again; in Python, mark them with at_random. For a guess, leave confidence out."
    )


def only_random_rows_count(n_rows: int) -> str:
    return (
        f"Only the {n_rows:,} rows that were drawn at random count here. "
        "`blindfit suggest MODEL FILE --check` draws more."
    )


def corrected_shares(classes: Sequence[object], shares: Sequence[Estimate]) -> str:
    each = [
        f"{label!r} {percent(share.value)}"
        + f" (estimated: {percent(share.low)} to {percent(share.high)})" * (share.low < share.high)
        for label, share in zip(classes[:_MOST_CLASSES], shares, strict=False)
    ]
    each += ["..."] * (len(shares) > len(each))
    return f"Probabilities and scores are corrected to the true class shares: {', '.join(each)}."


def costs_of_mistakes(classes: Sequence[object], costs: Sequence[Sequence[object]]) -> Section:
    """So that a matrix that was typed the wrong way round is seen."""
    lines = [
        f"A row of {true!r} that is taken for {said!r} costs {cost}."
        for true, row in zip(classes, costs, strict=True)
        for said, cost in zip(classes, row, strict=True)
        if true != said
    ]
    return Section("Costs of mistakes", lines[:_MOST_COSTS] + ["..."] * (len(lines) > _MOST_COSTS))


def _probability(value: float | None) -> str:
    """With enough digits that one just below 1 does not read as 1."""
    value = value or 0.0
    nines = -math.log10(max(1 - value, 1e-12))
    return f"{value:.{max(4, int(nines) + 2)}g}"
