"""Join the blend with each row's own hints."""

from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Select
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.learners.prior import HINTED_ROWS, HintTrust
from blindfit.problem.rows import sample_positions
from blindfit.search.decision import decision_weights
from blindfit.search.result import Result
from blindfit.search.state import Search


def joined_with_hints(result: Result, search: Search, hint_weight: float) -> Result:
    """`result`, whose predictor now takes the hints after the other columns.

    A row's held-out prediction uses its hints, with a trust that was learned without its fold.
    """
    problem, prior = search.problem, search.problem.prior
    if prior is None or not prior.has_hints:
        return result
    some, count = sample_positions(problem.pool.shape[0], HINTED_ROWS), problem.target.n_classes
    on_pool, folds = _by_fold(result, search, problem.pool[some]), problem.folds
    held_out = np.where(folds.scored[:, None], result.oof, 1 / count)

    def trust(pool: Array, rows: Array) -> HintTrust:
        rows = rows & (problem.weights > 0)
        hints = prior.pool_hints[some]
        found = HintTrust.learned(pool, hints, held_out[rows], prior.hints[rows], problem.y[rows])
        return replace(found, tables=hint_weight * found.tables)

    oof, decided = np.full((2, len(problem.y), count), np.nan)
    for pool, known, rows in zip(on_pool, folds.train, folds.held_out, strict=True):
        if rows.any():
            oof[rows] = trust(pool, known).joined(held_out[rows], prior.hints[rows])

    def rule(rows: Array) -> Array | None:
        rows = rows[folds.scored]
        scored = oof[folds.scored][rows]
        return decision_weights(problem.scorer.on(rows), scored) if rows.any() else None

    for rows in folds.held_out:
        weights = rule(~rows)
        decided[rows] = oof[rows] * (1 if weights is None else weights)
    everyone, width = np.ones(len(problem.y), bool), problem.X.shape[1]
    predictor = trust(on_pool[folds.predicting].mean(axis=0), everyone).operation(
        chain(Select(np.arange(width)), result.predictor),
        Select(width + np.arange(prior.hints.shape[1])),
    )
    return replace(
        result,
        predictor=predictor,
        oof=oof,
        decided=decided,
        decision_weights=rule(everyone),
        unhinted=result.decided,
    )


def _by_fold(result: Result, search: Search, rows: Array) -> Array:
    """The blend of each fold's members: (folds, rows, classes)."""
    blend, fits, each = result.blend, search.in_blend(), {}
    assert blend is not None
    for position in np.flatnonzero(blend.weights).tolist():
        view, trained = fits[position].view, fits[position].trained
        assert view and trained
        X = evaluate(view.operation, rows, precision=rows.dtype)
        each[position] = [evaluate(member, X, precision=X.dtype) for member in trained.members]
    folds = range(len(search.problem.folds))
    return np.array([blend.apply({at: own[fold] for at, own in each.items()}) for fold in folds])
