"""What the stages of one search share."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Run, TrainingData
from blindfit.problem.problem import Problem
from blindfit.problem.representations import View
from blindfit.runtime import progress
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers
from blindfit.search.blending.blend import Blend, Blender
from blindfit.search.blending.prior import PriorStacker
from blindfit.search.blending.stack import Stacker
from blindfit.search.candidate import Candidate
from blindfit.search.catalogue import Preset, prior
from blindfit.search.contender import Contender
from blindfit.search.profile import Profile
from blindfit.search.representations import find_representation


@dataclass
class Search:
    """The problem on which all `contenders` compete, and what has happened so far.

    Attributes:
        workers: Their deadline ends the training. `deadline` is the later one of the whole fit.
        self_trains: Whether students are wanted. The pool stage withdraws it if they cannot learn.
        pool_is_alike: False if the pool seems to come from another population than the labels.
        novelty: Encoded rows to a number that is above 1 in a cluster that holds no label.
        generation: How many times the students have been taught before. It changes the seeds.
    """

    problem: Problem
    table: Profile
    preset: Preset
    workers: Workers
    deadline: Deadline = field(default_factory=Deadline)
    contenders: list[Contender] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    self_trains: bool = False
    pool_is_alike: bool = True
    interrupted: bool = False
    novelty: Operation | None = None
    generation: int = 0

    @property
    def teaches_vectors(self) -> bool:
        """Whether the student for an encoder's vectors is wanted."""
        table = self.table
        is_suited = table.encoded and not table.rare and not table.handful and table.rows <= 500
        return is_suited and self.self_trains

    def view(self, candidate: Candidate, deadline: Deadline) -> View:
        """The candidate's representation, in the form that its learner takes."""
        takes, views = getattr(candidate.learner, "takes", "dense"), self.problem.representations
        if takes == "encoded":
            return views.encoded_view()
        representation = find_representation(candidate.representation)
        return views.view(representation, deadline, keep_sparse=takes == "sparse")

    def data(self, view: View) -> TrainingData:
        return TrainingData.of(self.problem, view.labelled)

    def run_for(self, name: str, budget: float = 1.0) -> Run:
        """Seeded by name, so a candidate's result does not depend on the others."""
        seed = (self.problem.seed + zlib.crc32(name.encode(), self.generation)) % 2**30
        return Run(
            seed, budget, self.workers.deadline, self.problem.device, self.problem.store_rows
        )

    def in_blend(self) -> list[Contender]:
        return [contender for contender in self.contenders if contender.in_blend]

    def blender(self, contenders: list[Contender]) -> Blender:
        oof, scorer = [contender.oof for contender in contenders], self.problem.scorer
        has_prior = self.table.handful or self.teaches_vectors
        if not len(scorer.y) or (has_prior and not scorer.metric.is_users):
            priors = np.array([prior(contender.candidate.name) for contender in contenders])
            return PriorStacker(oof, scorer, priors)
        if self.table.rare and not scorer.metric.is_users:
            return Stacker(oof, scorer)
        return Blender(oof, scorer, self.deadline)

    def blend_of(self, contenders: list[Contender]) -> Blend:
        return self.blender(contenders).choose()

    def error(self, oof: Array) -> float:
        """The squared error after calibration: much steadier on few rows than the error rate."""
        return Blender([oof], self.problem.scorer).least_error()

    def report(self, stage: str, fraction: float) -> None:
        metric, merits = (
            self.problem.metric,
            [c.merit for c in self.in_blend() if np.isfinite(c.merit)],
        )
        progress.report(stage, fraction, metric.name, metric.sign * max(merits) if merits else None)
