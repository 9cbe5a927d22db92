"""A Gaussian process whose kernel sums the views of each text, weighed by their evidence.

The kernels are linear, so a member is one affine step and holds no rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from sklearn.utils.extmath import randomized_svd

from blindfit.arrays import Array
from blindfit.inference.columns import Fill, Select
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import ExtraRows, Run, Trained, TrainingData, train_each_fold
from blindfit.learners.gaussian_process import SOLVING_ROWS, Posterior, best_sharpness, replicates
from blindfit.learners.self_taught import SelfTaught
from blindfit.problem.rows import column_moments, sample_rows

# By a column's number of views: each one's usual variance, and the spread of its logarithm. The
# first token's is mostly low, but it holds nearly all where the class lies in a text's form.
_VECTOR, _FIRST_TOKEN, _MIDDLE_MEAN, _WORDS = (1, 1), (0.2, 1.5), (0.5, 1), (0.3, 1)
_NOISE = (0.4, 1)
_PRIORS: dict[int, list[tuple[float, float]]] = {
    1: [_VECTOR],
    2: [_VECTOR, _WORDS],
    4: [_VECTOR, _FIRST_TOKEN, _MIDDLE_MEAN, _WORDS],
}
_TUNING_ROWS, _ITERATIONS, _LEAST_SHARPNESS = 300, 15, 3.0
_COMPONENTS, _DECOMPOSED_ROWS = 128, 3000


@dataclass(frozen=True)
class WeighedViews:
    """With a `student`, the process labels the extra rows, and that learns in the same weights."""

    student: SelfTaught | None = None
    takes: ClassVar[str] = "original"

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        if not (spans := [span for column in data.views for span in column]):
            raise ValueError("it needs a column of texts")
        columns, ends = np.concatenate(spans), np.cumsum([0, *map(len, spans)])
        views = list(map(slice, ends[:-1], ends[1:]))
        before = chain(Select(columns), Fill(column_moments(data.X[:, columns])[0]))
        filled = replace(data, X=evaluate(before, data.X, dtype=np.float32), extra=None)

        def process(fold: int) -> Operation:
            return chain(before, _process(filled, views, fold, run)[0])

        if self.student is None or (extra := data.extra) is None:
            return train_each_fold(process, data, run, resume)

        student, pool = self.student, evaluate(before, extra.X, dtype=np.float32)
        sample = np.r_[sample_rows(filled.X, _DECOMPOSED_ROWS), sample_rows(pool, _DECOMPOSED_ROWS)]
        axes = [_leading_axes(sample[:, view]) for view in views]
        own, others = (
            np.hstack([rows[:, view] @ along for view, along in zip(views, axes, strict=True)])
            for rows in (filled.X, pool)
        )

        def taught(fold: int) -> Operation:
            teacher, variances = _process(filled, views, fold, run)
            scales = np.repeat(np.sqrt(variances), [len(a.T) for a in axes]).astype(np.float32)
            labels = evaluate(teacher, pool, precision=np.float32)
            labels = np.broadcast_to(labels, (len(data.folds), *labels.shape))
            rows = ExtraRows(others * scales, labels, extra.weights)
            member = student.fitter(replace(data, X=own * scales, extra=rows))(fold)
            line, last = chain(member).parts
            assert isinstance(line, Affine)
            weight = block_diag(*axes) @ (scales[:, None] * line.weight)
            return chain(before, Affine(weight.astype(np.float32), line.bias), last)

        return train_each_fold(taught, data, run, resume)


def _process(
    data: TrainingData, views: list[slice], fold: int, run: Run
) -> tuple[Operation, Array]:
    """The fold's member, and the factor on each view's kernel."""
    X, targets, weights = data.fold_rows(fold)
    rows = np.random.default_rng([run.seed, fold]).permutation(len(X))[:SOLVING_ROWS]
    X, targets, weights = X[rows], targets[rows], weights[rows]
    centre, level = X.mean(axis=0, dtype=float), np.average(targets, axis=0, weights=weights)
    X, residuals = X - centre, targets - level
    # The floor keeps a view that hardly varies from being blown up.
    units = 1 / np.array([max(X[:, view].var(axis=0).sum(), 1e-6) for view in views])
    samples, counts = replicates(data.fold_groups(fold)[rows], targets)
    few = samples[:_TUNING_ROWS]
    kernels = [unit * X[few, at] @ X[few, at].T for unit, at in zip(units, views, strict=True)]
    priors = [prior for column in data.views for prior in _PRIORS[len(column)]]
    parts = np.array([*kernels, np.diag(1 / weights[few])])
    found = _likeliest(parts, residuals[few], np.array([*priors, _NOISE]), run)

    variances = units * found[:-1]
    scaled = X * np.repeat(variances, [view.stop - view.start for view in views])
    posterior = Posterior(scaled @ X.T, found[-1] * counts / weights, residuals)
    sharpness, last = 1.0, Softmax() if data.n_classes else data.target_units(fold)
    if data.n_classes:
        sharpness = best_sharpness(level + posterior.leave_one_out(), targets, weights)
        sharpness = max(sharpness, _LEAST_SHARPNESS)  # Leaving out one of a handful misleads.
    weight = (sharpness * scaled.T @ posterior.coefficients).astype(np.float32)
    return chain(Affine(weight, sharpness * level - centre @ weight), last), variances


def _likeliest(kernels: Array, residuals: Array, priors: Array, run: Run) -> Array:
    """Each kernel's factor, by marginal likelihood at the best overall scale."""
    usual, spreads, (n_rows, n_outputs) = np.log(priors[:, 0]), priors[:, 1], residuals.shape
    freedom = max(1, n_outputs - 1)

    def objective(logs: Array) -> tuple[float, Array]:
        run.deadline.check()
        posterior = Posterior(np.tensordot(np.exp(logs), kernels, 1), 1e-6, residuals)
        coefficients, apart = posterior.coefficients, (logs - usual) / spreads
        fit = np.vdot(coefficients, residuals) + 1e-12
        slopes = posterior.precision - n_rows / fit * coefficients @ coefficients.T
        loss = freedom * (n_rows * np.log(fit) + posterior.log_determinant) + apart @ apart
        return loss / 2, freedom / 2 * np.exp(logs) * np.tensordot(
            kernels, slopes
        ) + apart / spreads

    bounds, options = np.c_[usual - 6, usual + 6], {"maxfun": _ITERATIONS, "ftol": 1e-5}
    best = minimize(objective, usual, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(np.exp(best.x))


def further_views(
    rows: Array, views: Sequence[Sequence[range]], variance: float
) -> list[Operation]:
    """From encoded rows to each further view's components. `variance` is that of the vectors."""
    found, rows = list[Operation](), sample_rows(rows, _DECOMPOSED_ROWS)
    for spans in views:
        for span, (usual, _) in zip(spans[1:], _PRIORS[len(spans)][1:], strict=True):
            before = chain(Select(np.array(span)), Fill(column_moments(rows[:, span])[0]))
            filled = evaluate(before, rows, dtype=np.float32)
            scale = np.sqrt(usual * variance / len(views) / max(filled.var(axis=0).sum(), 1e-6))
            axes = (scale * _leading_axes(filled)).astype(np.float32)
            found.append(chain(before, Affine(axes, np.zeros(axes.shape[1]))))
    return found


def _leading_axes(rows: Array) -> Array:
    # As many axes as rows would span the rows themselves.
    count = min(_COMPONENTS, len(rows) // 4, rows.shape[1])
    return np.asarray(
        randomized_svd(rows - rows.mean(axis=0), count, n_iter=2, random_state=0)[2].T
    )
