import numpy as np
from scipy.optimize import rosen, rosen_der

from blindfit.features.lbfgs import descend


def test_finds_the_bottom_of_rosenbrocks_valley_and_stops():
    seen = []

    def function(x):
        seen.append(x)
        return rosen(x), rosen_der(x)

    iterations = list(descend(function, np.array([-1.2, 1.0]), 0.03))
    np.testing.assert_allclose(min(seen, key=rosen), 1, atol=1e-4)
    assert len(iterations) < 60
