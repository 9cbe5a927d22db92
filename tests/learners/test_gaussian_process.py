import numpy as np
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from blindfit.learners.contract import Run, TrainingData
from blindfit.learners.gaussian_process import GaussianProcess, Posterior, marginal_loss
from blindfit.problem.folds import Folds


def test_the_posterior_agrees_with_scikit_learn_also_when_a_row_is_left_out():
    rng = np.random.default_rng(0)
    X, new, Y = rng.normal(size=(90, 3)), rng.normal(size=(5, 3)), rng.normal(size=(90, 2))
    kernel, noise = Matern(length_scale_bounds="fixed"), rng.random(90) + 0.1
    covariance = kernel(X)
    posterior = Posterior(covariance, noise, Y)
    np.testing.assert_array_equal(covariance, kernel(X))

    peer = GaussianProcessRegressor(kernel, alpha=noise).fit(X, Y)
    mean, spread = peer.predict(new, return_std=True)
    np.testing.assert_allclose(posterior.predict(kernel(new, X)), mean)
    np.testing.assert_allclose(1 - posterior.explained_variance(kernel(new, X)), spread[:, 0] ** 2)
    others = GaussianProcessRegressor(kernel, alpha=noise[1:]).fit(X[1:], Y[1:])
    np.testing.assert_allclose(posterior.leave_one_out()[:1], others.predict(X[:1]))


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    X, residuals, noise = rng.normal(size=(30, 3)), rng.normal(size=(30, 3)), rng.random(30) + 0.1

    def loss(theta):
        return marginal_loss(X * np.exp(theta[1:]), residuals, np.exp(theta[0]) * noise)[0]

    _, by_noise, by_scale = marginal_loss(X, residuals, noise)
    expected = approx_fprime(np.zeros(4), loss, 1e-6)
    np.testing.assert_allclose([by_noise, *by_scale], expected, rtol=1e-3, atol=1e-3)


def test_own_length_scales_ignore_noise_columns():
    X = np.random.default_rng(0).normal(size=(120, 12)).astype("f4")
    y, held_out = np.sin(2.0 * X[:, 0]).astype(float), np.arange(120) % 3 == np.arange(3)[:, None]
    data = TrainingData(X, y, 0, np.ones(120), Folds(~held_out, held_out))
    shared, own = (
        np.std(GaussianProcess(relevance=r).train(data, Run()).oof[:, 0] - y) for r in (0.0, 1.0)
    )
    assert own < 0.3 * shared
