"""From trained candidates to the final model, its held-out predictions and its leaderboard."""

import math
from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.estimate import Gain
from blindfit.findings.notices import tuned_left_out
from blindfit.findings.summary import Standing, Summary
from blindfit.problem.problem import Problem
from blindfit.problem.scorer import Scorer
from blindfit.search.blending.blend import Blend, Blender
from blindfit.search.candidate_fit import CandidateFit
from blindfit.search.decision import decision_weights
from blindfit.search.plan import Estimation, Plan
from blindfit.search.representations import describe_representation
from blindfit.search.result import Result
from blindfit.search.state import Search

# The final estimate's interval matters more than the candidates'.
_STEPS_KEPT_FOR_A_SCORER = 4e7


def conclude(search: Search, plan: Plan, blender: Blender) -> Result:
    """The model that `blender` chooses, with an account of it."""
    problem, members, blend = search.problem, search.in_blend(), blender.choose()
    predictor = blend.operation([member.operation(problem) for member in members])
    ranked = _ranked(search, blend)
    winners = [fit for _, fit in ranked if fit.in_blend]
    summary = Summary(
        n_labelled=len(problem.y),
        n_unlabeled=problem.n_unlabeled,
        leaderboard=tuple(standing for standing, _ in ranked),
        interrupted=search.interrupted,
        curves={m.spec.name: m.trained.curve for m in members if m.trained and m.trained.curve},
        notices=tuple(dict.fromkeys(search.notices)),
        leaderboard_metric="" if plan.metric is problem.metric else problem.metric.name,
    )
    oof, decided = np.full((2, len(problem.y), problem.target.n_outputs), np.nan)
    rule, scored = None, problem.folds.scored
    if plan.estimation is not Estimation.NONE:
        tuned = [member.spec.name for member in members if member.spec.is_tuned]
        among = np.array([m.spec.name not in tuned or len(tuned) == len(members) for m in members])
        oof[scored], decided[scored] = blender.cross_fitted(
            _parts(problem), among if tuned else None
        )
        summary = _with_gains(summary, search, blender, decided[scored], among, winners)
        left_out = [tuned_left_out(tuned)] * (not among.all())
        summary = replace(summary, notices=(*summary.notices, *left_out))
        rule = blender.rule(blend)
    views = (w.view for w in winners if w.view and w.view.is_dense_and_finite)
    representation = next((view.operation for view in views if view.labelled.size), None)
    return Result(
        predictor,
        oof,
        summary,
        rule,
        representation,
        search.novelty,
        decided=decided,
        is_chosen=plan.profile.chosen,
        candidates=tuple(search.fits),
        blend=blend,
    )


def _with_gains(
    summary: Summary,
    search: Search,
    blender: Blender,
    decided: Array,
    among: Array,
    winners: list[CandidateFit],
) -> Summary:
    """What the unlabelled rows added, and how far the best representation leads."""
    scorer, is_student = search.problem.scorer, np.array([c.is_student for c in search.in_blend()])
    if is_student.any() and (among & ~is_student).any():
        without = blender.cross_fitted(_parts(search.problem), among & ~is_student)[1]
        sample = search.problem.sample
        rows = (
            np.ones(len(decided), bool) if sample is None else sample[search.problem.folds.scored]
        )
        summary = replace(
            summary, unlabeled_gain=scorer.on(rows).gain(decided[rows], without[rows])
        )
    if is_student.all():
        return summary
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


def _ranked(search: Search, blend: Blend) -> list[tuple[Standing, CandidateFit]]:
    """Every candidate with its row of the leaderboard, the best first."""
    left_out = [(fit, 0.0) for fit in search.fits if not fit.in_blend]
    weighted = [*zip(search.in_blend(), blend.weights.tolist(), strict=True), *left_out]
    sign = search.problem.metric.sign

    def rank(row: Standing) -> tuple[float, float]:
        return math.inf if math.isnan(row.score) else -sign * row.score, -row.weight

    rows = [(_standing(search, fit, weight), fit) for fit, weight in weighted]
    return sorted(rows, key=lambda pair: rank(pair[0]))


def _standing(search: Search, fit: CandidateFit, weight: float) -> Standing:
    scorer, scores = search.problem.scorer, (math.nan,) * 3
    is_late = search.deadline.steps_left <= _STEPS_KEPT_FOR_A_SCORER * scorer.metric.is_users
    if fit.trained is not None and (is_late or not len(scorer.y)):
        scores = (scorer.metric.sign * fit.merit, math.nan, math.nan)
    elif fit.trained is not None:
        found = scorer.estimate(_decided(scorer, fit))
        scores = (found.value, found.low, found.high)
    name, seconds = fit.spec.name, fit.seconds
    return Standing(name, *scores, weight, seconds, fit.status_text, fit.spec.description)


def _decided(scorer: Scorer, fit: CandidateFit) -> Array:
    rule = decision_weights(scorer, fit.oof)
    return fit.oof if rule is None else fit.oof * rule


def _best_representations(
    scorer: Scorer, ranked: list[CandidateFit]
) -> tuple[str, str | None, Gain | None]:
    first = _representation_name(ranked[0])
    others = (
        c for c in ranked if c.view is not ranked[0].view and _representation_name(c) != first
    )
    if (rival := next(others, None)) is None:
        return first, None, None
    lead = scorer.gain(_decided(scorer, ranked[0]), _decided(scorer, rival))
    return first, _representation_name(rival), lead


def _representation_name(fit: CandidateFit) -> str:
    representation = fit.spec.representation
    if isinstance(representation, str):
        return representation
    return "the raw columns" if representation is None else f"that of {fit.spec.name}"
