"""A candidate during the search, and one task of training it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.composite import chain, mean, of_member
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Run, Trained
from blindfit.problem.problem import Problem
from blindfit.problem.representations import View
from blindfit.search.candidate import Candidate

OUT_OF_TIME = "out of time"

Sign = Callable[[Mapping[str, float]], bool]
"""From the share of the squared error that each candidate explains, whether another is needed."""


@dataclass
class Contender:
    """`status` is "done", "training", or why the candidate stopped.

    `oof` covers the rows that are scored, and `merit` is their score, signed so more is better.
    With a `sign`, it is a specialist that waits for the first results of the others.
    """

    candidate: Candidate
    description: str = ""
    sign: Sign | None = None
    is_student: bool = False
    view: View | None = None
    trained: Trained | None = None
    oof: Array = None  # type: ignore[assignment]
    merit: float = -np.inf
    seconds: float = 0.0
    status: str = "not started"
    in_blend: bool = False

    def operation(self, problem: Problem) -> Operation:
        """From encoded rows to the mean of the fold members."""
        assert self.view is not None and self.trained is not None
        name, members = self.candidate.name, self.trained.members[problem.folds.predicting]
        return chain(
            of_member(self.view.operation, name), mean([of_member(m, name) for m in members])
        )

    def record(self, outcome: "Outcome", problem: Problem) -> None:
        """Take a task's result. After a failure, what was trained before it still stands."""
        self.seconds += outcome.seconds
        if outcome.trained is None:
            self.status = outcome.failure
        elif not np.isfinite(oof := outcome.trained.oof[problem.folds.scored]).all():
            self.status = "failed: it diverged, and some predictions are not finite"
        else:
            self.trained, self.oof, self.in_blend = outcome.trained, oof, True
            self.merit = problem.scorer.merit(oof) if len(oof) else np.nan
            self.status = "done" if outcome.trained.state is None else "training"


@dataclass(frozen=True)
class Outcome:
    trained: Trained | None
    seconds: float
    failure: str = ""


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
        return Outcome(None, time.perf_counter() - start, failure_of(error))
    return Outcome(trained, time.perf_counter() - start)


def failure_of(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return OUT_OF_TIME
    return f"failed: {type(error).__name__}: {' '.join(str(error).split())[:200]}"
