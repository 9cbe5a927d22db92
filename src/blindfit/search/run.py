"""Carry out the plans of a fit, for any number of targets, and keep what finishes in time."""

from contextlib import nullcontext
from itertools import pairwise

import numpy as np

from blindfit.errors import InputError
from blindfit.findings.notices import candidate_failed, interrupted, nothing_finished
from blindfit.learners.contract import Run
from blindfit.learners.linear import Constant
from blindfit.problem.problem import Problem
from blindfit.problem.several import naming
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers
from blindfit.runtime.threads import limited, thread_count
from blindfit.search.candidate_fit import CandidateFit, Outcome, Status
from blindfit.search.conclusion import conclude
from blindfit.search.hints import joined_with_hints
from blindfit.search.options import Options
from blindfit.search.plan import Plan, make_plans
from blindfit.search.result import Results
from blindfit.search.state import Search
from blindfit.search.traits import CandidateSpec

# Roughly what the blend, the estimate and the error bars take.
_FINISHING_STEPS, _STEPS_A_CELL, _STEPS_FOR_A_SCORER, _STEPS_A_FURTHER_TARGET = 6e6, 25, 5e7, 4e6
_SHARED_TIME, _SHARED_PROGRESS = 0.7, 0.5
_CONSTANT = CandidateSpec(
    None, Constant(), name="constant", description="The same answer for every row"
)


def run_search(problem: Problem, options: Options, task: str, deadline: Deadline) -> Results:
    """For each target, the best blend that can be found by `deadline` or until Ctrl-C.

    `task` is that of the estimator.
    """
    return carry_out(make_plans(problem, options, task), options.n_jobs, deadline)


def carry_out(plans: list[Plan], n_jobs: int | None, deadline: Deadline) -> Results:
    threads, training = thread_count(n_jobs), _training_deadline(plans, deadline)
    with limited(threads), Workers(threads, training) as workers:
        joint, searches, results = None, list[Search](), []
        if sharing := plans[0].sharing:
            workers.deadline = training.part(_SHARED_TIME)
            joint = sharing.run(workers, deadline, (0.0, _SHARED_PROGRESS))
        marks = np.linspace(_SHARED_PROGRESS if joint else 0, 1, len(plans) + 1).tolist()
        for position, (plan, span) in enumerate(zip(plans, pairwise(marks), strict=True)):
            workers.deadline = training.part(1 / (len(plans) - position))
            search = _search(plan, workers, deadline, joint)
            search.interrupted = any(other and other.interrupted for other in [joint, *searches])
            searches.append(search)
            with nullcontext() if plan.target is None else naming(plan.target):
                _train(search, plan, joint.fits_for(position, plan.problem) if joint else [], span)
        for position, (plan, search) in enumerate(zip(plans, searches, strict=True)):
            search.span = (1.0, 1.0)
            search.report("blending", 1.0)
            if joint and plan.pools_weights:
                blender = joint.pooled_blender(position, search)
            else:
                blender = search.blender(search.in_blend())
            result = conclude(search, plan, blender)
            results.append(joined_with_hints(result, search, plan.hint_weight))
    predictor = joint.predictor(searches, results) if joint else results[0].predictor
    return Results(predictor, [plan.given for plan in plans], results)


def _training_deadline(plans: list[Plan], deadline: Deadline) -> Deadline:
    """A moment early enough for the rest of the fit to end by `deadline`."""
    cells = sum(len(plan.problem.y) * plan.problem.target.n_outputs for plan in plans)
    steps = _FINISHING_STEPS + _STEPS_A_CELL * cells
    steps += _STEPS_FOR_A_SCORER * any(plan.metric.is_users for plan in plans)
    return deadline.leaving(_STEPS_A_FURTHER_TARGET * (len(plans) - 1), 0.3).leaving(steps, 0.4)


def _search(plan: Plan, workers: Workers, deadline: Deadline, joint: Search | None) -> Search:
    problem = owner = plan.problem
    if joint and problem.X is joint.problem.X and problem.pool is joint.problem.pool:
        owner = joint.problem  # The rows are the same, so each representation is fitted once.
    return Search(
        problem,
        owner.representations,
        workers,
        deadline,
        [CandidateFit(spec) for spec in plan.candidates],
        plan.blending,
        plan.pool_is_alike,
        list(plan.notices),
        plan.target,
    )


def _train(
    search: Search, plan: Plan, shared: list[CandidateFit], span: tuple[float, float]
) -> None:
    """Run the stages. However they end, the search then has a model and says what is missing."""
    has_model = any(fit.in_blend for fit in shared)
    if not (has_model and (search.interrupted or search.workers.deadline.passed)):
        spans = pairwise(np.linspace(*span, len(plan.stages) + 1).tolist())
        try:
            for stage in plan.stages:
                search.span = next(spans)
                stage(search)
                if not search.in_blend():
                    break
                search.workers.deadline.check()
        except TimeoutError:
            pass
        except KeyboardInterrupt:
            if not has_model and not search.in_blend():
                raise
            search.interrupted = True
    search.fits = shared + search.fits
    if search.interrupted:
        search.notices.append(interrupted())
    for fit in search.fits:
        if fit.status in (Status.NOT_STARTED, Status.TRAINING):
            fit.status = Status.INTERRUPTED if search.interrupted else Status.OUT_OF_TIME
    failures = [f"{f.spec.name} {f.status_text}" for f in search.fits if f.status is Status.FAILED]
    if failures and len(failures) == len(search.fits) and not search.in_blend():
        raise InputError(f"Every candidate failed, so there is no model: {'; '.join(failures)}")
    search.notices += [candidate_failed(failure) for failure in failures]
    if not search.in_blend():
        _fall_back_on_a_constant(search)


def _fall_back_on_a_constant(search: Search) -> None:
    if any(fit.status is Status.OUT_OF_TIME for fit in search.fits):
        search.notices.append(nothing_finished())
    view = search.representations.empty_view()
    constant = CandidateFit(_CONSTANT, view=view)
    constant.record(Outcome(_CONSTANT.learner.train(search.data(view), Run())), search.problem)
    search.fits.append(constant)
