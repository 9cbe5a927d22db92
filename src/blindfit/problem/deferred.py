"""Rows that are computed each time they are sliced, so that no copy of a large table is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation


@dataclass(frozen=True)
class Deferred:
    """`operation` of the dense `parts`, one below the other. `evaluate` takes it for an array."""

    operation: Operation
    parts: Sequence[Array]
    dtype: np.dtype[Any]

    @cached_property
    def shape(self) -> tuple[int, int]:
        return sum(map(len, self.parts)), self.operation.width(self.parts[0].shape[1])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(len(self))
        result, done = np.empty((stop - start, self.shape[1]), self.dtype), 0
        for part in self.parts:
            piece = part[max(start, 0) : max(stop, 0)]
            evaluate(self.operation, piece, out=result[done : done + len(piece)])
            start, stop, done = start - len(part), stop - len(part), done + len(piece)
        return result
