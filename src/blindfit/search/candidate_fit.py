"""A candidate's fit as the search goes on, and one task of training it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.findings import summary
from blindfit.inference.composite import chain, mean, of_member
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Run, Trained
from blindfit.problem.problem import Problem
from blindfit.problem.representations import FittedRepresentation
from blindfit.problem.rows import sample_rows
from blindfit.search.traits import CandidateSpec

_POOL_ROWS = 300


class Status(Enum):
    """How far a candidate got. The values are the leaderboard's words, with room for a detail."""

    NOT_STARTED = "not started"
    TRAINING = "training"
    DONE = summary.DONE
    NOT_NEEDED = "not needed"
    DROPPED = "dropped early"
    STOPPED = "stopped after {} rounds"
    OUT_OF_TIME = "out of time"
    INTERRUPTED = "interrupted"
    FAILED = "failed: {}"


@dataclass(frozen=True)
class Outcome:
    """What one task trained; or None, and then `failure` and `detail` say why."""

    trained: Trained | None
    seconds: float = 0.0
    failure: Status = Status.FAILED
    detail: str = ""

    @classmethod
    def of_error(cls, error: Exception, seconds: float = 0.0) -> "Outcome":
        if isinstance(error, TimeoutError):
            return cls(None, seconds, Status.OUT_OF_TIME)
        detail = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        return cls(None, seconds, Status.FAILED, detail)


@dataclass
class CandidateFit:
    """`oof` covers the rows that are scored, and `merit` is their score: more is better."""

    spec: CandidateSpec
    is_student: bool = False
    view: FittedRepresentation | None = None
    trained: Trained | None = None
    oof: Array = None  # type: ignore[assignment]
    merit: float = -np.inf
    seconds: float = 0.0
    status: Status = Status.NOT_STARTED
    detail: str = ""
    in_blend: bool = False
    _on_pool: Array | None = None

    @property
    def status_text(self) -> str:
        return self.status.value.format(self.detail)

    def operation(self, problem: Problem) -> Operation:
        """From encoded rows to the mean of the fold members."""
        assert self.view is not None and self.trained is not None
        name, members = self.spec.name, self.trained.members[problem.folds.predicting]
        return chain(
            of_member(self.view.operation, name), mean([of_member(m, name) for m in members])
        )

    def on_pool_sample(self, problem: Problem) -> Array:
        if self._on_pool is None:
            self._on_pool = evaluate(self.operation(problem), sample_rows(problem.pool, _POOL_ROWS))
        return self._on_pool

    def record(self, outcome: Outcome, problem: Problem) -> None:
        """Take a task's result. After a failure, what was trained before it still stands."""
        self.seconds += outcome.seconds
        if outcome.trained is None:
            self.status, self.detail = outcome.failure, outcome.detail
        elif not np.isfinite(oof := outcome.trained.oof[problem.folds.scored]).all():
            self.status = Status.FAILED
            self.detail = "it diverged, and some predictions are not finite"
        else:
            self.trained, self.oof, self.in_blend = outcome.trained, oof, True
            self._on_pool = None
            self.merit = problem.scorer.merit(oof) if len(oof) else np.nan
            self.status = Status.DONE if outcome.trained.state is None else Status.TRAINING


def attempt(
    train: Callable[..., Trained], data: Any, run: Run, share: float, *resume: Trained | None
) -> Outcome:
    """Train, in at most `share` of the time left. If that raises, say why: the search goes on."""
    start = time.perf_counter()
    try:
        run.deadline.check()
        with np.errstate(all="ignore"):
            trained = train(data, replace(run, deadline=run.deadline.part(share)), *resume)
    except Exception as error:
        return Outcome.of_error(error, time.perf_counter() - start)
    return Outcome(trained, time.perf_counter() - start)


def failure_of(error: Exception) -> str:
    outcome = Outcome.of_error(error)
    return outcome.failure.value.format(outcome.detail)
