"""A kernel whose distances follow the shape of the rare class."""

from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Elementwise, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.learners.gaussian_process import Posterior, without_rows
from blindfit.learners.ranking import as_probabilities
from blindfit.problem.rows import sample_positions, sample_rows

_ROUNDING, _NOISE, _SHARPNESS = 0.5, 0.1, 2.0
_SOLVED_ROWS, _USUAL_ROWS = 1500, 1000


@dataclass(frozen=True)
class ShapedKernel:
    """Gaussian kernel ridge regression, after whitening by the covariance of class `rare`.

    A dozen labels give no covariance, so it needs pseudo-labelled extra rows.
    """

    rare: int

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        return train_each_fold(lambda fold: self._fit(data, fold, run), data, run, resume)

    def _fit(self, data: TrainingData, fold: int, run: Run) -> Operation:
        assert data.extra is not None
        X, targets, weights = data.fold_rows(fold)
        usual = sample_rows(data.extra.X, _USUAL_ROWS).astype(float)
        is_rare = targets[:, self.rare] > 0.5
        shape = np.atleast_2d(np.cov(X[is_rare].T)) if is_rare.sum() > 1 else np.eye(X.shape[1])
        variances, axes = np.linalg.eigh(shape)
        axes /= np.sqrt(variances + _ROUNDING * variances.mean() + 1e-12)
        axes /= np.sqrt((usual @ axes).var(axis=0).sum()) or 1

        solved = sample_positions(len(X), _SOLVED_ROWS)
        distances = Distances((X[solved] @ axes).astype(np.float32))
        covariance = _gaussian(distances.apply(X[solved] @ axes))
        posterior = Posterior(covariance, _NOISE / weights[solved], targets[solved][:, [self.rare]])
        coefficients = posterior.coefficients
        if not run.store_rows:
            distances, coefficients = without_rows(distances, _gaussian, posterior)
        weight = coefficients[:, 0]
        kernel = chain(
            Affine(axes, np.zeros(len(axes))),
            distances,
            Rescale(np.zeros(len(weight)), np.full(len(weight), -_SHARPNESS)),
            Elementwise("exp"),
        )
        return chain(kernel, as_probabilities(weight, kernel.apply(usual) @ weight, self.rare))


def _gaussian(squared_distances: Array) -> Array:
    return np.exp(-_SHARPNESS * squared_distances)
