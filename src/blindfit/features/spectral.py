"""Coordinates in which rows that a graph connects well are close."""

from typing import Any

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.inference.rows import RowNorm

_FEWEST_VECTORS, _MOST_VECTORS, _SPARE_VECTORS = 40, 150, 20
_ROUNDS, _DEGREE, _DAMPED_BELOW = 4, 8, 0.7
_EMPHASIS = 1.5


def spectral_rows(graph: Any, n_clusters: int) -> Array:
    """The graph's smoothest eigenvectors, the first `n_clusters` far ahead, as rows of length 1."""
    root = np.sqrt(graph.sum(axis=1))
    scaling = sparse.diags_array(1 / root)
    count = max(2, min(_MOST_VECTORS, _FEWEST_VECTORS + 2 * n_clusters, len(root) // 4))
    values, vectors = _leading((scaling @ graph @ scaling).astype(np.float32), count)
    roughness, vectors = (1 - values).clip(0), vectors / root[:, None]
    gains = (roughness + roughness[min(n_clusters, count - 1)] + 1e-3) ** -_EMPHASIS
    return RowNorm().apply((vectors - vectors.mean(axis=0)) * gains).astype(np.float32)


def _leading(matrix: Any, count: int) -> tuple[Array, Array]:
    """Eigenvalues and vectors, by subspace iteration with a Chebyshev filter.

    Unlike Lanczos' method it has a fixed cost, and a graph in many pieces does it no harm.
    """
    n_rows, half = matrix.shape[0], np.float32((1 + _DAMPED_BELOW) / 2)
    shifted = (matrix + (1 - half) * sparse.eye_array(n_rows, dtype=np.float32)) / half
    basis = np.random.default_rng(0).standard_normal(
        (n_rows, min(count + _SPARE_VECTORS, n_rows // 2)), np.float32
    )
    for _ in range(_ROUNDS):
        before, now = basis, shifted @ basis
        for _ in range(_DEGREE - 1):
            before, now = now, 2 * (shifted @ now) - before
        now = now.astype(float)
        squares, axes = np.linalg.eigh(now.T @ now)
        basis = (now @ (axes / np.sqrt(squares.clip(1e-14 * squares[-1])))).astype(np.float32)
    values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
    return values[::-1][:count], basis @ rotation[:, ::-1][:, :count]
