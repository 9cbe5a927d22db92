"""The search for several targets: one race for all, a short one for each, and a blend for each."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Trained, TrainingData
from blindfit.learners.together import JointData, answer
from blindfit.problem.problem import Problem
from blindfit.problem.representations import View
from blindfit.problem.several import Several, naming
from blindfit.problem.several_reading import each_problem
from blindfit.runtime import progress
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers
from blindfit.runtime.threads import limited, thread_count
from blindfit.search.blending.blend import Blend, Blender
from blindfit.search.catalogue import CANDIDATES, PRESETS, is_wide
from blindfit.search.contender import Contender, Outcome
from blindfit.search.estimate import estimate
from blindfit.search.options import Options
from blindfit.search.pool import choose_pool
from blindfit.search.profile import Profile
from blindfit.search.race import race
from blindfit.search.representations import find_representation
from blindfit.search.result import Result
from blindfit.search.selection import DEFAULT, listed_candidates, select_candidates
from blindfit.search.several.catalogue import runs_alone, shared_contenders
from blindfit.search.several.filling import filled_outputs
from blindfit.search.several.pooling import PooledBlender
from blindfit.search.state import Search
from blindfit.search.stopping import keeping_what_finished, training_deadline
from blindfit.search.teaching.self_training import self_train

# Under a time limit: the share for the race of all targets, and of that, for filling cells in.
_SHARED_TIME, _FILLING_TIME = 0.7, 0.3
_FINISHING_SECONDS_A_TARGET = 0.3


@dataclass(frozen=True)
class Results:
    """`predictor` gives the outputs of all targets side by side, in place of each result's own."""

    predictor: Operation
    problems: list[Problem]
    results: list[Result]


@dataclass
class _Part(Search):
    """A search that takes up `span` of the whole."""

    title: str = ""
    span: tuple[float, float] = (0.0, 0.5)

    def report(self, stage: str, fraction: float) -> None:
        start, end = self.span
        progress.report(f"{self.title}: {stage}", start + fraction * (end - start))


@dataclass
class _Joint(_Part):
    filled: Array = field(default_factory=lambda: np.empty(0))

    @property
    def target(self) -> Several:
        assert isinstance(self.problem.target, Several)
        return self.problem.target

    def data(self, view: View) -> TrainingData:
        return JointData(**vars(super().data(view)), target=self.target, filled=self.filled)


def run_several(problem: Problem, options: Options, task: str, deadline: Deadline) -> Results:
    """As `run_search`. `task` is that of the estimator."""
    problem = replace(problem, folds=problem.folds.covering())
    threads = thread_count(options.n_jobs)
    options = replace(options, candidates=listed_candidates(options.candidates))
    finishing = min(_FINISHING_SECONDS_A_TARGET * problem.y.shape[1], 0.3 * deadline.remaining)
    training = training_deadline(problem, Deadline(deadline.at - finishing))
    with limited(threads), Workers(threads, training.part(_SHARED_TIME)) as workers:
        preset = PRESETS[options.preset]
        joint = _Joint(problem, Profile.of(problem), preset, workers, deadline, title="all targets")
        choose_pool(joint, options.time_limit)
        problems = each_problem(joint.problem, options.metric, task)
        searches = [_own_search(joint, k, own, options) for k, own in enumerate(problems)]
        if any(isinstance(c, str) and c == DEFAULT for c in options.candidates):
            _race_together(joint, problems, options)
        for position, search in enumerate(searches):
            workers.deadline = training.part(1 / (len(searches) - position))
            search.interrupted = any(other.interrupted for other in [joint, *searches])
            with naming(search.title):
                _race_alone(search, joint, position)
        joint.report("blending", 2.0)
        common = _common_shares(joint)
        blends, results = [], []
        for position, (search, own) in enumerate(zip(searches, problems, strict=True)):
            blender = _blender(search, joint, position, common)
            blends.append(blender.choose())
            results.append(estimate(search, blender, blends[-1], own.metric))
        return Results(_predictor(joint, searches, blends), problems, results)


def _own_search(joint: _Joint, position: int, problem: Problem, options: Options) -> _Part:
    """The user's candidates and the few of the preset's that run alone; with "best", all."""
    if options.metric is None and problem.target.is_rare(problem.y, problem.weights):
        problem = replace(problem, metric=problem.target.metric("average_precision"))
    name, step = joint.target.names[position], 0.5 / len(joint.target.names)
    table = replace(Profile.of(problem), rare=0, handful=False)
    search = _Part(problem, table, joint.preset, joint.workers, joint.deadline, title=name)
    search.span = (0.5 + step * position, 0.5 + step * (position + 1))
    with naming(name):
        select_candidates(search, options)
    if search.self_trains and options.preset != "best":
        share, search.self_trains = len(problem.y) / len(joint.problem.y), False
        names = {contender.candidate.name for contender in search.contenders} & set(CANDIDATES)
        left_out = {each for each in names if not runs_alone(each, table, share)}
        left_out -= {str(getattr(given, "name", given)) for given in options.candidates}
        search.contenders = [c for c in search.contenders if c.candidate.name not in left_out]
    if search.self_trains:
        choose_pool(search, options.time_limit)
    if search.problem.X is joint.problem.X and not search.self_trains:
        vars(search.problem)["representations"] = joint.problem.representations
    return search


def _race_together(joint: _Joint, problems: list[Problem], options: Options) -> None:
    select_candidates(joint, replace(options, candidates=None))
    classes = sum(own.target.n_classes > 0 for own in problems)
    amounts = any(not own.target.n_classes and own.y.min() >= 0 for own in problems)
    joint.self_trains = False
    joint.contenders = shared_contenders(
        joint, replace(joint.table, classes=classes, skewed=amounts)
    )
    if joint.contenders:
        joint.filled = _filled(joint)
        try:
            race(joint)
        except KeyboardInterrupt:
            if not joint.in_blend():
                raise
            joint.interrupted = True


def _filled(joint: _Joint) -> Array:
    problem, table, views = joint.problem, joint.table, joint.problem.representations
    view = views.empty_view()
    if np.isnan(problem.y).any():
        joint.report("filling in the missing cells", 0)
        space = "topics" if table.sparse else "whitened" if is_wide(table) else "standard"
        view = views.view(find_representation(space))
    data = joint.workers.share(TrainingData.of(problem, view.labelled))
    run = replace(joint.run_for("filling"), deadline=joint.workers.deadline.part(_FILLING_TIME))
    tasks = [(data, joint.target, fold, run) for fold in range(len(problem.folds))]
    return np.stack(joint.workers.map(filled_outputs, tasks))


def _race_alone(search: _Part, joint: _Joint, position: int) -> None:
    """Afterwards the target's contenders are the shared ones, then its own."""
    shared = [_for_one_target(c, joint, position, search.problem) for c in joint.contenders]
    has_model = any(contender.in_blend for contender in shared)
    search.notices = [*joint.notices, *search.notices]
    with keeping_what_finished(search):
        try:
            if search.interrupted and has_model:
                raise KeyboardInterrupt  # Each target's summary tells of it.
            if not (has_model and search.workers.deadline.passed):
                race(search)
                self_train(search)
        finally:
            search.contenders = shared + search.contenders


def _for_one_target(shared: Contender, joint: _Joint, position: int, own: Problem) -> Contender:
    contender, target = replace(shared, trained=None), joint.target
    if shared.trained is not None:
        known, last = ~np.isnan(joint.problem.y[:, position]), answer(target, position)
        oof = last.apply(shared.trained.oof[known] * target.spread + target.centre)
        members = tuple(chain(member, last) for member in shared.trained.members)
        contender.record(Outcome(Trained(members, oof, None, shared.trained.curve), 0.0), own)
    return replace(contender, status=shared.status, in_blend=shared.in_blend)


def _common_shares(joint: _Joint) -> Callable[[bytes], Array]:
    """From a mask of the scored rows, as bytes, to the shares that suit all targets there."""
    blender = cache(lambda: joint.blender(joint.in_blend()))
    return cache(lambda rows: blender().choose(None, np.frombuffer(rows, bool)).weights)


def _blender(
    search: Search, joint: _Joint, position: int, common: Callable[[bytes], Array]
) -> Blender:
    members, scorer = search.in_blend(), search.problem.scorer
    if not joint.in_blend() or scorer.metric.is_users:
        return search.blender(members)
    known = ~np.isnan(joint.problem.y[joint.problem.folds.scored, position])

    def shares(rows: Array) -> Array:
        counted = np.ones(len(known), bool)
        counted[known] = rows
        return np.pad(common(counted.tobytes()), (0, len(members) - len(joint.in_blend())))

    return PooledBlender([member.oof for member in members], scorer, shares)


def _predictor(joint: _Joint, searches: list[_Part], blends: list[Blend]) -> Operation:
    """Each candidate with a weight runs once, and each target's blend reads its columns."""
    shared, parts, width = joint.in_blend(), [], 0
    starts, heads = {}, []
    for index, contender in enumerate(shared):
        if any(blend.weights[index] for blend in blends):
            parts.append(contender.operation(joint.problem))
            starts[index], width = width, width + joint.target.n_outputs
    for position, (search, blend) in enumerate(zip(searches, blends, strict=True)):
        answers = [answer(joint.target, position, starts.get(i, 0)) for i in range(len(shared))]
        for index, contender in enumerate(search.in_blend()[len(shared) :], len(shared)):
            answers.append(Select(width + np.arange(blend.target.n_outputs)))
            if blend.weights[index]:
                parts.append(contender.operation(search.problem))
                width += blend.target.n_outputs
        heads.append(blend.operation(answers))
    return chain(Join(tuple(parts)), Join(tuple(heads)))
