import numpy as np

from blindfit.features.derivative import Derivative


def test_a_baseline_vanishes_and_a_slope_stays():
    spectra = np.array([[5.0], [-5.0]]) + np.array([[2.0], [-2.0]]) * np.arange(60)
    np.testing.assert_allclose(Derivative().fit_transform(spectra), [[2] * 56, [-2] * 56])
