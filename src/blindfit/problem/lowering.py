"""A fitted transformer as an operation."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection

from blindfit.arrays import Array
from blindfit.inference.columns import Rescale
from blindfit.inference.composite import Foreign
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine


def lower(transformer: Any, rows: Array) -> Operation:
    """The operation that computes `transformer.transform`. `rows` are a few example inputs."""
    if isinstance(operation := getattr(transformer, "operation_", None), Operation):
        return operation
    if isinstance(transformer, GaussianRandomProjection | SparseRandomProjection):
        components = transformer.components_
        dense = components.toarray() if sparse.issparse(components) else components
        return Affine(np.ascontiguousarray(dense.T), np.zeros(len(dense)))
    if isinstance(transformer, StandardScaler | MinMaxScaler | MaxAbsScaler | RobustScaler) and (
        not getattr(transformer, "clip", False)
    ):
        zeros, ones = transformer.inverse_transform(np.outer([0.0, 1.0], np.ones(rows.shape[1])))
        return Rescale(zeros, 1 / np.where(ones == zeros, 1, ones - zeros))
    width = transformer.transform(rows.copy()).shape[1]
    return Foreign(transformer, width, type(transformer).__name__, sparse.issparse(rows))
