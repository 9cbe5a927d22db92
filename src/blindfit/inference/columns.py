"""Operations that treat each column on its own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.operation import Operation


def _sigmoid(x: Array) -> Array:
    return _over_one_plus_exp(1, x)


def _silu(x: Array) -> Array:
    return _over_one_plus_exp(x, x)


def _over_one_plus_exp(top: Array | float, x: Array) -> Array:
    result: Array = -x
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    np.divide(top, result, out=result)
    return result


def _matern(squared_distance: Array) -> Array:
    scaled: Array = 3 * squared_distance
    decay = -np.sqrt(scaled, out=scaled)
    scaled += 1
    scaled *= np.exp(decay, out=decay)
    return scaled


FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "abs": np.abs,
    "exp": np.exp,
    "laplace": lambda x: np.exp(-np.sqrt(x)),
    "log": np.log,
    "matern": _matern,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": _sigmoid,
    "silu": _silu,
    "sin": np.sin,
    "soft_abs": lambda x: np.sqrt(x * x + 1e-8),
    "soft_clip": lambda x: x / np.sqrt(1 + x * x / 9),
    "sqrt": np.sqrt,
    "square": np.square,
    "tanh": np.tanh,
}


@dataclass(frozen=True, eq=False)
class Elementwise(Operation):
    """One of `FUNCTIONS`, applied to every cell."""

    function: str

    def apply(self, x: Array) -> Array:
        return FUNCTIONS[self.function](x)

    def width(self, n_inputs: int) -> int:
        self._require(self.function in FUNCTIONS, f"unknown function {self.function!r}")
        return n_inputs


@dataclass(frozen=True, eq=False)
class Clip(Operation):
    """Every cell limited to [low, high]. NaN passes through."""

    low: float
    high: float

    def apply(self, x: Array) -> Array:
        return x.clip(self.low, self.high)

    def width(self, n_inputs: int) -> int:
        self._require(self.low <= self.high, "low must not exceed high")
        return n_inputs


@dataclass(frozen=True, eq=False)
class Rescale(Operation):
    """(x - shift) * scale. The shift comes first, so large offsets cost no precision."""

    shift: Array
    scale: Array

    def apply(self, x: Array) -> Array:
        result: Array = x - self.cast_like("shift", x)
        result *= self.cast_like("scale", x)
        return result

    def width(self, n_inputs: int) -> int:
        self._require(self.shift.shape == self.scale.shape == (n_inputs,), "one value a column")
        return n_inputs


@dataclass(frozen=True, eq=False)
class Fill(Operation):
    """NaN replaced by its column's entry in `values`."""

    values: Array

    def apply(self, x: Array) -> Array:
        missing = np.isnan(x)
        return np.where(missing, self.cast_like("values", x), x) if np.count_nonzero(missing) else x

    def width(self, n_inputs: int) -> int:
        self._require(self.values.shape == (n_inputs,), "one value a column")
        return n_inputs


@dataclass(frozen=True, eq=False)
class Select(Operation):
    """The columns at the positions `columns`, which may repeat."""

    columns: Array

    def apply(self, x: Array) -> Array:
        return x.take(self.columns, axis=1)

    def width(self, n_inputs: int) -> int:
        self._require(self.columns.ndim == 1 and self.columns.dtype.kind == "i", "integer columns")
        self._require(((self.columns >= 0) & (self.columns < n_inputs)).all(), "no such column")
        return len(self.columns)


@dataclass(frozen=True, eq=False)
class Equals(Operation):
    """1 where a cell equals its column's entry in `values`, else 0. NaN equals NaN."""

    values: Array

    def apply(self, x: Array) -> Array:
        equal: Array = (x == self.values) | (np.isnan(x) & np.isnan(self.values))
        return equal.astype(x.dtype)

    def width(self, n_inputs: int) -> int:
        self._require(self.values.shape == (n_inputs,), "one value a column")
        return n_inputs
