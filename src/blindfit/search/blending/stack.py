"""The blend for a rare class: a weighted sum of the candidates' log probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from blindfit.arrays import Array
from blindfit.inference.columns import Elementwise, Rescale
from blindfit.inference.composite import Mean, chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Softmax
from blindfit.search.blending.blend import Blend, Blender
from blindfit.search.blending.greedy import without_crumbs

_FLOOR = 0.003
_PULL_TO_EQUAL, _PULL_TO_ONE, _SMALLEST_TOTAL = 3.0, 0.1, 0.1


@dataclass(frozen=True)
class Stack(Blend):
    """Each candidate's log probability counts by its weight times its strength.

    `bias` is added for the last class.
    """

    bias: float = 0.0

    def operation(self, candidates: Sequence[Operation]) -> Operation:
        kept = np.flatnonzero(self.weights).tolist()
        parts = tuple(chain(candidates[i], self._logarithm()) for i in kept)
        return chain(Mean(parts, (self.weights * self.strengths)[kept]), self._ending())

    def apply(self, predictions: Sequence[Array] | dict[int, Array]) -> Array:
        total = sum(
            self.weights[i] * self.strengths[i] * self._logarithm().apply(predictions[i])
            for i in np.flatnonzero(self.weights).tolist()
        )
        return self._ending().apply(np.asarray(total))

    def _logarithm(self) -> Operation:
        ones = np.ones(self.target.n_outputs)
        return chain(Rescale(-_FLOOR * ones, ones), Elementwise("log"))

    def _ending(self) -> Operation:
        ones = np.ones(self.target.n_outputs)
        return chain(Rescale(np.r_[0 * ones[1:], -self.bias], ones), Softmax())


class Stacker(Blender):
    """For a rare class, whose dozen labels can tilt an equal average but cannot select.

    A mean of probabilities would follow whichever candidate is boldest.
    """

    kind = "log_odds"

    def choose(self, among: Array | None = None, rows: Array | None = None) -> Stack:
        log_odds = np.array([np.diff(np.log(p + _FLOOR))[:, 0] for p in self._sampled])
        spreads = np.maximum(log_odds.std(axis=1), 1e-6)
        standard = (log_odds - log_odds.mean(axis=1, keepdims=True)) / spreads[:, None]
        counted = self._counted(rows)
        y, weights = self._scorer.y[counted], self._scorer.weights[counted]
        used = np.flatnonzero(np.ones(len(spreads)) if among is None else among)
        found, _ = _regression(standard[used][:, counted].T, y, weights / weights.mean())
        shares = np.zeros(len(spreads))
        shares[used] = without_crumbs(found / found.sum())
        # Once more for the blend alone, which the crumbs have left.
        score = (shares @ standard)[counted, None]
        (total,), bias = _regression(score, y, weights / weights.mean())
        strengths = total / spreads
        bias -= (shares * strengths) @ log_odds.mean(axis=1)
        return Stack(self._target, shares, strengths, bias=float(bias))


def _regression(scores: Array, y: Array, weights: Array) -> tuple[Array, float]:
    """Logistic regression with slopes above 0, pulled toward each other; and its intercept."""
    share = (weights @ y + 0.5) / (weights.sum() + 1)
    usual, count = np.log(share / (1 - share)), scores.shape[1]

    def objective(theta: Array) -> tuple[float, Array]:
        shift, slopes = theta[0], theta[1:]
        logits, apart, excess = (
            scores @ slopes + usual + shift,
            slopes - slopes.mean(),
            slopes.sum() - 1,
        )
        misses = weights * (expit(logits) - y)
        loss = weights @ (np.logaddexp(0, logits) - logits * y)
        loss += 0.5 * (_PULL_TO_EQUAL * apart @ apart + _PULL_TO_ONE * (excess**2 + shift**2))
        by_slopes = scores.T @ misses + _PULL_TO_EQUAL * apart + _PULL_TO_ONE * excess
        return loss, np.r_[misses.sum() + _PULL_TO_ONE * shift, by_slopes]

    bounds = [(None, None)] + [(_SMALLEST_TOTAL / count**2, None)] * count
    start = np.r_[0, np.full(count, 1 / count)]
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[1:], usual + best[0]
