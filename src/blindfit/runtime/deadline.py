"""One clock for all stages of a fit."""

import math
import time
from dataclasses import dataclass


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

    def expire(self) -> None:
        """Tell all work that watches this deadline to stop now."""
        self.at = -math.inf
