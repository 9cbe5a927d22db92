"""The stage that serves several targets at once: one fit of a candidate answers for all of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Trained, TrainingData
from blindfit.learners.together import JointData, answer
from blindfit.problem.problem import Problem
from blindfit.problem.representations import FittedRepresentation
from blindfit.problem.several import Several
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers
from blindfit.search.blending.blend import Blender
from blindfit.search.blending.pooled import PooledBlender
from blindfit.search.candidate_fit import CandidateFit, Outcome
from blindfit.search.filling import filled_outputs
from blindfit.search.race import race
from blindfit.search.representations import find_representation
from blindfit.search.result import Result
from blindfit.search.state import Search
from blindfit.search.traits import CandidateSpec

# Under a time limit, the share of this stage's time in which missing cells are filled in.
_FILLING_TIME = 0.3


@dataclass(frozen=True)
class Sharing:
    """`problem` has all of the targets. Missing cells come from the representation `filled_from`.

    `notices` are those on its pool.
    """

    problem: Problem
    candidates: tuple[CandidateSpec, ...]
    filled_from: str
    notices: tuple[str, ...]

    def with_its_pool(self, own: Problem) -> Problem:
        times = own.times and self.problem.times and (own.times[0], self.problem.times[1])
        return replace(own, pool=self.problem.pool, times=times)

    def run(self, workers: Workers, deadline: Deadline, span: tuple[float, float]) -> "JointSearch":
        problem, fits = self.problem, [CandidateFit(spec) for spec in self.candidates]
        joint = JointSearch(
            problem,
            problem.representations,
            workers,
            deadline,
            fits,
            title="all targets",
            span=span,
        )
        if fits:
            joint.fill(self.filled_from)
            try:
                race(joint)
            except KeyboardInterrupt:
                if not joint.in_blend():
                    raise
                joint.interrupted = True
        return joint


@dataclass
class JointSearch(Search):
    """A search over all targets, and what each target's own search takes from it."""

    _filled: Array = field(default_factory=lambda: np.empty(0))
    _shares: dict[bytes, Array] = field(default_factory=dict)

    @property
    def target(self) -> Several:
        assert isinstance(self.problem.target, Several)
        return self.problem.target

    def fill(self, representation: str) -> None:
        problem, view = self.problem, self.representations.empty_view()
        if np.isnan(problem.y).any():
            self.report("filling in the missing cells", 0)
            view = self.representations.view(find_representation(representation))
        data = self.workers.share(TrainingData.of(problem, view.labelled))
        run = replace(self.run_for("filling"), deadline=self.workers.deadline.part(_FILLING_TIME))
        tasks = [(data, self.target, fold, run) for fold in range(len(problem.folds))]
        self._filled = np.stack(self.workers.map(filled_outputs, tasks))

    def data(self, view: FittedRepresentation) -> TrainingData:
        return JointData(**vars(super().data(view)), target=self.target, filled=self._filled)

    def fits_for(self, position: int, own: Problem) -> list[CandidateFit]:
        """The shared fits, as candidates for the target at `position`."""
        known, last = ~np.isnan(self.problem.y[:, position]), answer(self.target, position)
        fits = []
        for shared in self.fits:
            fit = replace(shared, trained=None)
            if (trained := shared.trained) is not None:
                oof = last.apply(trained.oof[known] * self.target.spread + self.target.centre)
                members = tuple(chain(member, last) for member in trained.members)
                fit.record(Outcome(Trained(members, oof, None, trained.curve)), own)
            fits.append(replace(fit, status=shared.status, in_blend=shared.in_blend))
        return fits

    def pooled_blender(self, position: int, search: Search) -> Blender:
        """For the target at `position`, whose `search` holds the shared fits and then its own."""
        fits, n_shared = search.in_blend(), len(self.in_blend())
        if not n_shared:
            return search.blender(fits)
        known = np.flatnonzero(~np.isnan(self.problem.y[:, position]))

        def shares(rows: Array) -> Array:
            counted = np.ones(len(self.problem.y), bool)
            counted[known[search.problem.folds.scored]] = rows
            counted = counted[self.problem.folds.scored]
            if (key := counted.tobytes()) not in self._shares:
                self._shares[key] = self._blender.choose(None, counted).weights
            return np.pad(self._shares[key], (0, len(fits) - n_shared))

        return PooledBlender([fit.oof for fit in fits], search.problem.scorer, shares)

    def predictor(self, searches: list[Search], results: list[Result]) -> Operation:
        """Each candidate with a weight runs once, and each target's blend reads its columns."""
        blends = [result.blend for result in results if result.blend]
        shared, parts, width = self.in_blend(), [], 0
        starts, heads = {}, []
        for index, fit in enumerate(shared):
            if any(blend.weights[index] for blend in blends):
                parts.append(fit.operation(self.problem))
                starts[index], width = width, width + self.target.n_outputs
        for position, (search, blend) in enumerate(zip(searches, blends, strict=True)):
            answers = [answer(self.target, position, starts.get(i, 0)) for i in range(len(shared))]
            for index, fit in enumerate(search.in_blend()[len(shared) :], len(shared)):
                answers.append(Select(width + np.arange(blend.target.n_outputs)))
                if blend.weights[index]:
                    parts.append(fit.operation(search.problem))
                    width += blend.target.n_outputs
            heads.append(blend.operation(answers))
        return chain(Join(tuple(parts)), Join(tuple(heads)))

    @cached_property
    def _blender(self) -> Blender:
        return self.blender(self.in_blend())
