"""The threshold that meets a floor or flags a share. A row passes if its score is as high."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.model.evidence import Rate, ScoredRows

_MOST_THRESHOLDS = 3000
# A few hits in a row at the top may be luck, so the probabilities count as this many rows.
_PRIOR_ROWS = 20
_MORE_LABELS = (1.5, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100)
_ROUNDING = 1e-9


class OutOfReach(InputError):
    """The labels do not bear out a floor."""


def for_recall(rows: ScoredRows, positive: int, floor: float, confidence: float | None) -> float:
    """The highest threshold that catches `floor` of the positive rows."""
    own = rows.y == positive
    weights = rows.weights[own] / rows.unit(own)
    scores, (caught,) = _totals_from_the_top(rows.probabilities[own, positive], weights)
    rate, n_positive = Rate(caught, caught[-1] - caught), caught[-1]
    met = rate.assured(confidence) if confidence else rate.with_miss().value
    if met[-1] >= floor - _ROUNDING:
        return _just_below(scores[np.argmax(met >= floor - _ROUNDING)])
    needed = math.log1p(-confidence) / math.log(floor) if confidence else floor / (1 - floor)
    needed = math.ceil(needed * own.sum() / n_positive - _ROUNDING)
    raise OutOfReach(
        f"{_asked('recall', floor, confidence)} takes at least {needed:,} labelled rows of the "
        f"positive class, and there are {own.sum():,}: that is about "
        f"{math.ceil(needed * len(own) / own.sum()):,} labels in all. Label more, or ask for at "
        f"most {_rounded_down(met[-1]):g}."
    )


def for_share(scores: Array, weights: Array, share: float) -> float:
    threshold, flagged = nearest_share(scores, weights, share)
    if abs(flagged - share) > max(share / 4, 1.5 * weights.max() / weights.sum()):
        raise InputError(
            f"No threshold flags a share of {share:g}, because many rows have the same "
            f"probability. The nearest that can be had is {flagged:.3g}."
        )
    return threshold


def nearest_share(scores: Array, weights: Array, share: float) -> tuple[float, float]:
    """The threshold that flags as nearly `share` of these rows as ties allow, and their share."""
    distinct, (flagged,) = _totals_from_the_top(scores, weights / weights.sum())
    at = int(np.abs(flagged - share).argmin())
    return float(distinct[at : at + 2].mean() * (at + 1 < len(distinct))), float(flagged[at])


@dataclass(frozen=True)
class HitRates:
    """The share of hits among the rows that pass, for falling thresholds.

    A score is the probability of a hit. `seen` is what the labels show, `stated` what the
    probabilities claim, and `passing` the share of the rows that pass.
    """

    name: str
    thresholds: Array
    seen: Rate
    stated: Array
    passing: Array
    n_labels: int

    @classmethod
    def of_precision(cls, rows: ScoredRows, positive: int) -> "HitRates":
        own = rows.y == positive
        scores = rows.probabilities[:, positive]
        return cls._of("precision", rows, scores, own, rows.unit(own), rows.unit(~own))

    @classmethod
    def of_accuracy(cls, rows: ScoredRows) -> "HitRates":
        right, unit = rows.probabilities.argmax(axis=1) == rows.y, rows.unit()
        return cls._of("accuracy", rows, rows.probabilities.max(axis=1), right, unit, unit)

    @classmethod
    def _of(
        cls, name: str, rows: ScoredRows, scores: Array, hits: Array, hit: float, miss: float
    ) -> "HitRates":
        columns = (rows.weights * part for part in (hits, ~hits, scores))
        thresholds, totals = _totals_from_the_top(scores, *columns)
        if len(thresholds) > _MOST_THRESHOLDS:
            kept = np.unique(np.geomspace(1, len(thresholds), _MOST_THRESHOLDS).astype(int)) - 1
            thresholds, totals = thresholds[kept], totals[:, kept]
        good, bad, stated = totals
        seen, passing = Rate(good / hit, bad / miss, hit / miss), good + bad
        return cls(name, thresholds, seen, stated / passing, passing / passing[-1], len(scores))

    @cached_property
    def expected(self) -> Array:
        """The labels' rate with one more miss, and less where the probabilities claim less."""
        counted = self.seen.with_miss()
        n_rows, value = counted.hits + counted.misses, counted.value
        pulled = (n_rows * value + _PRIOR_ROWS * self.stated) / (n_rows + _PRIOR_ROWS)
        return np.asarray(np.minimum(value, pulled))

    def choose(self, floor: float, confidence: float | None) -> tuple[float, Rate]:
        """The lowest threshold that keeps the rate at `floor`, and the rate to expect there."""
        if (at := self._lowest(floor, confidence)) is None:
            raise OutOfReach(self._refusal(floor, confidence))
        there = Rate(self.seen.hits[at], self.seen.misses[at], self.seen.odds).with_miss()
        threshold = _just_below(self.thresholds[at]) if at + 1 < len(self.thresholds) else 0.0
        return threshold, there.at_rate(self.expected[at])

    def _lowest(self, floor: float, confidence: float | None) -> int | None:
        met = self.expected >= floor - _ROUNDING
        if confidence is None:
            return int(np.flatnonzero(met)[-1]) if met.any() else None
        # Each look at the labels may mislead. So the thresholds are tested in a fixed order, from
        # one that is chosen by the probabilities, and the first failure ends the tests.
        start = self._first_to_test(self.seen, floor, confidence)
        met &= self.seen.assured(confidence) >= floor
        n_passed = int(np.append(met[start:], False).argmin())
        return start + n_passed - 1 if n_passed else None

    def _first_to_test(self, rows: Rate, floor: float, confidence: float) -> int:
        could_pass = rows.at_rate(1.0).assured(confidence) >= floor
        return int((could_pass * rows.at_rate(self.stated).assured(confidence)).argmax())

    def _refusal(self, floor: float, confidence: float | None) -> str:
        best = int(self.expected.argmax())
        most, asked = _rounded_down(self.expected[best]), _asked(self.name, floor, confidence)
        if confidence is None:
            rows = "flagged" if self.name == "precision" else "that then need no review"
            return (
                f"{asked} is out of reach. The most that the labels bear out is {most:g}, on the "
                f"{100 * self.passing[best]:.2g}% of rows {rows}. Ask for that, or label more rows."
            )
        lower = (step / 100 for step in range(int(100 * most), 0, -1) if step < 100 * floor)
        sure = next((low for low in lower if self._lowest(low, confidence) is not None), 0)
        return (
            f"{asked} cannot be promised from {self.n_labels:,} labels: "
            f"{self._labels_needed(floor, confidence)}. What can be had is {sure:g} with that "
            f"confidence, or {most:g} on average."
        )

    def _labels_needed(self, floor: float, confidence: float) -> str:
        for factor in _MORE_LABELS:
            if self.seen.times(factor).at_rate(self.expected).assured(confidence).max() >= floor:
                return f"with a model this good, it would take about {factor * self.n_labels:,.0f}"
        # Even without one miss, the rows that pass must be this many.
        fewest = math.ceil(math.log1p(-confidence) / math.log(floor))
        return f"it would take a better model, and at least {fewest:,} labels that it gets right"


def _totals_from_the_top(scores: Array, *columns: Array) -> tuple[Array, Array]:
    """The distinct scores, falling, and each column's total over the rows that score as high."""
    distinct, position = np.unique(-scores, return_inverse=True)
    return -distinct, np.array([np.bincount(position, column).cumsum() for column in columns])


def _just_below(score: float) -> float:
    """Equal rows must pass alike, though another runtime rounds their score differently."""
    return float(score * (1 - 1e-12))


def _rounded_down(rate: float) -> float:
    steps = 100 if rate < 0.99 else 10_000
    return math.floor(rate * steps + _ROUNDING) / steps


def _asked(name: str, floor: float, confidence: float | None) -> str:
    sure = f" with confidence {confidence:g}" if confidence else ""
    return f"{name.capitalize()} of {floor:g}{sure}"
