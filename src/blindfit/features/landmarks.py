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


class Landmarks(ClassNamePrefixFeaturesOutMixin, Representation):
    """A Matérn kernel of the angle, seen from the mean, to each of `count` rows, which it stores.

    A missing value counts as its column's mean.
    """

    def __init__(self, *, count: int = 1000) -> None:
        self.count = count

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = sample_rows(self._validated(X, reset=True))
        mean = column_moments(rows)[0]
        directions = chain(Rescale(mean, np.ones(len(mean))), Fill(np.zeros(len(mean))), RowNorm())
        landmarks = directions.apply(sample_rows(rows, self.count).astype(float))
        self.operation_ = chain(
            directions, Distances(landmarks.astype(np.float32)), Elementwise("matern")
        )
        return self
