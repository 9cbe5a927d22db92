"""From trained candidates to the final model, and an honest account of it."""

import math
from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.metrics import Metric
from blindfit.problem.problem import Problem
from blindfit.problem.scorer import Scorer
from blindfit.search.blending.blend import Blend, Blender
from blindfit.search.contender import Contender
from blindfit.search.decision import decision_weights
from blindfit.search.representations import describe_representation
from blindfit.search.result import Result
from blindfit.search.state import Search
from blindfit.search.summary import Estimate, Gain, Standing, Summary

# The final estimate's interval matters more than the candidates'.
_SECONDS_KEPT_FOR_A_SCORER = 3.0


def estimate(search: Search, blender: Blender, blend: Blend, metric: Metric) -> Result:
    """The model that `blend` makes, with an account of it in terms of `metric`."""
    problem, members = search.problem, search.in_blend()
    predictor = blend.operation([member.operation(problem) for member in members])
    ranked = _ranked(search, blend)
    winners = [contender for _, contender in ranked if contender.in_blend]
    summary = Summary(
        n_labelled=len(problem.y),
        n_unlabeled=problem.unlabeled.shape[0],
        estimate=Estimate(metric.name, math.nan, math.nan, math.nan),
        baseline=math.nan,
        learned=False,
        leaderboard=tuple(standing for standing, _ in ranked),
        seconds=0.0,
        interrupted=search.interrupted,
        curves={
            m.candidate.name: m.trained.curve for m in members if m.trained and m.trained.curve
        },
        notices=tuple(search.notices),
        leaderboard_metric="" if metric is problem.metric else problem.metric.name,
    )
    oof, rule = np.full((len(problem.y), problem.target.n_outputs), np.nan), None
    if problem.folds.scored.any():
        oof[problem.folds.scored], decided = blender.cross_fitted(_parts(problem))
        summary = _with_scores(summary, replace(problem.scorer, metric=metric), decided)
        summary = _with_gains(summary, search, blender, decided, winners)
        summary = replace(summary, validation=problem.validation, is_corrected=search.table.chosen)
        rule = blender.rule(blend)
    views = (w.view for w in winners if w.view and w.view.is_dense_and_finite)
    embedding = next((view.operation for view in views if view.labelled.size), None)
    return Result(predictor, oof, summary, rule, embedding, search.novelty)


def _with_scores(summary: Summary, scorer: Scorer, decided: Array) -> Summary:
    """`decided` comes from blends that were chosen without the rows that they predict."""
    return replace(
        summary,
        estimate=scorer.estimate(decided),
        baseline=scorer.score(scorer.best_constant),
        learned=scorer.beats_constant(decided),
    )


def _with_gains(
    summary: Summary, search: Search, blender: Blender, decided: Array, winners: list[Contender]
) -> Summary:
    """What the unlabelled rows added, and how far the best representation leads."""
    scorer, is_student = search.problem.scorer, np.array([c.is_student for c in search.in_blend()])
    if is_student.any():
        without = blender.cross_fitted(_parts(search.problem), ~is_student)[1]
        summary = replace(summary, unlabeled_gain=scorer.gain(decided, without))
    first, rival, lead = _best_representations(scorer, [w for w in winners if not w.is_student])
    return replace(
        summary,
        representation=first,
        rival_representation=rival,
        representation_gain=lead,
        representations={name: describe_representation(name) for name in (first, rival) if name},
    )


def _parts(problem: Problem) -> Array:
    """For each scored row, the first fold that holds it out; with one such fold, one half of it."""
    parts = problem.folds.held_out[:, problem.folds.scored].argmax(axis=0)
    if np.ptp(parts):
        return np.asarray(parts)
    groups = problem.scorer.groups
    return np.arange(len(parts)) % 2 if groups is None else np.unique(groups, False, True)[1] % 2


def _ranked(search: Search, blend: Blend) -> list[tuple[Standing, Contender]]:
    """Every contender with its row of the leaderboard, the best first."""
    left_out = [(contender, 0.0) for contender in search.contenders if not contender.in_blend]
    weighted = [*zip(search.in_blend(), blend.weights.tolist(), strict=True), *left_out]
    sign = search.problem.metric.sign

    def rank(row: Standing) -> tuple[float, float]:
        return math.inf if math.isnan(row.score) else -sign * row.score, -row.weight

    rows = [(_standing(search, contender, weight), contender) for contender, weight in weighted]
    return sorted(rows, key=lambda pair: rank(pair[0]))


def _standing(search: Search, contender: Contender, weight: float) -> Standing:
    scorer, scores = search.problem.scorer, (math.nan,) * 3
    is_late = search.deadline.remaining <= _SECONDS_KEPT_FOR_A_SCORER * scorer.metric.is_users
    if contender.trained is not None and (is_late or not len(scorer.y)):
        scores = (scorer.metric.sign * contender.merit, math.nan, math.nan)
    elif contender.trained is not None:
        found = scorer.estimate(_decided(scorer, contender))
        scores = (found.value, found.low, found.high)
    name, seconds = contender.candidate.name, contender.seconds
    return Standing(name, *scores, weight, seconds, contender.status, contender.description)


def _decided(scorer: Scorer, contender: Contender) -> Array:
    rule = decision_weights(scorer, contender.oof)
    return contender.oof if rule is None else contender.oof * rule


def _best_representations(
    scorer: Scorer, ranked: list[Contender]
) -> tuple[str, str | None, Gain | None]:
    first = _representation_name(ranked[0])
    others = (
        c for c in ranked if c.view is not ranked[0].view and _representation_name(c) != first
    )
    if (rival := next(others, None)) is None:
        return first, None, None
    lead = scorer.gain(_decided(scorer, ranked[0]), _decided(scorer, rival))
    return first, _representation_name(rival), lead


def _representation_name(contender: Contender) -> str:
    representation = contender.candidate.representation
    if isinstance(representation, str):
        return representation
    return "the raw columns" if representation is None else f"that of {contender.candidate.name}"
