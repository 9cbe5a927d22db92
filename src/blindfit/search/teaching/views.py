"""Learn from a pool of texts, in whichever of their views the labels follow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from blindfit.learners.contract import ExtraRows
from blindfit.learners.self_taught import SelfTaught
from blindfit.learners.views import WeighedViews
from blindfit.search.catalogue import Preset
from blindfit.search.profile import Profile
from blindfit.search.state import Search
from blindfit.search.teaching.stage import Teaching
from blindfit.search.traits import CandidateSpec


class ViewTeaching(Teaching):
    @classmethod
    def planned(cls, profile: Profile, preset: Preset, candidates: Sequence[CandidateSpec]) -> Self:
        # A handful of labels makes a weak teacher, from which the student must get further away.
        rounds, anchor = (10, 0.4) if profile.handful else (4, 0.7)
        learner = WeighedViews(SelfTaught(rounds=rounds, anchor=anchor, align=False))
        description = "Linear model on several views of each text, self-trained"
        return cls(
            [CandidateSpec(None, learner, name="views_student", description=description, prior=25)]
        )

    def __call__(self, search: Search) -> None:
        search.report("learning from the texts' views", 0.5)
        view = search.view(student := self.students[0])
        pool = ExtraRows(view.unlabelled, np.empty(0), search.problem.pool_by_fold())
        search.train_students([(student, replace(search.data(view), extra=pool))])
