"""Partial least squares, the usual model for spectra."""

from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.learners.inner_folds import best_line

_ROUNDING = 1e-6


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
