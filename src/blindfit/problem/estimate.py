"""A score, and a difference of scores, each with its interval."""

import math
from dataclasses import dataclass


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

    def __str__(self) -> str:
        return f"{self.value:+.3g} (95% interval {self.low:+.3g} to {self.high:+.3g})"
