"""Weights for sparse counts, such as words in texts."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin

from blindfit.features.base import Representation
from blindfit.inference.columns import Elementwise, Fill, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.rows import RowNorm


class TermWeights(OneToOneFeatureMixin, Representation):
    """TF-IDF: the square root of each count, times the column's rarity, in rows of length 1.

    Zeros stay zeros, and a missing value becomes one. If some values are negative they are no
    counts, and each column is divided by its largest size in place of the square root.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = sparse.csr_array(self._validated(X, reset=True))
        values, zeros = np.nan_to_num(rows.data), np.zeros(rows.shape[1])
        filled = np.bincount(rows.indices, values != 0, rows.shape[1])
        weights = 1 + np.log((1 + rows.shape[0]) / (1 + filled))
        damping = chain(Elementwise("relu"), Elementwise("sqrt"))
        if (values < 0).any():
            largest = zeros.copy()
            np.maximum.at(largest, rows.indices, np.abs(values))
            damping, weights = chain(), weights / np.where(largest > 0, largest, 1)
        self.operation_ = chain(Fill(zeros), damping, Rescale(zeros, weights), RowNorm())
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
