"""How well each class is told from the others, and which are mistaken for which."""

import math
from dataclasses import dataclass
from typing import Any

from blindfit.findings.blocks import Grid, rate
from blindfit.findings.estimate import Estimate

CHOSEN_ROWS = "These are guesses: the labelled rows are no random sample."
RANDOM_ROWS = "Precision and recall rest on the rows that were drawn at random."


@dataclass(frozen=True)
class ClassScore:
    """Precision is NaN for a class that is never predicted, and recall for one with no labels."""

    label: Any
    n_labels: int
    precision: Estimate
    recall: Estimate


@dataclass(frozen=True)
class Confusion:
    """`n_rows` of the `n_labels` rows with `label` were predicted as `taken_for`."""

    label: Any
    taken_for: Any
    n_rows: int
    n_labels: int


@dataclass(frozen=True)
class ConfusedPair:
    """How often the first class was taken for the second, and the second for the first."""

    first: Any
    second: Any
    one_way: int
    other_way: int


@dataclass(frozen=True)
class ClassScores:
    """`confused` and `pairs` have the commonest mistakes first."""

    per_class: list[ClassScore]
    confused: list[Confusion]
    pairs: list[ConfusedPair]
    basis: str = ""  # which rows were counted, if they are not simply the labelled ones

    @property
    def weakest_first(self) -> list[ClassScore]:
        def weakness(score: ClassScore) -> tuple[float, int]:
            return 2 if math.isnan(score.recall.value) else score.recall.value, -score.n_labels

        return sorted(self.per_class, key=weakness)

    def findings(self) -> list[str]:
        """One sentence, or none if no row was mistaken."""
        if not self.pairs or self.basis == CHOSEN_ROWS:
            return []
        weakest, pair = self.weakest_first[0], self.pairs[0]
        sentence = (
            f"The weakest class is {weakest.label!r}, with {weakest.recall.value:.0%} of its rows "
            "found"
        )
        if len(self.per_class) > 2:
            count = pair.one_way + pair.other_way
            sentence += (
                f"; the pair most confused is {pair.first!r} and {pair.second!r}, in {count:,} "
                f"row{'s' * (count > 1)}"
            )
        return [f"{sentence}."]

    def grids(self, most_classes: int, most_pairs: int) -> list[Grid]:
        """The classes, and where there are more than two, the pairs."""
        scores, n_classes = self.weakest_first[:most_classes], len(self.per_class)
        some = f"These {len(scores)} of {n_classes:,} classes are found least often."
        classes = Grid(
            "Each class",
            ["class", "labels", "precision", "recall"],
            [[str(c.label), f"{c.n_labels:,}", rate(c.precision), rate(c.recall)] for c in scores],
            (1, 2, 3),
            [
                "The weakest come first.",
                "Precision: how often the model is right when it names the class.",
                "Recall: how many of the class's rows it finds. In brackets: 95% intervals.",
                *filter(None, [self.basis]),
                *[some] * (len(scores) < n_classes),
            ],
        )
        pairs = Grid(
            "Pairs most confused",
            ["class", "confused with", "rows"],
            [
                [str(a), str(b), f"{one_way + other_way:,} ({one_way:,} + {other_way:,})"]
                for a, b, one_way, other_way in (vars(p).values() for p in self.pairs[:most_pairs])
            ],
            (2,),
            ["In brackets: the first taken for the second, and the reverse."],
        )
        return [classes, pairs] if n_classes > 2 and self.pairs else [classes]
