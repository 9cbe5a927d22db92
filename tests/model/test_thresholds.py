"""Floors on simulated scores, whose true rates at any threshold are known."""

from contextlib import suppress

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr
from scipy.stats import binomtest

from blindfit.errors import InputError
from blindfit.model.decision import rule_for
from blindfit.model.evidence import ScoredRows
from blindfit.model.thresholds import for_recall, for_share
from blindfit.problem.target import ClassTarget

SHARE, GAP = 0.3, 2.2
OFFSET = logit(SHARE) - GAP**2 / 2


def scored(y, p, weights=None, groups=None):
    weights = np.ones(len(y)) if weights is None else weights
    return ScoredRows.of(np.asarray(y, int), np.c_[1 - p, p], weights, groups)


def true_rate(aim, threshold):
    above, below = ((logit(p) - OFFSET) / GAP for p in (threshold, 1 - threshold))
    caught, false = SHARE * ndtr(GAP - above), (1 - SHARE) * ndtr(-above)
    if aim != "accuracy":
        return caught / (SHARE if aim == "recall" else caught + false)
    right = caught + (1 - SHARE) * ndtr(below)
    return right / (right + false + SHARE * ndtr(below - GAP))


def outcomes(aim, floor, confidence, rng):
    """For each run that is not refused: the true rate, and its stated value, low and high."""
    found = []
    for _ in range(300):
        y = rng.random(300) < SHARE
        rows = scored(y, expit(GAP * (rng.normal(size=300) + GAP * y) + OFFSET))
        with suppress(InputError):
            decision = rule_for(rows, None, ClassTarget(np.arange(2)), {aim: floor}, confidence)[1]
            said = getattr(decision, aim)
            found.append((true_rate(aim, decision.threshold), said.value, said.low, said.high))
    return np.array(found).T


FLOORS = [("recall", 0.8), ("precision", 0.8), ("accuracy", 0.95)]


@pytest.mark.parametrize(("aim", "floor"), FLOORS)
def test_a_floor_is_met_on_average_and_its_figure_does_not_flatter(aim, floor, rng):
    true, said, low, high = outcomes(aim, floor, None, rng)
    assert len(true) == 300 and said.min() >= floor - 1e-9
    assert floor - 0.002 < true.mean() < floor + 0.02
    assert said.mean() < true.mean() + 0.003
    assert np.mean((low <= true) & (true <= high)) > 0.92


@pytest.mark.parametrize(("aim", "floor"), FLOORS)
def test_with_confidence_it_is_met_that_often(aim, floor, rng):
    true = outcomes(aim, floor, 0.9, rng)[0]
    assert len(true) > 200 and 0.88 < np.mean(true >= floor) < 0.99


def test_ninety_at_ninety_takes_twenty_two_positives():
    p = np.linspace(0.1, 0.9, 100)
    assert for_recall(scored(p >= p[78], p), 1, 0.9, 0.9) == pytest.approx(p[78])
    with pytest.raises(InputError, match=r"least 22 .* there are 21: .* 105 labels .* most 0\.89"):
        for_recall(scored(p >= p[79], p), 1, 0.9, 0.9)


def test_copies_of_a_row_in_one_group_count_once():
    p = np.repeat(np.linspace(0.1, 0.9, 20), 3)
    y = np.repeat(np.arange(20) % 2, 3)
    rate = scored(y, p, groups=np.arange(60) // 3).recall((p > 0.5).astype(int), 1)
    exact = binomtest(5, 10, alternative="greater").proportion_ci(0.9).low
    assert rate.assured(0.9) == pytest.approx(exact)


def test_no_false_alarm_among_few_heavy_rows_proves_little():
    y = np.arange(100) < 50
    precision = scored(y, y * 0.9, np.where(y, 1.0, 30.0)).precision(y.astype(int), 1)
    assert precision.value == 1
    assert precision.with_miss().value == pytest.approx(50 / 80)


def test_a_share_that_ties_rule_out_is_refused_with_the_nearest():
    scores = np.repeat([0.1, 0.8], [60, 40])
    assert for_share(scores, np.ones(100), 0.39) == pytest.approx(0.45)
    with pytest.raises(InputError, match=r"nearest that can be had is 0\.4\."):
        for_share(scores, np.ones(100), 0.1)
