"""A score, and a difference of scores, each with its interval."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """The expected score on new rows, with its 95% interval."""

    metric: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Gain:
    """A paired improvement in the metric's units (positive is better), with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:+.3g} (95% interval {self.low:+.3g} to {self.high:+.3g})"
