import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

from blindfit import Whitening
from blindfit.features.whitening import Rewhitening

X = np.random.default_rng(0).normal(size=(80, 6)) * [9, 5, 3, 2, 1, 0.5] + 100


@parametrize_with_checks([Whitening()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rows", [X, X[:5]], ids=["tall", "wide"])
@pytest.mark.parametrize("exponent", [0.0, 0.35, 0.5])
def test_it_is_pca_with_rescaled_components(rows, exponent):
    pca = PCA(3).fit(rows)
    expected = pca.transform(rows) * pca.explained_variance_**-exponent
    whitened = Whitening(n_components=3, exponent=exponent).fit_transform(rows)
    np.testing.assert_allclose(
        np.abs(whitened), np.abs(expected) / np.sqrt(np.mean(expected**2)), atol=1e-4
    )


def test_a_direction_without_variance_is_not_blown_up():
    whitening = Whitening(exponent=0.5).fit(np.c_[X[:, :2], X[:, :2].sum(axis=1)])
    assert whitening.transform([[100.0, 100.0, 0.0]])[0, 2] == 0


def test_a_row_alone_equals_that_row_in_a_batch_and_odd_rows_are_finite():
    whitening = Whitening(normalize=True).fit(X)
    rows = np.r_[X[:3] + 1, np.zeros((1, 6)), np.full((1, 6), np.nan)]
    batch = whitening.transform(rows)
    assert np.isfinite(batch).all()
    np.testing.assert_allclose([whitening.transform([row])[0] for row in rows], batch, atol=1e-9)


def test_timestamps_a_second_apart_stay_apart():
    whitened = Whitening().fit_transform(1.7e9 + np.arange(20.0)[:, None]).astype("f4")
    assert len(np.unique(whitened)) == 20


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_finds_the_same_components():
    on_cpu, on_gpu = (Whitening(device=d).fit_transform(X) for d in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-2)


def test_components_are_whitened_again_without_another_decomposition():
    components = Whitening(exponent=0.0).fit_transform(X)
    again = Rewhitening(n_components=3, normalize=True).fit_transform(components)
    direct = Whitening(n_components=3, normalize=True).fit_transform(X)
    np.testing.assert_allclose(again, direct, atol=1e-4)
