"""From what a search or a recipe found to the fitted record."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.notices import class_not_sampled
from blindfit.findings.summary import how_validated
from blindfit.inference.columns import Select
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.fusion import fuse
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Distances
from blindfit.model.class_shares import unfair_notices
from blindfit.model.data_warnings import data_warnings
from blindfit.model.error_bars import with_error_bars
from blindfit.model.estimate import judged
from blindfit.model.evidence import Evidence
from blindfit.model.familiarity import Familiarity
from blindfit.model.fitted import Fitted, Head, normalised
from blindfit.model.hints import hinted_pool, overlooking_hints, with_hint_scores
from blindfit.model.neighbourhood import neighbourhoods, useful_novelty
from blindfit.model.without_rows import without_rows
from blindfit.problem.copies import agree_by_chance
from blindfit.problem.prior import with_hints
from blindfit.problem.problem import Problem
from blindfit.problem.rows import Matrix, row_keys, sample_rows, stacked
from blindfit.problem.stand_ins import FEWEST_ROWS, local_means
from blindfit.search.result import Result

_ANCHORS, _ANCHOR_CELLS = 1000, 150_000
_FEWEST_POOL_ROWS, _MOST_POOL_ROWS, _POOL_CELLS, _POOL_OUTPUTS = 100, 1000, 500_000, 20_000


def assemble(
    whole: Problem,
    predictor: Operation,
    targets: Sequence[tuple[Problem, Result]],
    started: float,
    scorer: Any = None,
) -> Fitted:
    """`predictor` gives the outputs of all `targets` side by side. `scorer` is the user's."""
    with np.errstate(all="ignore"):
        keys = row_keys(whole.X)
        distinct = np.sort(np.unique(keys, return_index=True)[1])
        by_chance = agree_by_chance(whole.X if len(distinct) == len(keys) else whole.X[distinct])
        ends = accumulate((problem.target.n_outputs for problem, _ in targets), initial=0)
        heads = []
        for (problem, result), span in zip(targets, pairwise(ends), strict=True):
            head = _head(problem, result, keys[problem.labelled[whole.labelled]], by_chance)
            output = Select(np.arange(*span)) if len(targets) > 1 else chain()
            is_users = callable(scorer) and problem.metric.is_users
            heads.append(replace(head, output=output, scorer=scorer if is_users else None))
        around = neighbourhoods(whole, any(head.novelty for head in heads))
        fitted = Fitted(
            schema=with_hints(whole.schema, whole.target),
            predictor=fuse(predictor),
            familiarity=replace(Familiarity.fit(whole), neighbourhoods=around),
            heads=tuple(heads),
            takes_sparse=whole.is_sparse,
        )
        fitted = overlooking_hints(fitted)
        pools = [hinted_pool(problem, _MOST_POOL_ROWS) for problem, _ in targets]
        fitted = with_pools(fitted, pools)
        heads = [
            _finished(fitted, head, *own) for head, own in zip(fitted.heads, targets, strict=True)
        ]
    seconds = time.time() - started
    heads = [replace(head, summary=replace(head.summary, seconds=seconds)) for head in heads]
    return replace(fitted, heads=tuple(heads))


def with_pools(fitted: Fitted, pools: Sequence[Matrix]) -> Fitted:
    """`fitted`, with each head's probabilities for a sample of its unlabelled rows."""
    n_outputs = max(head.target.n_outputs for head in fitted.heads)
    most = min(_POOL_CELLS // fitted.n_inputs, _POOL_OUTPUTS // n_outputs)
    most = int(np.clip(most, 5 * _FEWEST_POOL_ROWS, _MOST_POOL_ROWS))
    heads, predicted = [], dict[int, Array]()
    for head, rows in zip(fitted.heads, pools, strict=True):
        pool = None
        if head.classes and rows.shape[0] >= _FEWEST_POOL_ROWS:
            if id(rows) not in predicted:  # In the rows' precision: float32 is thrice as quick.
                predicted[id(rows)] = fitted.predicted(sample_rows(rows, most), rows.dtype)
            pool = head.outputs(predicted[id(rows)])
            pool = pool[np.argsort(pool[:, 0])]  # The order would tell which rows they are.
        heads.append(replace(head, evidence=replace(head.evidence, pool=pool)))
    return replace(fitted, heads=tuple(heads))


def _head(problem: Problem, result: Result, keys: Array, by_chance: bool) -> Head:
    oof = np.array(result.oof, float).reshape(len(problem.y), problem.target.n_outputs)
    summary = replace(result.summary, has_prior=problem.prior is not None)
    evidence = Evidence(
        labelled=problem.labelled.copy(),
        y=problem.y.copy(),
        weights=problem.weights.copy(),
        oof=normalised(oof) if problem.target.n_classes else oof,
        groups=None if problem.groups is None else problem.groups.astype(np.int64),
        at_random=problem.at_random,
        is_chosen=result.is_chosen,
        row_keys=keys,
        rows_agree_by_chance=by_chance,
    )
    weights = result.decision_weights
    return Head(
        name=problem.schema.roles.target,
        target=problem.target,
        summary=replace(summary, estimate=replace(summary.estimate, metric=problem.metric.name)),
        evidence=evidence,
        decision_weights=None if weights is None else np.array(weights, float),
        representation=result.representation,
        anchors=_anchors(problem, result.representation),
        novelty=useful_novelty(problem, result.novelty),
    )


def _finished(fitted: Fitted, head: Head, problem: Problem, result: Result) -> Head:
    """With its estimate, error bars and notices, and with no more of the rows than it may keep."""
    notices = [*problem.notices, *data_warnings(problem), *head.summary.notices]
    if (known := head.evidence).scored.any():
        unfair = unfair_notices(head, known.pool) if known.at_random is None else []
        head = replace(head, evidence=replace(known, is_unfair=bool(unfair)))
        head = with_error_bars(head, problem, fitted.familiarity)
        counts = int(known.scored.sum()), len(known.y)
        how = how_validated(*counts, problem.times is not None, known.sample is not None)
        summary = replace(judged(head, problem, result.decided), validation=how)
        head, notices = replace(head, summary=summary), [*notices, *unfair, *_unsampled(head)]
        head = replace(head, summary=with_hint_scores(head, problem, result.unhinted))
    else:
        head = replace(head, summary=replace(head.summary, is_measured=False))
    summary = replace(head.summary, notices=tuple(dict.fromkeys(notices)))
    if not problem.store_rows:
        return without_rows(replace(head, summary=summary))
    n_stored = _stored_rows(fitted, head, problem)
    return replace(head, summary=replace(summary, stores_rows=True, n_stored_rows=n_stored))


def _unsampled(head: Head) -> list[str]:
    """Of two classes, one that no random row has."""
    known = head.evidence
    if len(head.classes) != 2 or known.sample is None or np.ptp(known.y[known.sample]):
        return []
    return [class_not_sampled(head.classes[1 - known.y[known.sample][0]], int(known.sample.sum()))]


def _anchors(problem: Problem, representation: Operation | None) -> Array | None:
    if representation is None or not len(problem.y):
        return None
    most = min(_ANCHOR_CELLS // representation.width(problem.X.shape[1]), _ANCHORS)
    own = sample_rows(problem.X[problem.weights > 0], most or 1)
    both = stacked([own, sample_rows(problem.pool, max(most, FEWEST_ROWS))])
    rows = np.nan_to_num(evaluate(representation, both, dtype=np.float32))
    means = local_means(rows, np.arange(own.shape[0]), problem.store_rows) @ rows
    return np.asarray(means, np.float32)


def _stored_rows(fitted: Fitted, head: Head, problem: Problem) -> int:
    """How many rows a model that may store them holds: the labelled ones, and its landmarks."""
    parts = [*fitted.predictor.walk(), *(head.novelty.walk() if head.novelty else ())]
    sizes = {len(part.rows) for part in parts if isinstance(part, Distances)}
    landmarks = sum(size for size in sizes if size > len(problem.y))
    return len(problem.y) + min(landmarks, int(problem.unlabeled.shape[0]))
