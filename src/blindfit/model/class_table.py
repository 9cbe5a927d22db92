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
class ClassTable:
    per_class: list[ClassScore]
    confused: list[Confusion]  # the commonest first

    @classmethod
    def of(cls, rows: ScoredRows, predicted: Array, classes: Array) -> "ClassTable":
        labels, counts = classes.tolist(), np.bincount(rows.y, minlength=len(classes)).tolist()
        scores = [
            ClassScore(
                label,
                counts[k],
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

    def worst(self, most: int) -> list[ClassScore]:
        """Every class, or if there are more than `most`, those with the lowest recall."""
        if len(self.per_class) <= most:
            return self.per_class
        return sorted(self.per_class, key=lambda c: c.recall.value if c.n_labels else 2)[:most]
