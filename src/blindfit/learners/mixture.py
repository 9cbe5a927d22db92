"""A Gaussian for each class, fitted to the labels and the pool together."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from blindfit.arrays import Array
from blindfit.inference.columns import Elementwise
from blindfit.inference.composite import Join, chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.problem.rows import sample_rows

_POOL_ROWS, _STEPS = 2000, 15
# A class's variance counts this many rows at that of all classes, and has a floor.
_PRIOR_ROWS, _FLOOR = 5.0, 0.05
# Columns are never as independent as it assumes.
_TRUST = 0.5
_ABSENT = -1e9


@dataclass(frozen=True)
class GaussianMixture:
    """Naive Bayes, in which the EM algorithm labels the pool (the extra rows).

    Each class has its own spread in each column, so it can part classes that share a centre.
    """

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        return train_each_fold(lambda fold: self._fit(data, fold), data, run, resume)

    def _fit(self, data: TrainingData, fold: int) -> Operation:
        rows = data.training_rows(fold)
        X = np.r_[data.X[rows], sample_rows(data.pool_rows(fold), _POOL_ROWS)].astype(float)
        powers, belonging = np.c_[X, X * X], np.zeros((len(X), data.n_classes))
        weights, pool = data.weights[rows] / data.weights[rows].mean(), slice(len(rows), None)
        belonging[: len(rows)] = data.targets()[rows] * weights[:, None]
        overall, label_counts = powers.mean(axis=0), belonging.sum(axis=0)
        for _ in range(_STEPS):
            counts = belonging.sum(axis=0)
            line = _log_densities(belonging.T @ powers, counts[:, None], overall)
            logits = line.apply(powers[pool]) + np.log(counts + 1)
            belonging[pool] = softmax(logits, axis=1) * (label_counts > 0)
        log_shares = np.where(label_counts > 0, np.log(label_counts + 1e-9), _ABSENT)
        last = Affine(_TRUST * line.weight, _TRUST * line.bias + log_shares)
        return chain(Join((chain(), Elementwise("square"))), last, Softmax())


def _log_densities(sums: Array, counts: Array, overall: Array) -> Affine:
    """From each class's `sums` of the columns and of their squares, and the means of both."""
    (first, second), (centre, square) = np.split(sums, 2, axis=1), np.split(overall, 2)
    spread, means = square - centre**2 + 1e-6, (first + centre) / (counts + 1)
    scatter = (second - 2 * means * first + counts * means**2).clip(0)
    shared = (scatter.sum(axis=0) + _PRIOR_ROWS * spread) / (counts.sum() + _PRIOR_ROWS)
    variances = (scatter + _PRIOR_ROWS * shared) / (counts + _PRIOR_ROWS) + _FLOOR * spread
    bias = -0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
    return Affine(np.c_[means / variances, -0.5 / variances].T, bias)
