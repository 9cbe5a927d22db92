"""The contract between the search and a learner.

A learner trains one member for each fold. Whatever uses labels happens inside the fold: the
labels of the rows that fold k holds out never reach member k.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine
from blindfit.problem.folds import Folds
from blindfit.problem.problem import Problem
from blindfit.runtime.deadline import Deadline

_SUREST_PACE = 0.7


@dataclass(frozen=True)
class ExtraRows:
    """Pseudo-labelled rows: `X` (m, d), `targets` (folds, m, outputs), `weights` (folds, m)."""

    X: Array
    targets: Array
    weights: Array


@dataclass(frozen=True)
class TrainingData:
    """Labelled rows in one representation.

    `X` is float32 and finite, `y` holds class codes or float64 targets in the user's units, and
    `n_classes` is 0 for regression. A learner may ask for other rows: see `Learner`.
    """

    X: Array
    y: Array
    n_classes: int
    weights: Array
    folds: Folds
    extra: ExtraRows | None = None
    groups: Array | None = None
    views: Sequence[Sequence[range]] = ()  # Among the original columns: `Schema.view_spans`.

    @classmethod
    def of(cls, problem: Problem, X: Array) -> "TrainingData":
        """The labelled rows of `problem`, represented as `X`."""
        y, n_classes, views = problem.y, problem.target.n_classes, problem.schema.view_spans
        return cls(X, y, n_classes, problem.weights, problem.folds, None, problem.groups, views)

    @property
    def n_outputs(self) -> int:
        return self.n_classes or 1

    def targets(self) -> Array:
        """`y` as a matrix: one-hot rows, or one column."""
        return self._matrix(self.y)

    def training_rows(self, fold: int) -> Array:
        """The positions of the rows that `fold` learns from."""
        return np.flatnonzero(self.folds.train[fold] & (self.weights > 0))

    def pool_rows(self, fold: int) -> Array:
        """The extra rows that `fold` may learn from."""
        return self.X[:0] if self.extra is None else self.extra.X[self.extra.weights[fold] > 0]

    def class_shares(self, fold: int) -> Array:
        """The fold's class shares, shrunk to equal ones as far as chance explains them."""
        rows = self.training_rows(fold)
        # Unweighted: weights say how much a row matters, not how common its class is.
        shares = np.bincount(self.y[rows], minlength=self.n_classes) / len(rows)
        even = 1 / self.n_classes
        by_chance = (1 - even) / len(rows)
        shrinkage = min(1.0, 1.2 * by_chance / max(((shares - even) ** 2).sum(), 1e-12))
        return shares + shrinkage * (even - shares)

    def target_scale(self, fold: int) -> tuple[float, float]:
        """The mean and spread of a regression target over the rows that `fold` learns from."""
        rows = self.training_rows(fold)
        y, weights = self.y[rows], self.weights[rows]
        if np.ptp(y) == 0:
            return float(y[0]), 0.0
        centre = np.average(y, weights=weights)
        return float(centre), float(np.sqrt(np.average((y - centre) ** 2, weights=weights)))

    def fold_rows(self, fold: int) -> tuple[Array, Array, Array]:
        """What `fold` learns from, extra rows included: `X`, standard targets, and weights."""
        rows = self.training_rows(fold)
        X, targets, weights = self.X[rows], self._matrix(self.y[rows]), self.weights[rows]
        weights = weights / weights.mean()
        if self.extra is not None:
            used = self.extra.weights[fold] > 0
            X = np.concatenate([X, self.extra.X[used]])
            targets = np.concatenate([targets, self.extra.targets[fold, used]])
            weights = np.concatenate([weights, self.extra.weights[fold, used]])
        if not self.n_classes:
            centre, spread = self.target_scale(fold)
            targets = (targets - centre) / (spread or 1)
        return X, targets, weights

    def fold_groups(self, fold: int) -> Array:
        """A number for each of `fold_rows`, which the rows of a group share."""
        rows = self.training_rows(fold)
        n_extra = 0 if self.extra is None else np.count_nonzero(self.extra.weights[fold] > 0)
        own = rows if self.groups is None else self.groups[rows]
        return np.concatenate([own, -1 - np.arange(n_extra)])

    def target_units(self, fold: int) -> Operation:
        """The operation that turns a standardised regression target back into the user's units."""
        centre, spread = self.target_scale(fold)
        return Affine(np.array([[spread]]), np.array([centre]))

    def _matrix(self, y: Array) -> Array:
        return (y[:, None] == np.arange(self.n_classes)) * 1.0 if self.n_classes else y[:, None]


@dataclass(frozen=True)
class Run:
    """How far to train, and with what. `budget` is the share of the full schedule to reach.

    Without `store_rows`, a member may hold no row and no single row's value: see `stand_ins`.
    """

    seed: int = 0
    budget: float = 1.0
    deadline: Deadline = field(default_factory=Deadline)
    device: str = "cpu"
    store_rows: bool = False


@dataclass(frozen=True)
class Trained:
    """One member for each fold, mapping `X` to probabilities or to one column of targets.

    `oof` (rows, outputs) is the mean over the folds that hold a row out, and NaN if none does.
    `state` lets training go on; it is None when nothing is left to do. `curve` is the training
    loss over time.
    """

    members: tuple[Operation, ...]
    oof: Array
    state: Any = None
    curve: tuple[float, ...] = ()

    @classmethod
    def from_members(
        cls,
        members: list[Operation],
        data: TrainingData,
        state: Any = None,
        curve: tuple[float, ...] = (),
    ) -> "Trained":
        """Score the lowered members, so that what is scored is what is saved."""
        outputs = [_held_out_outputs(member, data, fold) for fold, member in enumerate(members)]
        return cls(tuple(members), _out_of_fold(outputs, data), state, curve)


def _held_out_outputs(member: Operation, data: TrainingData, fold: int) -> Array:
    rows = data.folds.held_out[fold]
    return evaluate(member, data.X[rows]) if rows.any() else np.empty((0, data.n_outputs))


def _out_of_fold(outputs: list[Array], data: TrainingData) -> Array:
    totals, times = np.zeros((len(data.y), data.n_outputs)), data.folds.held_out.sum(axis=0)
    for output, rows in zip(outputs, data.folds.held_out, strict=True):
        totals[rows] += output
    return np.asarray(totals / np.where(times > 0, times, np.nan)[:, None])


def train_each_fold(
    fit: Callable[[int], Operation], data: TrainingData, run: Run, resume: Trained | None
) -> Trained:
    """The contract for a learner that is quick and has no schedule: `fit(fold)`, once."""
    if resume is not None:
        return resume
    members, outputs, start = [], [], time.perf_counter()
    for fold in range(len(data.folds)):
        # Give up as soon as the pace shows that the last fold would end too late.
        pace = (time.perf_counter() - start) / fold if fold else 0.0
        run.deadline.check(_SUREST_PACE * pace * (len(data.folds) - fold))
        members.append(fit(fold))
        outputs.append(_held_out_outputs(members[-1], data, fold))
    return Trained(tuple(members), _out_of_fold(outputs, data))


class Learner(Protocol):
    """A frozen dataclass of settings that can train. It changes none of its arguments.

    An attribute `takes` may ask for other than finite dense rows: "sparse" to be given a sparse
    table as it is, or "original" for the unscaled columns, with category codes and missing values.
    """

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        """Train up to `run.budget`, going on from `resume` if it is given.

        At the deadline, return what there is, or raise `TimeoutError` if there is nothing.
        """
        ...
