"""`tune` and `compare`. Optuna is imported only when a study runs."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Any

from blindfit.errors import BlindfitWarning, InputError, InterruptedWarning
from blindfit.findings.notices import study_interrupted, study_on_old_folds
from blindfit.learners.contract import Run
from blindfit.problem.dataset import Dataset, prepare
from blindfit.problem.problem import Problem, build_problem
from blindfit.problem.target import target_of
from blindfit.runtime import progress
from blindfit.runtime.device import resolve_device
from blindfit.runtime.options import draw_seed, one_of, whole_number
from blindfit.runtime.parallel import Workers
from blindfit.runtime.threads import limited, thread_count
from blindfit.search.candidate import Candidate
from blindfit.studies.spaces import ORIGINAL, REPRESENTATIONS, SPACES
from blindfit.tables.frames import as_frame

if TYPE_CHECKING:
    from blindfit.studies.hyperband import Hyperband
    from blindfit.studies.store import StudyStorage

_COLUMNS = "candidate score low high gain gain_low gain_high seconds status".split()  # noqa: SIM905


def tune(
    X: Any,
    y: Any,
    *,
    representation: Any = "standard",
    task: str | None = None,
    space: str = "default",
    n_trials: int | None = None,
    max_epochs: int = 81,
    metric: Any = None,
    positive: Any = None,
    cv: Any = 5,
    validation: tuple[Any, Any] | None = None,
    X_unlabeled: Any = None,
    groups: Any = None,
    categorical_features: Any = None,
    keep_features: Any = None,
    storage: str | os.PathLike[str] | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Candidate:
    """Find good nets for a table by Hyperband, and return them as a `Candidate` for `fit`.

    A third of the trials survive each rung and go on training from where they were. Ctrl-C
    returns the best so far, with a warning.

    Args:
        X: The table. Rows with a missing `y` are unlabelled.
        y: The labels or targets.
        representation: A built-in name, a transformer, or None for the columns as they are.
        task: "classification" or "regression"; None to tell from `y`.
        space: "default", or "fastml" for the space of FastML's GaussRank study.
        n_trials: None for one full round of Hyperband, which is 143 trials at 81 epochs.
        max_epochs: How long a trial that is never stopped trains.
        metric: A built-in name or a scikit-learn scorer; None for accuracy or RMSE.
        positive: Of two classes, the one that is looked for; None for the rarer.
        cv: A number of folds, or a splitter.
        validation: Rows and labels to score on, in place of folds.
        X_unlabeled: More rows to fit the representation on.
        groups: Rows of one group stay in one fold.
        categorical_features: The names or positions of columns to treat as categories.
        keep_features: Likewise, the columns to keep though they look like ids.
        storage: A file that keeps each finished trial. If it exists, its study goes on.
        device: "auto", "cpu", "cuda" or "cuda:N".
        n_jobs: The most threads to use; None for all cores.
        random_state: Seeds the folds and the trials. None takes a stored study's seed.
        verbose: Whether to log progress to standard error.
    """
    options = dict(locals())
    options["representations"] = [options.pop("representation")]
    with prepared_study(**options) as (hyperband, workers):
        (arm,) = hyperband.arms
        try:
            hyperband.run(workers)
        except KeyboardInterrupt:
            if hyperband.best(arm) is None:
                raise
            message = study_interrupted(len(arm.finished))
            warnings.warn(message, InterruptedWarning, stacklevel=2)
        if (candidate := hyperband.candidate(arm)) is None:
            raise InputError("Every trial diverged. Use a representation that scales the columns.")
        return candidate


def compare(
    X: Any,
    y: Any,
    *,
    representations: Any = ("standard", "gauss_rank"),
    task: str | None = None,
    space: str = "default",
    n_trials: int | None = None,
    max_epochs: int = 81,
    metric: Any = None,
    positive: Any = None,
    cv: Any = 5,
    validation: tuple[Any, Any] | None = None,
    X_unlabeled: Any = None,
    groups: Any = None,
    categorical_features: Any = None,
    keep_features: Any = None,
    storage: str | os.PathLike[str] | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Any:
    """Does a representation help on this table? Tune nets on each, with the same folds and trials.

    `representations` is a list of built-in names, transformers or None, or a dict that names
    them. The first is the reference. The other arguments are those of `tune`.

    Returns:
        A pandas frame with a row for each, in the order given. `score`, `low` and `high` are its
        best trial's score and 95% interval; the choice of that trial flatters each score alike.
        `gain`, `gain_low` and `gain_high` are its paired lead over the reference on the same
        rows, where positive is better. `seconds` is the time that its trials took.
    """
    with prepared_study(**locals()) as (hyperband, workers):
        hyperband.run(workers)
        winners = hyperband.winners(workers)
    scorer, scored = hyperband.problem.scorer, hyperband.problem.folds.scored
    reference, missing, rows = hyperband.arms[0].name, (float("nan"),) * 3, []
    for arm in hyperband.arms:
        scores, gains, status = missing, missing, arm.failure
        if arm.name in winners:
            predictions, status = winners[arm.name].oof[scored], "done"
            scores = astuple(scorer.estimate(predictions))[1:]
            if reference in winners:
                gains = astuple(scorer.gain(predictions, winners[reference].oof[scored]))
        rows.append((arm.name, *scores, *gains, arm.seconds, status))
    import pandas as pd

    return pd.DataFrame(rows, columns=_COLUMNS)


@contextmanager
def prepared_study(
    X: Any,
    y: Any,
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
    **data: Any,
) -> Iterator[tuple["Hyperband", Workers]]:
    """`data` holds the other arguments of `prepare`."""
    from blindfit.studies.hyperband import Hyperband, Schedule, quiet_optuna
    from blindfit.studies.store import StudyStorage

    named, threads = _named(representations), thread_count(n_jobs)
    one_of("space", space, SPACES)
    n_trials = None if n_trials is None else whole_number("n_trials", n_trials)
    schedule = Schedule(whole_number("max_epochs", max_epochs), n_trials)
    with quiet_optuna():
        store = StudyStorage(storage)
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


def _problem(store: "StudyStorage", dataset: Dataset, **options: Any) -> Problem:
    """A stored study whose folds kept only equal rows together goes on with those."""
    from blindfit.studies.store import fingerprints

    problem = build_problem(dataset, **options)
    try:
        store.require({"folds": fingerprints(problem)["folds"]})
    except InputError:
        problem = build_problem(dataset, **options, only_equal_rows=True)
        return replace(problem, notices=(*problem.notices, study_on_old_folds()))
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
