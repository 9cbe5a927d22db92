import numpy as np
import pytest

from blindfit.search.decision import f1_threshold

HAS_IT, ONES = np.arange(200) < 10, np.ones(200)


def test_a_sure_model_keeps_the_middle():
    assert f1_threshold(HAS_IT, np.where(HAS_IT, 0.999, 0.001), ONES) == pytest.approx(0.5, 0.05)


def test_one_missed_row_does_not_drag_the_threshold_down():
    chances = np.where(HAS_IT, 0.99, 0.002)
    chances[0] = 0.03
    assert f1_threshold(HAS_IT, chances, ONES) > 0.4


def test_a_timid_model_still_flags_the_class():
    chances = np.where(HAS_IT, 0.08, 0.05)
    assert ((chances >= f1_threshold(HAS_IT, chances, ONES)) >= HAS_IT).all()
    chances += np.linspace(0, 0.01, 200)
    assert 10 <= (chances >= f1_threshold(HAS_IT, chances, ONES)).sum() <= 50


def test_a_model_that_knows_nothing_does_not_flag_every_row():
    chances = np.random.default_rng(0).uniform(0.04, 0.06, 200)
    assert (chances >= f1_threshold(HAS_IT, chances, ONES)).sum() <= 50
    assert f1_threshold(HAS_IT & False, chances, ONES) == 0.5
