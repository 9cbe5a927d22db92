"""Give every candidate a part of its budget, drop those clearly behind, finish the others."""

import math
import time
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from blindfit.runtime.deadline import Deadline
from blindfit.search.candidate_fit import CandidateFit, Outcome, Status, attempt
from blindfit.search.state import Search

FIRST_BUDGET = 0.35
# So that even a very short time limit gives a model that learned something.
_GRACE_SECONDS = 1.5
# Under a time limit, one candidate may take this much of what is left while others wait.
_TIME_SHARE = 0.5


def race(search: Search) -> None:
    """Train `search.fits`."""
    shared: dict[int, Any] = {}
    waves = _waves(search)
    for number, wave in enumerate(waves):
        deadline = search.workers.deadline
        is_first = number == 0 and math.isfinite(deadline.at)
        ready = [c for c in wave if _represent(search, c, Deadline() if is_first else deadline)]
        if is_first and deadline.remaining < _GRACE_SECONDS:
            deadline = Deadline.after(_GRACE_SECONDS)
        span = (number / len(waves) / 2, (number + 1) / len(waves) / 2)
        patience = 1.0 if number == len(waves) - 1 else _TIME_SHARE
        _advance(search, ready, FIRST_BUDGET, shared, span, deadline, patience)
    if search.problem.folds.scored.any() and not search.workers.deadline.passed:
        _drop_stragglers(search)
    unfinished = [fit for fit in search.fits if fit.status is Status.TRAINING]
    # The slowest go first, so that no core waits long at the end.
    unfinished.sort(key=lambda fit: -fit.seconds)
    unfinished = _called_up(search) + unfinished
    _advance(search, unfinished, 1.0, shared, (0.5, 1.0), search.workers.deadline, 1.0)
    for fit in unfinished:
        if fit.status is Status.TRAINING:
            fit.status = Status.OUT_OF_TIME


def _waves(search: Search) -> list[list[CandidateFit]]:
    """Under a time limit the first candidate runs alone, then a few at a time.

    So the representations of later candidates cannot use up the time of earlier ones.
    """
    starters = [fit for fit in search.fits if not fit.spec.waits and not fit.is_student]
    first, rest, size = starters[:1], starters[1:], 2 * search.workers.threads
    if math.isinf(search.deadline.at):
        return [starters]
    return [first, *(rest[at : at + size] for at in range(0, len(rest), size))]


def _called_up(search: Search) -> list[CandidateFit]:
    """The specialists for which the others' errors show a need."""
    waiting = [fit for fit in search.fits if fit.spec.waits]
    if not waiting or search.workers.deadline.passed:
        return []
    scorer, skills = search.problem.scorer, defaultdict[str, float](float)
    if len(scorer.y):
        truth = scorer.target.matrix(scorer.y)
        constant = search.error(np.tile(truth.mean(axis=0), (len(truth), 1))) or 1
        skills |= {c.spec.name: 1 - search.error(c.oof) / constant for c in search.in_blend()}
    for fit in waiting:
        if fit.spec.needed_if and not fit.spec.needed_if(skills):
            fit.status = Status.NOT_NEEDED
    needed = (fit for fit in waiting if fit.status is not Status.NOT_NEEDED)
    return [c for c in needed if _represent(search, c, search.workers.deadline)]


def _represent(search: Search, fit: CandidateFit, deadline: Deadline) -> bool:
    search.report(f"fitting the representation of {fit.spec.name}", 0)
    start = time.perf_counter()
    try:
        deadline.check()
        fit.view = search.view(fit.spec, deadline.part(_TIME_SHARE))
    except Exception as error:
        fit.record(Outcome.of_error(error), search.problem)
    fit.seconds += time.perf_counter() - start
    return fit.view is not None


def _advance(
    search: Search,
    fits: list[CandidateFit],
    budget: float,
    shared: dict[int, Any],
    span: tuple[float, float],
    deadline: Deadline,
    time_share: float,
) -> None:
    tasks = []
    for fit in fits:
        view, spec = fit.view, fit.spec
        assert view is not None
        if id(view) not in shared:
            shared[id(view)] = search.workers.share(search.data(view))
        run = replace(search.run_for(spec.name, budget), deadline=deadline)
        tasks.append((spec.learner.train, shared[id(view)], run, time_share, fit.trained))
    for done, (position, outcome) in enumerate(search.workers.run(attempt, tasks), 1):
        fits[position].record(outcome, search.problem)
        fraction = span[0] + (span[1] - span[0]) * done / len(tasks)
        search.report(f"trained {fits[position].spec.name}", fraction)


def _drop_stragglers(search: Search) -> None:
    """Drop a half-trained candidate that adds nothing and is clearly behind the best such one.

    Finished candidates are no yardstick: they have had all of their budget. Nor are tuned ones.
    """
    fits = search.in_blend()
    running = [fit for fit in fits if fit.status is Status.TRAINING and not fit.spec.is_tuned]
    if len(running) < 2:
        return
    scorer, weights = search.problem.scorer, search.blend_of(fits).weights
    leader = max(running, key=lambda fit: fit.merit)
    for fit, weight in zip(fits, weights, strict=True):
        is_idle = fit.status is Status.TRAINING and not weight
        if is_idle and scorer.rough_gain(leader.oof, fit.oof).low > 0:
            fit.status, fit.in_blend = Status.DROPPED, False
