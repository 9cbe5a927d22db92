"""Linear models of spectra, tuned by cross-validation that keeps a sample's replicates together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from blindfit.arrays import Array
from blindfit.features.spectra import savitzky_golay
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold

_ROUNDING = 1e-6

_PENALTIES = np.logspace(-9, 0, 19)

_FOLDS = 5

Path = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class PartialLeastSquares:
    """For regression. The number of components is chosen by cross-validation inside the fold."""

    most_components: int = 24

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        if data.n_classes:
            raise ValueError("partial least squares is for regression")
        return train_each_fold(lambda fold: self._fit(data, fold), data, run, resume)

    def _fit(self, data: TrainingData, fold: int) -> Operation:
        line, _ = best_line(self._lines, *data.fold_rows(fold), data.fold_groups(fold))
        return chain(line, data.target_units(fold))

    def _lines(self, X: Array, y: Array) -> Array:
        """Column i is the fit with i + 1 components, or with as many as the rows hold.

        Written out because scikit-learn's fails where replicates leave fewer than it is asked for.
        """
        scores = np.zeros((len(X), self.most_components))
        rotations = np.zeros((X.shape[1], self.most_components))
        residuals, least = y, _ROUNDING * np.linalg.norm(X)
        for component in range(self.most_components):
            direction = X.T @ residuals
            if np.linalg.norm(direction) <= _ROUNDING * least * np.linalg.norm(y):
                break
            score = X @ (direction := direction / np.linalg.norm(direction))
            overlap = scores.T @ score
            score, direction = score - scores @ overlap, direction - rotations @ overlap
            if (length := np.linalg.norm(score)) <= least:
                break
            scores[:, component], rotations[:, component] = score / length, direction / length
            residuals = y - scores @ (scores.T @ y)
        return np.cumsum(rotations * (y @ scores), axis=1)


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
        return train_each_fold(lambda fold: _blend(data, fold, filters), data, run, resume)


def _blend(data: TrainingData, fold: int, filters: list[Array]) -> Operation:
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


def best_line(
    path: Path, X: Array, targets: Array, weights: Array, groups: Array
) -> tuple[Affine, Array]:
    """The best fit on all rows, and its held-out predictions.

    `path` takes centred rows and one centred target, and gives a column of coefficients for each
    setting. A single group has to be split.
    """
    X, codes = X.astype(float), np.unique(groups, return_inverse=True)[1]
    parts = (codes if codes.any() else np.arange(len(X))) % _FOLDS
    lines = _fitted(path, X, targets, weights)
    predictions = np.zeros((len(X), len(lines.bias)))
    for held in (parts == part for part in np.unique(parts)):
        if not held.all():
            inner = _fitted(path, X[~held], targets[~held], weights[~held])
            predictions[held] = inner.apply(X[held])
    best = [(weights @ (predictions - targets) ** 2).argmin()]
    return Affine(lines.weight[:, best], lines.bias[best]), predictions[:, best]


def _fitted(path: Path, X: Array, targets: Array, weights: Array) -> Affine:
    centre, level = (np.average(part, axis=0, weights=weights) for part in (X, targets))
    root = np.sqrt(weights)[:, None]
    coefficients = path(root * (X - centre), (root * (targets - level)).ravel())
    return Affine(coefficients, level - centre @ coefficients)
