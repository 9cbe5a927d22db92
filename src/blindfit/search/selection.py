"""The candidates for one search: the preset's that suit the table, and the user's, checked."""

import importlib
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier, is_regressor

from blindfit.errors import InputError
from blindfit.learners.boosting import Boosting
from blindfit.learners.contract import Learner
from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.learners.nets import Nets
from blindfit.learners.transformed_target import SquareRootTarget
from blindfit.learners.user_estimator import UserEstimator
from blindfit.problem.problem import Problem
from blindfit.problem.rows import row_keys
from blindfit.problem.stand_ins import FEWEST_ROWS
from blindfit.runtime.memory import require_memory
from blindfit.search.candidate import Candidate
from blindfit.search.catalogue import CANDIDATES, LEARNERS, PRESETS, is_scarce
from blindfit.search.contender import Contender
from blindfit.search.options import Options
from blindfit.search.representations import find_representation
from blindfit.search.state import Search
from blindfit.search.teaching.catalogue import STUDENTS

DEFAULT = "default"
_COPIES_OF_THE_TABLE = 12


def select_candidates(search: Search, options: Options) -> None:
    """Fill `search.contenders`. The preset's own come first, since the first is the cheapest."""
    problem, given = search.problem, listed_candidates(options.candidates)
    own = [each for each in given if not (isinstance(each, str) and each == DEFAULT)]
    search.self_trains = len(own) < len(given)
    names = _preset_names(search, options) if search.self_trains else []
    contenders = [built_in(name, search.preset.effort) for name in names]
    for contender, name in zip(contenders, names, strict=True):
        if options.preset != "best" and name not in own:
            contender.sign = CANDIDATES[name].sign
    for each in own:
        if not isinstance(each, str):
            contenders.append(_users(each, problem))
        elif each not in names:
            contenders.append(built_in(each, search.preset.effort))
    _check(contenders, list(STUDENTS) * search.self_trains)
    require_memory(
        4 * _COPIES_OF_THE_TABLE * len(problem.y) * search.table.columns,
        f"Fitting {len(problem.y):,} labelled rows of {search.table.columns:,} columns",
        "Use fewer rows or columns.",
    )
    if _varies(problem):
        search.contenders = _without_missing_lightgbm(contenders, search.notices)
    else:
        search.notices.append(
            "No column varies over the labelled rows, so the model is a constant."
        )


def built_in(name: str, effort: float) -> Contender:
    if name not in CANDIDATES:
        raise InputError(
            f"There is no candidate {name!r}. Use one of {', '.join([DEFAULT, *CANDIDATES])}."
        )
    entry = CANDIDATES[name]
    candidate = Candidate(name, entry.representation, with_effort(entry.learner, effort))
    return Contender(candidate, entry.description)


def with_effort(learner: Learner, effort: float) -> Learner:
    """`learner` with a schedule `effort` times as long."""
    if isinstance(learner, Nets):
        return replace(
            learner,
            epochs=math.ceil(effort * learner.epochs),
            min_steps=math.ceil(effort * learner.min_steps),
            max_steps=learner.max_steps and math.ceil(effort * learner.max_steps),
        )
    if isinstance(learner, Boosting):
        rounds = math.ceil(effort * learner.rounds)
        return replace(learner, rounds=rounds, learning_rate=learner.learning_rate / effort)
    if isinstance(learner, GaussianProcess) and effort < 1:
        iterations = math.ceil(effort * learner.iterations)
        return replace(learner, iterations=iterations, tuning_share=math.sqrt(effort))
    if isinstance(learner, SquareRootTarget):
        return replace(learner, learner=with_effort(learner.learner, effort))
    if isinstance(learner, ExtraTrees):
        return replace(learner, trees=math.ceil(effort * learner.trees))
    return learner


def listed_candidates(candidates: Any) -> list[Any]:
    if candidates is None:
        return [DEFAULT]
    if isinstance(candidates, str | Candidate) or hasattr(candidates, "fit"):
        return [candidates]
    if not isinstance(candidates, Iterable) or not (given := list(candidates)):
        raise InputError(f"candidates must list names or Candidate objects; got {candidates!r}.")
    return given


def _preset_names(search: Search, options: Options) -> list[str]:
    included = list(PRESETS)[: list(PRESETS).index(options.preset) + 1]
    return [
        name
        for name, entry in CANDIDATES.items()
        if entry.first_preset(search.table) in included
        and ("sparse" if search.table.sparse else "dense") in entry.tables
        and entry.suits(search.table)
        and (entry.steady or not is_scarce(search.table))
        and can_run(entry.learner, search)
    ]


def _users(given: Any, problem: Problem) -> Contender:
    if hasattr(given, "fit"):
        given = Candidate(_kind(given), None, given)
    if not isinstance(given, Candidate):
        raise InputError(
            f"A candidate must be a name, a Candidate or a scikit-learn estimator; got {given!r}."
        )
    representation = find_representation(given.representation)
    if representation is not None and not hasattr(representation, "transform"):
        raise InputError(
            f"Candidate {given.name!r}: the representation must be a transformer, a built-in "
            f"name or None; got {representation!r}."
        )
    learner = _learner(given, problem)
    description = _kind(given.learner) if isinstance(learner, UserEstimator) else ""
    return Contender(Candidate(str(given.name), given.representation, learner), description)


def _kind(estimator: Any) -> str:
    """The name of the estimator's class; of a pipeline, its last step's."""
    return _kind(estimator[-1]) if hasattr(estimator, "steps") else type(estimator).__name__


def _learner(candidate: Candidate, problem: Problem) -> Any:
    learner = candidate.learner
    if isinstance(learner, str) and learner in LEARNERS:
        return LEARNERS[learner]
    if hasattr(learner, "_learner"):
        return learner._learner()
    if isinstance(learner, type) or not (hasattr(learner, "train") or hasattr(learner, "predict")):
        raise InputError(
            f"Candidate {candidate.name!r}: the learner must be one of {', '.join(LEARNERS)}, or a "
            f"scikit-learn estimator such as SVC(); got {learner!r}."
        )
    if not hasattr(learner, "fit"):
        return learner
    if {"classification": is_regressor, "regression": is_classifier}[problem.target.task](learner):
        raise InputError(
            f"Candidate {candidate.name!r}: {_kind(learner)} does not suit {problem.target.task}. "
            "Give an estimator of the same kind as the model."
        )
    reads_the_table = candidate.representation is None and not problem.is_sparse
    return UserEstimator(
        learner, problem.target.classes, problem.schema if reads_the_table else None
    )


def _check(contenders: list[Contender], reserved: list[str]) -> None:
    names = [contender.candidate.name for contender in contenders] + reserved
    for candidate in (contender.candidate for contender in contenders):
        if names.count(candidate.name) > 1:
            raise InputError(
                f"Two candidates are called {candidate.name!r}. Rename one, as in "
                "Candidate('mine', None, estimator)."
            )


def can_run(learner: Learner, search: Search) -> bool:
    """A kernel needs enough rows in each fold to make up its centres from."""
    is_kernel = isinstance(getattr(learner, "learner", learner), GaussianProcess)
    fewest = (search.problem.folds.train & (search.problem.weights > 0)).sum(axis=1).min()
    return search.problem.store_rows or not is_kernel or bool(fewest >= FEWEST_ROWS)


def _varies(problem: Problem) -> bool:
    """The first rows nearly always settle it, without a pass over the rest."""
    return any(len(set(row_keys(rows))) > 1 for rows in (problem.X[:20], problem.X))


def _without_missing_lightgbm(contenders: list[Contender], notices: list[str]) -> list[Contender]:
    """On macOS, LightGBM cannot be imported without libomp; the search goes on without it."""
    others = [c for c in contenders if not isinstance(c.candidate.learner, Boosting)]
    if 0 < len(others) < len(contenders):
        try:
            importlib.import_module("lightgbm")
        except (ImportError, OSError) as error:
            notices.append(
                f"LightGBM could not be loaded ({str(error)[:100]}), so it was left out. On macOS, "
                "run `brew install libomp`."
            )
            return others
    return contenders
