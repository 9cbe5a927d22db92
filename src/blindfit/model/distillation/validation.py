"""A copy's own estimate, from labelled rows that neither it nor its original learned from."""

from dataclasses import replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.model.distillation.run import encoded
from blindfit.model.fitted import Fitted
from blindfit.problem.dataset import MIN_LABELLED_ROWS
from blindfit.problem.folds import Folds
from blindfit.problem.metrics import Metric
from blindfit.problem.problem import Problem
from blindfit.problem.rows import Rows, row_keys
from blindfit.problem.target import Target
from blindfit.search.summary import Summary
from blindfit.tables import labels
from blindfit.tables.schema import Schema


def validation_problem(
    validation: Any, original: Fitted, schema: Schema, target: Target, metric: Metric
) -> Problem:
    """The rows as one fold, all held out. `validation` is X and y, and maybe weights and groups."""
    if not isinstance(validation, tuple | list) or not 2 <= len(validation) <= 4:
        raise InputError("validation must be a pair (X, y) of rows and their labels.")
    rows, values, sample_weight, groups = [*validation, None, None][:4]
    try:
        X = encoded(schema, original, rows)
        y = labels.encode_labels(labels.aligned(values, "y", X.shape[0]), target.classes)
        every = np.ones(len(y), bool)
        weights = labels.checked_weights(sample_weight, every)
        groups = labels.group_codes(groups, every)
    except InputError as error:
        raise InputError(f"In the validation rows: {error}") from None
    new, notices = _new_rows(original, X)
    if (count := np.count_nonzero(weights[new])) < MIN_LABELLED_ROWS:
        raise InputError(
            f"Only {count} of the {len(y):,} validation rows are new to the original, and a score "
            f"needs {MIN_LABELLED_ROWS} or more. Give labelled rows that it was not fitted on."
        )
    every, no_rows = every[new], X[:0]
    return Problem(
        schema=schema,
        target=target,
        X=X[new],
        y=y[new],
        weights=weights[new],
        groups=None if groups is None else np.unique(groups[new], return_inverse=True)[1],
        unlabeled=no_rows,
        labelled=every,
        notices=notices,
        folds=Folds(~every[None], every[None]),
        metric=metric,
        seed=0,
        device="cpu",
        pool=no_rows,
        times=None,
    )


def _new_rows(original: Fitted, X: Rows) -> tuple[Array, tuple[str, ...]]:
    """The copy repeats what the original learned by heart, so its rows would flatter the copy."""
    if original.row_keys is None or original.rows_agree_by_chance:
        return np.ones(X.shape[0], bool), (
            "The original cannot recognise its training rows. If some validation rows are among "
            "them, the estimate and the error bars flatter the copy.",
        )
    seen = original.recognises(row_keys(X))
    notice = f"{seen.sum():,} validation rows were left out, since the original learned from them."
    return ~seen, (notice,) * bool(seen.any())


def scored(copy: Fitted, summary: Summary, problem: Problem) -> tuple[Fitted, Summary]:
    """The copy with its predictions for the rows of `problem`, and its account with their score."""
    predictions, scorer = copy.all_outputs(problem.X), problem.scorer
    known = {name: getattr(problem, name) for name in ("labelled", "y", "weights", "groups")}
    copy = replace(copy, oof=predictions, **known)
    if problem.metric.uses_decisions:
        predictions = problem.target.matrix(copy.decide(predictions))
    return copy, replace(
        summary,
        notices=(*summary.notices, *problem.notices),
        n_labelled=len(problem.y),
        estimate=scorer.estimate(predictions),
        baseline=scorer.score(scorer.best_constant),
        learned=scorer.beats_constant(predictions),
        validation=f"{len(problem.y):,} labelled rows that were kept for validation",
    )
