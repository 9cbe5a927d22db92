"""A score, and a difference of scores, each with its interval."""

import math
from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Estimate:
    """The expected score on new rows, with its 95% interval. All are NaN if there is none."""

    metric: str
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"no estimate of the {self.metric}" if math.isnan(self.value) else repr(self)


@dataclass(frozen=True)
class Gain:
    """A paired improvement in the metric's units (positive is better), with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def cells(self) -> list[str]:
        """The value and the interval, as text."""
        noise = 1e-6 * (self.high - self.low)
        value, low, high = ("0" if abs(v) <= noise else f"{v:+.3g}" for v in astuple(self))
        return [value, f"{low} to {high}"]

    def __str__(self) -> str:
        return "{} (95% interval {})".format(*self.cells)
