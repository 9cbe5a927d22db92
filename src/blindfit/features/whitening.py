"""Principal components, partly equalised."""

import numbers
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.features.base import Representation
from blindfit.inference.columns import Fill, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, RowNorm
from blindfit.problem.rows import sample_rows
from blindfit.runtime.backend import backend_for
from blindfit.runtime.deadline import PRODUCT, Deadline
from blindfit.runtime.device import resolve_device, with_cpu_fallback
from blindfit.runtime.memory import require_memory

_CHUNK_ROWS = 2048
_NEGLIGIBLE_VARIANCE = 1e-7


class Whitening(ClassNamePrefixFeaturesOutMixin, Representation):
    """Project on the leading principal components and multiply each by its variance^-exponent.

    The output is scaled to a mean square of 1. A missing value counts as its column's mean.
    Columns are not standardised: put a `RobustStandardizer` first if their units differ. The
    components come from at most 50,000 rows.

    Args:
        n_components: How many to keep, at most the number of columns and of rows.
        exponent: 0 only rotates, 0.5 gives every component the same variance.
        normalize: Then give every row the same length.
        device: "auto", "cpu" or "cuda", for the covariance.

    Examples:
        >>> rows = [[1.0, 0.0], [-1.0, 0.0], [0.0, 5.0], [0.0, -5.0]]
        >>> Whitening(exponent=0.5).fit_transform(rows).std(axis=0).round(3)
        array([1., 1.])
    """

    def __init__(
        self,
        *,
        n_components: int = 64,
        exponent: float = 0.35,
        normalize: bool = False,
        device: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.exponent = exponent
        self.normalize = normalize
        self.device = device

    def fit(self, X: Any, y: Any = None, *, deadline: Deadline | None = None) -> Self:
        """Find the components of rows of shape (n, columns)."""
        if not isinstance(self.n_components, numbers.Integral) or self.n_components < 1:
            raise InputError(f"n_components must be 1 or more; got {self.n_components!r}.")
        if not isinstance(self.exponent, numbers.Real) or not 0 <= self.exponent <= 1:
            raise InputError(f"exponent must be between 0 and 1; got {self.exponent!r}.")
        rows = sample_rows(self._validated(X, reset=True))
        count = min(self.n_components, *rows.shape)
        centring, variances, axes = self._components(rows, count, deadline or Deadline())
        # A direction without variance holds only rounding error, which must not be blown up.
        real = variances > _NEGLIGIBLE_VARIANCE * variances[0]
        gains = np.zeros(count)
        gains[real] = variances[real] ** -self.exponent
        gains /= np.sqrt(np.mean(gains**2 * variances)) or 1
        steps: list[Operation] = [centring, Affine(np.float32(axes * gains), np.zeros(count))]
        if self.normalize:
            steps += [RowNorm(), Rescale(np.zeros(count), np.full(count, np.sqrt(count)))]
        self.operation_ = chain(*steps)
        return self

    def _components(
        self, rows: Array, count: int, deadline: Deadline
    ) -> tuple[Operation, Array, Array]:
        """What centres the rows, and then their largest variances and the directions of those."""
        require_memory(24 * min(rows.shape) ** 2, "Whitening", "Use fewer rows or columns.")
        # The decomposition cannot be interrupted.
        deadline.require(PRODUCT * min(rows.shape) ** 2 * sum(rows.shape))
        centring = _centring(rows)
        work = partial(_principal_axes, rows, centring, count)
        return centring, *with_cpu_fallback(work, resolve_device(self.device))


class Rewhitening(Whitening):
    """`Whitening` of columns that are principal components already, so that several share them."""

    def _components(
        self, rows: Array, count: int, deadline: Deadline
    ) -> tuple[Operation, Array, Array]:
        variances = np.square(rows[:, :count]).mean(axis=0, dtype=float)
        return chain(), variances, np.eye(rows.shape[1], count)


def _centring(rows: Array) -> Operation:
    """Subtract the means and bring all values near 1, before anything is cast to float32."""
    mean = rows.mean(axis=0, dtype=float)
    if np.isnan(mean).any():
        present = ~np.isnan(rows)
        mean = rows.sum(axis=0, where=present, dtype=float) / np.maximum(present.sum(axis=0), 1)
    extent = np.nan_to_num(np.fmax.reduce(rows, axis=0) - mean).max()
    return chain(
        Rescale(mean, np.full(len(mean), 1 / extent if extent > 0 else 1.0)),
        Fill(np.zeros(len(mean))),
    )


def _principal_axes(
    rows: Array, centring: Operation, count: int, device: str
) -> tuple[Array, Array]:
    """The `count` largest variances, in falling order, and their directions as columns."""
    if len(rows) < rows.shape[1]:
        centred = evaluate(centring, rows)
        values, vectors = _leading(centred @ centred.T, count)
        axes = centred.T @ vectors / np.sqrt(np.maximum(values, 1e-30))
    else:
        scatter, on = np.zeros((rows.shape[1], rows.shape[1])), backend_for(device)
        for start in range(0, len(rows), _CHUNK_ROWS):
            chunk = on.put(evaluate(centring, rows[start : start + _CHUNK_ROWS], dtype=np.float32))
            scatter += on.fetch(chunk.T @ chunk)
        values, axes = _leading(scatter, count)
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
    return values / len(rows), axes * signs


def _leading(matrix: Array, count: int) -> tuple[Array, Array]:
    """Of a symmetric matrix, which it may overwrite."""
    if len(matrix) < 4 * count:  # Then the method that finds them all is quicker.
        values, vectors = np.linalg.eigh(matrix)
    else:
        wanted = (len(matrix) - count, len(matrix) - 1)
        values, vectors = eigh(matrix.T, subset_by_index=wanted, overwrite_a=True)
    return np.maximum(values[::-1][:count], 0), vectors[:, ::-1][:, :count]
