"""A blend of ridge regressions, each on another linear filter of a spectrum."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from blindfit.arrays import Array
from blindfit.features.derivative import savitzky_golay
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.learners.inner_folds import best_line

_PENALTIES = np.logspace(-9, 0, 19)


@dataclass(frozen=True)
class FilterRidge:
    """For regression. The penalties and the blend are chosen by cross-validation inside the fold.

    Attributes:
        filters: The order of each filter's derivative, and its window as a share of the columns.
    """

    filters: tuple[tuple[int, float], ...] = (
        (0, 0.0),
        (1, 0.015),
        (1, 0.05),
        (2, 0.015),
        (2, 0.05),
    )

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        if data.n_classes:
            raise ValueError("ridge regression over filters is for a numeric target")
        filters = [savitzky_golay(data.X.shape[1], *each) for each in self.filters]
        return train_each_fold(lambda fold: _fit(data, fold, filters), data, run, resume)


def _fit(data: TrainingData, fold: int, filters: list[Array]) -> Operation:
    X, targets, weights = data.fold_rows(fold)
    groups, root = data.fold_groups(fold), np.sqrt(weights)[:, None]
    fits = [best_line(_lines, X @ taps, targets, weights, groups) for taps in filters]
    held_out = np.hstack([predictions for _, predictions in fits])
    shares = nnls(root * held_out, (root * targets).ravel())[0]
    shares /= shares.sum() or 1
    weight = np.hstack([taps @ line.weight for taps, (line, _) in zip(filters, fits, strict=True)])
    bias = np.hstack([line.bias for line, _ in fits])
    blend = Affine(weight @ shares[:, None], bias @ shares[:, None])
    return chain(blend, data.target_units(fold))


def _lines(X: Array, y: Array) -> Array:
    """A column of coefficients for each penalty. scikit-learn's takes 2 to 4 times as long."""
    if not X.any():
        return np.zeros((X.shape[1], len(_PENALTIES)))
    is_wide = len(X) < X.shape[1]
    squares, axes = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
    gains = 1 / (squares.clip(0)[:, None] + _PENALTIES * squares.sum())
    if is_wide:
        return np.asarray(X.T @ (axes @ (gains * (axes.T @ y)[:, None])))
    return np.asarray(axes @ (gains * (axes.T @ (X.T @ y))[:, None]))
