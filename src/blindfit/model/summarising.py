"""What a summary says of classes: the ranking of a rare one, and the scores after a change."""

from dataclasses import replace

import numpy as np

from blindfit.model.class_shares import UNFAIR, unfair_notice
from blindfit.model.fitted import Fitted
from blindfit.problem.classes import Classes
from blindfit.problem.metrics import ROC_AUC, Metric
from blindfit.problem.scorer import Scorer
from blindfit.search.summary import Ranking, Summary

# A dozen rows of a class cannot give the evidence that is asked for elsewhere.
_LIKELY_ERRORS, _CLEAR_ERRORS = 1.7, 3.5


def with_class_findings(summary: Summary, fitted: Fitted, target: Classes) -> Summary:
    notice = unfair_notice(fitted, fitted.pool, target.classes)
    summary = replace(summary, notices=(*summary.notices, *filter(None, [notice])))
    ranking = _ranking(fitted, target)
    if ranking is None or summary.learned:
        return replace(summary, ranking=ranking)
    errors = _errors_above_chance(fitted, target.positive)
    ranking = replace(ranking, is_clear=errors > _CLEAR_ERRORS)
    return replace(summary, ranking=ranking, learned=errors > _LIKELY_ERRORS)


def rescored(
    summary: Summary, before: Fitted, fitted: Fitted, target: Classes, metric: Metric
) -> Summary:
    """`summary`, for a model whose rule or class shares have changed."""
    is_shifted = fitted.class_shares is not before.class_shares
    if metric.uses_decisions or is_shifted:
        scorer, outputs = _scorer(fitted, target, metric), fitted.scored_rows.probabilities
        outputs = target.matrix(fitted.decide(outputs)) if metric.uses_decisions else outputs
        estimate, baseline = scorer.estimate(outputs), scorer.score(scorer.best_constant)
        summary = replace(summary, estimate=estimate, baseline=baseline)
    if not is_shifted:
        return summary
    ranking = _ranking(fitted, target)
    if ranking and summary.ranking:
        ranking = replace(ranking, is_clear=summary.ranking.is_clear)
    notices = tuple(notice for notice in summary.notices if not notice.startswith(UNFAIR))
    return replace(summary, ranking=ranking, notices=notices)


def _scorer(fitted: Fitted, target: Classes, metric: Metric) -> Scorer:
    return Scorer(target, metric, fitted.y, fitted.weights, fitted.groups).on(fitted.scored)


def _ranking(fitted: Fitted, target: Classes) -> Ranking | None:
    rows = fitted.scored_rows
    if not target.is_rare(rows.y, rows.weights) or not np.ptp(rows.y):
        return None
    shares = rows.class_shares()
    rare = int(shares.argmin())
    # Average precision says little of a positive class that nearly every row has.
    metric = target.metric("average_precision") if rare == target.positive else ROC_AUC
    scorer = _scorer(fitted, target, metric)
    label, chance = str(target.classes[rare]), scorer.score(scorer.best_constant)
    return Ranking(scorer.estimate(rows.probabilities), chance, label, float(shares[rare]))


def _errors_above_chance(fitted: Fitted, positive: int) -> float:
    """How far up the ranking the positive rows stand, in standard errors of a random order.

    The ranks become normal scores (van der Waerden), so that the ends count most.
    """
    from scipy.special import ndtri

    rows = fitted.scored_rows
    rank = np.unique(rows.probabilities[:, positive], return_inverse=True)[1]
    ties = np.bincount(rank)
    scores = ndtri((ties.cumsum() - ties / 2)[rank] / len(rank))
    sides = (rows.y == positive, rows.y != positive)
    above, below = (np.average(scores[side], weights=rows.weights[side]) for side in sides)
    variance = scores.var() * sum(rows.unit(side) / rows.weights[side].sum() for side in sides)
    return float((above - below) / np.sqrt(variance)) if variance > 0 else 0.0
