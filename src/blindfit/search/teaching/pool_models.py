"""Small models that need no teacher, since the pool itself sharpens what a few labels say."""

from collections.abc import Sequence
from typing import Self

from blindfit.learners.mixture import GaussianMixture
from blindfit.learners.shallow_trees import ShallowTrees
from blindfit.search.catalogue import Preset
from blindfit.search.profile import Profile
from blindfit.search.state import Search
from blindfit.search.teaching.stage import Teaching
from blindfit.search.traits import CandidateSpec

_STUDENTS = (
    CandidateSpec(
        "unclipped",
        ShallowTrees(),
        when=lambda p: p.classes <= 8,  # Each class needs a leaf.
        name="shallow_trees",
        description="Small trees that find thresholds",
        prior=2.0,
    ),
    CandidateSpec(
        "standard",
        GaussianMixture(),
        name="mixture",
        description="Gaussian mixture, with a spread for each class",
    ),
)


class PoolModels(Teaching):
    @classmethod
    def planned(cls, profile: Profile, preset: Preset, candidates: Sequence[CandidateSpec]) -> Self:
        return cls([student for student in _STUDENTS if student.when(profile)])

    def __call__(self, search: Search) -> None:
        search.report("looking for thresholds and spreads", 0)
        search.train_students([(each, search.data_with_pool(each)) for each in self.students])
