"""The slope of a spectrum."""

from typing import Any, Self

import numpy as np
from scipy.signal import savgol_coeffs
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from blindfit.arrays import Array
from blindfit.features.base import Representation
from blindfit.inference.columns import Fill, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.rows import Affine
from blindfit.problem.rows import sample_rows

_MOST_OUTPUTS = 256


class Derivative(ClassNamePrefixFeaturesOutMixin, Representation):
    """A Savitzky-Golay derivative across the columns, which removes baseline drift.

    The smoothing window is `window` of the columns. A missing value counts as its column's mean.
    """

    def __init__(self, *, order: int = 1, window: float = 0.02) -> None:
        self.order = order
        self.window = window

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = sample_rows(self._validated(X, reset=True))
        n_columns = rows.shape[1]
        weight = savitzky_golay(n_columns, self.order, self.window)
        present = ~np.isnan(rows)
        mean = rows.sum(axis=0, where=present, dtype=float) / np.maximum(present.sum(axis=0), 1)
        self.operation_ = chain(
            Rescale(mean, np.ones(n_columns)),
            Fill(np.zeros(n_columns)),
            Affine(weight, np.zeros(weight.shape[1])),
        )
        return self


def savitzky_golay(n_columns: int, order: int, window: float) -> Array:
    """A matrix from the columns to a smoothed derivative at 256 places at most.

    The window is `window` of the columns, but at least 5 and wide enough to skip none.
    """
    step = -(-n_columns // _MOST_OUTPUTS)
    length = max(5, int(window * n_columns) | 1, step | 1)
    if n_columns < length:
        raise ValueError(f"a spectrum needs at least {length} columns")
    taps = savgol_coeffs(length, 2, deriv=order, use="dot")
    starts = range(0, n_columns - length + 1, step)
    weight = np.zeros((n_columns, len(starts)))
    for output, start in enumerate(starts):
        weight[start : start + length, output] = taps
    return weight
