"""Several targets at once: numbers, flags or classes, with cells missing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.problem.metrics import Metric
from blindfit.problem.target import Target
from blindfit.tables.cells import CellError, shown


@dataclass(frozen=True, eq=False)
class Several(Target):
    """`y` has a column for each of `parts`, in that part's encoding, and NaN for a missing cell.

    Learners fit all of them as one matrix of numbers: a column for a number, one for two classes,
    and one for each of more classes. Predictions are compared in standard units, in which the
    targets count alike and a missing cell is 0.
    """

    names: tuple[str, ...]
    parts: tuple[Target, ...]
    centre: Array
    spread: Array

    task = "several targets"

    @classmethod
    def of(cls, names: Sequence[str], parts: Sequence[Target], y: Array) -> Self:
        target = cls(tuple(names), tuple(parts), np.empty(0), np.empty(0))
        centre, spread = target.scales(target.outputs(y), np.ones(len(y)))
        return replace(target, centre=centre, spread=np.where(spread > 0, spread, 1))

    @classmethod
    def read(cls, values: Array) -> tuple[Self, Array, Array]:
        raise TypeError("Each part reads its own column.")

    @cached_property
    def blocks(self) -> list[slice]:
        """Where each part's columns stand among the outputs."""
        widths = (part.n_classes if part.n_classes > 2 else 1 for part in self.parts)
        return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]

    @property
    def n_outputs(self) -> int:
        return self.blocks[-1].stop  # type: ignore[no-any-return]

    def outputs(self, y: Array) -> Array:
        """The matrix to learn, in the user's units, with NaN for a missing cell."""
        blocks = [
            np.where(np.isnan(cells)[:, None], np.nan, part.matrix(cells))[:, part.n_classes == 2 :]
            for part, cells in zip(self.parts, y.T, strict=True)
        ]
        return np.concatenate(blocks, axis=1)

    def scales(self, outputs: Array, weights: Array) -> tuple[Array, Array]:
        """The mean of each output's known cells, and the spread of its target's."""
        cells, weights = np.ma.masked_invalid(outputs[weights > 0]), weights[weights > 0]
        centre = np.ma.average(cells, axis=0, weights=weights).clip(cells.min(0), cells.max(0))
        variance = np.ma.filled(np.ma.average((cells - centre) ** 2, axis=0, weights=weights), 0)
        for block in self.blocks:
            variance[block] = variance[block].sum()
        return np.ma.filled(centre, 0), np.sqrt(variance)

    def standardised(self, outputs: Array, y: Array) -> Array:
        return np.where(np.isnan(self.outputs(y)), 0, (outputs - self.centre) / self.spread)

    def matrix(self, y: Array) -> Array:
        return self.standardised(self.outputs(y), y)

    def metrics(self) -> list[Metric]:
        def compute(y: Array, predictions: Array, weights: Array) -> Array:
            squares = np.square(predictions - self.matrix(y)).sum(axis=1)
            return np.asarray(np.sqrt(weights @ squares / (weights @ (~np.isnan(y)).sum(axis=1))))

        return [Metric("relative error", compute, higher_is_better=False)]

    def constants(self, y: Array, weights: Array, metric: Metric) -> list[Array]:
        return [np.zeros(self.n_outputs)]

    def strata(self, y: Array) -> Array:
        """A row's rarest label, where all of a number's known cells count as one label."""
        strata, sizes, start = np.zeros(len(y), int), np.full(len(y), np.inf), 0
        for part, cells in zip(self.parts, y.T, strict=True):
            rows = np.flatnonzero(~np.isnan(cells))
            codes = part.strata(cells[rows]).astype(int)
            counts = np.bincount(codes)[codes]
            rarer = counts < sizes[rows]
            strata[rows[rarer]], sizes[rows[rarer]] = start + codes[rarer], counts[rarer]
            start += part.n_outputs
        return strata


@contextmanager
def naming(target: str) -> Iterator[None]:
    """Say which target an error in the block is about."""
    try:
        yield
    except CellError as error:
        raise type(error)(target, error.row, error.problem) from None
    except InputError as error:
        raise InputError(f"Target {shown(target)}: {error}") from None
