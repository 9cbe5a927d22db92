"""Sparse counts, such as words in texts: their weights, and their leading directions."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin
from sklearn.utils.extmath import randomized_svd

from blindfit.features.base import Representation
from blindfit.inference.columns import Elementwise, Fill, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.rows import Affine, RowNorm
from blindfit.problem.rows import sample_rows
from blindfit.runtime.deadline import PRODUCT, Deadline

_STEPS = 3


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


class Topics(ClassNamePrefixFeaturesOutMixin, Representation):
    """Latent semantic analysis: a projection on the leading singular vectors, with no centring."""

    def __init__(self, *, n_components: int = 100) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None, *, deadline: Deadline | None = None) -> Self:
        rows = sample_rows(self._validated(X, reset=True)).astype(np.float32)
        count = min(self.n_components, *rows.shape)
        if deadline is not None:
            work = 2 * (_STEPS + 1) * count * (rows.size + count * sum(rows.shape) / 10)
            deadline.require(10 * PRODUCT * work)  # Sparse products are that much slower.
        axes = randomized_svd(rows, count, n_iter=_STEPS, random_state=0)[2]
        self.operation_ = Affine(np.ascontiguousarray(axes.T), np.zeros(count))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, False
        return tags
