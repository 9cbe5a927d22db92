"""What the recipes share: their folds, running their parts, and the summary."""

from collections.abc import Callable
from typing import Any, TypeVar

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.problem.dataset import Dataset
from blindfit.problem.problem import Problem, build_problem
from blindfit.runtime.options import whole_number
from blindfit.runtime.parallel import Workers
from blindfit.runtime.progress import report
from blindfit.search.summary import Standing, Summary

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


class Scores:
    """Scores out-of-fold predictions on the rows in the mask `scored`."""

    def __init__(self, problem: Problem, scored: Array) -> None:
        self._problem, self._scored, self._scorer = problem, scored, problem.scorer.on(scored)

    def standing(
        self, name: str, oof: Array, weight: float, seconds: float, status: str
    ) -> Standing:
        found = self._scorer.estimate(oof[self._scored])
        return Standing(name, found.value, found.low, found.high, weight, seconds, status)

    def summary(self, oof: Array, leaderboard: list[Standing], **details: Any) -> Summary:
        scorer, predictions = self._scorer, oof[self._scored]
        details.setdefault("n_unlabeled", len(self._problem.unlabeled))
        return Summary(
            n_labelled=len(self._problem.y),
            estimate=scorer.estimate(predictions),
            baseline=scorer.score(scorer.best_constant),
            learned=scorer.gain(predictions, scorer.best_constant).low > 0,
            leaderboard=tuple(leaderboard),
            seconds=0.0,
            **details,
        )
