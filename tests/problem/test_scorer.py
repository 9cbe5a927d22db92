import numpy as np
import pytest

from blindfit.problem.scorer import Scorer
from blindfit.problem.target import ClassTarget, NumberTarget

Y = np.arange(100) % 2
EIGHTY_RIGHT = np.eye(2)[np.r_[1 - Y[:20], Y[20:]]]


def scorer(name, y=Y, groups=None):
    target = ClassTarget(np.arange(2))
    return Scorer(target, target.metric(name), y, np.ones(len(y)), groups)


def test_accuracy_gets_wilsons_interval():
    estimate = scorer("accuracy").estimate(EIGHTY_RIGHT)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx(
        (0.8, 0.7112, 0.8666), abs=1e-4
    )


@pytest.mark.parametrize("name", ["accuracy", "f1"])
def test_copies_in_one_group_do_not_narrow_the_interval(name):
    copied = scorer(name, np.tile(Y, 5), np.tile(np.arange(100), 5))
    once, often = (
        scorer(name).estimate(EIGHTY_RIGHT),
        copied.estimate(np.tile(EIGHTY_RIGHT, (5, 1))),
    )
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.1)


def test_a_perfect_score_on_few_rows_is_not_certain():
    assert scorer("roc_auc", Y[:10]).estimate(np.eye(2)[Y[:10]]).low < 0.8


def test_a_gain_is_positive_when_a_loss_falls():
    gain = scorer("log_loss").gain(0.1 + 0.8 * EIGHTY_RIGHT, np.full((100, 2), 0.5))
    assert gain.value == pytest.approx(np.log(2) + 0.8 * np.log(0.9) + 0.2 * np.log(0.1))
    assert gain.low < gain.value < gain.high


def test_ranking_a_rare_class_counts_as_learning_but_noise_does_not():
    y = (np.arange(400) < 40).astype(int)
    noise = np.random.default_rng(0).random(400) * 0.2
    for risk, learned in ((noise + 0.15 * y, True), (noise, False)):
        assert scorer("accuracy", y).beats_constant(np.c_[1 - risk, risk]) is learned


def test_an_interval_from_a_sample_of_many_rows_is_as_wide_as_theory_says():
    errors = np.random.default_rng(0).normal(size=(80_000, 1))
    found = Scorer(
        NumberTarget(), NumberTarget().metric(), np.zeros(80_000), np.ones(80_000)
    ).estimate(errors)
    assert found.high - found.low == pytest.approx(2 * 1.96 / np.sqrt(2 * 80_000), rel=0.2)
    assert found.low < found.value < found.high


@pytest.mark.parametrize(("n_lucky", "is_clear"), [(1, False), (3, False), (12, True)])
def test_a_few_lucky_rows_are_no_clear_lead(n_lucky, is_clear):
    rival = np.eye(2)[np.r_[1 - Y[:n_lucky], Y[n_lucky:]]]
    gain = scorer("accuracy").gain(np.eye(2)[Y], rival)
    assert gain.value == pytest.approx(n_lucky / 100)
    assert (gain.low > 0) is is_clear


def test_one_lucky_row_among_very_many_is_no_clear_lead():
    y = np.arange(30_000) % 2
    assert scorer("accuracy", y).gain(np.eye(2)[y], np.eye(2)[np.r_[1, y[1:]]]).low < 0


@pytest.mark.parametrize(("name", "differing"), [("accuracy", 0.04), ("log_loss", 1.0)])
def test_the_better_of_two_equal_models_seldom_leads(name, differing):
    rng, y, claims = np.random.default_rng(0), Y[:60], 0
    for _ in range(60):
        shared, own = rng.normal(size=60), rng.normal(size=(2, 60)) * (rng.random(60) < differing)
        odds = np.exp(2 * y - 1 + shared + 2 * own)
        gain = scorer(name, y).gain(*(np.c_[1 / (1 + o), o / (1 + o)] for o in odds))
        claims += gain.low > 0 or gain.high < 0
    assert claims <= 3
