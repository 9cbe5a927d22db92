"""Each column as a staircase of ramps between its quantiles."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from blindfit.features.base import Representation
from blindfit.inference.columns import Clip, Fill, Rescale, Select
from blindfit.inference.composite import chain
from blindfit.problem.rows import sample_rows

_FEWEST_STEPS, _MOST_STEPS, _WIDTH = 3, 12, 1000


class Steps(ClassNamePrefixFeaturesOutMixin, Representation):
    """The piecewise linear encoding of Gorishniy et al. (2022). A missing value is the median.

    A squared distance between such rows is nearly the sum of the differences in rank, so a kernel
    on them follows jumps as trees do.

    Examples:
        >>> Steps().fit([[0.0], [1.0], [5.0]]).transform([[3.0]])
        array([[1. , 0.5]])
    """

    keeps_values = True

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = sample_rows(self._validated(X, reset=True), 5000).astype(float)
        shares = np.linspace(0, 1, 1 + np.clip(_WIDTH // rows.shape[1], _FEWEST_STEPS, _MOST_STEPS))
        rows[:, np.isnan(rows).all(axis=0)] = 0
        knots = [np.unique(k) for k in np.nanquantile(rows, shares, axis=0, method="nearest").T]
        knots = [k if len(k) > 1 else np.r_[k, np.inf] for k in knots]
        self.operation_ = chain(
            Fill(np.nanmedian(rows, axis=0)),
            Select(np.repeat(np.arange(len(knots)), [len(k) - 1 for k in knots])),
            Rescale(
                np.concatenate([k[:-1] for k in knots]),
                np.concatenate([1 / np.diff(k) for k in knots]),
            ),
            Clip(0.0, 1.0),
        )
        return self
