"""An encoder's vectors, weighed against the other columns."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from blindfit.arrays import Array
from blindfit.features.base import Representation
from blindfit.features.scaling import RobustStandardizer
from blindfit.features.whitening import Whitening
from blindfit.inference.columns import Fill, Rescale, Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.operation import Operation
from blindfit.problem.rows import column_moments, sample_rows

# A column varies about as much as a vector's leading components do.
_COLUMNS_IN_A_VECTOR = 16


class Balance(ClassNamePrefixFeaturesOutMixin, Representation):
    """Each vector keeps its angles and gets one variance. All other columns get at most as much.

    Args:
        vectors: The columns of each vector. A search fills this in.
        n_components: Replace each vector by this many components, each as large as a column.
        others: False leaves out the other columns, if there is a vector.
    """

    def __init__(
        self, *, vectors: Sequence[range] = (), n_components: int | None = None, others: bool = True
    ) -> None:
        self.vectors = vectors
        self.n_components = n_components
        self.others = others

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = sample_rows(self._validated(X, reset=True))
        parts = [chain(Select(np.array(at)), self._vector(rows[:, at])) for at in self.vectors]
        others = np.setdiff1d(np.arange(rows.shape[1]), [i for at in self.vectors for i in at])
        if len(others) and (self.others or not parts):
            scaling = RobustStandardizer(scale="std").fit(rows[:, others]).operation_
            spare = 1 if self.n_components else max(1, len(others) / _COLUMNS_IN_A_VECTOR)
            parts.append(chain(Select(others), scaling, _times(spare**-0.5, len(others))))
        self.operation_ = Join(tuple(parts)) if len(parts) > 1 else parts[0]
        return self

    def _vector(self, rows: Array) -> Operation:
        if self.n_components:
            return Whitening(n_components=self.n_components, device="cpu").fit(rows).operation_
        mean, std = column_moments(rows)
        factor = np.sqrt(_COLUMNS_IN_A_VECTOR / (np.square(std).sum() or 1))
        return chain(Rescale(mean, np.full(len(mean), factor)), Fill(np.zeros(len(mean))))


def _times(factor: float, width: int) -> Operation:
    return Rescale(np.zeros(width), np.full(width, factor))
