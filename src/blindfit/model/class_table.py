"""How well each class is told from the others, and which are mistaken for which."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.model.rates import ScoredRows
from blindfit.problem.estimate import Estimate

_MOST_PAIRS = 12


@dataclass(frozen=True)
class ClassScore:
    """Precision is NaN for a class that is never predicted, and recall for one never scored."""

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
class ClassTable:
    per_class: list[ClassScore]
    confused: list[Confusion]  # the commonest first

    @classmethod
    def of(
        cls, rows: ScoredRows, predicted: Array, classes: Array, n_labels: list[int] | None = None
    ) -> "ClassTable":
        """`n_labels` counts each class, if it has labels beside those in `rows`."""
        labels, counts = classes.tolist(), np.bincount(rows.y, minlength=len(classes)).tolist()
        scores = [
            ClassScore(
                label,
                (n_labels or counts)[k],
                rows.precision(predicted, k).estimate("precision"),
                rows.recall(predicted, k).estimate("recall"),
            )
            for k, label in enumerate(labels)
        ]
        wrong = np.column_stack([rows.y, predicted])[rows.y != predicted]
        pairs, sizes = np.unique(wrong, axis=0, return_counts=True)
        order = np.argsort(-sizes, kind="stable")[:_MOST_PAIRS]
        confused = [
            Confusion(labels[true], labels[said], int(size), counts[true])
            for (true, said), size in zip(pairs[order], sizes[order], strict=True)
        ]
        return cls(scores, confused)

    @classmethod
    def unscored(cls, classes: Array, n_labels: list[int]) -> "ClassTable":
        unknown = [Estimate(rate, np.nan, np.nan, np.nan) for rate in ("precision", "recall")]
        pairs = zip(classes.tolist(), n_labels, strict=True)
        return cls([ClassScore(label, count, *unknown) for label, count in pairs], [])

    def worst(self, most: int) -> list[ClassScore]:
        """Every class, or if there are more than `most`, those with the lowest recall."""
        if len(self.per_class) <= most:
            return self.per_class
        return sorted(self.per_class, key=lambda c: np.nan_to_num(c.recall.value, nan=2))[:most]
