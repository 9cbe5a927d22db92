"""A rising, piecewise linear function of each column."""

import math
from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.operation import Operation
from blindfit.runtime.jit import quickest
from blindfit.runtime.parallel import map_threads

_BLOCK_ROWS = 256
_TASK_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Knots(Operation):
    """Linear interpolation of `values` between `knots`, flat beyond the ends. NaN passes through.

    Column c owns the entries from `starts[c]` up to `starts[c + 1]`: at least two, with neither
    knots nor values ever falling.
    """

    knots: Array
    values: Array
    starts: Array

    def apply(self, x: Array) -> Array:
        self._require(x.shape[1] == len(self.starts) - 1, "one run of knots a column")
        result = np.empty(x.shape, x.dtype)
        step = max(_BLOCK_ROWS, _TASK_CELLS // max(x.shape[1], 1))

        def look_up(start: int) -> None:
            # Always float64 rows in one layout, since each other kind would be compiled anew.
            out = result[start : start + step]
            rows = out if out.dtype == float else np.empty(out.shape)
            rows[:] = x[start : start + step]
            scratch = np.empty(_BLOCK_ROWS), np.empty(_BLOCK_ROWS, np.uint64)
            quickest(_look_up, 30 * rows.size)(rows, self.knots, self.values, self.starts, *scratch)
            out[:] = rows

        map_threads(look_up, range(0, len(x), step))
        return result

    def inverse(self) -> "Knots":
        return Knots(self.values, self.knots, self.starts)

    def width(self, n_inputs: int) -> int:
        # The kernel checks no bounds, so everything that it relies on is checked here.
        knots, values, starts = self.knots, self.values, self.starts
        self._require(knots.dtype == values.dtype == np.float64, "float64 knots and values")
        self._require(knots.ndim == 1 and knots.shape == values.shape, "one value a knot")
        self._require(starts.dtype == np.int64, "int64 starts")
        self._require(starts.shape == (n_inputs + 1,), "one run of knots a column")
        self._require(((starts >= 0) & (starts <= len(knots))).all(), "no such knot")
        self._require(starts[0] == 0 and starts[-1] == len(knots), "every knot needs a column")
        self._require((np.diff(starts) >= 2).all(), "at least two knots a column")
        for series in (knots, values):
            self._require(np.isfinite(series).all(), "finite knots and values")
            rising = series[1:] >= series[:-1]
            rising[starts[1:-1] - 1] = True
            self._require(rising.all(), "knots and values must not fall")
        return n_inputs


def _look_up(
    x: Array, knots: Array, values: Array, starts: Array, cells: Array, found: Array
) -> None:
    """Replace each cell of `x` by its value."""
    # A block of rows takes each step of the binary search together, without a branch, so the
    # steps vectorise. Unsigned positions spare Numba its test for negative indices.
    one = np.uint64(1)
    for first in range(0, len(x), _BLOCK_ROWS):
        n_rows = _BLOCK_ROWS if first + _BLOCK_ROWS < len(x) else len(x) - first
        for column in range(x.shape[1]):
            for row in range(n_rows):
                cells[row] = x[np.uint64(first + row), column]
                found[row] = starts[column]
            segments = starts[column + 1] - starts[column] - 1
            while segments > 1:
                half = np.uint64(segments >> 1)
                for row in range(n_rows):
                    found[row] += half * np.uint64(knots[found[row] + half] <= cells[row])
                segments -= segments >> 1
            for row in range(n_rows):
                at, cell = found[row], cells[row]
                share = (cell - knots[at]) / (knots[at + one] - knots[at])
                share = 1.0 if share > 1 else share if share > 0 else 0.0
                low, high = values[at], values[at + one]
                value = low + share * (high - low)
                value = high if value > high else value
                x[np.uint64(first + row), column] = cell if math.isnan(cell) else value
