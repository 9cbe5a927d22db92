"""Linear discriminant analysis with a shrunken covariance."""

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.inference.rows import Affine
from blindfit.learners.contract import TrainingData
from blindfit.problem.rows import affordable_sample
from blindfit.runtime.deadline import Deadline

_ABSENT = -1e6


def discriminant(data: TrainingData, fold: int, deadline: Deadline) -> Affine:
    """The logits of Gaussian classes that share a covariance, from the fold's labelled rows."""
    rows = data.training_rows(fold)
    X, y, weights = data.X[rows], data.y[rows], data.weights[rows]
    counts = np.bincount(y, minlength=data.n_classes)
    totals = np.bincount(y, weights, data.n_classes)
    shares = (weights / totals[y], (y, np.arange(len(y))))
    means = (sparse.csr_array(shares, (data.n_classes, len(y)), dtype=X.dtype) @ X).astype(float)
    few = affordable_sample(X, deadline.remaining)
    freedom = len(few) * (1 - np.count_nonzero(counts) / len(y))
    axes, variances, floor = _covariance(X[few] - means[y[few]], freedom, X[few].var(axis=0).mean())

    centre = means[counts > 0].mean(axis=0)
    means = (means - centre).T
    weight = (
        means - axes @ ((variances / (variances + floor))[:, None] * (axes.T @ means))
    ) / floor
    # The mean of fewer rows is further from every new row, though its class is not.
    noise = X.shape[1] / np.maximum(counts, 1)
    prior = data.class_shares(fold) * totals / np.maximum(counts, 1)
    # A covariance from few rows makes the classes look further apart than they are.
    trust = max(freedom, 1) / (max(freedom, 1) + X.shape[1])
    bias = trust * (0.5 * (noise - (means * weight).sum(axis=0)) - centre @ weight)
    return Affine(trust * weight, np.where(counts > 0, bias + np.log(prior + 1e-300), _ABSENT))


def _covariance(residuals: Array, freedom: float, fallback: float) -> tuple[Array, Array, float]:
    """Axes, their variances, and a variance added in all directions (OAS; Chen et al., 2010)."""
    n_columns = residuals.shape[1]
    if freedom < 1 or not residuals.any():
        return np.zeros((n_columns, 0)), np.zeros(0), max(fallback, 1e-9)
    if len(residuals) < n_columns:
        squares, vectors = np.linalg.eigh(residuals @ residuals.T)
        real = squares > 1e-9 * squares[-1]
        squares, axes = squares[real], residuals.T @ vectors[:, real] / np.sqrt(squares[real])
    else:
        squares, axes = np.linalg.eigh(residuals.T @ residuals)
    variances = squares.clip(0) / freedom
    mean, square = variances.sum() / n_columns, (variances**2).sum() / n_columns**2
    unevenness = max(square - mean**2 / n_columns, 1e-300)
    shrinkage = np.clip((square + mean**2) / ((freedom + 1) * unevenness), 1e-4, 1)
    return axes, (1 - shrinkage) * variances, float(shrinkage * mean)
