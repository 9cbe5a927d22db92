"""Learn from the classes' names and from hints, with any number of labels or with none."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from blindfit.inference.composite import Join
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import ExtraRows, Run, TrainingData
from blindfit.learners.prior import FEWEST_TO_TEACH, FromPrior, HintTrust
from blindfit.learners.views import further_views
from blindfit.runtime.deadline import Deadline
from blindfit.search.candidate_fit import CandidateFit, attempt
from blindfit.search.catalogue import MIXUP, Preset
from blindfit.search.profile import Profile
from blindfit.search.state import Search
from blindfit.search.teaching.pseudo_labels import pseudo_labels
from blindfit.search.teaching.stage import Teaching
from blindfit.search.traits import CandidateSpec


class PriorTeaching(Teaching):
    """It needs no teacher and is quick, so it comes before the race."""

    needs_teacher = False

    @classmethod
    def planned(cls, profile: Profile, preset: Preset, candidates: Sequence[CandidateSpec]) -> Self:
        known = " and ".join(["the classes' names"] * profile.named + ["hints"] * profile.hinted)
        is_encoded = profile.named or profile.vectors or profile.mixed
        features = "mixed" if profile.named or profile.mixed else None if is_encoded else "whitened"
        prior = profile.classes if profile.scored else 25  # as that of the clusters' student
        line = CandidateSpec(
            features,
            None,
            name="prior_student",
            description=f"Linear model taught by {known}",
            prior=max(4 * prior, 50 * profile.views) if is_encoded else 1,
        )
        if is_encoded:
            return cls([line])
        # On plain columns a line is seldom enough.
        nets = replace(MIXUP, input_noise=0.15, min_steps=750, max_steps=750)
        features, description = (
            "standard" if profile.narrow else "range_160",
            "Nets taught by hints",
        )
        return cls(
            [
                line,
                CandidateSpec(
                    features, nets, name="hint_nets", description=description, prior=prior
                ),
            ]
        )

    def __call__(self, search: Search) -> None:
        search.report("learning from what is known of the classes", 0)
        problem, (line, *others) = search.problem, self.students
        prior, view = problem.prior, search.view(line, Deadline())
        assert prior is not None
        if problem.pool.shape[0] >= FEWEST_TO_TEACH:
            variance = float(view.unlabelled.var(axis=0).sum())
            if further := further_views(problem.pool, problem.schema.view_spans, variance):
                view = search.representations.view_by(Join((view.operation, *further)))
        described = None if prior.described is None else evaluate(view.operation, prior.described)
        line = replace(line, learner=FromPrior(described, prior.hints, prior.pool_hints))
        pool = ExtraRows(view.unlabelled, np.empty(0), problem.pool_by_fold())
        data, teacher = replace(search.data(view), extra=pool), CandidateFit(line, True, view)
        # It may be the only model, so it runs whatever time is left.
        teacher.record(attempt(line.learner.train, data, Run(), 1.0), problem)
        search.fits.append(teacher)
        if teacher.in_blend and len(pool.X) >= FEWEST_TO_TEACH:
            search.train_students([(nets, _taught(search, teacher, nets)) for nets in others])


def _taught(search: Search, teacher: CandidateFit, student: CandidateSpec) -> TrainingData:
    """The student's rows, where the pool is labelled by each fold's teacher and the hints."""
    problem, view, taught = search.problem, search.view(student), []
    data, prior, allowed = search.data(view), problem.prior, problem.pool_by_fold()
    assert prior and teacher.view and teacher.trained
    for fold, member in enumerate(teacher.trained.members):
        rows, own = data.training_rows(fold), allowed[fold]
        pool, known = (
            evaluate(member, X) for X in (teacher.view.unlabelled, teacher.view.labelled)
        )
        trust = HintTrust.learned(
            pool[own], prior.pool_hints[own], known[rows], prior.hints[rows], data.y[rows]
        )
        taught.append(trust.joined(pool, prior.pool_hints))
    extra = pseudo_labels(
        data, view.unlabelled, np.array(taught), allowed, share=1, power=1, align=False
    )
    return replace(data, extra=extra)
