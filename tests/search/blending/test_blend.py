import numpy as np
import pytest

from blindfit.inference.columns import Select
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import ClassTarget, NumberTarget
from blindfit.search.blending.blend import Blender

FOLD = np.arange(400) % 5


def scorer(y, name=None, weights=None):
    target = ClassTarget(np.arange(2)) if y.dtype.kind == "i" else NumberTarget()
    return Scorer(target, target.metric(name), y, np.ones(len(y)) if weights is None else weights)


@pytest.mark.parametrize("name", ["rmse", "mae"])
def test_independent_errors_share_the_weight_and_a_poor_candidate_gets_none(name):
    rng = np.random.default_rng(0)
    y = rng.normal(size=400)
    predictions = [y[:, None] + noise * rng.normal(size=(400, 1)) for noise in (1, 1, 9)]
    weights = Blender(predictions, scorer(y, name)).choose().weights
    assert weights == pytest.approx([0.5, 0.5, 0], abs=0.08)


def test_sample_weights_decide_between_specialists():
    y, first_half = np.zeros(400), np.arange(400) < 200
    predictions = [1.0 * first_half[:, None], 1.0 * ~first_half[:, None]]
    blend = Blender(predictions, scorer(y, weights=np.where(first_half, 1, 1e3))).choose()
    assert blend.weights.tolist() == [1, 0]


def test_overconfidence_is_calibrated_and_the_operation_agrees():
    rng = np.random.default_rng(0)
    logit = rng.normal(size=4000) * 1.5
    truth, bold = 1 / (1 + np.exp(-logit)), 1 / (1 + np.exp(-2 * logit))
    predictions = np.c_[1 - bold, bold]
    blend = Blender([predictions], scorer((rng.random(4000) < truth).astype(int))).choose()
    assert np.abs(blend.apply([predictions])[:, 1] - truth).mean() < 0.02
    lowered = blend.operation([Select(np.arange(2))]).apply(predictions)
    np.testing.assert_allclose(lowered, blend.apply([predictions]))


def test_cross_fitting_removes_the_flattery_of_choosing_among_noise():
    rng = np.random.default_rng(0)
    score = scorer(np.arange(400) // 200)
    noise = [np.c_[p, 1 - p] for p in rng.uniform(0.45, 0.55, (60, 400))]
    blender = Blender(noise, score)
    assert score.score(blender.choose().apply(noise)) > 0.56
    assert score.score(blender.cross_fitted(FOLD)[1]) < 0.54
