"""A blend for a handful of labels, which can tilt what usually works but cannot choose anew."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from blindfit.arrays import Array
from blindfit.problem.scorer import Scorer
from blindfit.search.blending.blend import Blender
from blindfit.search.blending.greedy import without_crumbs
from blindfit.search.blending.stack import Stack

_FLOOR = 0.03
_PULL_TO_THE_PRIOR, _PULL_TO_ONE = 10.0, 2.0
_SMALLEST, _LARGEST = 1e-3, 5.0


class PriorStacker(Blender):
    """Chooses stacks by their log loss, with shares that are pulled toward `prior`."""

    def __init__(self, predictions: Sequence[Array], scorer: Scorer, prior: Array) -> None:
        super().__init__(predictions, scorer)
        self._prior = prior

    def choose(self, among: Array | None = None, rows: Array | None = None) -> Stack:
        used = np.flatnonzero(np.ones(len(self._prior)) if among is None else among)
        counted, floor = self._counted(rows), _FLOOR / self._target.n_outputs
        logs = np.log(np.array([self._sampled[i][counted] for i in used]) + floor)
        weights = self._scorer.weights[counted]
        weights = weights * len(weights) / (weights.sum() or 1)
        found = _tilted(
            self._prior[used] / self._prior[used].sum(), logs, self._truth[counted], weights
        )
        shares = np.zeros(len(self._prior))
        shares[used] = without_crumbs(found / found.sum())
        strengths = np.full(len(shares), found.sum())
        return Stack(self._target, shares, strengths, floor=floor)


def _tilted(prior: Array, logs: Array, truth: Array, weights: Array) -> Array:
    def objective(slopes: Array) -> tuple[float, Array]:
        total, logits = slopes.sum(), log_softmax(np.tensordot(slopes, logs, 1), axis=1)
        apart = slopes / total - prior
        loss = -weights @ (truth * logits).sum(axis=1)
        loss += _PULL_TO_THE_PRIOR * apart @ apart + _PULL_TO_ONE * np.log(total) ** 2
        gradient = np.tensordot(logs, weights[:, None] * (np.exp(logits) - truth), 2)
        gradient += 2 * _PULL_TO_THE_PRIOR * (apart - apart @ slopes / total) / total
        return loss, gradient + 2 * _PULL_TO_ONE * np.log(total) / total

    bounds = [(_SMALLEST, _LARGEST)] * len(prior)
    options = {"maxiter": 30}
    return np.asarray(minimize(objective, prior, jac=True, bounds=bounds, options=options).x)
