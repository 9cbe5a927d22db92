"""How close a vector is to each of a sample of others."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from blindfit.features.base import Representation
from blindfit.inference.columns import Elementwise, Fill, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.rows import Distances, RowNorm
from blindfit.problem.column_moments import column_moments
from blindfit.problem.rows import sample_rows
from blindfit.problem.stand_ins import lookalikes


class Landmarks(ClassNamePrefixFeaturesOutMixin, Representation):
    """A Matérn kernel of the angle, seen from the mean, to each of `count` landmarks.

    They are made-up rows, or with `store_rows` real ones. A missing value counts as its
    column's mean.
    """

    def __init__(self, *, count: int = 1000, store_rows: bool = False) -> None:
        self.count = count
        self.store_rows = store_rows

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = sample_rows(self._validated(X, reset=True))
        mean = column_moments(rows)[0]
        directions = chain(Rescale(mean, np.ones(len(mean))), Fill(np.zeros(len(mean))), RowNorm())
        if self.store_rows:
            landmarks = sample_rows(rows, self.count).astype(float)
        else:
            known = Fill(mean).apply(sample_rows(rows, 4 * self.count))
            landmarks = lookalikes(known, min(self.count, len(rows)))
        landmarks = directions.apply(landmarks)
        self.operation_ = chain(
            directions, Distances(landmarks.astype(np.float32)), Elementwise("matern")
        )
        return self
