"""Weigh the candidates by their out-of-fold predictions, and calibrate the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.composite import Mean, chain
from blindfit.inference.operation import Operation
from blindfit.problem.rows import sample_positions
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import Target
from blindfit.runtime.deadline import Deadline
from blindfit.search.blending.greedy import shares_by_error, shares_by_score
from blindfit.search.decision import decision_weights

# A few weights need no more rows than this, and the time to choose them stays bounded.
_CELLS, _FEWEST_ROWS, _MOST_ROWS, _MOST_ROWS_FOR_USERS = 100_000, 200, 10_000, 3000
_MOST_PARTS = 10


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

    This one weighs them by greedy selection. Each subclass is another way of blending, and may
    heed the candidates' `priors`.
    """

    kind = "mean"

    def __init__(
        self,
        predictions: Sequence[Array],
        scorer: Scorer,
        deadline: Deadline | None = None,
        priors: Array | None = None,
    ) -> None:
        self._target = target = scorer.target
        self._priors = np.ones(len(predictions)) if priors is None else priors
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
        counted = self._counted(rows)
        weights = scorer.weights * counted
        strengths = target.calibrations[(self._squared_errors @ weights).argmin(axis=1)]
        used = np.flatnonzero(np.ones(len(strengths)) if among is None else among)
        each = np.array([self._calibrated(self._sampled[i], strengths[i]) for i in used])
        chosen = shares_by_error(each - self._truth, weights, absolute=scorer.metric.name == "mae")
        if scorer.metric.is_users and len(used) > 1:
            chosen = shares_by_score(each[:, counted], chosen, scorer.on(counted), self._deadline)
        shares = np.zeros(len(strengths))
        shares[used] = chosen
        blend = Blend(target, shares, strengths)
        return replace(blend, strength=self._strength(blend.apply(self._sampled), weights))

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
        return float((self._squared_errors @ self._scorer.weights).min())

    @cached_property
    def _truth(self) -> Array:
        return self._target.matrix(self._scorer.y)

    @cached_property
    def _squared_errors(self) -> Array:
        """(candidates, strengths of calibration, rows)."""

        def errors(predictions: Array, strength: float) -> Array:
            return np.asarray(
                np.square(self._calibrated(predictions, strength) - self._truth).sum(1)
            )

        return np.array([[errors(p, s) for s in self._target.calibrations] for p in self._sampled])

    def _counted(self, rows: Array | None) -> Array:
        """The mask `rows` within the sample; all of it where they hold none of its rows."""
        if rows is None or not rows[self._sample].any():
            return np.ones(len(self._sample), bool)
        return np.asarray(rows[self._sample])

    def _calibrated(self, predictions: Array, strength: float) -> Array:
        return self._target.calibration(strength).apply(predictions)

    def _strength(self, average: Array, weights: Array) -> float:
        target, strengths = self._target, self._target.calibrations
        likelihoods = [
            target.log_likelihood(self._scorer.y, self._calibrated(average, s)) for s in strengths
        ]
        # The weak prior stops rows that are all right from asking for certainty.
        evidence = likelihoods @ (weights / weights[weights > 0].mean()) - np.log(strengths) ** 2
        return float(strengths[evidence.argmax()])
