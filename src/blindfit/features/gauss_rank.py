"""GaussRank: give each column a bell shape by way of its ranks."""

from typing import Any, Self

import numpy as np
from scipy.special import erf, erfinv
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_array, check_is_fitted

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.features.base import Representation
from blindfit.inference.knots import Knots
from blindfit.runtime.options import number_between, one_of, whole_number
from blindfit.runtime.parallel import map_threads

_SCALES = {"normal": 2**0.5, "erfinv": 1.0}
_CELLS_WORTH_THREADS = 2**18


class GaussRank(OneToOneFeatureMixin, Representation):
    """Michael Jahrer's rank transform: erfinv of the ranks, spread evenly over (-1, 1).

    The value of rank r among n, counted from 0, becomes
    ``erfinv((1 - epsilon) * (2 * r / (n - 1) - 1))``. Equal values share their mid-rank. New
    values are interpolated, and those beyond the fitted range get the output of its end. NaN
    passes through, a constant column gives 0, and a column of zeros and ones is left alone.

    Args:
        output: "normal" multiplies by sqrt(2), for unit variance; "erfinv" is the published scale.
        epsilon: How far the extreme ranks stay from -1 and 1.
        center: Whether to subtract each column's mean output, as Jahrer does.
        n_knots: The most values to remember for a column; None keeps every distinct one.

    Examples:
        >>> GaussRank().fit_transform([[1.0], [20.0], [20.0], [4000.0]]).round(2).ravel() + 0
        array([-3.29,  0.  ,  0.  ,  3.29])
    """

    operation_: Knots
    keeps_values = True

    def __init__(
        self,
        *,
        output: str = "normal",
        epsilon: float = 0.001,
        center: bool = True,
        n_knots: int | None = 1024,
    ) -> None:
        self.output = output
        self.epsilon = epsilon
        self.center = center
        self.n_knots = n_knots

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the ranks of rows of shape (n, d). `y` is ignored."""
        one_of("output", self.output, _SCALES)
        number_between("epsilon", self.epsilon, 1e-16, 1)
        if self.n_knots is not None:
            whole_number("n_knots", self.n_knots, 2)
        rows = self._validated(X, reset=True)
        if rows.size < _CELLS_WORTH_THREADS:
            curves = [self._curve(column) for column in rows.T]
        else:
            curves = map_threads(self._curve, list(rows.T))
        knots, values = zip(*curves, strict=True)
        starts = np.cumsum([0, *map(len, knots)], dtype=np.int64)
        self.operation_ = Knots(np.concatenate(knots), np.concatenate(values), starts)
        return self

    def transform(self, X: Any) -> Array:
        """Map rows of shape (n, n_features_in_) to their outputs, at the input's precision."""
        check_is_fitted(self)
        # The look-up needs no scratch memory, so it takes all rows at once, on all cores.
        return self.operation_.apply(self._validated(X, reset=False))

    def inverse_transform(self, X: Any) -> Array:
        """Map outputs back to the columns' own units, within the fitted range."""
        check_is_fitted(self)
        rows = check_array(X, dtype=[np.float64, np.float32], ensure_all_finite="allow-nan")
        if rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {rows.shape[1]} columns, but GaussRank was fitted on "
                f"{self.n_features_in_}. Pass rows as `transform` returns them."
            )
        return self.operation_.inverse().apply(rows)

    def _curve(self, column: Array) -> tuple[Array, Array]:
        """One column's knots, and the output at each."""
        ordered = np.sort(column)
        ordered = ordered[: np.searchsorted(ordered, ordered.dtype.type(np.nan))]
        n = len(ordered)
        if n == 0 or ordered[0] == ordered[-1]:
            return np.full(2, float(ordered[0]) if n else 0.0), np.zeros(2)
        # Distinct value i fills the positions from edges[i] up to edges[i + 1].
        edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
        if len(edges) == 3 and ordered[0] == 0 and ordered[-1] == 1:
            return np.array([0.0, 1.0]), np.array([0.0, 1.0])
        kept = self._kept(edges)
        knots = ordered[edges[kept]].astype(np.float64)
        spread = (edges[kept] + edges[kept + 1] - n) / (n - 1)
        values = _SCALES[self.output] * erfinv((1 - self.epsilon) * spread)
        if self.center:
            values -= _mean_output(ordered, edges[kept], knots, values)
        return knots, values

    def _kept(self, edges: Array) -> Array:
        """Which distinct values become knots.

        First those nearest to evenly spaced outputs, which finds the tails, each heavy tie and
        its neighbours. Knots that are left over go evenly to the distinct values.
        """
        n_distinct, n = len(edges) - 1, edges[-1]
        if self.n_knots is None or n_distinct <= self.n_knots:
            return np.arange(n_distinct)
        reach = erfinv(1 - self.epsilon)
        spread = erf(np.linspace(-reach, reach, self.n_knots)[1:-1]) / (1 - self.epsilon)
        wanted = (spread * (n - 1) + n) / 2
        holder = np.searchsorted(edges, wanted.astype(edges.dtype), side="right") - 1
        near = np.clip(holder + np.array([[-1], [0], [1]]), 0, n_distinct - 1)
        distance = np.abs((edges[near] + edges[near + 1]) / 2 - wanted)
        kept = np.union1d(np.choose(distance.argmin(axis=0), near), [0, n_distinct - 1])
        spare = np.linspace(0, n_distinct - 1, self.n_knots - len(kept) + 2)
        return np.union1d(kept, spare.astype(int))


def _mean_output(ordered: Array, firsts: Array, knots: Array, values: Array) -> float:
    """The mean output over the sorted column, in which knot i first appears at `firsts[i]`."""
    counts = np.diff(firsts, append=len(ordered))
    beyond_knot = np.repeat(knots, counts)
    with np.errstate(over="ignore", invalid="ignore"):  # Knots can be over 1e308 apart.
        np.subtract(ordered, beyond_knot, out=beyond_knot)
        shares = np.nan_to_num(np.add.reduceat(beyond_knot, firsts)[:-1] / np.diff(knots), posinf=0)
    return float((counts @ values + shares @ np.diff(values)) / len(ordered))
