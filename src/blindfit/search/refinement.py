"""Spend the rest of a time limit on further seeds, settings and rounds.

Each new result is averaged into the candidate that it came from. So the blend never has more
candidates to choose from, and the few labels are not asked more questions.
"""

from dataclasses import replace

import numpy as np

from blindfit.findings.notices import ended_early
from blindfit.inference.composite import Mean
from blindfit.learners.contract import Trained
from blindfit.search.candidate_fit import CandidateFit, Outcome, attempt
from blindfit.search.state import Search
from blindfit.search.teaching.stage import Teaching

_SMALLEST_GAIN, _PATIENCE = 0.005, 2
# Each pass makes the model larger, and the next adds less to a mean.
_MOST_PASSES = 8


def refine(search: Search, teaching: tuple[Teaching, ...]) -> None:
    """Raises `TimeoutError` at the deadline. If it ends before that, a notice says why."""
    least, idle = _error(search), 0
    for number in range(1, _MOST_PASSES + 1):
        search.report(f"trying further settings, pass {number}", 1.0)
        _vary_settings(search, number)
        for stage in teaching:
            _teach_again(search, stage, number)
        search.workers.deadline.check()
        error = _error(search)
        idle = 0 if error < (1 - _SMALLEST_GAIN) * least else idle + 1
        least = min(least, error)
        if idle == _PATIENCE:
            break
    search.notices.append(ended_early(number, _PATIENCE * (idle == _PATIENCE), _SMALLEST_GAIN))


def _error(search: Search) -> float:
    members = search.in_blend()
    return search.error(search.blend_of(members).apply([member.oof for member in members]))


def _vary_settings(search: Search, number: int) -> None:
    members, varied, tasks = search.in_blend(), [], []
    for member, weight in zip(members, search.blend_of(members).weights, strict=True):
        spec, run = member.spec, search.run_for(f"{member.spec.name} {number}")
        if weight and spec.varied is not None and member.view is not None:
            factors = 2 ** np.random.default_rng(run.seed).uniform(-1, 1, 3)
            learner = spec.varied(spec.learner, *factors.tolist())
            varied.append(member)
            tasks.append((learner.train, search.workers.share(search.data(member.view)), run, 1.0))
    for position, outcome in search.workers.run(attempt, tasks):
        _average_in(search, varied[position], outcome, 1 / (number + 1))


def _teach_again(search: Search, stage: Teaching, number: int) -> None:
    """New students, on a longer course under today's blend, count as much as all before them."""
    if (longer := stage.lengthened(number + 1)) is None:
        return
    known = {fit.spec.name: fit for fit in search.fits}
    again = replace(search, fits=list(search.fits), notices=[], generation=number)
    longer(again)
    for student in again.fits[len(known) :]:
        if (earlier := known.get(student.spec.name)) and earlier.in_blend:
            _average_in(search, earlier, Outcome(student.trained, student.seconds), 0.5)


def _average_in(search: Search, fit: CandidateFit, outcome: Outcome, share: float) -> None:
    old, new, shares = fit.trained, outcome.trained, np.array([1 - share, share])
    is_whole = new is not None and new.state is None
    if old and new and is_whole and np.isfinite(new.oof[search.problem.folds.scored]).all():
        members = tuple(Mean(pair, shares) for pair in zip(old.members, new.members, strict=True))
        both = Trained(members, old.oof + share * (new.oof - old.oof), None, old.curve)
        fit.record(replace(outcome, trained=both), search.problem)
