"""The leading directions of a sparse table."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils.extmath import randomized_svd

from blindfit.features.base import Representation
from blindfit.inference.rows import Affine
from blindfit.problem.rows import sample_rows
from blindfit.runtime.deadline import PRODUCT, Deadline

_STEPS = 3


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
