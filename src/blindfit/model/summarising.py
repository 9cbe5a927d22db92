"""What a summary says of classes: the ranking of a rare one, and the scores after a change."""

from dataclasses import replace

import numpy as np

from blindfit.model.class_shares import UNFAIR, unfair_notice
from blindfit.model.evidence import a_column_differs, errors_above_chance
from blindfit.model.fitted import Fitted
from blindfit.model.pool_estimate import pool_estimate
from blindfit.problem.classes import Classes
from blindfit.problem.metrics import ROC_AUC, Metric
from blindfit.problem.problem import Problem
from blindfit.search.summary import Ranking, Summary

# The folds learn from each other's rows, so on noise the errors spread by about 1.4, and not 1.
_LIKELY_ERRORS, _CLEAR_ERRORS = 2.8, 3.5


def with_class_findings(summary: Summary, fitted: Fitted, problem: Problem) -> Summary:
    target = problem.target
    assert isinstance(target, Classes)
    notice = unfair_notice(fitted, fitted.pool, target.classes)
    summary = replace(summary, notices=(*summary.notices, *filter(None, [notice])))
    ranking = _ranking(fitted, target)
    if ranking is None and summary.is_corrected and fitted.pool is not None:
        estimate, baseline = pool_estimate(fitted, target, problem.metric)
        # On rows chosen for being a toss-up, a good model may not beat a constant.
        is_ahead = (
            min(problem.metric.sign * (end - baseline) for end in (estimate.low, estimate.high)) > 0
        )
        learned = summary.learned or is_ahead
        return replace(summary, estimate=estimate, baseline=baseline, learned=learned)
    summary = replace(summary, is_corrected=False)
    if ranking is None:
        return summary
    fold = problem.folds.held_out.argmax(axis=0)[fitted.scored]
    errors = errors_above_chance(fitted.scored_rows, target.positive, fold)
    # This replaces the search's verdict, whose bootstrap a dozen rows of a class mislead.
    learned = errors > _LIKELY_ERRORS or (errors > 0 and a_column_differs(problem))
    return replace(
        summary, ranking=replace(ranking, is_clear=errors > _CLEAR_ERRORS), learned=learned
    )


def rescored(
    summary: Summary, before: Fitted, fitted: Fitted, target: Classes, metric: Metric
) -> Summary:
    """`summary`, for a model whose rule or class shares have changed."""
    is_shifted = fitted.class_shares is not before.class_shares
    if summary.is_corrected and not is_shifted and fitted.pool is not None:
        estimate, baseline = pool_estimate(fitted, target, metric)
        return replace(summary, estimate=estimate, baseline=baseline)
    if metric.uses_decisions or is_shifted:
        scorer, outputs = fitted.scorer(target, metric), fitted.scored_rows.probabilities
        outputs = target.matrix(fitted.decide(outputs)) if metric.uses_decisions else outputs
        estimate, baseline = scorer.estimate(outputs), scorer.score(scorer.best_constant)
        summary = replace(summary, estimate=estimate, baseline=baseline, is_corrected=False)
    if not is_shifted:
        return summary
    ranking = _ranking(fitted, target)
    if ranking and summary.ranking:
        ranking = replace(ranking, is_clear=summary.ranking.is_clear)
    notices = tuple(notice for notice in summary.notices if not notice.startswith(UNFAIR))
    return replace(summary, ranking=ranking, notices=notices)


def _ranking(fitted: Fitted, target: Classes) -> Ranking | None:
    rows = fitted.scored_rows
    if not target.is_rare(rows.y, rows.weights) or not np.ptp(rows.y):
        return None
    shares = rows.class_shares()
    rare = int(shares.argmin())
    # Average precision says little of a positive class that nearly every row has.
    metric = target.metric("average_precision") if rare == target.positive else ROC_AUC
    scorer = fitted.scorer(target, metric)
    label, chance = str(target.classes[rare]), scorer.score(scorer.best_constant)
    return Ranking(scorer.estimate(rows.probabilities), chance, label, float(shares[rare]))
