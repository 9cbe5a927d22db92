"""What a model that reads hints needs besides its predictor, and how good the hints are."""

from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.summary import HintScore, Summary
from blindfit.inference.columns import Select
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.model.estimate import held_out_estimate
from blindfit.model.fitted import Fitted, Head
from blindfit.problem.problem import Problem
from blindfit.problem.rows import Matrix, sample_positions


def overlooking_hints(fitted: Fitted) -> Fitted:
    """`fitted`, whose parts that were made for rows without hints take rows with them."""
    if not fitted.schema.n_hints:
        return fitted
    own = np.arange(fitted.n_inputs - fitted.schema.n_hints)
    head, outline = fitted.head, fitted.familiarity

    def narrowed(part: Operation | None) -> Operation | None:
        return part and chain(Select(own), part)

    head = replace(
        head, representation=narrowed(head.representation), novelty=narrowed(head.novelty)
    )
    outline = replace(outline, columns=own if outline.columns is None else outline.columns)
    return replace(fitted, familiarity=outline, heads=(head,))


def disagreement(fitted: Fitted, rows: Matrix) -> Array | float:
    """For each encoded row, from 0 to 1: how far the model alone is from the class of its hint."""
    if not (n_hints := fitted.schema.n_hints):
        return 0.0
    hints, blind = rows[:, -n_hints:], rows.copy()
    blind[:, -n_hints:] = np.nan
    alone = fitted.outputs(blind)
    hinted = np.take_along_axis(alone, np.nan_to_num(hints).astype(int), axis=1)
    return np.asarray(np.where(np.isnan(hints), 0, 1 - hinted / alone.max(axis=1)[:, None]).max(1))


def hinted_pool(problem: Problem, most: int) -> Matrix:
    """The unlabelled rows as the finished model takes them; with hints, only `most` of them."""
    if problem.prior is None or not problem.prior.has_hints:
        return problem.unlabeled
    some = sample_positions(problem.unlabeled.shape[0], most)
    return np.c_[problem.unlabeled[some], problem.prior.pool_hints[some].astype(np.float32)]


def with_hint_scores(head: Head, problem: Problem, unhinted: Array | None) -> Summary:
    """The summary, with the hints' own accuracy on the rows that every figure rests on.

    `unhinted` holds the labelled rows' held-out predictions, made without their hints.
    """
    known, target, scores = head.evidence, head.target, []
    if problem.prior is None or unhinted is None:
        return head.summary
    rows, scoring = known.scored, head.scoring(target.metric("accuracy"))
    for name, hints in zip(problem.schema.roles.hints, problem.prior.hints[rows].T, strict=True):
        if (given := ~np.isnan(hints)).any():
            accuracy = scoring.on(given).estimate(target.matrix(hints[given]))
            scores.append(HintScore(name, accuracy, int(given.sum()), len(given)))
    if ranking := head.summary.ranking:
        without = head.scoring(target.metric(ranking.estimate.metric)).estimate(unhinted[rows])
    else:
        without = held_out_estimate(head, unhinted)
    return replace(head.summary, hints=tuple(scores), without_hints=without)
