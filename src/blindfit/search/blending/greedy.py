"""Greedy selection with replacement (Caruana et al., 2004), averaged over many bags of rows."""

from collections.abc import Callable

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.scorer import Scorer
from blindfit.runtime.deadline import Deadline

_BAGS = 40
_OFFERED = 0.7
_TOLERATED_COST = 1.5
_PICKS = 10
_SMALLEST_WEIGHT = 0.03
# A user's scorer takes a millisecond a call, so it gets far fewer.
_SCORED_BAGS, _SCORED_PICKS, _SCORED_CANDIDATES = 4, 4, 5


def shares_by_error(errors: Array, weights: Array, *, absolute: bool) -> Array:
    """The candidates' shares that make their mean `errors` (candidates, rows, outputs) small.

    One selection on 300 rows follows their noise. So each bag resamples the rows, and does
    without some of the candidates unless that costs it much.
    """
    rng = np.random.default_rng(0)
    bags = rng.exponential(size=(_BAGS, len(weights))) * weights
    costs = _absolute_costs if absolute else _squared_costs
    cost_of_adding = costs(errors / (np.abs(errors).max() or 1), bags)
    free, free_cost = _greedy(cost_of_adding, np.ones((_BAGS, len(errors)), bool))
    some, some_cost = _greedy(cost_of_adding, rng.random(free.shape) < _OFFERED)
    picks = np.where((some_cost <= _TOLERATED_COST * free_cost)[:, None], some, free)
    return without_crumbs(picks.mean(axis=0) / _PICKS)


def shares_by_score(predictions: Array, start: Array, scorer: Scorer, deadline: Deadline) -> Array:
    """The shares that `scorer` likes. It picks among the best candidates and the blend `start`.

    Ties go to `start`, so a score that cannot tell the options apart changes nothing.
    """
    best = np.argsort([-scorer.merit(each) for each in predictions], kind="stable")
    options = np.vstack([start, np.eye(len(start))[best[:_SCORED_CANDIDATES]]])
    mixed, rng, picked = np.tensordot(options, predictions, 1), np.random.default_rng(0), []
    for _ in range(_SCORED_BAGS):
        rows = rng.integers(len(scorer.y), size=len(scorer.y))
        bag, choices, total = scorer.on(rows), mixed[:, rows], 0.0
        for count in range(1, _SCORED_PICKS + 1):
            picked.append(np.argmax([bag.merit((total + each) / count) for each in choices]))
            total += choices[picked[-1]]
        if deadline.passed:
            break
    return without_crumbs(options[picked].mean(axis=0))


def without_crumbs(shares: Array) -> Array:
    kept: Array = np.where(shares < min(_SMALLEST_WEIGHT, shares.max()), 0, shares)
    return kept / kept.sum()  # type: ignore[no-any-return]


Costs = Callable[[Array], Array]
"""From each bag's counts of picks to its loss after adding each candidate once more."""


def _greedy(cost_of_adding: Costs, offered: Array) -> tuple[Array, Array]:
    picks = np.zeros(offered.shape)
    for _ in range(_PICKS):
        cost = np.where(offered, cost_of_adding(picks), np.inf)
        picks[np.arange(len(picks)), cost.argmin(axis=1)] += 1
    return picks, cost.min(axis=1)


def _squared_costs(errors: Array, bags: Array) -> Costs:
    by_row = errors.transpose(1, 0, 2)
    products = (by_row @ by_row.transpose(0, 2, 1)).reshape(len(by_row), -1)
    gram = (bags @ products).reshape(len(bags), len(errors), len(errors))

    def cost(picks: Array) -> Array:
        overlap = np.einsum("bij,bj->bi", gram, picks)
        so_far = (overlap * picks).sum(axis=1, keepdims=True)
        return np.asarray(so_far + 2 * overlap + gram.diagonal(axis1=1, axis2=2))

    return cost


def _absolute_costs(errors: Array, bags: Array) -> Costs:
    def cost(picks: Array) -> Array:
        totals = picks @ errors[..., 0]
        return np.array([(bags * np.abs(totals + e)).sum(axis=1) for e in errors[..., 0]]).T

    return cost
