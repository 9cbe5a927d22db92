"""Operations that mix the columns of a row."""

from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.operation import Operation
from blindfit.runtime.jit import kernel


@dataclass(frozen=True, eq=False)
class Affine(Operation):
    """x @ weight + bias, with `weight` of shape (inputs, outputs)."""

    weight: Array
    bias: Array

    def apply(self, x: Array) -> Array:
        if _is_one_row(x, len(self.weight), self.weight):
            result = np.zeros((1, self.weight.shape[1]))
            _add_product(x[0], self.weight, result[0])
        else:
            result = x @ self._cast("weight", x)
        result += self._cast("bias", x)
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
    """The squared distance to each of `rows`. This is the one operation that stores data rows."""

    rows: Array

    def apply(self, x: Array) -> Array:
        if _is_one_row(x, self.rows.shape[1], self.rows):
            return _squared_distances(x[0], self.rows)[None]
        rows = self.rows.astype(x.dtype, copy=False)  # Too large to keep a copy of.
        result: Array = (-2 * x) @ rows.T
        result += np.einsum("ij,ij->i", x, x)[:, None]
        result += np.einsum("ij,ij->i", rows, rows)
        return np.maximum(result, 0, out=result)

    def width(self, n_inputs: int) -> int:
        self._require(self.rows.ndim == 2 and self.rows.shape[1] == n_inputs, "wrong row width")
        return len(self.rows)


def _is_one_row(x: Array, n_inputs: int, matrix: Array) -> bool:
    """One row's time goes on reading the matrix, which a kernel can do in float32."""
    is_suited = matrix.dtype == np.float32 and matrix.size > 2000 and matrix.flags.c_contiguous
    return x.shape == (1, n_inputs) and x.dtype == np.float64 and is_suited


@kernel
def _add_product(row: Array, weight: Array, total: Array) -> None:
    for i in range(len(row)):
        cell = row[i]
        for j in range(len(total)):
            total[j] += cell * weight[i, j]


@kernel
def _squared_distances(row: Array, rows: Array) -> Array:
    distances = np.empty(len(rows))
    for i in range(len(rows)):
        total = 0.0
        for j in range(len(row)):
            total += (row[j] - rows[i, j]) ** 2
        distances[i] = total
    return distances
