"""What the representations share: they fit an operation, and transform by running it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from blindfit.arrays import Array
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation


class Representation(TransformerMixin, BaseEstimator):
    """A transformer whose `fit` sets `operation_`. It accepts NaN and refuses infinity.

    One that stores quantiles says so with `keeps_values`. A model then fits it on pooled values.
    """

    operation_: Operation

    def transform(self, X: Any) -> Array:
        """Map rows of shape (n, n_features_in_) to the representation, at the input's precision."""
        check_is_fitted(self)
        rows = self._validated(X, reset=False)
        return evaluate(self.operation_, rows, dtype=rows.dtype, keep_sparse=True)

    def _validated(self, X: Any, *, reset: bool) -> Array:
        rows: Array = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr" if get_tags(self).input_tags.sparse else False,
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan",
        )
        return sparse.csr_array(rows) if sparse.issparse(rows) else rows

    @property
    def _n_features_out(self) -> int:
        return self.operation_.width(self.n_features_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
