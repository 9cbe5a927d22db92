"""What the stages of one search share. It holds no profile, so no stage can ask for the regime."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.operation import Operation
from blindfit.learners.contract import ExtraRows, Run, TrainingData
from blindfit.problem.problem import Problem
from blindfit.problem.representations import FittedRepresentation, Representations
from blindfit.runtime import progress
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers
from blindfit.search.blending.blend import Blend, Blender
from blindfit.search.candidate_fit import CandidateFit, attempt
from blindfit.search.representations import find_representation
from blindfit.search.traits import CandidateSpec


@dataclass
class Search:
    """The problem on which all `fits` compete, and what has happened so far.

    Attributes:
        workers: Their deadline ends the training. `deadline` is the later one of the whole fit.
        pool_is_alike: False if the pool seems to come from another population than the labels.
        title: Among several searches, what the progress calls this one.
        span: The part of the whole fit's progress that the present stage takes up.
        novelty: Encoded rows to a number that is above 1 in a cluster that holds no label.
        generation: How many times the students have been taught before. It changes the seeds.
    """

    problem: Problem
    representations: Representations
    workers: Workers
    deadline: Deadline
    fits: list[CandidateFit]
    blending: type[Blender] = Blender
    pool_is_alike: bool = True
    notices: list[str] = field(default_factory=list)
    title: str | None = None
    span: tuple[float, float] = (0.0, 1.0)
    interrupted: bool = False
    novelty: Operation | None = None
    generation: int = 0

    def view(self, spec: CandidateSpec, deadline: Deadline | None = None) -> FittedRepresentation:
        """The candidate's representation, in the form that its learner takes. It is fitted once."""
        takes, views = getattr(spec.learner, "takes", "dense"), self.representations
        if takes == "original":
            return views.columns_view()
        representation, deadline = (
            find_representation(spec.representation),
            deadline or self.workers.deadline,
        )
        return views.view(representation, deadline, keep_sparse=takes == "sparse")

    def data(self, view: FittedRepresentation) -> TrainingData:
        return TrainingData.of(self.problem, view.labelled)

    def data_with_pool(self, spec: CandidateSpec) -> TrainingData:
        """In the candidate's representation, with the pool as extra rows that have no targets."""
        view, allowed = self.view(spec), self.problem.pool_by_fold()
        unlabelled = ExtraRows(view.unlabelled, np.empty((*allowed.shape, 0)), allowed)
        return replace(self.data(view), extra=unlabelled)

    def run_for(self, name: str, budget: float = 1.0) -> Run:
        """Seeded by name, so a candidate's result does not depend on the others."""
        seed = (self.problem.seed + zlib.crc32(name.encode(), self.generation)) % 2**30
        return Run(
            seed, budget, self.workers.deadline, self.problem.device, self.problem.store_rows
        )

    def train_students(self, students: Sequence[tuple[CandidateSpec, TrainingData]]) -> None:
        """Train each on its data, side by side, and add it to `fits`."""
        fits = [CandidateFit(spec, is_student=True, view=self.view(spec)) for spec, _ in students]
        self.fits += fits
        tasks = [
            (spec.learner.train, self.workers.share(data), self.run_for(spec.name), 1.0)
            for spec, data in students
        ]
        for position, outcome in self.workers.run(attempt, tasks):
            fits[position].record(outcome, self.problem)

    def in_blend(self) -> list[CandidateFit]:
        return [fit for fit in self.fits if fit.in_blend]

    def blender(self, fits: list[CandidateFit]) -> Blender:
        oof, priors = [fit.oof for fit in fits], np.array([fit.spec.prior for fit in fits])
        is_taught = any(fit.is_student for fit in fits) and self.problem.pool.shape[0]
        on_pool = [fit.on_pool_sample(self.problem) for fit in fits] if is_taught else []
        return self.blending(oof, self.problem.scorer, self.deadline, priors, on_pool)

    def blend_of(self, fits: list[CandidateFit]) -> Blend:
        return self.blender(fits).choose()

    def error(self, oof: Array) -> float:
        """The squared error after calibration: much steadier on few rows than the error rate."""
        return Blender([oof], self.problem.scorer).least_error()

    def report(self, activity: str, fraction: float) -> None:
        """Tell the user that `fraction` of the present stage is done."""
        (start, end), metric = self.span, self.problem.metric
        fraction = start + fraction * (end - start)
        if self.title is not None:
            return progress.report(f"{self.title}: {activity}", fraction)
        merits = [fit.merit for fit in self.in_blend() if np.isfinite(fit.merit)]
        best = metric.sign * max(merits) if merits else None
        return progress.report(activity, fraction, metric.name, best)
