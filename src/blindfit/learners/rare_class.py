"""Learners that only rank the rarer of two classes, with the help of the unlabelled rows."""

from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.features.neighbours import links, nearest
from blindfit.inference.columns import Elementwise, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances, Softmax
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.learners.gaussian_process import Posterior, without_rows
from blindfit.problem.rows import sample_positions, sample_rows
from blindfit.problem.stand_ins import local_means

_ROUNDING, _NOISE, _KERNEL_SHARPNESS = 0.5, 0.1, 2.0
_SOLVED_ROWS, _USUAL_ROWS = 1500, 1000

_LINKS, _SCALE_NEIGHBOUR, _DECAY = 7, 10, 3.0
_STEPS, _SURVIVAL = 60, 0.99
_FLOOR, _SHARPNESS = 0.3, 8.0

_USUAL_LOG_ODDS = -3.0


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
            Rescale(np.zeros(len(weight)), np.full(len(weight), -_KERNEL_SHARPNESS)),
            Elementwise("exp"),
        )
        return chain(kernel, as_probabilities(weight, kernel.apply(usual) @ weight, self.rare))


def _gaussian(squared_distances: Array) -> Array:
    return np.exp(-_KERNEL_SHARPNESS * squared_distances)


@dataclass(frozen=True)
class AbsorbingWalk:
    """Walks start at the labelled rows of class `rare`, and end at those of the other.

    An extra row scores by how often it is visited, and any other row by the extra rows near it.
    """

    rare: int

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        assert data.extra is not None
        pool = data.extra.X
        neighbours, squared = nearest(
            np.concatenate([data.X, pool]), _SCALE_NEIGHBOUR, run.deadline
        )
        graph = links(neighbours[:, :_LINKS], squared[:, :_LINKS], _DECAY)
        degree, reach = graph.sum(axis=1), max(np.median(squared[:, -1]), 1e-12)
        sharpness = Rescale(np.zeros(len(pool)), np.full(len(pool), -_SHARPNESS / reach))
        stored = local_means(pool, np.arange(len(pool)), run.store_rows)
        closeness = chain(Distances((stored @ pool).astype(pool.dtype)), sharpness, Softmax())

        def fit(fold: int) -> Operation:
            rows = data.training_rows(fold)
            is_rare = data.y[rows] == self.rare
            source, passes = np.zeros(len(degree)), np.full(len(degree), _SURVIVAL)
            source[rows[is_rare]], passes[rows[~is_rare]] = data.weights[rows[is_rare]], 0
            visits = source / degree
            for _ in range(_STEPS):
                visits = (source + passes * (graph @ visits)) / degree
            scores = stored @ np.log(visits + _FLOOR * visits.mean() + 1e-300)[len(data.X) :]
            scores -= scores.mean()
            return chain(closeness, as_probabilities(scores, scores, self.rare))

        return train_each_fold(fit, data, run, resume)


def as_probabilities(weight: Array, usual_scores: Array, rare: int) -> Operation:
    """From features to two probabilities, in the order of the score `features @ weight`.

    `usual_scores` set the scale, so that the folds' members agree on it. The blend calibrates.
    """
    scale, is_rare = 1 / (usual_scores.std() or 1.0), np.arange(2) == rare
    bias = _USUAL_LOG_ODDS - scale * usual_scores.mean()
    return chain(Affine(np.outer(scale * weight, is_rare).astype("f4"), bias * is_rare), Softmax())
