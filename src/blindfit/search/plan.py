"""What a fit will do. It is all decided here, before any training, and the stages carry it out."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from blindfit.findings.notices import no_column_varies, no_earlier_pool
from blindfit.findings.plan import TRAITS, Outline
from blindfit.learners.prior import FEWEST_TO_TEACH
from blindfit.problem.metrics import Metric
from blindfit.problem.problem import Problem
from blindfit.problem.rows import row_keys, sample_positions, stacked
from blindfit.problem.several import Several, naming
from blindfit.problem.several_reading import each_problem
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.memory import require_memory
from blindfit.runtime.threads import limited, thread_count
from blindfit.search import selection
from blindfit.search.blending.blend import Blender
from blindfit.search.blending.stack import Stacker
from blindfit.search.catalogue import PRESETS
from blindfit.search.chosen_labels import look_chosen
from blindfit.search.options import Options
from blindfit.search.pool import sampled_pool
from blindfit.search.profile import Profile
from blindfit.search.race import race
from blindfit.search.refinement import refine
from blindfit.search.sharing import Sharing
from blindfit.search.state import Search
from blindfit.search.teaching.clusters import ClusterTeaching
from blindfit.search.teaching.pool_models import PoolModels
from blindfit.search.teaching.prior import PriorTeaching
from blindfit.search.teaching.rare_class import RareClassTeaching
from blindfit.search.teaching.self_training import SelfTraining
from blindfit.search.teaching.stage import Teaching
from blindfit.search.teaching.views import ViewTeaching
from blindfit.search.traits import CandidateSpec, Condition

_POOL_CELLS, _STEPS_A_POOL_CELL, _GRAPH_ROWS = 40_000_000, 40, 5000
_COPIES_OF_THE_TABLE = 12
_REPEATED_SHARE, _CONFIRMING_LABELS = 0.7, 9
# Where a target has fewer of its cells than this, the shared fits learn mostly from guesses.
_MOSTLY_KNOWN = 0.75


def _blend_can_teach(profile: Profile) -> bool:
    return profile.scored and not profile.rare and not profile.needs_clusters


def _has_few_labels_and_plain_columns(profile: Profile) -> bool:
    is_plain = not (profile.sparse or profile.vectors or profile.mixed)
    return is_plain and profile.few_labels and profile.scored and not profile.rare


# The stages that learn from the pool, in their order, each with the problems that it is for.
TEACHING: dict[type[Teaching], Condition] = {
    PoolModels: _has_few_labels_and_plain_columns,
    SelfTraining: _blend_can_teach,
    ViewTeaching: lambda profile: profile.views and profile.few_labels and not profile.rare,
    RareClassTeaching: lambda profile: profile.rare,
    ClusterTeaching: lambda profile: profile.needs_clusters,
}


class Estimation(Enum):
    """How the score on new rows is estimated."""

    HELD_OUT = "held_out"  # from each labelled row, predicted without its label
    RANDOM_ROWS = "random_rows"  # likewise, from those that were drawn at random
    CHOSEN_ROWS = "chosen_rows"  # a guess, since too few were drawn at random
    FROM_POOL = "from_pool"  # a guess from the model's confidence on the pool: the rows are hard
    NONE = "none"  # no row can be held out


@dataclass(frozen=True)
class Plan:
    """What a fit will do for one target.

    Attributes:
        target: Its name among several; None if it is alone.
        given: Its problem, as the user gave it.
        problem: The same with the search's folds, its sample of the pool, and the metric by which
            candidates are compared.
        sharing: The stage that comes first and serves all targets, if there are several.
        candidates: Those that are fitted for this target alone.
        refines: Whether the time that is left goes to further seeds, settings and rounds.
        pools_weights: Whether its blend is pulled toward the one that suits all of the targets.
        pool_is_alike: Whether the pool and the labelled rows seem to be of one population.
    """

    target: str | None
    given: Problem
    problem: Problem
    profile: Profile
    sharing: Sharing | None
    candidates: tuple[CandidateSpec, ...]
    teaching: tuple[Teaching, ...]
    refines: bool
    blending: type[Blender]
    pools_weights: bool
    estimation: Estimation
    pool_is_alike: bool
    notices: tuple[str, ...]

    @property
    def metric(self) -> Metric:
        """That of the estimate."""
        return self.given.metric

    @property
    def hint_weight(self) -> float:
        """The part of a row's hint that counts beside the blend.

        On vectors the blend is strong, and has learned most of what the hints know from the pool.
        Only labels can show that a hint is right where it then disagrees.
        """
        profile = self.profile
        unconfirmed = 1 / (1 + (profile.rows / max(profile.classes, 1) / _CONFIRMING_LABELS) ** 2)
        return 1 - _REPEATED_SHARE * unconfirmed * (profile.vectors or profile.mixed)

    @property
    def stages(self) -> list[Callable[[Search], None]]:
        """The target's own, in order."""
        first = [stage for stage in self.teaching if not stage.needs_teacher]
        later = tuple(stage for stage in self.teaching if stage.needs_teacher)
        last = [partial(refine, teaching=later)] * self.refines
        return [*first, *[race] * bool(self.candidates or not first), *later, *last]


def make_plans(problem: Problem, options: Options, task: str) -> list[Plan]:
    """A plan for each target. `task` is that of the estimator."""
    options = replace(options, candidates=selection.as_list(options.candidates))
    if problem.schema.roles.tags and options.metric in (None, "f1_macro"):  # A mean over the tags.
        options = replace(options, metric="f1")
    with limited(thread_count(options.n_jobs)):
        if not isinstance(several := problem.target, Several):
            return [_plan(None, problem, look_chosen([problem])[0], options, None)]
        whole, plans = replace(problem, folds=problem.folds.covering()), []
        targets = each_problem(whole, options.metric, task)
        sharing = _sharing(whole, targets, options)
        as_alone = [_with_others_rows(own, whole) for own in targets]
        for k, is_chosen in enumerate(look_chosen(as_alone)):
            with naming(name := several.names[k]):
                own = (as_alone if is_chosen else targets)[k]
                plans.append(_plan(name, own, is_chosen, options, sharing))
        return plans


def _plan(
    target: str | None, given: Problem, is_chosen: bool, options: Options, sharing: Sharing | None
) -> Plan:
    problem = replace(given, folds=given.folds.covering())
    if options.cv is None or isinstance(options.cv, Integral):  # A user's folds stay as they are.
        problem = _learning_single_labels(problem)
    profile, is_best = Profile.of(problem, is_chosen), options.preset == "best"
    _require_memory(problem, profile)
    if profile.rare and options.metric is None:  # Accuracy cannot tell the candidates apart.
        problem = replace(problem, metric=problem.target.metric("average_precision"))

    estimation = _estimation(problem, profile)
    # Beside other targets, the shared fits stand in for most of a target's own search. Not so
    # after chosen labels, which rely on what the pool teaches.
    is_hard = profile.chosen and not profile.rare
    stand_in = None if is_best or is_hard else sharing
    specs, notices = _candidates(problem, profile, options, stand_in)

    teaches = selection.uses_preset(options) and bool(specs) and not stand_in
    if sharing and not (teaches and _can_be_taught(problem)):
        # With one pool, the targets can share their representations.
        problem, pool_notices = sharing.with_its_pool(problem), list(sharing.notices)
    else:
        problem, pool_notices = sampled_pool(problem, _pool_size(profile, options))
    teaches = teaches and _can_be_taught(problem)
    if teaches and profile.timed and not _has_earlier_pool(problem):
        teaches, notices = False, [*notices, no_earlier_pool()]
    stages = [
        stage.planned(profile, PRESETS[options.preset], specs)
        for stage, suits in TEACHING.items()
        if teaches and suits(profile)
    ]
    if profile.has_prior:
        stages.insert(0, PriorTeaching.planned(profile, PRESETS[options.preset], specs))
    students = [student for stage in stages for student in stage.students]
    shared = sharing.candidates if sharing else ()
    selection.require_distinct_names([*shared, *specs, *students])
    pools_weights = bool(shared) and profile.scored and not is_hard and not problem.metric.is_users
    stacks = profile.rare and profile.scored and not problem.metric.is_users
    return Plan(
        target=target,
        given=given,
        problem=problem,
        profile=profile,
        sharing=sharing,
        candidates=tuple(specs),
        teaching=tuple(stage for stage in stages if stage.students),
        refines=is_best and bool(options.time_limit and specs) and profile.scored and not sharing,
        blending=Stacker if stacks and not pools_weights else Blender,
        pools_weights=pools_weights,
        estimation=estimation,
        pool_is_alike=not pool_notices and not profile.chosen,
        notices=(*pool_notices, *notices),
    )


def _candidates(
    problem: Problem, profile: Profile, options: Options, stand_in: Sharing | None
) -> tuple[list[CandidateSpec], list[str]]:
    """Those that are fitted for the target alone, and notices."""
    specs: list[CandidateSpec] = []
    if profile.needs_prior:
        return specs, []
    if selection.uses_preset(options):
        specs = selection.preset_candidates(problem, profile, options.preset)
    if options.preset == "best":  # No specialist waits.
        specs = [replace(spec, needed_if=None) for spec in specs]
    if stand_in:
        has_gaps = len(problem.y) < _MOSTLY_KNOWN * len(stand_in.problem.y)
        specs = [
            spec
            for spec in specs
            if spec.per_target(profile)
            or (has_gaps and spec.shareable and spec.suits_very_few_labels)
        ]
    specs = selection.with_listed(specs, problem, options)
    if specs and all(spec.is_tuned for spec in specs):
        specs.append(selection.untuned_twin(specs[0]))
    if not _varies(problem):
        return [], [no_column_varies()]
    return selection.loadable(specs)


def _estimation(problem: Problem, profile: Profile) -> Estimation:
    if not profile.scored:
        return Estimation.NONE
    if problem.sample is not None:
        return Estimation.RANDOM_ROWS
    # A rare class is judged by its ranking, of which the model's confidence says little.
    if profile.chosen and not profile.rare:
        return Estimation.FROM_POOL
    is_chosen = profile.chosen or problem.at_random is not None
    return Estimation.CHOSEN_ROWS if is_chosen else Estimation.HELD_OUT


def _sharing(whole: Problem, targets: list[Problem], options: Options) -> Sharing:
    profile, specs = Profile.of(whole), []
    if selection.uses_preset(options) and _varies(whole):
        _require_memory(whole, profile)
        specs = selection.shared_candidates(whole, profile, targets, options.preset)
    problem, notices = sampled_pool(whole, _pool_size(profile, options))
    filled_from = "topics" if profile.sparse else "whitened" if profile.wide else "standard"
    return Sharing(problem, tuple(specs), filled_from, tuple(notices))


def _with_others_rows(own: Problem, whole: Problem) -> Problem:
    """Where the pool is small, with rows in it that only the other targets have labels for."""
    others = np.flatnonzero(~own.labelled[whole.labelled])
    others = others[sample_positions(len(others), _GRAPH_ROWS)]
    if not own.target.n_classes or own.times or len(others) <= own.pool.shape[0]:
        return own
    pool = stacked([own.pool, whole.X[others]])
    return replace(own, pool=pool, unlabeled=pool)


def _pool_size(profile: Profile, options: Options) -> int:
    cells = min(_POOL_CELLS, Deadline.after(options.time_limit).steps_left / _STEPS_A_POOL_CELL)
    rows = _GRAPH_ROWS if profile.rare or profile.needs_clusters else math.inf
    return int(min(rows, PRESETS[options.preset].pool, cells // max(profile.columns, 1)))


def _can_be_taught(problem: Problem) -> bool:
    has_classes = problem.target.n_classes > 0 and bool(np.ptp(problem.y))
    return has_classes and problem.pool.shape[0] >= FEWEST_TO_TEACH


def _has_earlier_pool(problem: Problem) -> bool:
    """In time order, a fold's students learn only from the rows before those that it scores."""
    allowed = problem.pool_by_fold()[problem.folds.held_out.any(axis=1)]
    return bool(allowed.sum(axis=1).max() >= FEWEST_TO_TEACH)


def _varies(problem: Problem) -> bool:
    """The first rows nearly always settle it, without a pass over the rest."""
    return any(len(set(row_keys(rows))) > 1 for rows in (problem.X[:20], problem.X))


def _require_memory(problem: Problem, profile: Profile) -> None:
    require_memory(
        4 * _COPIES_OF_THE_TABLE * len(problem.y) * profile.columns,
        f"Fitting {len(problem.y):,} labelled rows of {profile.columns:,} columns",
        "Use fewer rows or columns.",
    )


def _learning_single_labels(problem: Problem) -> Problem:
    """A fold can learn a class's only label or score it, but not both. So every fold learns it.

    If half of the classes are such, no row is scored.
    """
    if problem.target.classes is None or problem.times or not problem.folds.scored.any():
        return problem
    counted = problem.weights > 0
    counts = np.bincount(problem.y, counted)
    if (groups := problem.groups) is not None:  # Copies of its one label give a class no other.
        group, label = np.unique([groups[counted], problem.y[counted]], axis=1)
        is_shared = np.bincount(label, np.bincount(group)[group] > 1, len(counts)) > 0
        counts = np.where(is_shared, counts, np.bincount(label, minlength=len(counts)))
    if not (is_single := counts == 1).any():
        return problem
    if 2 * is_single.sum() >= np.count_nonzero(counts):
        is_single[:] = True
    return replace(problem, folds=problem.folds.always_training_on(is_single[problem.y]))


def outline(plans: list[Plan]) -> Outline:
    """The plans as plain data."""
    sharing = plans[0].sharing
    return Outline(_listed(sharing.candidates if sharing else ()), list(map(_data, plans)))


def _data(plan: Plan) -> dict[str, Any]:
    problem = plan.problem
    return {
        "target": plan.target,
        "task": problem.target.task,
        "n_labelled": len(problem.y),
        "n_unlabeled": problem.n_unlabeled,
        "n_pool": problem.pool.shape[0],
        "n_folds": int(problem.folds.held_out.any(axis=1).sum()),
        "traits": [trait for trait in TRAITS if getattr(plan.profile, trait)],
        "metric": plan.metric.name,
        "compared_by": problem.metric.name,
        "candidates": _listed(plan.candidates),
        "students": _listed(student for stage in plan.teaching for student in stage.students),
        "refines": plan.refines,
        "blend": plan.blending.kind,
        "pools_weights": plan.pools_weights,
        "estimate": plan.estimation.value,
        "notices": [*plan.given.notices, *plan.notices],
    }


def _listed(specs: Iterable[CandidateSpec]) -> list[dict[str, Any]]:
    return [
        {"name": spec.name, "description": spec.description, "waits": spec.waits} for spec in specs
    ]
