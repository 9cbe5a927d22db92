"""What the recipes share: their folds, running their parts, and the leaderboard."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.summary import Standing
from blindfit.problem.dataset import Dataset
from blindfit.problem.problem import Problem, build_problem
from blindfit.runtime.options import whole_number
from blindfit.runtime.parallel import Workers
from blindfit.runtime.progress import report

Result = TypeVar("Result")


def recipe_problem(dataset: Dataset, n_folds: Any, **options: Any) -> Problem:
    """`build_problem`, with exactly `n_folds` folds."""
    if whole_number("n_folds", n_folds, 2) > len(dataset.y):
        raise InputError(
            f"n_folds={n_folds} is more than the {len(dataset.y)} labelled rows. Use fewer folds."
        )
    return build_problem(dataset, cv=n_folds, **options)


def run_until_interrupted(
    workers: Workers,
    function: Callable[..., Result],
    tasks: list[tuple[Any, ...]],
    stage: str,
    done_before: float,
) -> dict[int, Result]:
    """Each task's result by position. After Ctrl-C, those that had finished, if any had."""
    results: dict[int, Result] = {}
    report(stage, done_before)
    try:
        for position, result in workers.run(function, tasks):
            results[position] = result
            report(stage, done_before + (1 - done_before) * len(results) / len(tasks))
    except KeyboardInterrupt:
        if not results:
            raise
    return dict(sorted(results.items()))


def standing(
    problem: Problem, name: str, oof: Array, weight: float, seconds: float, status: str
) -> Standing:
    """A row of the leaderboard, from out-of-fold predictions that are NaN where there are none."""
    scored = np.isfinite(oof[:, 0])
    found = problem.scorer.on(scored).estimate(oof[scored])
    return Standing(name, found.value, found.low, found.high, weight, seconds, status)
