"""Linear models: ridge and logistic regression, and a discriminant with a shrunken covariance."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import RidgeCV

from blindfit.arrays import Array
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.problem.rows import Matrix, affordable_sample
from blindfit.runtime.deadline import Deadline

# Logits are about this many times as variable as the probabilities that ridge regression fits.
_LOGIT_VARIANCE = 3.0
_FEWEST_STEPS, _MOST_STEPS = 5, 60
_MANY_CLASSES, _SEVERAL_CLASSES, _FEW_ROWS = 50, 10, 4.5

_ABSENT = -1e6


@dataclass(frozen=True)
class Linear:
    """Leave-one-out ridge regression picks the penalty; classes then get a logistic fit.

    Once started it always gives a model, a rougher one if time is short.
    """

    takes: ClassVar[str] = "sparse"

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        if resume is not None:
            return resume
        run.deadline.check()
        n_folds = len(data.folds)
        members = [_fit(data, k, run.deadline.part(1 / (n_folds - k))) for k in range(n_folds)]
        return Trained.from_members(members, data)


def _fit(data: TrainingData, fold: int, deadline: Deadline) -> Operation:
    if _suits_discriminant(data, fold, deadline):
        return chain(discriminant(data, fold, deadline), Softmax())
    X: Matrix
    X, targets, weights = data.fold_rows(fold)
    n_columns = X.shape[1]
    if sparse.issparse(X):
        used = np.union1d(X.indices, [0])
        X = X[:, used]
    few = affordable_sample(X, deadline, data.n_outputs)
    sample = X[few].astype(float)
    penalties = np.logspace(-6, 2, 17) * max(_total_variance(sample), 1e-9)
    ridge = RidgeCV(penalties).fit(sample, targets[few], sample_weight=weights[few])
    if data.n_classes:
        penalty = max(ridge.alpha_ / _LOGIT_VARIANCE, 1e-2)
        line = _descend(X, targets, weights, penalty, deadline)
    else:
        line = Affine(np.atleast_2d(ridge.coef_).T.copy(), np.atleast_1d(ridge.intercept_))
        if len(few) < len(targets) and not _is_hurried(data, deadline):
            line = _descend(X, targets, weights, ridge.alpha_, deadline, line)
    if sparse.issparse(X):
        weight = np.zeros((n_columns, data.n_outputs), np.float32)
        weight[used] = line.weight
        line = Affine(weight, line.bias)
    return chain(line, Softmax() if data.n_classes else data.target_units(fold))


def _suits_discriminant(data: TrainingData, fold: int, deadline: Deadline) -> bool:
    """It needs no descent. And lines through the 0/1 targets of many classes hide each other."""
    if not data.n_classes or data.extra is not None or sparse.issparse(data.X):
        return False
    is_thin = len(data.training_rows(fold)) < _FEW_ROWS * data.n_classes
    is_many = data.n_classes > _MANY_CLASSES or (data.n_classes >= _SEVERAL_CLASSES and is_thin)
    return is_many or _is_hurried(data, deadline)


def _is_hurried(data: TrainingData, deadline: Deadline) -> bool:
    """Whether a fold's time would allow only a few steps of descent."""
    cells = data.X.size + 20 * len(data.y) * data.n_outputs
    return cells / 2 > deadline.steps_left


def _total_variance(X: Matrix) -> float:
    if sparse.issparse(X):
        return float(X.data @ X.data / X.shape[0] - np.square(X.mean(axis=0)).sum())
    return float(X.var(axis=0).sum())


def _descend(
    X: Matrix,
    targets: Array,
    weights: Array,
    penalty: float,
    deadline: Deadline,
    line: Affine | None = None,
) -> Affine:
    """L-BFGS on the squared error from `line`, or on the cross-entropy from nothing.

    Written out because a fold may have soft targets, or lack some of the classes.
    """
    X = X if sparse.issparse(X) or X.size > 2**22 else X.astype(float)
    centre = np.asarray(X.mean(axis=0, dtype=float))
    penalties, steps = np.r_[np.full(X.shape[1], penalty), 1e-2][:, None], 0

    def objective(flat: Array) -> tuple[float, Array]:
        weight = flat.reshape(len(penalties), -1)
        outputs = X @ weight[:-1].astype(X.dtype) + (weight[-1] - centre @ weight[:-1])
        if line is None:
            outputs = log_softmax(outputs, axis=1)
            loss, errors = -(weights @ (targets * outputs)).sum(), np.exp(outputs) - targets
        else:
            loss, errors = 0.5 * (weights @ (outputs - targets) ** 2).sum(), outputs - targets
        errors *= weights[:, None]
        by_bias = errors.sum(axis=0)
        by_weight = X.T @ errors.astype(X.dtype) - np.outer(centre, by_bias)
        gradient = np.vstack([by_weight, by_bias]) + penalties * weight
        return loss + 0.5 * (penalties * weight**2).sum(), gradient.ravel()

    def watch(intermediate_result: Any) -> None:
        nonlocal steps
        steps += 1
        if steps >= _FEWEST_STEPS and deadline.passed:
            raise StopIteration

    start = np.zeros((len(penalties), targets.shape[1]))
    if line is not None:
        start = np.vstack([line.weight, line.bias + centre @ line.weight])
    options = {"maxiter": _MOST_STEPS}
    best = minimize(
        objective, start.ravel(), jac=True, method="L-BFGS-B", callback=watch, options=options
    )
    weight = best.x.reshape(start.shape)
    return Affine(weight[:-1], weight[-1] - centre @ weight[:-1])


def discriminant(data: TrainingData, fold: int, deadline: Deadline) -> Affine:
    """The logits of Gaussian classes that share a covariance, from the fold's labelled rows."""
    rows = data.training_rows(fold)
    X, y, weights = data.X[rows], data.y[rows], data.weights[rows]
    counts = np.bincount(y, minlength=data.n_classes)
    totals = np.bincount(y, weights, data.n_classes)
    shares = (weights / totals[y], (y, np.arange(len(y))))
    means = (sparse.csr_array(shares, (data.n_classes, len(y)), dtype=X.dtype) @ X).astype(float)
    few = affordable_sample(X, deadline)
    freedom = len(few) * (1 - np.count_nonzero(counts) / len(y))
    axes, variances, floor = _covariance(X[few] - means[y[few]], freedom, X[few].var(axis=0).mean())

    centre = means[counts > 0].mean(axis=0)
    means = (means - centre).T
    weight = (
        means - axes @ ((variances / (variances + floor))[:, None] * (axes.T @ means))
    ) / floor
    # The mean of fewer rows is further from every new row, though its class is not.
    noise = X.shape[1] / np.maximum(counts, 1)
    prior = data.class_shares(fold) * totals / np.maximum(counts, 1)
    # A covariance from few rows makes the classes look further apart than they are.
    trust = max(freedom, 1) / (max(freedom, 1) + X.shape[1])
    bias = trust * (0.5 * (noise - (means * weight).sum(axis=0)) - centre @ weight)
    return Affine(trust * weight, np.where(counts > 0, bias + np.log(prior + 1e-300), _ABSENT))


def _covariance(residuals: Array, freedom: float, fallback: float) -> tuple[Array, Array, float]:
    """Axes, their variances, and a variance added in all directions (OAS; Chen et al., 2010)."""
    n_columns = residuals.shape[1]
    if freedom < 1 or not residuals.any():
        return np.zeros((n_columns, 0)), np.zeros(0), max(fallback, 1e-9)
    if len(residuals) < n_columns:
        squares, vectors = np.linalg.eigh(residuals @ residuals.T)
        real = squares > 1e-9 * squares[-1]
        squares, axes = squares[real], residuals.T @ vectors[:, real] / np.sqrt(squares[real])
    else:
        squares, axes = np.linalg.eigh(residuals.T @ residuals)
    variances = squares.clip(0) / freedom
    mean, square = variances.sum() / n_columns, (variances**2).sum() / n_columns**2
    unevenness = max(square - mean**2 / n_columns, 1e-300)
    shrinkage = np.clip((square + mean**2) / ((freedom + 1) * unevenness), 1e-4, 1)
    return axes, (1 - shrinkage) * variances, float(shrinkage * mean)


@dataclass(frozen=True)
class Constant:
    """The class shares, or the mean: for when no column varies or there was no time."""

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        zeros = np.zeros((data.X.shape[1], data.n_outputs))
        members: list[Operation] = [
            Affine(zeros, np.average(data.targets(), axis=0, weights=data.weights * train))
            for train in data.folds.train
        ]
        return Trained.from_members(members, data)
