"""Spectra without their baseline drift, or without the offset and gain of scattered light."""

from typing import Any, Self

import numpy as np
from scipy.signal import savgol_coeffs
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.features.base import Representation
from blindfit.inference.columns import Fill, Rescale, Select
from blindfit.inference.composite import Join, Mean, chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, RowNorm
from blindfit.problem.rows import column_moments, sample_rows

_MOST_OUTPUTS = 256

_SMALLEST_GAIN = 0.01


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


class ScatterCorrection(OneToOneFeatureMixin, Representation):
    """Subtract each row's mean, then divide it by a measure of its size.

    With "snv" (standard normal variate; Barnes et al., 1989) that is its standard deviation. With
    "msc" (multiplicative scatter correction; Geladi et al., 1985) it is the size of its slope
    against the mean spectrum, which is scaled to a standard deviation of 1. A missing value counts
    as its column's mean.
    """

    def __init__(self, *, method: str = "snv") -> None:
        self.method = method

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.method not in ("snv", "msc"):
            raise InputError(f"method must be 'snv' or 'msc'; got {self.method!r}.")
        mean, spread = column_moments(sample_rows(self._validated(X, reset=True)))
        zeros, ones = np.zeros(len(mean)), np.ones(len(mean))
        first = Select(zeros.astype(int))
        level = chain(Affine(ones[:, None] / len(mean), np.zeros(1)), first)
        self.operation_ = chain(
            Fill(mean),
            Rescale(mean.mean() * ones, ones / (np.hypot(mean.std(), spread.mean()) or 1)),
            _minus(first),  # So that a flat row gives zeros, and not magnified rounding errors.
            _minus(level),
            RowNorm(),
            _over_slope(mean - mean.mean()) if self.method == "msc" else chain(),
            Rescale(zeros, np.sqrt(len(mean)) * ones),
        )
        return self


def _minus(part: Operation) -> Operation:
    return Mean((chain(), part), np.array([1.0, -1.0]))


def _over_slope(reference: Array) -> Operation:
    """Rows of length 1, each over its cosine with `reference`, which may be near 0.

    Beside the cosine, a much shortened row adds almost nothing to the length that divides both.
    """
    zeros, ones = np.zeros(len(reference)), np.ones(len(reference))
    cosine = Affine(reference[:, None] / (np.linalg.norm(reference) or 1), np.zeros(1))
    return chain(
        Join((Rescale(zeros, _SMALLEST_GAIN * ones), cosine)),
        RowNorm(),
        Select(np.arange(len(reference))),
        Rescale(zeros, ones / _SMALLEST_GAIN),
    )
