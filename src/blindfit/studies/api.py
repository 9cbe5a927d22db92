"""`tune` and `compare`."""

import os
import warnings
from dataclasses import astuple
from typing import Any

from blindfit.errors import InputError, InterruptedWarning
from blindfit.search.candidate import Candidate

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
    from blindfit.studies.preparation import prepared_study

    data = {"task": task, "X_unlabeled": X_unlabeled, "groups": groups, "positive": positive}
    data |= {"categorical_features": categorical_features, "keep_features": keep_features}
    with prepared_study(
        X,
        y,
        data,
        [representation],
        space=space,
        n_trials=n_trials,
        max_epochs=max_epochs,
        metric=metric,
        cv=cv,
        validation=validation,
        storage=storage,
        device=device,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
    ) as (hyperband, workers):
        (contender,) = hyperband.contenders
        try:
            hyperband.run(workers)
        except KeyboardInterrupt:
            if hyperband.best(contender) is None:
                raise
            message = f"Interrupted: this is the best of {len(contender.finished)} trials."
            warnings.warn(message, InterruptedWarning, stacklevel=2)
        if (candidate := hyperband.candidate(contender)) is None:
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
    import pandas as pd

    from blindfit.studies.preparation import prepared_study

    data = {"task": task, "X_unlabeled": X_unlabeled, "groups": groups, "positive": positive}
    data |= {"categorical_features": categorical_features, "keep_features": keep_features}
    with prepared_study(
        X,
        y,
        data,
        representations,
        space=space,
        n_trials=n_trials,
        max_epochs=max_epochs,
        metric=metric,
        cv=cv,
        validation=validation,
        storage=storage,
        device=device,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
    ) as (hyperband, workers):
        hyperband.run(workers)
        winners = hyperband.winners(workers)
    scorer, scored = hyperband.problem.scorer, hyperband.problem.folds.scored
    reference, missing, rows = hyperband.contenders[0].name, (float("nan"),) * 3, []
    for contender in hyperband.contenders:
        scores, gains, status = missing, missing, contender.failure
        if contender.name in winners:
            predictions, status = winners[contender.name].oof[scored], "done"
            scores = astuple(scorer.estimate(predictions))[1:]
            if reference in winners:
                gains = astuple(scorer.gain(predictions, winners[reference].oof[scored]))
        rows.append((contender.name, *scores, *gains, contender.seconds, status))
    return pd.DataFrame(rows, columns=_COLUMNS)
