"""Robust standardisation."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.features.base import Representation
from blindfit.inference.columns import Clip, Elementwise, Fill, Rescale
from blindfit.inference.composite import chain
from blindfit.problem.rows import sample_rows

_FAR = 1e4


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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's centre and scale from rows of shape (n, columns)."""
        if self.scale not in ("quartiles", "std", "range"):
            raise InputError(f"scale must be 'quartiles', 'std' or 'range'; got {self.scale!r}.")
        rows = sample_rows(self._validated(X, reset=True))
        blocks = [_statistics(rows[:, j : j + 128]) for j in range(0, rows.shape[1], 128)]
        mean, std, binary, lowest, low, median, high, highest = np.concatenate(blocks, axis=1)
        if self.scale == "range":
            centre, spread = mean, np.maximum(highest - lowest, 2 * std)
            varies = std > 0
            if varies.any():
                spread = spread * np.sqrt(np.mean((std[varies] / spread[varies]) ** 2))
        else:
            robust = self.scale == "quartiles"
            centre = np.where(binary, mean, median) if robust else mean
            spread = np.where(binary, 0.5, np.maximum(high - low, std / 2) if robust else std)
        factor = np.divide(1, spread, out=np.zeros(len(std)), where=std > 0)
        steps = [Rescale(centre, factor), Fill(np.zeros(len(std))), Clip(-_FAR, _FAR)]
        self.operation_ = chain(*steps, *[Elementwise("soft_clip")] * bool(self.soft_clip))
        return self


def _statistics(columns: Array) -> Array:
    values = np.array(columns.T, float, order="C")
    values.sort(axis=1)
    present = ~np.isnan(values)
    last = np.maximum(present.sum(axis=1) - 1, 0)
    positions = np.rint(np.outer([0, 0.005, 0.25, 0.5, 0.75, 0.995, 1], last)).astype(int)
    least, *quantiles, most = values[np.arange(len(values)), positions]
    mean = values.sum(axis=1, where=present) / (last + 1)
    squares = np.square(values - mean[:, None]).sum(axis=1, where=present)
    std = np.sqrt(squares / (last + 1)) * (most > least)
    binary = ((values == 0) | (values == 1) | ~present).all(axis=1)
    return np.asarray(np.nan_to_num([mean, std, binary, *quantiles]))
