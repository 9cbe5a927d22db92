"""One clock for all stages of a fit, and the one measured pace by which work is fitted into it.

Work is counted in steps. A step is the time that it takes to sort a long column, for each cell.
"""

import math
import time
from dataclasses import dataclass
from functools import cache
from statistics import median
from timeit import repeat

import numpy as np

PRODUCT = 1e-3
"""The steps that one multiplication takes inside a product of large dense matrices."""


@cache
def pace() -> float:
    """The steps that one core takes in a second. Only work under a time limit may depend on it."""
    cells = np.random.default_rng(0).random(2**14)
    # The stable sort uses no special instructions, which would flatter some processors.
    return len(cells) / median(repeat(lambda: cells.argsort(kind="stable"), number=1, repeat=7))


@dataclass
class Deadline:
    """A moment after which work should stop. It is wall-clock time, so workers can share it."""

    at: float = math.inf
    whole: "Deadline | None" = None

    @classmethod
    def after(cls, seconds: float | None) -> "Deadline":
        return cls() if seconds is None else cls(time.time() + seconds)

    def part(self, share: float) -> "Deadline":
        """The end of `share` of the time that is left. It also passes when this one does."""
        return Deadline(time.time() + share * self.remaining, self)

    @property
    def remaining(self) -> float:
        own = max(0.0, self.at - time.time())
        return own if self.whole is None else min(own, self.whole.remaining)

    @property
    def passed(self) -> bool:
        return self.remaining == 0

    def check(self, needed: float = 0.0) -> None:
        """Raise `TimeoutError` if the deadline has passed, or will within `needed` seconds."""
        if self.remaining <= needed:
            raise TimeoutError

    @property
    def steps_left(self) -> float:
        return math.inf if math.isinf(seconds := self.remaining) else seconds * pace()

    def require(self, steps: float) -> None:
        """Raise `TimeoutError` unless there is time for `steps` that cannot be interrupted."""
        if self.steps_left <= steps:
            raise TimeoutError

    def leaving(self, steps: float, largest_share: float) -> "Deadline":
        """Earlier by the time for `steps`, but by at most `largest_share` of what is left."""
        if math.isinf(seconds := self.remaining):
            return Deadline()
        return Deadline(self.at - min(steps / pace(), largest_share * seconds))

    def expire(self) -> None:
        """Tell all work that watches this deadline to stop now."""
        self.at = -math.inf
