"""Operations that mix the columns of a row."""

from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.operation import Operation


@dataclass(frozen=True, eq=False)
class Affine(Operation):
    """x @ weight + bias, with `weight` of shape (inputs, outputs)."""

    weight: Array
    bias: Array

    def apply(self, x: Array) -> Array:
        result: Array = x @ self.cast_like("weight", x)
        result += self.cast_like("bias", x)
        return result

    def width(self, n_inputs: int) -> int:
        self._require(self.bias.ndim == 1, "the bias must be a vector")
        self._require(self.weight.shape == (n_inputs, len(self.bias)), "wrong weight shape")
        return len(self.bias)


@dataclass(frozen=True, eq=False)
class RowNorm(Operation):
    """x / sqrt(sum(x^2) + 1e-8), so that a row of zeros stays zero."""

    def apply(self, x: Array) -> Array:
        return x / np.sqrt(np.einsum("ij,ij->i", x, x) + 1e-8)[:, None]  # type: ignore[no-any-return]

    def width(self, n_inputs: int) -> int:
        return n_inputs


@dataclass(frozen=True, eq=False)
class Softmax(Operation):
    """exp(x) / sum(exp(x))."""

    def apply(self, x: Array) -> Array:
        result: Array = np.exp(x - x.max(axis=1, keepdims=True))
        result /= result.sum(axis=1, keepdims=True)
        return result

    def width(self, n_inputs: int) -> int:
        self._require(n_inputs > 0, "needs a column")
        return n_inputs


@dataclass(frozen=True, eq=False)
class Distances(Operation):
    """The squared distance to each of `rows`. They are made up, unless the model stores rows."""

    rows: Array

    def apply(self, x: Array) -> Array:
        rows = self.rows.astype(x.dtype, copy=False)  # Too large to keep a copy of.
        result: Array = (-2 * x) @ rows.T
        result += np.einsum("ij,ij->i", x, x)[:, None]
        result += np.einsum("ij,ij->i", rows, rows)
        return np.maximum(result, 0, out=result)

    def width(self, n_inputs: int) -> int:
        self._require(self.rows.ndim == 2 and self.rows.shape[1] == n_inputs, "wrong row width")
        return len(self.rows)
