"""The model behind the page: a Gaussian process, whose leave-one-out predictions cost nothing."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import log_softmax, softmax

from blindfit.arrays import Array
from blindfit.features.points import squared_distances
from blindfit.learners.gaussian_process import Posterior

_WIDTHS, _NOISES = (0.4, 1.0, 2.5), (0.01, 0.1, 0.5)
_TUNING_ROWS, _CHUNK_ROWS = 400, 2048
_SHARPNESS, _USUAL_SHARPNESS = np.geomspace(1, 40, 24), 6


class QuickModel:
    """`y` holds numbers if `n_classes` is 0, and otherwise codes.

    Attributes:
        held_out: For each labelled row, what the other labels predict, shaped as by `predict`.
    """

    def __init__(self, points: Array, y: Array, n_classes: int) -> None:
        self.points, self.n_classes = points.astype(float), n_classes
        self.centre = 0.0 if n_classes else float(y.mean())
        self.scale = 1.0 if n_classes else float(y.std()) or 1.0
        targets = np.eye(n_classes)[y] if n_classes else (y[:, None] - self.centre) / self.scale
        some = slice(None, None, len(y) // (_TUNING_ROWS + 1) + 1)
        self.width, noise = _tuned(self.points[some], targets[some])
        posterior = Posterior(_kernel(self.points, self.points, self.width), noise, targets)
        self.weights, scores = posterior.coefficients, posterior.leave_one_out()
        self.sharpness = _sharpness(scores, y) if n_classes else 1.0
        self.held_out = self._outputs(scores)

    def predict(self, points: Array) -> Array:
        """Probabilities of shape (n, classes), or numbers of shape (n, 1)."""
        chunks = np.array_split(points, len(points) // _CHUNK_ROWS + 1)
        own, weights = self.points.astype(np.float32), self.weights.astype(np.float32)
        scores = [_kernel(chunk, own, self.width) @ weights for chunk in chunks]
        return self._outputs(np.concatenate(scores, dtype=float))

    def _outputs(self, scores: Array) -> Array:
        if self.n_classes:
            return np.asarray(softmax(self.sharpness * scores, axis=1))
        return np.asarray(self.centre + self.scale * scores)


def _kernel(points: Array, others: Array, width: float) -> Array:
    """Matérn 3/2, and a constant for the mean."""
    reach = np.minimum(np.sqrt(squared_distances(points, others).clip(0)) * (3**0.5 / width), 30)
    return np.asarray((1 + reach) * np.exp(-reach) + 1)


def _tuned(points: Array, targets: Array) -> tuple[float, float]:
    """The width and the noise whose leave-one-out error is least."""
    distances = pdist(points)
    usual = float(np.median(distances[distances > 0])) if distances.any() else 1.0
    errors = {}
    for width in (usual * factor for factor in _WIDTHS):
        covariance = _kernel(points, points, width)
        for noise in _NOISES:
            misses = Posterior(covariance, noise, targets).leave_one_out() - targets
            errors[width, noise] = np.square(misses).sum()
    return min(errors, key=errors.__getitem__)


def _sharpness(scores: Array, y: Array) -> float:
    """What turns scores into probabilities. A class with one label says nothing about that."""
    rows = np.flatnonzero(np.bincount(y)[y] > 1)
    fits = [
        log_softmax(s * scores[rows], axis=1)[np.arange(len(rows)), y[rows]] for s in _SHARPNESS
    ]
    prior = -np.square(np.log(_SHARPNESS / _USUAL_SHARPNESS))
    return float(_SHARPNESS[(np.sum(fits, axis=1) + prior).argmax()])
