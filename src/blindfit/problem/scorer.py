"""Scores of held-out predictions, with 95% intervals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.estimate import Estimate, Gain
from blindfit.problem.metrics import Metric
from blindfit.problem.rows import sample_positions
from blindfit.problem.target import Target

_Z = 1.96
_CLEAR_ERRORS = 3.5
# Held-out rows that taught each other's models are worth this many times fewer independent ones.
DEPENDENCE = 1.6
_ERROR_STRETCH = (1.5, 2.25)  # of an error's interval, down and up, in logarithms
_RESAMPLED_CELLS = 2_000_000
_RESAMPLED_ROWS = 20_000
_SWAPS, _SWAPPED_CELLS, _MANY_DIFFERENCES = 200, 50_000, 200
# Above 0.95, since the better of two is often picked first, and the swaps are a sample.
_SWAP_QUANTILE = 0.975
# A user's scorer is called once for each resampling.
_USERS_RESAMPLINGS, _USERS_ROWS = 100, 4000


@dataclass(frozen=True)
class Scorer:
    """Scores predictions for the rows with labels `y`. Rows of one group are resampled together."""

    target: Target
    metric: Metric
    y: Array
    weights: Array
    groups: Array | None = None

    def score(self, predictions: Array) -> float:
        return self.metric.score(self.y, predictions, self.weights)

    def merit(self, predictions: Array) -> float:
        """The score, signed so that higher is better; the lowest possible if it is undefined."""
        return float(np.nan_to_num(self.metric.sign * self.score(predictions), nan=-np.inf))

    def estimate(self, predictions: Array) -> Estimate:
        """Wilson's interval for accuracy, and a bootstrap for the other metrics."""
        value = self.score(predictions)
        if self.metric.name == "accuracy":
            low, high = wilson(value, self._effective_rows(value, predictions))
        else:
            low, high = _middle(self.resampled(predictions))
            if self.metric.is_share:
                # A bootstrap cannot imagine errors or hits that it has not seen.
                rarest = min(np.unique(self.y[self.weights > 0], return_counts=True)[1])
                low = min(low, wilson(1.0, 2 * rarest)[0])
                high = max(high, wilson(0.0, 2 * rarest)[1])
        return Estimate(self.metric.name, value, float(min(low, value)), float(max(high, value)))

    def small_sample_estimate(self, predictions: Array) -> Estimate:
        """`estimate`, with an interval that also holds for a few dozen rows that taught the model.

        Each was predicted from the others' labels, so their errors are not independent (Bates et
        al., 2024). And so few amounts mostly miss the rare large errors.
        """
        found = self.estimate(predictions)
        if self.metric.name == "accuracy":
            rows = self._effective_rows(found.value, predictions) / DEPENDENCE
            low, high = wilson(found.value, rows)
            return replace(found, low=min(low, found.value), high=max(high, found.value))
        if self.metric.name not in ("rmse", "mae") or not found.value > 0:
            return found
        ratios = np.array([found.low, found.high]) / found.value
        low, high = (found.value * ratios**_ERROR_STRETCH).tolist()
        return replace(found, low=low, high=high)

    def gain(self, predictions: Array, rival: Array) -> Gain:
        """How much better `predictions` are than `rival`, compared row by row.

        A bootstrap sees only the differences that occurred, so one lucky row would convince it.
        The interval therefore also covers what swapping the two at random gives.
        """
        gain, rng, by_chance = self.rough_gain(predictions, rival), np.random.default_rng(0), []
        groups = np.arange(len(self.y)) if self.groups is None else self.groups
        if predictions.size > _SWAPPED_CELLS or self.metric.is_users:  # Swap only if it may tell.
            differs = (predictions != rival).any(axis=1)
            if self.metric.uses_decisions:
                differs = predictions.argmax(axis=1) != rival.argmax(axis=1)
            if gain.low <= 0 <= gain.high or len(np.unique(groups[differs])) > _MANY_DIFFERENCES:
                return gain
        for _ in range(_SWAPS):
            swap = (rng.random(groups.max() + 1) < 0.5)[groups, None]
            ours, theirs = np.where(swap, rival, predictions), np.where(swap, predictions, rival)
            by_chance.append(abs(self.score(ours) - self.score(theirs)))
        reach = float(np.quantile(np.nan_to_num(by_chance), _SWAP_QUANTILE)) * (1 + 1e-9)
        return Gain(
            gain.value, min(gain.low, gain.value - reach), max(gain.high, gain.value + reach)
        )

    def rough_gain(self, predictions: Array, rival: Array) -> Gain:
        """`gain` by the bootstrap alone: enough to steer a search, and not to claim a lead."""
        sign = self.metric.sign
        value = sign * (self.score(predictions) - self.score(rival))
        low, high = _middle(sign * (self.resampled(predictions) - self.resampled(rival)))
        return Gain(value + 0.0, float(min(low, value)) + 0.0, float(max(high, value)) + 0.0)

    @cached_property
    def best_constant(self) -> Array:
        """The predictions, the same for every row, that score best."""
        options = self.target.constants(self.y, self.weights, self.metric)
        constants = (np.broadcast_to(option, (len(self.y), len(option))) for option in options)
        return max(constants, key=self.merit)

    def beats_constant(self, predictions: Array) -> bool:
        """Whether `predictions` are clearly better than any constant.

        Telling the classes apart counts, even where the commonest class is the best single guess.
        """
        if self.gain(predictions, self.best_constant).low > 0:
            return True
        if (ranking := self.target.ranking_metric()) is None:
            return False
        areas = replace(self, metric=ranking).resampled(predictions)
        return bool(areas.mean() - 0.5 > _CLEAR_ERRORS * areas.std() and areas.std() > 0)

    def on(self, rows: Array) -> "Scorer":
        """The scorer of some of the rows."""
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, y=self.y[rows], weights=self.weights[rows], groups=groups)

    def resampled(self, predictions: Array) -> Array:
        rows, weightings = self._resampling
        scores = self.metric.compute(self.y[rows], predictions[rows], weightings)
        if len(rows) == len(self.y):
            return scores
        # The spread of a score on a sample, narrowed to what all the rows would give.
        narrowing = np.sqrt(len(rows) / len(self.y))
        return np.asarray(self.score(predictions) + narrowing * (scores - np.nanmean(scores)))

    @cached_property
    def _resampling(self) -> tuple[Array, Array]:
        """The rows to resample, which are whole groups, and their weights in each resampling."""
        groups = np.arange(len(self.y)) if self.groups is None else self.groups
        share = (_USERS_ROWS if self.metric.is_users else _RESAMPLED_ROWS) / len(groups)
        known = np.unique(groups)
        kept = known[sample_positions(len(known), max(100, int(share * len(known))))]
        rows = np.flatnonzero(np.isin(groups, kept))
        group, rng = np.searchsorted(kept, groups[rows]), np.random.default_rng(0)
        if self.metric.is_users:
            draws = rng.multinomial(len(kept), np.ones(len(kept)) / len(kept), _USERS_RESAMPLINGS)
            return rows, draws[:, group] * self.weights[rows]
        count = int(np.clip(_RESAMPLED_CELLS // len(rows), 100, 1000))
        return rows, rng.exponential(size=(count, len(kept)))[:, group] * self.weights[rows]

    def _effective_rows(self, accuracy: float, predictions: Array) -> float:
        """How many independent rows of equal weight would be as informative."""
        most = _kish(self.weights)
        if self.groups is None:
            return most
        least = _kish(np.bincount(self.groups, self.weights))
        if not 0 < accuracy < 1 or (variance := self.resampled(predictions).var()) == 0:
            return least
        return float(min(max(accuracy * (1 - accuracy) / variance, least), most))


def _middle(scores: Array) -> tuple[float, float]:
    """The middle 95% of the scores that are defined."""
    defined = scores[np.isfinite(scores)]
    low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (np.nan, np.nan)
    return float(low), float(high)


def _kish(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())


def wilson(share: float, n_rows: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `n_rows`. SciPy's takes only whole counts."""
    pull = _Z**2 / n_rows
    centre = (share + pull / 2) / (1 + pull)
    half = _Z * np.sqrt(max(share * (1 - share), 0) / n_rows + pull / (4 * n_rows)) / (1 + pull)
    return float(max(centre - half, 0)), float(min(centre + half, 1))
