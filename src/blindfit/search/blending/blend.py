"""Weigh the candidates by their out-of-fold predictions, and calibrate the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from blindfit.arrays import Array
from blindfit.inference.composite import Mean, chain
from blindfit.inference.operation import Operation
from blindfit.problem.rows import sample_positions
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import Target
from blindfit.runtime.deadline import Deadline
from blindfit.search.blending.greedy import shares_by_error, shares_by_score, without_crumbs
from blindfit.search.decision import decision_weights

# A few weights need no more rows than this, and the time to choose them stays bounded.
_CELLS, _FEWEST_ROWS, _MOST_ROWS, _MOST_ROWS_FOR_USERS = 100_000, 200, 10_000, 3000
_MOST_PARTS = 10
# With this many labels, greedy selection decides half of the weights.
_LABELS_TO_SELECT = 100
# The log likelihood of n labels counts this many times, over the root of n. In full, one
# candidate would take all of the weight, though a mean of several is better than the best.
_TRUST_IN_LIKELIHOOD = 2.3
_LEAST_SHARE = 0.005


@dataclass(frozen=True)
class Blend:
    """Each candidate is calibrated, then they are averaged, and the average is calibrated."""

    target: Target
    weights: Array
    strengths: Array
    strength: float = 1.0

    def operation(self, candidates: Sequence[Operation]) -> Operation:
        kept, calibration = np.flatnonzero(self.weights).tolist(), self.target.calibration
        parts = [chain(candidates[i], calibration(self.strengths[i])) for i in kept]
        return chain(Mean(tuple(parts), self.weights[kept]), calibration(self.strength))

    def apply(self, predictions: Sequence[Array] | dict[int, Array]) -> Array:
        """The same as `operation`, on predictions. Only those with weight are read."""
        calibration = self.target.calibration
        total = sum(
            self.weights[i] * calibration(self.strengths[i]).apply(predictions[i])
            for i in np.flatnonzero(self.weights).tolist()
        )
        return calibration(self.strength).apply(np.asarray(total))


class Blender:
    """Chooses blends of fixed out-of-fold predictions, on all rows or on some of them.

    A few labels of classes can tilt the candidates' `priors`, by their likelihood. Many can
    select among them, greedily. The weights move from the one to the other as the labels grow.
    `on_pool` has each candidate's predictions for some unlabelled rows.
    """

    kind = "mean"

    def __init__(
        self,
        predictions: Sequence[Array],
        scorer: Scorer,
        deadline: Deadline | None = None,
        priors: Array | None = None,
        on_pool: Sequence[Array] = (),
    ) -> None:
        self._target = target = scorer.target
        self._priors = np.ones(len(predictions)) if priors is None else priors
        self._on_pool = on_pool
        most = _MOST_ROWS_FOR_USERS if scorer.metric.is_users else _MOST_ROWS
        counted = np.flatnonzero(scorer.weights > 0)
        most = int(np.clip(_CELLS // target.n_outputs, _FEWEST_ROWS, most))
        self._sample = counted[sample_positions(len(counted), most)]
        self._predictions, self._deadline = list(predictions), deadline or Deadline()
        self._sampled, self._scorer = (
            [p[self._sample] for p in predictions],
            scorer.on(self._sample),
        )

    def choose(self, among: Array | None = None, rows: Array | None = None) -> Blend:
        """The blend of the candidates in the mask `among` that suits the mask `rows`."""
        target, scorer = self._target, self._scorer
        counted, priors = self._counted(rows), self._priors * (True if among is None else among)
        if not counted.any():
            return Blend(target, priors / priors.sum(), np.ones(len(priors)))
        weights = scorer.weights * counted / scorer.weights[counted].mean()
        # A weak prior stops rows that are all right from asking for certainty.
        used, doubt = np.flatnonzero(priors), np.log(target.calibrations) ** 2
        strengths = target.calibrations[(self._likelihoods @ weights - doubt).argmax(axis=1)]
        each = np.array([self._calibrated(self._sampled[i], strengths[i]) for i in used])
        chosen = shares_by_error(each - self._truth, weights, absolute=scorer.metric.name == "mae")
        if target.n_classes:
            n_labels = np.count_nonzero(counted)
            evidence = (self._likelihood_ratios[used] @ weights - doubt).max(axis=1)
            likely = softmax(np.log(priors[used]) + _TRUST_IN_LIKELIHOOD * evidence / n_labels**0.5)
            selected = n_labels**2 / (n_labels**2 + _LABELS_TO_SELECT**2)
            chosen = without_crumbs(selected * chosen + (1 - selected) * likely)
        if scorer.metric.is_users and len(used) > 1:
            chosen = shares_by_score(each[:, counted], chosen, scorer.on(counted), self._deadline)
        shares = np.zeros(len(strengths))
        shares[used] = chosen
        blend = Blend(target, shares, strengths)
        (final,) = self._at_each_strength(self._log_likelihood, [blend.apply(self._sampled)])
        return replace(blend, strength=target.calibrations[(final @ weights - doubt).argmax()])

    def rule(self, blend: Blend, rows: Array | None = None) -> Array | None:
        """The weights by which the blend's probabilities become labels, from the mask `rows`."""
        if not self._scorer.metric.uses_decisions:
            return None
        counted = self._counted(rows)
        return decision_weights(self._scorer.on(counted), blend.apply(self._sampled)[counted])

    def cross_fitted(self, parts: Array, among: Array | None = None) -> tuple[Array, Array]:
        """Each row's prediction from a blend chosen on the rows with another code in `parts`.

        Also the same predictions times the decision rule's weights, chosen likewise.
        """
        blended, decided = np.empty((2, len(parts), self._target.n_outputs))
        parts = parts % _MOST_PARTS  # Each costs one choice of the blend.
        for part in np.unique(parts):
            rows = parts == part
            blend = self.choose(among, ~rows)
            rule = self.rule(blend, ~rows)
            used = np.flatnonzero(blend.weights).tolist()
            blended[rows] = blend.apply({i: self._predictions[i][rows] for i in used})
            decided[rows] = blended[rows] * (1 if rule is None else rule)
        return blended, decided

    def least_error(self) -> float:
        """The lowest squared error that any one candidate reaches when it is calibrated."""
        errors = self._at_each_strength(lambda p: np.square(p - self._truth).sum(1), self._sampled)
        return float((errors @ self._scorer.weights).min())

    @cached_property
    def _truth(self) -> Array:
        return self._target.matrix(self._scorer.y)

    @cached_property
    def _likelihoods(self) -> Array:
        """The logs, as (candidates, strengths of calibration, rows)."""
        return self._at_each_strength(self._log_likelihood, self._sampled)

    @cached_property
    def _likelihood_ratios(self) -> Array:
        """The same over the class's predicted share of the pool.

        A few labels are often picked class by class. To foresee one of a rare class then says more.
        """
        if not self._on_pool:
            return self._likelihoods
        shares = self._at_each_strength(lambda p: p.mean(axis=0), self._on_pool)
        return np.asarray(self._likelihoods - np.log(shares + _LEAST_SHARE)[..., self._scorer.y])

    def _log_likelihood(self, predictions: Array) -> Array:
        return self._target.log_likelihood(self._scorer.y, predictions)

    def _at_each_strength(self, of: Callable[[Array], Array], each: Sequence[Array]) -> Array:
        strengths = self._target.calibrations
        return np.array([[of(self._calibrated(p, s)) for s in strengths] for p in each])

    def _counted(self, rows: Array | None) -> Array:
        """The mask `rows` within the sample; all of it where they hold none of its rows."""
        if rows is None or not rows[self._sample].any():
            return np.ones(len(self._sample), bool)
        return np.asarray(rows[self._sample])

    def _calibrated(self, predictions: Array, strength: float) -> Array:
        return self._target.calibration(strength).apply(predictions)
