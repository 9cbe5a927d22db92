"""Learn from a pool of unit vectors, with a student that takes all of their dimensions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from blindfit.features.vectors import Landmarks
from blindfit.learners.contract import ExtraRows
from blindfit.learners.self_taught import SelfTaught
from blindfit.search.catalogue import Preset
from blindfit.search.profile import Profile
from blindfit.search.state import Search
from blindfit.search.teaching.pseudo_labels import blend_as_teacher
from blindfit.search.teaching.stage import Teaching
from blindfit.search.traits import CandidateSpec


class VectorTeaching(Teaching):
    @classmethod
    def planned(cls, profile: Profile, preset: Preset, candidates: Sequence[CandidateSpec]) -> Self:
        name, description = "cosine_student", "Kernel on the vectors' directions, self-trained"
        return cls([CandidateSpec(None, None, name=name, description=description, prior=25.0)])

    def __call__(self, search: Search) -> None:
        if (teacher := blend_as_teacher(search)) is None:
            return
        search.report("learning from the vectors' directions", 0.5)
        student = replace(
            self.students[0],
            representation=Landmarks(store_rows=search.problem.store_rows),
            learner=SelfTaught(align=teacher.align),
        )
        view = search.view(student)
        extra = ExtraRows(view.unlabelled, teacher.on_pool, search.problem.pool_by_fold())
        search.train_students([(student, replace(search.data(view), extra=extra))])
