"""Give every candidate a part of its budget, drop those clearly behind, finish the others."""

import math
import time
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from blindfit.runtime.deadline import Deadline
from blindfit.search.contender import OUT_OF_TIME, Contender, attempt, failure_of
from blindfit.search.state import Search

FIRST_BUDGET = 0.35
# So that even a very short time limit gives a model that learned something.
_GRACE_SECONDS = 1.5
# Under a time limit, one candidate may take this much of what is left while others wait.
_TIME_SHARE = 0.5


def race(search: Search) -> None:
    """Train `search.contenders`."""
    shared: dict[int, Any] = {}
    share, waves = 0.5 if search.self_trains else 1.0, _waves(search)
    for number, wave in enumerate(waves):
        deadline = search.workers.deadline
        is_first = number == 0 and math.isfinite(deadline.at)
        ready = [c for c in wave if _represent(search, c, Deadline() if is_first else deadline)]
        if is_first and deadline.remaining < _GRACE_SECONDS:
            deadline = Deadline.after(_GRACE_SECONDS)
        span = (share / 2 * number / len(waves), share / 2 * (number + 1) / len(waves))
        patience = 1.0 if number == len(waves) - 1 else _TIME_SHARE
        _advance(search, ready, FIRST_BUDGET, shared, span, deadline, patience)
    if search.problem.folds.scored.any() and not search.workers.deadline.passed:
        _drop_stragglers(search)
    unfinished = [contender for contender in search.contenders if contender.status == "training"]
    # The slowest go first, so that no core waits long at the end.
    unfinished.sort(key=lambda contender: -contender.seconds)
    unfinished = _called_up(search) + unfinished
    _advance(search, unfinished, 1.0, shared, (share / 2, share), search.workers.deadline, 1.0)
    for contender in unfinished:
        if contender.status == "training":
            contender.status = OUT_OF_TIME


def _waves(search: Search) -> list[list[Contender]]:
    """Under a time limit the first candidate runs alone, then a few at a time.

    So the representations of later candidates cannot use up the time of earlier ones.
    """
    starters = [contender for contender in search.contenders if contender.sign is None]
    first, rest, size = starters[:1], starters[1:], 2 * search.workers.threads
    if math.isinf(search.deadline.at):
        return [starters]
    return [first, *(rest[at : at + size] for at in range(0, len(rest), size))]


def _called_up(search: Search) -> list[Contender]:
    """The specialists for which the others' errors show a need."""
    waiting = [contender for contender in search.contenders if contender.sign is not None]
    if not waiting or search.workers.deadline.passed:
        return []
    scorer, skills = search.problem.scorer, defaultdict[str, float](float)
    if len(scorer.y):
        truth = scorer.target.matrix(scorer.y)
        constant = search.error(np.tile(truth.mean(axis=0), (len(truth), 1))) or 1
        skills |= {c.candidate.name: 1 - search.error(c.oof) / constant for c in search.in_blend()}
    for contender in waiting:
        if contender.sign is not None and not contender.sign(skills):
            contender.status = "not needed"
    needed = (contender for contender in waiting if contender.status != "not needed")
    return [c for c in needed if _represent(search, c, search.workers.deadline)]


def _represent(search: Search, contender: Contender, deadline: Deadline) -> bool:
    search.report(f"fitting the representation of {contender.candidate.name}", 0)
    start = time.perf_counter()
    try:
        deadline.check()
        contender.view = search.view(contender.candidate, deadline.part(_TIME_SHARE))
    except Exception as error:
        contender.status = failure_of(error)
    contender.seconds += time.perf_counter() - start
    return contender.view is not None


def _advance(
    search: Search,
    contenders: list[Contender],
    budget: float,
    shared: dict[int, Any],
    span: tuple[float, float],
    deadline: Deadline,
    time_share: float,
) -> None:
    tasks = []
    for contender in contenders:
        view, candidate = contender.view, contender.candidate
        assert view is not None
        if id(view) not in shared:
            shared[id(view)] = search.workers.share(search.data(view))
        run = replace(search.run_for(candidate.name, budget), deadline=deadline)
        tasks.append(
            (candidate.learner.train, shared[id(view)], run, time_share, contender.trained)
        )
    for done, (position, outcome) in enumerate(search.workers.run(attempt, tasks), 1):
        contenders[position].record(outcome, search.problem)
        fraction = span[0] + (span[1] - span[0]) * done / len(tasks)
        search.report(f"trained {contenders[position].candidate.name}", fraction)


def _drop_stragglers(search: Search) -> None:
    """Drop a half-trained candidate that adds nothing and is clearly behind the best such one.

    Finished candidates are no yardstick: they have had all of their budget.
    """
    contenders = search.in_blend()
    running = [contender for contender in contenders if contender.status == "training"]
    if len(running) < 2:
        return
    scorer, weights = search.problem.scorer, search.blend_of(contenders).weights
    leader = max(running, key=lambda contender: contender.merit)
    for contender, weight in zip(contenders, weights, strict=True):
        is_idle = contender.status == "training" and not weight
        if is_idle and scorer.rough_gain(leader.oof, contender.oof).low > 0:
            contender.status, contender.in_blend = "dropped early", False
