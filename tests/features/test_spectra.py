import numpy as np
import pytest

from blindfit.errors import InputError
from blindfit.features.spectra import Derivative, ScatterCorrection

RNG = np.random.default_rng(0)
SPECTRA = np.sin(np.arange(50) / 6) + 0.2 * RNG.normal(size=(30, 50))


def test_a_baseline_vanishes_and_a_slope_stays():
    spectra = np.array([[5.0], [-5.0]]) + np.array([[2.0], [-2.0]]) * np.arange(60)
    np.testing.assert_allclose(Derivative().fit_transform(spectra), [[2] * 56, [-2] * 56])


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_snv_is_the_textbooks_in_any_unit(unit):
    expected = (SPECTRA - SPECTRA.mean(1, keepdims=True)) / SPECTRA.std(1, keepdims=True)
    found = ScatterCorrection().fit_transform(unit * (SPECTRA + 100))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_msc_undoes_each_rows_line_against_the_mean_spectrum():
    mean = SPECTRA.mean(axis=0)
    slope, intercept = np.polyfit(mean, SPECTRA.T, 1)[..., None]
    expected = ((SPECTRA - intercept) / slope - mean.mean()) / mean.std()
    found = ScatterCorrection(method="msc").fit_transform(SPECTRA)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("method", ["snv", "msc"])
def test_a_flat_spectrum_gives_zeros_and_a_missing_one_the_mean(method):
    correction = ScatterCorrection(method=method).fit(SPECTRA)
    flat, missing, mean = correction.transform([[3.0] * 50, [np.nan] * 50, SPECTRA.mean(axis=0)])
    np.testing.assert_allclose(flat, 0, atol=1e-6)
    np.testing.assert_allclose(missing, mean, atol=1e-9)


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match="'snv' or 'msc'"):
        ScatterCorrection(method="emsc").fit(SPECTRA)
