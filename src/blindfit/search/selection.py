"""The candidates of a plan: the preset's that suit the problem, and the user's, checked."""

import importlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier, is_regressor

from blindfit.errors import InputError
from blindfit.findings.notices import library_missing
from blindfit.learners.together import Together
from blindfit.learners.user_estimator import UserEstimator
from blindfit.problem.problem import Problem
from blindfit.search.candidate import Candidate
from blindfit.search.catalogue import CANDIDATES, LEARNERS, PRESETS, SHARED_ONLY
from blindfit.search.options import Options
from blindfit.search.profile import Profile
from blindfit.search.representations import describe_representation, find_representation
from blindfit.search.traits import CandidateSpec

_DEFAULT = "default"


def as_list(candidates: Any) -> list[Any]:
    """The option `candidates`, in the form that the other functions here expect."""
    if candidates is None:
        return [_DEFAULT]
    if isinstance(candidates, str | Candidate) or hasattr(candidates, "fit"):
        return [candidates]
    if not isinstance(candidates, Iterable) or not (given := list(candidates)):
        raise InputError(f"candidates must list names or Candidate objects; got {candidates!r}.")
    return given


def uses_preset(options: Options) -> bool:
    return any(isinstance(each, str) and each == _DEFAULT for each in options.candidates)


def uses_views(options: Options) -> bool:
    """Whether any candidate would read a text's further views."""
    given = as_list(options.candidates)
    return any(isinstance(each, str) and each in (_DEFAULT, "text_views") for each in given)


def preset_candidates(problem: Problem, profile: Profile, preset: str) -> list[CandidateSpec]:
    included = list(PRESETS)[: list(PRESETS).index(preset) + 1]
    return [
        _built_in(name, spec, preset)
        for name, spec in CANDIDATES.items()
        if spec.first_preset(profile) in included and spec.suits(profile) and _fits(spec, problem)
    ]


def shared_candidates(
    problem: Problem, profile: Profile, targets: list[Problem], preset: str
) -> list[CandidateSpec]:
    """Those that are fitted once for all of the `targets` of `problem`."""
    found = [spec for spec in preset_candidates(problem, profile, preset) if spec.shareable]
    profile = replace(
        profile,
        classes=sum(own.target.n_classes > 0 for own in targets),
        skewed=any(not own.target.n_classes and own.y.min() >= 0 for own in targets),
    )
    if not profile.mixed and not profile.sparse:
        found += [
            _built_in(name, spec, preset)
            for name, spec in SHARED_ONLY.items()
            if spec.when(profile) and _fits(spec, problem)
        ]
    return [
        replace(
            spec,
            name=f"shared_{spec.name}",
            learner=Together(spec.learner, spec.on_roots),
            description=f"{spec.description}, for all targets",
        )
        for spec in found
    ]


def with_listed(
    specs: list[CandidateSpec], problem: Problem, options: Options
) -> list[CandidateSpec]:
    """`specs`, then what the user has listed. A specialist that is named does not wait."""
    listed = [c for c in options.candidates if not (isinstance(c, str) and c == _DEFAULT)]
    names = {each for each in listed if isinstance(each, str)} & {spec.name for spec in specs}
    found = [replace(spec, needed_if=None) if spec.name in names else spec for spec in specs]
    for each in listed:
        if not isinstance(each, str):
            found.append(_users(each, problem))
        elif each not in CANDIDATES:
            raise InputError(
                f"There is no candidate {each!r}. Use one of {', '.join([_DEFAULT, *CANDIDATES])}."
            )
        elif each not in names:
            found.append(replace(_built_in(each, CANDIDATES[each], options.preset), needed_if=None))
    return found


def untuned_twin(tuned: CandidateSpec) -> CandidateSpec:
    """The usual nets on the same representation, whose score no choice of settings flatters."""
    description = "Neural nets with the usual settings"
    return CandidateSpec(
        tuned.representation, LEARNERS["nets"], name="untuned", description=description
    )


def loadable(specs: list[CandidateSpec]) -> tuple[list[CandidateSpec], list[str]]:
    """Without those whose library cannot be loaded, unless none would be left; and notices."""
    notices: list[str] = []
    for module in sorted({spec.requires for spec in specs if spec.requires}):
        try:
            importlib.import_module(module)
        except (ImportError, OSError) as error:
            if others := [spec for spec in specs if spec.requires != module]:
                specs = others
                notices.append(library_missing(module, str(error)))
    return specs, notices


def require_distinct_names(specs: list[CandidateSpec]) -> None:
    names = [spec.name for spec in specs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"Two candidates are called {twice[0]!r}. Rename one, as in "
            "Candidate('mine', None, estimator)."
        )


def _built_in(name: str, spec: CandidateSpec, preset: str) -> CandidateSpec:
    """A line of the catalogue with its name, its full description and the preset's effort."""
    learner, description = spec.learner, spec.description or name
    if spec.with_effort is not None:
        learner = spec.with_effort(learner, PRESETS[preset].effort)
    if spec.representation not in (None, "unclipped"):
        description += f" on {describe_representation(spec.representation)}"
    return replace(spec, name=name, learner=learner, description=description)


def _fits(spec: CandidateSpec, problem: Problem) -> bool:
    fewest = (problem.folds.train & (problem.weights > 0)).sum(axis=1).min()
    return problem.store_rows or bool(fewest >= spec.fewest_rows)


def _users(given: Any, problem: Problem) -> CandidateSpec:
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
    return CandidateSpec(
        given.representation,
        learner,
        name=str(given.name),
        description=description,
        is_tuned=given.is_tuned,
    )


def _kind(estimator: Any) -> str:
    """The name of the estimator's class; of a pipeline, its last step's."""
    return _kind(estimator[-1]) if hasattr(estimator, "steps") else type(estimator).__name__


def _learner(candidate: Candidate, problem: Problem) -> Any:
    learner = candidate.learner
    if isinstance(learner, str) and learner in LEARNERS:
        return LEARNERS[learner]
    if hasattr(learner, "as_learner"):
        return learner.as_learner()
    if isinstance(learner, type) or not (hasattr(learner, "train") or hasattr(learner, "predict")):
        raise InputError(
            f"Candidate {candidate.name!r}: the learner must be one of {', '.join(LEARNERS)}, or a "
            f"scikit-learn estimator such as SVC(); got {learner!r}."
        )
    if not hasattr(learner, "fit"):
        return learner
    if is_regressor(learner) if problem.target.n_classes else is_classifier(learner):
        raise InputError(
            f"Candidate {candidate.name!r}: {_kind(learner)} does not suit {problem.target.task}. "
            "Give an estimator of the same kind as the model."
        )
    reads_the_table = candidate.representation is None and not problem.is_sparse
    return UserEstimator(
        learner, problem.target.classes, problem.schema if reads_the_table else None
    )
