"""Shares of the scored rows, such as precision and recall, with what is unsure about them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.estimate import Estimate
from blindfit.problem.scorer import wilson


@dataclass(frozen=True)
class Rate:
    """Hits among hits and misses, for one threshold or for an array of them.

    Both are counted in independent rows. `odds` is what a hit weighs beside a miss.
    """

    hits: Any
    misses: Any
    odds: float = 1.0

    @property
    def value(self) -> Any:
        with np.errstate(invalid="ignore"):
            return self._weighed(np.divide(self.hits, self.hits + self.misses))

    def with_miss(self) -> Self:
        """A threshold that is set on the same rows stops just short of a miss. This counts it."""
        return replace(self, misses=self.misses + 1)

    def times(self, factor: float) -> Self:
        return replace(self, hits=factor * self.hits, misses=factor * self.misses)

    def at_rate(self, value: Any) -> Self:
        """As many rows, but with this `value`."""
        share, n_rows = value / (value + (1 - value) * self.odds), self.hits + self.misses
        return replace(self, hits=share * n_rows, misses=(1 - share) * n_rows)

    def assured(self, confidence: float) -> Any:
        """The rate that is exceeded with probability `confidence`: Clopper and Pearson's bound."""
        from scipy.special import betaincinv

        hits = np.maximum(self.hits, 1e-9)
        return self._weighed(betaincinv(hits, self.misses + 1, 1 - confidence))

    def estimate(self, name: str) -> Estimate:
        if not (n_rows := self.hits + self.misses):
            return Estimate(name, np.nan, np.nan, np.nan)
        value, (low, high) = self.value, map(self._weighed, wilson(self.hits / n_rows, n_rows))
        return Estimate(name, float(value), float(min(low, value)), float(max(high, value)))

    def _weighed(self, share: Any) -> Any:
        return share * self.odds / (share * self.odds + (1 - share))


@dataclass(frozen=True)
class ScoredRows:
    """Labelled rows, with probabilities from a model that had not seen them.

    `units` is, for each row, the weight that one independent row like it would have: its own
    weight, and more where the rows of its group tend to be wrong together.
    """

    y: Array
    probabilities: Array
    weights: Array
    units: Array

    @classmethod
    def of(cls, y: Array, probabilities: Array, weights: Array, groups: Array | None) -> Self:
        if groups is None:
            return cls(y, probabilities, weights, weights)
        residuals = (y[:, None] == np.arange(probabilities.shape[1])) - probabilities
        group = np.unique(groups, return_inverse=True)[1]
        totals = np.zeros((group.max() + 1, residuals.shape[1]))
        np.add.at(totals, group, residuals)
        squares = np.square(residuals).sum(axis=1)
        most = squares @ (np.bincount(group)[group] - 1)
        alike = np.clip((np.square(totals).sum() - squares.sum()) / most, 0, 1) if most else 1
        others = np.bincount(group, weights)[group] - weights
        return cls(y, probabilities, weights, weights + alike * others)

    def unit(self, rows: Array | slice = slice(None)) -> float:
        """The weight of one independent row among `rows`."""
        total = self.weights[rows].sum()
        return float(self.weights[rows] @ self.units[rows] / total) if total else 1.0

    def precision(self, predicted: Array, label: int) -> Rate:
        own, said = self.y == label, predicted == label
        hit, miss = self.unit(own), self.unit(~own)
        hits, misses = self.weights[said & own].sum(), self.weights[said & ~own].sum()
        return Rate(hits / hit, misses / miss, hit / miss)

    def recall(self, predicted: Array, label: int) -> Rate:
        return self.share(predicted == label, self.y == label)

    def share(self, counted: Array, among: Array | slice = slice(None)) -> Rate:
        """The share of the rows `among` that are in the mask `counted`."""
        weights, counted = self.weights[among] / self.unit(among), counted[among]
        return Rate(weights[counted].sum(), weights[~counted].sum())

    def class_shares(self) -> Array:
        totals = np.bincount(self.y, self.weights, self.probabilities.shape[1])
        return np.asarray(totals / totals.sum())

    def mean(self, values: Array, among: Array | slice = slice(None)) -> tuple[Array, Array]:
        """The mean of each column of `values`, and its standard error."""
        weights, values = self.weights[among], values[among]
        mean = weights @ values / weights.sum()
        spread = np.sqrt((weights * self.units[among]) @ np.square(values - mean))
        return mean, spread / weights.sum()
