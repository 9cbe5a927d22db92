"""What a model's figures rest on: its held-out predictions, and how their rows were picked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.estimate import Estimate
from blindfit.findings.summary import COPY_HAS_NO_ESTIMATE, TO_MEASURE
from blindfit.problem.problem import random_sample
from blindfit.problem.scorer import wilson

_RARE_CHANCE = 0.01


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is kept of one target's labelled rows. A distilled copy may have none.

    Attributes:
        labelled: A mask over the training rows. The other arrays but `pool` cover its rows.
        y: Class codes or amounts. Unless the model stores rows, the amounts are made up.
        oof: Out-of-fold probabilities, or one column of amounts; NaN for a row never held out.
        groups: For each row, the number of its group.
        at_random: For each row, whether it was drawn at random. None if the labels do not say.
        is_chosen: Whether the rows are harder than the unlabelled ones, as suggested rows are.
        is_unfair: Whether the model expects other classes among them than among those.
        pool: The probabilities of a sample of the unlabelled rows.
        row_keys: For each row, the first `key_bits` of its hash.
        rows_agree_by_chance: Whether the columns have so few values that equal rows mean nothing.
        suspects: Where the amounts are made up, the positions of those that looked wrong.
    """

    labelled: Array
    y: Array
    weights: Array
    oof: Array
    groups: Array | None = None
    at_random: Array | None = None
    is_chosen: bool = False
    is_unfair: bool = False
    pool: Array | None = None
    row_keys: Array | None = None
    key_bits: int = 64
    rows_agree_by_chance: bool = False
    suspects: Array | None = None

    @cached_property
    def held_out(self) -> Array:
        """A mask of the labelled rows that count and have an out-of-fold prediction."""
        return np.asarray((self.weights > 0) & np.isfinite(self.oof).all(axis=1))

    @cached_property
    def sample(self) -> Array | None:
        """Those of them that were drawn at random, if they are enough to measure on."""
        return random_sample(self.at_random, self.held_out)

    @property
    def scored(self) -> Array:
        """The rows that every figure rests on: the random ones, or for a guess, all."""
        return self.held_out if self.sample is None else self.sample

    @property
    def is_measured(self) -> bool:
        """Labels that say nothing count as a random sample, unless they look chosen."""
        if self.at_random is not None:
            return self.sample is not None
        return bool(self.held_out.any()) and not self.is_chosen and not self.is_unfair

    @cached_property
    def scored_rows(self) -> "ScoredRows":
        """For classes: the rows in `scored`."""
        self.require_labels()
        rows = self.scored
        groups = None if self.groups is None else self.groups[rows]
        return ScoredRows.of(self.y[rows], self.oof[rows], self.weights[rows], groups)

    def require_labels(self) -> None:
        if not len(self.labelled):
            raise InputError(COPY_HAS_NO_ESTIMATE)
        if not len(self.y):
            raise InputError(f"This needs labelled rows to test on. {TO_MEASURE}")
        if not self.scored.any():
            raise InputError(
                "This needs labels that were held back to test on, and a class with a single "
                "labelled sample has none to spare. Label a second of each, and fit again."
            )

    def shortened(self, keys: Array) -> Array:
        """Hashes of rows, in the form of `row_keys`."""
        return np.asarray(keys >> (64 - self.key_bits))

    def recognises(self, keys: Array) -> Array:
        """For each hash of a row, whether it is a labelled row's. Chance matches are no match."""
        if self.row_keys is None:
            return np.zeros(len(keys), bool)
        matches = np.isin(self.shortened(keys), self.row_keys)
        by_chance = len(keys) * len(self.row_keys) / 2.0**self.key_bits
        # The chance of so many matches or more, by Poisson's law.
        return np.asarray(
            matches
            & (scipy.special.gammainc(len(np.unique(keys[matches])), by_chance) < _RARE_CHANCE)
        )

    def check(self, n_classes: int) -> None:
        """Raise `InputError` if the fields disagree."""
        y, weights, n_rows = self.y, self.weights, len(self.y)
        require(self.labelled.dtype == bool and self.labelled.ndim == 1, "The row mask is wrong")
        require(self.labelled.sum() == n_rows, "The row mask disagrees with the labels")
        require(y.shape == weights.shape == (n_rows,), "Each label needs a weight")
        require(np.isfinite(y).all(), "A label is not finite")
        require(np.isfinite(weights).all(), "A weight is not finite")
        require((weights >= 0).all() and (weights.any() or not n_rows), "The weights are wrong")
        require(self.oof.shape == (n_rows, n_classes or 1), "Each label needs a prediction")
        require(self.oof.dtype == float, "The predictions are not float64")
        require(not n_classes or _are_positions(y, n_classes), "A label is not one of the classes")
        for codes in (self.groups, self.row_keys):
            fits = codes is None or (codes.shape == y.shape and codes.dtype.kind == "i")
            require(fits, "The groups or the keys disagree with the labels")
        if (mask := self.at_random) is not None:
            require(mask.shape == y.shape and mask.dtype == bool, "The random rows are wrong")
        require(0 < self.key_bits <= 64, "The keys have the wrong length")
        require(
            self.suspects is None or _are_positions(self.suspects, n_rows), "A suspect is no row"
        )
        if (pool := self.pool) is not None:
            are_shares = (
                pool.shape[1:] == (n_classes,) and len(pool) and ((pool >= 0) & (pool <= 1)).all()
            )
            require(are_shares, "The unlabelled rows' probabilities are wrong")


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(f"{problem}.")


def _are_positions(values: Array, count: int) -> bool:
    return bool(
        values.ndim == 1 and values.dtype.kind == "i" and ((values >= 0) & (values < count)).all()
    )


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
        hits = np.maximum(self.hits, 1e-9)
        return self._weighed(scipy.special.betaincinv(hits, self.misses + 1, 1 - confidence))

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
