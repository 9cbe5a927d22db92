"""What a teaching stage is.

Fold k's student learns only from fold k's labels and teachers. So its out-of-fold predictions are
honest, and it enters the blend like any candidate.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from blindfit.search.catalogue import Preset
from blindfit.search.profile import Profile
from blindfit.search.state import Search
from blindfit.search.traits import CandidateSpec


@dataclass(frozen=True)
class Teaching(ABC):
    """A stage in which `students` learn from the pool."""

    students: Sequence[CandidateSpec]
    needs_teacher: ClassVar[bool] = True  # It then runs once some candidate has finished.

    @classmethod
    @abstractmethod
    def planned(cls, profile: Profile, preset: Preset, candidates: Sequence[CandidateSpec]) -> Self:
        """The stage, with all of its settings fixed. `candidates` will have run before it."""

    @abstractmethod
    def __call__(self, search: Search) -> None:
        """Train the students and add them to `search.fits`. May raise `TimeoutError`."""

    def lengthened(self, factor: int) -> Self | None:
        """This stage with `factor` times as many rounds, if that is worth time that is left."""
        return None
