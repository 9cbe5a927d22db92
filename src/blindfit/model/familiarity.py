"""The outline of the training rows, to tell when a new row is unlike them. It holds no rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.columns import Fill, Rescale, Select
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import apply, as_dense
from blindfit.inference.limits import checked_width
from blindfit.inference.operation import Operation
from blindfit.model.neighbourhood import Neighbourhood
from blindfit.problem.dataset import Dataset
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.rows import Matrix, sample_rows
from blindfit.problem.stand_ins import FEWEST_ROWS
from blindfit.runtime.jit import quickest

_MAX_AXES = 24
_MAX_ROWS, _MIN_ROWS, _MAX_CELLS = 3000, 300, 1_500_000
_MARGIN = 1.2


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Standardised columns, their principal axes, and how far held-out rows strayed from them.

    A row has three distances: along the axes (in units of `spreads`), away from the axes, and its
    number of missing cells. `limits` holds the largest usual value of each. Of a sparse table
    only the busiest `columns` are watched, and of a very wide one a sample. An encoder's vectors
    also have their `neighbourhoods`.
    """

    scaler: Operation
    axes: Array
    spreads: Array
    limits: Array
    columns: Array | None = None
    neighbourhoods: tuple[Neighbourhood, ...] = ()

    @classmethod
    def fit(cls, dataset: Dataset) -> "Familiarity":
        rng, counted = np.random.default_rng(0), np.flatnonzero(dataset.weights > 0)
        most = int(np.clip(_MAX_CELLS // len(dataset.checked_columns), _MIN_ROWS, _MAX_ROWS))
        rows = dataset.checked(dataset.X[counted[rng.permutation(len(counted))[:most]]]).astype(
            float
        )
        level_counts, n_unlabeled = dataset.checked_level_counts, dataset.unlabeled.shape[0]
        if dataset.prior and len(rows) < _MIN_ROWS:  # Names and hints speak for every row.
            more = dataset.checked(sample_rows(dataset.unlabeled, _MIN_ROWS - len(rows)))
            rows = rng.permutation(np.vstack([rows, more]))
        held_out, seen = np.split(rows, [len(rows) // 3 if len(rows) > 5 else 0])
        if (
            len(seen) < FEWEST_ROWS and not dataset.store_rows
        ):  # Their outline would give them away.
            more = dataset.checked(sample_rows(dataset.unlabeled, 2 * FEWEST_ROWS))
            seen = np.vstack([seen, more if n_unlabeled else held_out])
        outline = cls._outline(seen, level_counts)
        distances = outline.distances(held_out if len(held_out) else seen)
        outline = outline.limited_to(distances, rows.shape[1])
        if n_unlabeled:
            sample = np.sort(rng.choice(n_unlabeled, min(n_unlabeled, most), replace=False))
            more = outline.distances(dataset.checked(dataset.unlabeled[sample]).astype(float))
            # Rows from elsewhere must stay unfamiliar: the model has no labels there.
            if (more > outline.limits).any(axis=1).mean() < 0.05:
                outline = outline.limited_to(np.vstack([distances, more]), rows.shape[1])
        return (
            outline
            if dataset.checks_all_columns
            else replace(outline, columns=dataset.checked_columns)
        )

    def standardised(self, rows: Matrix) -> Array:
        """Columns in standard units, with long tails shortened and 0 for a missing value."""
        return self._standardised(self._watched(rows))

    def remoteness(self, rows: Matrix) -> Array:
        """For each row, a number that is above 1 where it is unlike the training rows."""
        remoteness = self._beyond_the_outline(self._watched(rows))
        for each in self.neighbourhoods:
            remoteness = np.fmax(remoteness, each.remoteness(as_dense(rows)))
        return remoteness

    def _beyond_the_outline(self, rows: Array) -> Array:
        if len(rows) == 1:
            scaled, along = apply(self.scaler, rows), np.zeros(len(self.spreads))
            outline = (self.axes, self.spreads, self.limits)
            missing = int(np.count_nonzero(np.isnan(rows)))
            of_one = quickest(_remoteness_of_one, self.axes.size)
            return np.array([of_one(scaled, missing, along, *outline)])
        ratios: Array = (self.distances(rows) / self.limits).max(axis=1)
        return np.where(np.isnan(ratios), np.inf, ratios)

    def check(self, n_inputs: int) -> int:
        """Raise if the fields disagree; otherwise return the widest step."""
        widths = [each.check(n_inputs) for each in self.neighbourhoods]
        n_inputs = n_inputs if self.columns is None else Select(self.columns).width(n_inputs)
        width, widest = checked_width(self.scaler, n_inputs)
        if self.spreads.ndim != 1 or self.axes.shape != (width, len(self.spreads)):
            raise InputError("The axes of the training rows have the wrong shape.")
        if self.limits.shape != (3,) or not (self.limits > 0).all():
            raise InputError("The limits of the training rows are wrong.")
        return max(widest, len(self.spreads), *widths)

    @classmethod
    def _outline(cls, rows: Array, level_counts: Sequence[int]) -> "Familiarity":
        from sklearn.utils.extmath import randomized_svd

        encoding = indicator_encoding(rows, level_counts)
        numbers = np.ma.masked_invalid(encoding.apply(rows))
        centre = numbers.mean(axis=0).filled(0)
        varies = np.ma.filled(numbers.max(axis=0) > numbers.min(axis=0), False)
        spread = np.where(varies, numbers.std(axis=0).filled(0), np.abs(centre))
        for moment in (centre, spread):  # Of a column that few rows fill, only the magnitude.
            few = numbers.count(axis=0) < min(FEWEST_ROWS, len(rows))
            moment[few] = np.ldexp(np.sign(moment[few]), np.frexp(moment[few])[1])
        scale = 1 / np.where(spread > 0, spread, 1)
        scaler = chain(encoding, Rescale(centre, scale), Fill(np.zeros(len(scale))))
        outline = cls(scaler, np.empty((0, 0)), np.empty(0), np.ones(3))
        standard = np.nan_to_num(outline._standardised(rows)).astype(np.float32)
        n_axes = max(1, min(_MAX_AXES, standard.shape[1], len(rows) // 4))
        _, sizes, axes = randomized_svd(standard, n_axes, n_iter=2, random_state=0)
        # The floor keeps a direction in which the rows hardly vary from dominating.
        spreads = np.sqrt(sizes.astype(float) ** 2 / len(rows) + 0.02)
        return replace(outline, axes=np.ascontiguousarray(axes.T, float), spreads=spreads)

    def _watched(self, rows: Matrix) -> Array:
        return np.asarray(as_dense(rows if self.columns is None else rows[:, self.columns]), float)

    def _standardised(self, rows: Array) -> Array:
        return 3 * np.arcsinh(self.scaler.apply(rows) / 3)

    def distances(self, rows: Array) -> Array:
        standard = self._standardised(rows)
        along = standard @ self.axes
        away = np.einsum("ij,ij->i", standard, standard) - np.einsum("ij,ij->i", along, along)
        along /= self.spreads
        distances = np.empty((len(rows), 3))
        distances[:, 0] = np.sqrt(np.einsum("ij,ij->i", along, along))
        distances[:, 1] = np.sqrt(np.maximum(away, 0))
        distances[:, 2] = np.isnan(rows).sum(axis=1)
        return distances

    def limited_to(self, distances: Array, n_columns: int) -> "Familiarity":
        usual = np.quantile(np.nan_to_num(distances), 0.99, axis=0, method="higher")
        # Few rows show less of the tail, so their limit gets more room.
        limits = usual * (_MARGIN + 3 / len(distances))
        return replace(self, limits=np.maximum(limits, [3, 2, 0.5 + n_columns / 4]))


def _remoteness_of_one(
    scaled: Array, missing: int, along: Array, axes: Array, spreads: Array, limits: Array
) -> float:
    """`Familiarity.remoteness` in one call, since one row's time goes on NumPy's calls."""
    away = inside = 0.0
    for i in range(scaled.shape[1]):
        cell = 3 * math.asinh(scaled[0, i] / 3)
        away += cell * cell
        for k in range(len(along)):
            along[k] += cell * axes[i, k]
    for k in range(len(along)):
        away -= along[k] * along[k]
        inside += along[k] * along[k] / (spreads[k] * spreads[k])
    if math.isnan(inside + away):
        return math.inf
    off_the_axes = math.sqrt(away) / limits[1] if away > 0 else 0.0
    return float(max(math.sqrt(inside) / limits[0], off_the_axes, missing / limits[2]))
