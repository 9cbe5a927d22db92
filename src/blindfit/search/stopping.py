"""When training stops, and what is left if it stops early."""

from collections.abc import Iterator
from contextlib import contextmanager

from blindfit.errors import InputError
from blindfit.learners.constant import Constant
from blindfit.learners.contract import Run
from blindfit.problem.problem import Problem
from blindfit.runtime.deadline import Deadline
from blindfit.search.candidate import Candidate
from blindfit.search.contender import OUT_OF_TIME, Contender, Outcome
from blindfit.search.state import Search

# Roughly what the blend, the estimate and the error bars take on a slow core.
_FINISHING_SECONDS, _SECONDS_A_CELL, _SECONDS_FOR_A_SCORER = 0.5, 2e-6, 4.0
_LARGEST_FINISHING_SHARE = 0.4


def training_deadline(problem: Problem, deadline: Deadline) -> Deadline:
    """A moment early enough for the rest of the fit to end by `deadline`."""
    seconds = _FINISHING_SECONDS + _SECONDS_A_CELL * len(problem.y) * problem.target.n_outputs
    seconds += _SECONDS_FOR_A_SCORER * problem.metric.is_users
    return Deadline(deadline.at - min(seconds, _LARGEST_FINISHING_SHARE * deadline.remaining))


@contextmanager
def keeping_what_finished(search: Search) -> Iterator[None]:
    """After the block the search has a model, however the block ended, and says what is missing."""
    try:
        yield
    except TimeoutError:
        pass
    except KeyboardInterrupt:
        if not search.in_blend():
            raise
        search.interrupted = True
        search.notices.append("The fit was interrupted: this is the best model so far.")
    for contender in search.contenders:
        if contender.status in ("not started", "training"):
            contender.status = "interrupted" if search.interrupted else OUT_OF_TIME
    failures = [
        f"{contender.candidate.name} {contender.status}"
        for contender in search.contenders
        if contender.status.startswith("failed")
    ]
    if failures and len(failures) == len(search.contenders) and not search.in_blend():
        raise InputError(f"Every candidate failed, so there is no model: {'; '.join(failures)}")
    search.notices += [
        f"Candidate {failure.rstrip('.')}. The fit went on without it." for failure in failures
    ]
    if not search.in_blend():
        _fall_back_on_a_constant(search)


def _fall_back_on_a_constant(search: Search) -> None:
    if any(contender.status == OUT_OF_TIME for contender in search.contenders):
        search.notices.append(
            "No candidate finished, so the model is a constant. Raise time_limit."
        )
    view = search.problem.representations.empty_view()
    constant = Contender(Candidate("constant", None, Constant()), "The same answer for every row")
    constant.view = view
    constant.record(Outcome(Constant().train(search.data(view), Run()), 0.0), search.problem)
    search.contenders.append(constant)
