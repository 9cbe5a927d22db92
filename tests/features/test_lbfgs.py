import numpy as np
from scipy.optimize import rosen, rosen_der

from blindfit.features.lbfgs import HISTORY, _History, descend


def test_finds_the_bottom_of_rosenbrocks_valley_and_stops():
    seen = []

    def function(x):
        seen.append(x)
        return rosen(x), rosen_der(x)

    iterations = list(descend(function, np.array([-1.2, 1.0]), 0.03))
    np.testing.assert_allclose(min(seen, key=rosen), 1, atol=1e-4)
    assert len(iterations) < 60


def test_the_direction_is_that_of_bfgs_on_the_latest_steps():
    rng = np.random.default_rng(0)
    steps, gradient, inverse = (
        rng.normal(size=(HISTORY + 7, 50)),
        rng.normal(size=50),
        np.eye(50) / 2,
    )
    changes, history = steps * rng.uniform(1, 9, 50), _History(gradient, np)
    for step, change in zip(steps, changes, strict=True):
        history.add(step, change)
    for step, change in zip(steps[-HISTORY:], changes[-HISTORY:], strict=True):
        turn = np.eye(50) - np.outer(step, change) / (step @ change)
        inverse = turn @ inverse @ turn.T + np.outer(step, step) / (step @ change)
    np.testing.assert_allclose(history.direction(gradient, 0.5), -inverse @ gradient)
