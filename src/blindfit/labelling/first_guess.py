"""What the classes' names and the hints say of each row, before any label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from blindfit.arrays import Array
from blindfit.labelling.source import Source
from blindfit.learners.prior import first_guess
from blindfit.problem.prior import described_rows, hint_column
from blindfit.tables.frames import cells_of


@dataclass(frozen=True, eq=False)
class FirstGuess:
    """The quick model starts from it.

    Attributes:
        chances: (rows, `names`), from what is in each row.
        hints: (rows, hint columns): a position in `names`, or NaN.
    """

    names: list[str]
    chances: Array
    hints: Array

    @classmethod
    def of(
        cls, source: Source, points: Array, classes: Mapping[str, str], is_named: bool
    ) -> Self | None:
        """None if nothing is known. Unless `is_named`, the classes' names are mere codes."""
        names, schema, rows = sorted(classes), source.schema, ~np.isnan(points[:, 0])
        if len(names) < 2:
            return None
        described = described_rows(schema, {n: classes[n] for n in names}) if is_named else None
        hints = np.empty((len(points), 0))
        for name in source.roles.hints:
            hints = np.c_[
                hints, hint_column(name, names).encode(cells_of(source.cells[name]), None)
            ]
        if described is not None:
            pairs = zip(schema.vector_spans, source.vectors, strict=True)
            texts = [(span, own[rows]) for (column, span), own in pairs if column.is_text]
            described = described[:, np.concatenate([span for span, _ in texts])]
            X = np.nan_to_num(np.hstack([own for _, own in texts]))
        elif np.isnan(hints).all():
            return None
        else:
            X = points[rows]
        chances = np.full((len(points), len(names)), 1 / len(names))
        chances[rows] = first_guess(X, described, hints[rows], len(names))
        return cls(names, chances, hints)

    def scores(self, rows: Array, names: list[str]) -> Array:
        """(sources, rows, `names`), each about 1 for the class that it points to and else 0."""
        said = self.hints[rows].T[..., None] == np.arange(len(self.names))
        each = np.concatenate([self.chances[rows][None], said])
        each -= each.mean(axis=2, keepdims=True)
        return np.asarray(each @ np.equal.outer(self.names, names))
