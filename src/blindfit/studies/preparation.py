"""From the arguments of `tune` and `compare` to a study that is ready to run."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from blindfit.errors import BlindfitWarning, InputError
from blindfit.learners.contract import Run
from blindfit.problem.dataset import Dataset, prepare
from blindfit.problem.problem import Problem, build_problem
from blindfit.problem.tasks import target_of
from blindfit.runtime import progress
from blindfit.runtime.device import resolve_device
from blindfit.runtime.options import draw_seed, one_of, whole_number
from blindfit.runtime.parallel import Workers
from blindfit.runtime.threads import limited, thread_count
from blindfit.studies.fingerprints import fingerprints
from blindfit.studies.hyperband import Hyperband
from blindfit.studies.representations import ORIGINAL, REPRESENTATIONS
from blindfit.studies.schedule import Schedule
from blindfit.studies.spaces import SPACES
from blindfit.studies.store import Store
from blindfit.studies.trials import quiet_optuna
from blindfit.tables.frames import as_frame

_PARTED_SAMPLES = (
    "The stored study's folds split up rows of one sample, which flatters its scores. To keep such "
    "rows together, start a new study under another path."
)


@contextmanager
def prepared_study(
    X: Any,
    y: Any,
    data: dict[str, Any],
    representations: Any,
    *,
    space: str,
    n_trials: int | None,
    max_epochs: int,
    metric: Any,
    cv: Any,
    validation: Any,
    storage: str | os.PathLike[str] | None,
    device: str,
    n_jobs: int | None,
    random_state: Any,
    verbose: bool,
) -> Iterator[tuple[Hyperband, Workers]]:
    """`data` holds the other arguments of `prepare`."""
    named, threads = _named(representations), thread_count(n_jobs)
    one_of("space", space, SPACES)
    n_trials = None if n_trials is None else whole_number("n_trials", n_trials)
    schedule = Schedule(whole_number("max_epochs", max_epochs), n_trials)
    with quiet_optuna():
        store = Store(storage)
        frame = as_frame(X)
        frame.version = store.version  # A stored study goes on with its columns as it typed them.
        # A study keeps no model, so its columns and representations can be exact.
        dataset, seed = prepare(frame, y, **data, store_rows=True), store.seed
        if store.version == 1 and data["positive"] is None:  # There it is never the rarer as such.
            dataset = replace(dataset, target=target_of(dataset.target.classes))
        if seed is None or random_state is not None:
            seed = draw_seed(random_state)
        run = Run(seed, device=resolve_device(device))
        options = {"cv": cv, "validation": validation, "metric": metric, "device": run.device}
        problem = _problem(store, dataset, seed=seed, **options)
        hyperband = Hyperband(problem, named, space, schedule, store, run)
        for notice in problem.notices:
            warnings.warn(notice, BlindfitWarning, stacklevel=4)
        with progress.shown(verbose), limited(threads), Workers(threads, run.deadline) as workers:
            yield hyperband, workers


def _problem(store: Store, dataset: Dataset, **options: Any) -> Problem:
    """A stored study whose folds kept only equal rows together goes on with those."""
    problem = build_problem(dataset, **options)
    try:
        store.require({"folds": fingerprints(problem)["folds"]})
    except InputError:
        problem = build_problem(dataset, **options, only_equal_rows=True)
        return replace(problem, notices=(*problem.notices, _PARTED_SAMPLES))
    return problem


def _named(representations: Any) -> dict[str, Any]:
    if isinstance(representations, Mapping):
        pairs = [(str(name), _checked(given)) for name, given in representations.items()]
    elif isinstance(representations, list | tuple):
        checked = map(_checked, representations)
        pairs = [(r if isinstance(r, str) else " ".join(repr(r).split()), r) for r in checked]
    else:
        raise InputError(f"representations must be a list or a dict; got {representations!r}.")
    if not pairs or len(dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise InputError(f"representations must name one or more, each once; got {names}.")
    return dict(pairs)


def _checked(representation: Any) -> Any:
    if representation is None:
        return ORIGINAL
    if hasattr(representation, "fit") and hasattr(representation, "transform"):
        return representation
    return one_of("A representation that is no transformer", representation, REPRESENTATIONS)
