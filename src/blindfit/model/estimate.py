"""Every estimate of a model's score, made from its evidence."""

from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.estimate import Estimate
from blindfit.findings.summary import Ranking, Summary
from blindfit.model.fitted import Head
from blindfit.model.pool_estimate import pool_estimate
from blindfit.model.significance import a_column_differs, errors_above_chance
from blindfit.problem.metrics import ROC_AUC
from blindfit.problem.problem import Problem

# The folds learn from each other's rows, so on noise the errors spread by about 1.4, and not 1.
_LIKELY_ERRORS, _CLEAR_ERRORS = 2.8, 3.5


def estimated(head: Head, decided: Array | None = None) -> Summary:
    """The head's summary, with the estimate, the baseline and the ranking that its evidence gives.

    Args:
        decided: For the labelled rows, the predictions to score. A search gives those of rules
            that were chosen without each row. By default the head's own rule applies.
    """
    evidence, metric, ranking = head.evidence, head.metric, _ranking(head)
    # Hard rows would make a poor guess, unless true class shares have reweighed them.
    is_corrected = evidence.is_chosen and not (evidence.is_measured or ranking or head.class_shares)
    if is_corrected := is_corrected and evidence.pool is not None:
        estimate, baseline = pool_estimate(head, metric)
    else:
        scorer, estimate = head.scoring(metric), held_out_estimate(head, decided)
        baseline = scorer.score(scorer.best_constant)
    return replace(
        head.summary,
        estimate=estimate,
        baseline=baseline,
        ranking=ranking,
        is_corrected=is_corrected,
        is_measured=evidence.is_measured,
    )


def held_out_estimate(head: Head, decided: Array | None) -> Estimate:
    scorer, sample = head.scoring(head.metric), head.evidence.sample
    # Chosen rows beside the sample were chosen in view of its labels, and amounts have tails.
    is_frail = sample is not None and (not head.classes or (sample != head.evidence.held_out).any())
    estimating = scorer.small_sample_estimate if is_frail else scorer.estimate
    return estimating(_held_out(head, decided))


def judged(head: Head, problem: Problem, decided: Array | None = None) -> Summary:
    """`estimated`, with the verdict on whether anything was learned."""
    summary = _judged(head, problem, decided)
    if summary.learned or (head.evidence.scored == head.evidence.held_out).all():
        return summary
    # A few random rows may not show what the chosen ones beside them put beyond doubt.
    on_all = replace(head, evidence=replace(head.evidence, at_random=None, is_chosen=False))
    return replace(summary, learned=_judged(on_all, problem, decided).learned)


def _judged(head: Head, problem: Problem, decided: Array | None) -> Summary:
    summary, evidence, metric = estimated(head, decided), head.evidence, head.metric
    if summary.ranking:  # A dozen rows of a class mislead a bootstrap.
        fold = problem.folds.held_out.argmax(axis=0)[evidence.scored]
        errors = errors_above_chance(evidence.scored_rows, head.target.positive, fold)
        learned = errors > _LIKELY_ERRORS or (errors > 0 and a_column_differs(problem))
        ranking = replace(summary.ranking, is_clear=errors > _CLEAR_ERRORS)
        return replace(summary, ranking=ranking, learned=learned)
    ends = np.array([summary.estimate.low, summary.estimate.high])
    # On rows chosen for being a toss-up, a good model may not beat a constant.
    is_ahead = summary.is_corrected and bool((metric.sign * (ends - summary.baseline) > 0).all())
    learned = is_ahead or head.scoring(metric).beats_constant(_held_out(head, decided))
    return replace(summary, learned=learned)


def _held_out(head: Head, decided: Array | None) -> Array:
    scored = head.evidence.scored
    if decided is not None:
        return np.asarray(decided[scored])
    return head.as_scored_by(head.metric, head.evidence.oof[scored])


def _ranking(head: Head) -> Ranking | None:
    evidence, target = head.evidence, head.target
    y, weights = evidence.y[evidence.scored], evidence.weights[evidence.scored]
    if not target.is_rare(y, weights) or not np.ptp(y):
        return None
    shares = evidence.scored_rows.class_shares()
    rare, earlier = int(shares.argmin()), head.summary.ranking
    # Average precision says little of a positive class that nearly every row has.
    scorer = head.scoring(
        target.metric("average_precision") if rare == target.positive else ROC_AUC
    )
    return Ranking(
        scorer.estimate(evidence.scored_rows.probabilities),
        chance=scorer.score(scorer.best_constant),
        label=str(head.classes[rare]),
        share=float(shares[rare]),
        is_clear=earlier is None or earlier.is_clear,
    )
