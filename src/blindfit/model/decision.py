"""A rule that turns probabilities into actions, and what to expect of it."""

import math
from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.problem.estimate import Estimate

FIGURES = ("precision", "recall", "share", "cost", "accuracy")


@dataclass(frozen=True, eq=False)
class Rule:
    """Exactly one of the fields is set.

    Attributes:
        flag_from: A row is positive if that class has at least this probability.
        costs: (true, predicted). A row gets the class with the least expected cost.
        review_below: A row gets its likeliest class, and needs review if that is less probable.
    """

    flag_from: float | None = None
    costs: Array | None = None
    review_below: float | None = None

    def codes(self, probabilities: Array, positive: int) -> Array:
        if self.flag_from is not None:
            return np.where(probabilities[:, positive] >= self.flag_from, positive, 1 - positive)
        merits = probabilities if self.costs is None else -(probabilities @ self.costs)
        return np.asarray(merits.argmax(axis=1))

    def needs_review(self, probabilities: Array) -> Array:
        return np.asarray(probabilities.max(axis=1) < (self.review_below or 0))

    def check(self, n_classes: int) -> None:
        given = [part for part in vars(self).values() if part is not None]
        if (
            len(given) != 1
            or not np.isfinite(given[0]).all()
            or not n_classes
            or (self.flag_from is not None and n_classes != 2)
            or (self.costs is not None and self.costs.shape != (n_classes, n_classes))
        ):
            raise InputError("The decision rule does not suit the classes.")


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
                f"{self.threshold:.4g}."
            )
        if not self.threshold:
            return f"{aim}, no row needs review."
        return (
            f"{aim}, a row needs review if its likeliest class has a probability below "
            f"{self.threshold:.4g}."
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
        return [pair for pair in pairs if pair[0] and not math.isnan(pair[0].value)]
