"""Each column on a robust scale, or as a staircase between its quantiles."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.features.base import Representation
from blindfit.inference.columns import Clip, Elementwise, Fill, Rescale, Select
from blindfit.inference.composite import chain
from blindfit.problem.rows import column_moments, sample_rows

_FAR = 1e4
_BLOCK_COLUMNS = 128

_FEWEST_STEPS, _MOST_STEPS, _WIDTH = 3, 12, 1000


class RobustStandardizer(OneToOneFeatureMixin, Representation):
    """Centre and scale each column so that outliers do not decide the scale.

    A missing value becomes the column's centre, 0, and so does all of a constant column.

    Args:
        scale: "quartiles" centres on the median and divides by the interquartile range (by at
            least half of the standard deviation, so that rare values do not explode). "std" uses
            the mean and the standard deviation. "range" divides by the range of the middle 99%,
            then scales all columns together, so that columns that rarely vary stay quiet.
            Columns of only 0 and 1 are not stretched by the first two.
        soft_clip: Then map z to z / sqrt(1 + (z / 3)^2), as RealMLP does (Holzmüller et al.).

    Examples:
        >>> RobustStandardizer(scale="std", soft_clip=False).fit_transform([[2.0], [6.0]])
        array([[-1.],
               [ 1.]])
    """

    def __init__(self, *, scale: str = "quartiles", soft_clip: bool = True) -> None:
        self.scale = scale
        self.soft_clip = soft_clip

    @property
    def keeps_values(self) -> bool:
        return self.scale != "std"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's centre and scale from rows of shape (n, columns)."""
        if self.scale not in ("quartiles", "std", "range"):
            raise InputError(f"scale must be 'quartiles', 'std' or 'range'; got {self.scale!r}.")
        rows = sample_rows(self._validated(X, reset=True))
        mean, std = column_moments(rows)
        if self.scale == "range":
            lowest, highest = _quantiles(rows, [0.005, 0.995])
            centre, spread = mean, np.maximum(highest - lowest, 2 * std)
            varies = std > 0
            if varies.any():
                spread = spread * np.sqrt(np.mean((std[varies] / spread[varies]) ** 2))
        elif self.scale == "quartiles":
            (low, median, high), binary = _quantiles(rows, [0.25, 0.5, 0.75]), _is_binary(rows)
            centre = np.where(binary, mean, median)
            spread = np.where(binary, 0.5, np.maximum(high - low, std / 2))
        else:
            centre, spread = mean, np.where(_is_binary(rows), 0.5, std)
        factor = np.divide(1, spread, out=np.zeros(len(std)), where=std > 0)
        steps = [Rescale(centre, factor), Fill(np.zeros(len(std))), Clip(-_FAR, _FAR)]
        self.operation_ = chain(*steps, *[Elementwise("soft_clip")] * bool(self.soft_clip))
        return self


def _quantiles(rows: Array, shares: list[float]) -> Array:
    """(shares, columns): the nearest values that are present, and 0 for an empty column."""
    blocks = []
    for start in range(0, rows.shape[1], _BLOCK_COLUMNS):
        values = np.array(rows[:, start : start + _BLOCK_COLUMNS].T, order="C")
        values.sort(axis=1)
        last = np.maximum((~np.isnan(values)).sum(axis=1) - 1, 0)
        blocks.append(values[np.arange(len(values)), np.rint(np.outer(shares, last)).astype(int)])
    return np.asarray(np.nan_to_num(np.concatenate(blocks, axis=1, dtype=float)))


def _is_binary(rows: Array) -> Array:
    binary = np.ones(rows.shape[1], bool)
    for part in (rows[:50], rows):  # The first rows rule most columns out.
        cells = part[:, binary]
        binary[binary] = ((cells == 0) | (cells == 1) | np.isnan(cells)).all(axis=0)
    return binary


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
