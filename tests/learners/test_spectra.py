"""The learners for spectra, on samples that were scanned several times."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from blindfit.learners.contract import Run, TrainingData
from blindfit.learners.gaussian_process import GaussianProcess, replicates
from blindfit.learners.spectra import FilterRidge, PartialLeastSquares
from blindfit.problem.folds import Folds

LINEAR = [PartialLeastSquares(), FilterRidge()]
BAND = np.exp(-(((np.arange(60) - 30) / 4) ** 2))


def scans(spectra, y, noise):
    sample = np.repeat(np.arange(len(y)), 3)
    X = spectra[sample] + np.random.default_rng(1).normal(0, noise, (len(sample), 60))
    held_out = sample % 3 == np.arange(3)[:, None]
    folds = Folds(~held_out, held_out)
    return TrainingData(X.astype("f4"), y[sample], 0, np.ones(len(X)), folds, groups=sample)


def rmse(learner, data):
    return np.sqrt(np.mean((learner.train(data, Run()).oof[:, 0] - data.y) ** 2))


@pytest.mark.parametrize("learner", [*LINEAR, GaussianProcess()])
def test_replicates_do_not_make_noise_look_learnable(learner):
    rng = np.random.default_rng(0)
    amounts = rng.normal(size=60)
    spectra = amounts[:, None] * BAND + 0.1 * rng.normal(size=(60, 8)) @ rng.normal(size=(8, 60))
    data = scans(spectra + rng.normal(0, 0.1, (60, 60)), amounts + rng.normal(size=60), 0.002)
    assert rmse(learner, data) < 0.97 * rmse(learner, replace(data, groups=None))


@pytest.mark.parametrize("learner", LINEAR)
@pytest.mark.parametrize("n_samples", [6, 30])
def test_exact_copies_of_a_single_band_are_fitted(learner, n_samples):
    amounts = np.arange(n_samples, dtype=float)
    assert rmse(learner, scans(amounts[:, None] * BAND, amounts, 0)) < 1e-3


@pytest.mark.parametrize("learner", LINEAR)
def test_a_constant_target_or_constant_spectra_give_the_mean(learner):
    spectra = np.random.default_rng(0).normal(size=(12, 60))
    assert rmse(learner, scans(spectra, np.full(12, 2.0), 0)) == 0
    assert rmse(learner, scans(0 * spectra, np.arange(12) // 6 * 2.0, 0)) == pytest.approx(1)


def test_the_components_are_scikit_learns():
    rows = np.random.default_rng(0).normal(size=(30, 11))
    X, y = (rows - rows.mean(axis=0))[:, 1:], rows[:, 0] - rows[:, 0].mean()
    lines = PartialLeastSquares(5)._lines(X, y)
    for count in (1, 5):
        expected = PLSRegression(count, scale=False).fit(X, y).coef_.ravel()
        np.testing.assert_allclose(lines[:, count - 1], expected)


def test_only_small_groups_with_one_label_are_replicates():
    groups, y = np.r_[7, 7, 3, 3, [5] * 21], np.r_[1.0, 1, 1, 2, [0] * 21]
    first, counts = replicates(groups, y[:, None])
    assert first.tolist() == [0, *range(2, 25)]
    assert counts.tolist() == [2, 2, *[1] * 23]
