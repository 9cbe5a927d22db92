"""Spend the rest of a time limit on further seeds, settings and rounds.

Each new result is averaged into the candidate that it came from. So the blend never has more
candidates to choose from, and the few labels are not asked more questions.
"""

from dataclasses import replace

import numpy as np

from blindfit.inference.composite import Mean
from blindfit.learners.boosting import Boosting
from blindfit.learners.contract import Learner, Trained
from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.nets import Nets
from blindfit.search.catalogue import CANDIDATES
from blindfit.search.contender import Contender, Outcome, attempt
from blindfit.search.state import Search
from blindfit.search.teaching.self_training import self_train

_SMALLEST_GAIN, _PATIENCE = 0.005, 2
# Each pass makes the model larger, and the next adds less to a mean.
_MOST_PASSES = 8


def go_further(search: Search) -> None:
    """Raises `TimeoutError` at the deadline. If it ends before that, a notice says why."""
    if not search.in_blend() or not len(search.problem.scorer.y):
        return
    least, idle = _error(search), 0
    for number in range(1, _MOST_PASSES + 1):
        search.report(f"trying further settings, pass {number}", 1.0)
        _vary_settings(search, number)
        _teach_again(search, number)
        search.workers.deadline.check()
        error = _error(search)
        idle = 0 if error < (1 - _SMALLEST_GAIN) * least else idle + 1
        least = min(least, error)
        if idle == _PATIENCE:
            break
    reason = f"the last {_PATIENCE} each lowered the validation error by under {_SMALLEST_GAIN:.1%}"
    search.notices.append(
        f"The search ended before the time limit, after {number} passes of further settings: "
        f"{reason if idle == _PATIENCE else 'more would add size and little else'}. More labels "
        "would help more than more time."
    )


def _error(search: Search) -> float:
    members = search.in_blend()
    return search.error(search.blend_of(members).apply([member.oof for member in members]))


def _vary_settings(search: Search, number: int) -> None:
    members, varied, tasks = search.in_blend(), [], []
    for member, weight in zip(members, search.blend_of(members).weights, strict=True):
        name, run = member.candidate.name, search.run_for(f"{member.candidate.name} {number}")
        learner = _variant(member.candidate.learner, np.random.default_rng(run.seed))
        if weight and name in CANDIDATES and learner is not None and member.view is not None:
            varied.append(member)
            tasks.append((learner.train, search.workers.share(search.data(member.view)), run, 1.0))
    for position, outcome in search.workers.run(attempt, tasks):
        _average_in(search, varied[position], outcome, 1 / (number + 1))


def _variant(learner: Learner, rng: np.random.Generator) -> Learner | None:
    """None for a learner that tunes itself and draws nothing at random."""
    first, second, third = (2 ** rng.uniform(-1, 1, 3)).tolist()
    if isinstance(learner, Nets):
        return replace(
            learner,
            input_noise=learner.input_noise * first**0.5,
            weight_decay=learner.weight_decay * second,
            learning_rate=learner.learning_rate * third,
        )
    if isinstance(learner, Boosting):
        return replace(
            learner,
            column_share=min(1.0, learner.column_share * first),
            min_leaf_rows=round(learner.min_leaf_rows * second),
            random_splits=third > 1,
        )
    if isinstance(learner, ExtraTrees):
        return replace(learner, column_power=min(1.0, learner.column_power * first**0.5))
    return None


def _teach_again(search: Search, number: int) -> None:
    """New students, on a longer course under today's blend, count as much as all before them."""
    known = {contender.candidate.name: contender for contender in search.contenders}
    again = replace(search, contenders=list(search.contenders), notices=[], generation=number)
    again.preset = replace(search.preset, rounds=search.preset.rounds * (number + 1))
    self_train(again)
    for student in again.contenders[len(known) :]:
        if (earlier := known.get(student.candidate.name)) and earlier.in_blend:
            _average_in(search, earlier, Outcome(student.trained, student.seconds), 0.5)


def _average_in(search: Search, contender: Contender, outcome: Outcome, share: float) -> None:
    old, new, shares = contender.trained, outcome.trained, np.array([1 - share, share])
    is_whole = new is not None and new.state is None
    if old and new and is_whole and np.isfinite(new.oof[search.problem.folds.scored]).all():
        members = tuple(Mean(pair, shares) for pair in zip(old.members, new.members, strict=True))
        both = Trained(members, old.oof + share * (new.oof - old.oof), None, old.curve)
        contender.record(replace(outcome, trained=both), search.problem)
