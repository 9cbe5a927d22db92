"""Gaussian process regression: the posterior for any kernel, and the learner that tunes one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, lapack
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from blindfit.arrays import Array
from blindfit.inference.columns import FUNCTIONS, Elementwise, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances, Softmax
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.problem.stand_ins import FEWEST_ROWS, lookalikes
from blindfit.runtime.deadline import Deadline

# The cost is cubic in the rows, so tuning and the final solve each use a bounded sample.
_TUNING_ROWS, _FEWEST_TUNING_ROWS = 500, 150
SOLVING_ROWS = 2500
_SMALL_TRIANGLE = 64
_FEWEST_CENTRES, _MOST_SPARE, _NORM_PENALTY, _JITTER = 30, 1000, 0.02, 1e-7

_MOST_REPLICATES = 20


class Posterior:
    """A Gaussian process with mean zero, given `targets` of shape (n, outputs).

    `covariance` is the kernel between the n rows, and `noise` the variance of each row's error.
    Methods for new rows take `cross`, the kernel between those and the n rows.
    """

    def __init__(self, covariance: Array, noise: Array | float, targets: Array) -> None:
        self.noise, self.targets = noise, targets
        diagonal = covariance.diagonal().copy()
        np.fill_diagonal(covariance, diagonal + noise)  # A copy would cost more than undoing this.
        factor = np.linalg.cholesky(covariance.astype(float, copy=False))
        np.fill_diagonal(covariance, diagonal)
        self.log_determinant = 2 * np.log(factor.diagonal()).sum()
        _invert_lower(factor)
        self.precision: Array = factor.T @ factor
        self.coefficients: Array = self.precision @ targets

    def predict(self, cross: Array) -> Array:
        """The mean at new rows."""
        return np.asarray(cross @ self.coefficients)

    def explained_variance(self, cross: Array) -> Array:
        """How far the targets reduce the prior variance at new rows."""
        return np.asarray((cross @ self.precision * cross).sum(axis=1))

    def leave_one_out(self) -> Array:
        """For each of the n rows, the mean that the other rows' targets give it."""
        return np.asarray(self.targets - self.coefficients / self.precision.diagonal()[:, None])

    def degrees_of_freedom(self) -> float:
        return float(len(self.targets) - np.sum(self.noise * self.precision.diagonal()))


@dataclass(frozen=True, kw_only=True)
class GaussianProcess:
    """A learner with a Matérn 3/2 kernel, tuned inside each fold by marginal likelihood.

    Classes are fitted as 0/1 targets, then calibrated on leave-one-out predictions.

    Attributes:
        relevance: The prior spread of each column's own log length scale. With 0, all columns
            share one; larger values let the fit ignore columns.
        tuning_share: The share of the bounded sample that it tunes on.
    """

    relevance: float = 0.0
    iterations: int = 25
    tuning_share: float = 1.0

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        return train_each_fold(lambda fold: self._fit(data, fold, run), data, run, resume)

    def _fit(self, data: TrainingData, fold: int, run: Run) -> Operation:
        X, targets, weights = data.fold_rows(fold)
        rows = np.random.default_rng([run.seed, fold]).permutation(len(X))[:SOLVING_ROWS]
        X, targets, weights = X[rows].astype(float), targets[rows], weights[rows]
        centre, level = X.mean(axis=0), np.average(targets, axis=0, weights=weights)
        X, residuals = X - centre, targets - level
        # Replicates agree on their label, which would look like a target without noise.
        samples, counts = replicates(data.fold_groups(fold)[rows], targets)
        n_tuning = round(self.tuning_share * min(len(samples), _TUNING_ROWS))
        few = samples[: max(n_tuning, _FEWEST_TUNING_ROWS)]
        scales, noise = self._tune(X[few], residuals[few], weights[few], run.deadline)

        distances = Distances((X * scales).astype(np.float32))
        covariance = FUNCTIONS["matern"](distances.apply(distances.rows.astype(float)))
        posterior = Posterior(covariance, noise * counts / weights, residuals)
        coefficients = posterior.coefficients
        sharpness, last = 1.0, chain(Softmax() if data.n_classes else data.target_units(fold))
        if data.n_classes:
            sharpness = best_sharpness(level + posterior.leave_one_out(), targets, weights)
        if not run.store_rows:
            run.deadline.check()
            distances, coefficients = without_rows(distances, FUNCTIONS["matern"], posterior)
            # Two folds' exact means would differ by their few held-out rows.
            shift = distances.rows.mean(axis=0)
            centre, distances = centre + shift / scales, Distances(distances.rows - shift)
        kernel = chain(Rescale(centre, scales), distances, Elementwise("matern"))
        return chain(kernel, Affine(sharpness * coefficients, sharpness * level), last)

    def _tune(
        self, X: Array, residuals: Array, weights: Array, deadline: Deadline
    ) -> tuple[Array, float]:
        """Each column's inverse length scale, and the ratio of noise to signal."""
        unit = 1 / np.sqrt(max(X.var(axis=0).sum(), 1e-12))
        n_own = X.shape[1] if self.relevance else 0

        def scales(theta: Array) -> Array:
            own = self.relevance * theta[2:] if n_own else np.zeros(X.shape[1])
            return unit * np.exp(theta[1] + own)  # type: ignore[no-any-return]

        def objective(theta: Array) -> tuple[float, Array]:
            deadline.check()
            loss, by_noise, by_scale = marginal_loss(
                X * scales(theta), residuals, np.exp(theta[0]) / weights
            )
            gradient = np.r_[by_noise, by_scale.sum(), self.relevance * by_scale[:n_own]]
            prior = np.r_[0.05, 0.25, np.ones(n_own)] * (theta - start)
            return loss + 0.5 * prior @ (theta - start), gradient + prior

        start = np.r_[-3.0, -0.7, np.zeros(n_own)]
        bounds = [(-13, 5), (-5, 3)] + [(-5, 5)] * n_own
        options = {"maxfun": self.iterations, "maxiter": self.iterations, "ftol": 1e-4}
        best = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return scales(best.x), float(np.exp(best.x[0]))


def without_rows(
    distances: Distances, similarity: Callable[[Array], Array], posterior: Posterior
) -> tuple[Distances, Array]:
    """Made-up centres and their coefficients, for nearly the mean of `posterior`.

    It is a least-squares fit at the rows and at more made-up ones, with a penalty on the
    difference in the kernel's own norm, which keeps the two functions close elsewhere too. A smooth
    function, with few degrees of freedom, needs few centres.
    """
    rows, freedom = distances.rows.astype(float), posterior.degrees_of_freedom()
    if len(rows) < FEWEST_ROWS:
        raise ValueError(f"without store_rows it needs {FEWEST_ROWS} labelled rows in each fold")
    n_centres = int(min(2 * freedom + _FEWEST_CENTRES, 2 * len(rows), len(rows) + _MOST_SPARE))
    made_up = lookalikes(rows, n_centres + min(n_centres, _MOST_SPARE))
    centres = Distances(made_up[:n_centres].astype(np.float32))
    probes = np.concatenate([rows, made_up[n_centres:]])
    design, wanted = similarity(centres.apply(probes)), similarity(distances.apply(probes))
    wanted = posterior.predict(wanted)
    wanted[: len(rows)] += _NORM_PENALTY * posterior.coefficients
    normal = design.T @ design
    normal += _NORM_PENALTY * similarity(centres.apply(centres.rows.astype(float)))
    normal.flat[:: n_centres + 1] += _JITTER
    factor = np.linalg.cholesky(normal)
    return centres, cho_solve((factor.T, False), design.T @ wanted, check_finite=False)


def marginal_loss(Z: Array, residuals: Array, noise: Array) -> tuple[float, float, Array]:
    """The negative log marginal likelihood at the best signal variance.

    Also its gradients, by the log of the noise and by the log of each column's scale.
    """
    n_rows, n_outputs = residuals.shape
    # One-hot columns sum to one, so one of them carries nothing new.
    freedom = max(1, n_outputs - 1)
    # In place, since a fresh matrix costs more in page faults than in arithmetic.
    covariance = Distances(Z).apply(Z)
    covariance *= 3
    decay = -np.sqrt(covariance, out=covariance)
    covariance += 1
    covariance *= np.exp(decay, out=decay)
    posterior = Posterior(covariance, noise, residuals)
    coefficients = posterior.coefficients
    fit = np.vdot(coefficients, residuals) + 1e-12
    loss = 0.5 * freedom * (n_rows * np.log(fit / n_rows) + posterior.log_determinant)
    # Up to a factor: the gradient by the covariance, then by the squared distances.
    slopes = np.matmul(-n_rows / fit * coefficients, coefficients.T, out=covariance)
    slopes += posterior.precision
    by_noise = 0.5 * freedom * np.diag(slopes) @ noise
    slopes *= decay
    by_scale = slopes.sum(axis=1) @ Z**2 - np.einsum("ij,ij->j", Z, slopes @ Z)
    return float(loss), float(by_noise), -3 * freedom * by_scale


def _invert_lower(triangle: Array) -> None:
    """In place, by halves. SciPy's routine is slower than products, and it holds the GIL."""
    if len(triangle) <= _SMALL_TRIANGLE:
        triangle[:] = lapack.dtrtri(triangle.T)[0].T
        return
    top, bottom = slice(len(triangle) // 2), slice(len(triangle) // 2, None)
    _invert_lower(triangle[top, top])
    _invert_lower(triangle[bottom, bottom])
    triangle[bottom, top] = -triangle[bottom, bottom] @ triangle[bottom, top] @ triangle[top, top]


def best_sharpness(scores: Array, targets: Array, weights: Array) -> float:
    def loss(sharpness: float) -> float:
        return float(-(weights @ (targets * log_softmax(sharpness * scores, axis=1))).sum())

    return float(minimize_scalar(loss, bounds=(1, 30), options={"xatol": 0.05}).x)


def replicates(groups: Array, targets: Array) -> tuple[Array, Array]:
    """The first row of each sample, in order, and for every row the count of its sample's rows.

    A small group whose rows have equal targets is one sample. Any other row is its own.
    """
    _, first, group, sizes = np.unique(groups, True, True, True)
    differing = np.bincount(group, (targets != targets[first[group]]).any(axis=1))
    is_sample = ((differing == 0) & (sizes <= _MOST_REPLICATES))[group]
    is_first = first[group] == np.arange(len(group))
    return np.flatnonzero(is_first | ~is_sample), np.where(is_sample, sizes[group], 1)
