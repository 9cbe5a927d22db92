"""A discriminant in a kernel's columns that labels the pool and learns from it, in closed form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.special import softmax

from blindfit.arrays import Array
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold

_TRUST, _WITHIN_RIDGE, _COPY_RIDGE, _LEAST = 0.8, 0.05, 0.01, 1e-3

_SINKHORN_STEPS = 15


@dataclass(frozen=True, eq=False)
class SelfTaught:
    """For the columns of `Landmarks`, with a teacher's probabilities as the extra rows' targets.

    Each round labels a row from all the others, so no row confirms its own pseudo-label.

    Attributes:
        ridge: The penalty, over the kernel's mean eigenvalue. It is low because directions of
            high variance would else draw the classes toward the pool's main clusters.
        anchor: The weight of the teacher's log probabilities in every round.
        align: Whether to bend the pseudo-labels to the labelled class shares.
        on_landmarks: False for plain columns.
        hinted: (folds, extra rows, classes): logits that help to label those rows. New rows may
            lack them, so the members do without.
    """

    rounds: int = 4
    ridge: float = 0.2
    anchor: float = 0.7
    align: bool = True
    on_landmarks: bool = True
    hinted: Array | None = None

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        run.deadline.check()
        return train_each_fold(self.fitter(data), data, run, resume)

    def fitter(self, data: TrainingData) -> Callable[[int], Operation]:
        """Gives each fold's member. The folds share one decomposition of the rows."""
        assert data.extra is not None
        rows = np.concatenate([data.X, data.extra.X])
        mean = rows.mean(axis=0)
        rows = (rows - mean).astype(float)
        squares, axes = np.linalg.eigh(rows.T @ rows)
        squares = squares.clip(1e-10 * squares[-1] + 1e-12)
        # Against landmarks from the same rows, a kernel's eigenvalues appear squared.
        eigenvalues = np.sqrt(squares) if self.on_landmarks else squares
        penalties = eigenvalues.mean() / eigenvalues
        axes /= np.sqrt(squares)
        basis = (rows @ axes).astype(np.float32)

        def fit(fold: int) -> Operation:
            line = self._fit(data, fold, basis, penalties.astype(np.float32))
            weight = axes @ line.weight
            return chain(Affine(weight, line.bias - mean @ weight), Softmax())

        return fit

    def _fit(self, data: TrainingData, fold: int, basis: Array, penalties: Array) -> Affine:
        """Logits from the orthonormal columns `basis`, of the labelled rows and then the pool."""
        assert data.extra is not None
        known, allowed = data.training_rows(fold), np.flatnonzero(data.extra.weights[fold])
        used = np.r_[known, len(data.y) + allowed]
        X, others = basis[used], np.delete(basis, used, axis=0)
        soft = np.r_[data.targets()[known], data.extra.targets[fold, allowed]].astype(np.float32)
        own = data.weights[known]
        weights = np.r_[own / (own.mean() if len(own) else 1), np.ones(len(allowed))]
        pool, anchor = slice(len(known), None), self.anchor * np.log(soft + _LEAST)
        hinted: Array | float = 0.0
        if self.hinted is not None:
            hinted = self.hinted[fold, allowed]
            soft[pool] = softmax(np.log(soft[pool] + _LEAST) + hinted, axis=1)
        gains = 1 / (1 + self.ridge * penalties)
        leverage = (np.square(X) @ gains)[:, None]
        for _ in range(self.rounds):
            if self.align and len(allowed):
                soft[pool] = aligned(soft[pool] + 1e-9, data.class_shares(fold) + 1e-9)
            targets = (weights[:, None] * (soft - soft.mean(axis=0))).astype(np.float32)
            places = (X @ (gains[:, None] * (X.T @ targets)) - leverage * targets) / (1 - leverage)
            logits = _gaussian_logits(places, soft) + anchor
            soft[pool] = softmax(logits[pool].astype(float) + hinted, axis=1).clip(1e-9)
        # New rows have no teacher, so one line copies the last logits.
        logits -= logits.mean(axis=1, keepdims=True)
        level, centre = logits.mean(axis=0), X.mean(axis=0)
        gram = np.diag(1 + _COPY_RIDGE * penalties.astype(float)) - others.T @ others
        gram -= len(X) * np.outer(centre, centre)
        weight = solve(gram, X.T @ (logits - level), assume_a="pos")
        return Affine(weight, level - centre @ weight)


def _gaussian_logits(places: Array, soft: Array) -> Array:
    """Of classes that share a covariance in `places`, where each row's classes are `soft`."""
    places, counts = places.astype(float), soft.sum(axis=0, dtype=float) + _LEAST
    means = soft.T @ places / counts[:, None]
    within = (places.T @ places - (means.T * counts) @ means) / len(soft)
    within[np.diag_indices_from(within)] += _WITHIN_RIDGE * within.diagonal().mean() + 1e-12
    lines = np.linalg.solve(within, means.T)
    scores = places @ lines - (means.T * lines).sum(axis=0) / 2
    return np.asarray(_TRUST * scores + np.log(counts), np.float32)


def aligned(probabilities: Array, shares: Array) -> Array:
    """Rescale the classes until their mean probabilities are `shares` (Sinkhorn's iteration)."""
    factors = np.ones(len(shares))
    for _ in range(_SINKHORN_STEPS):
        factors = shares / ((1 / (probabilities @ factors)) @ probabilities)
    bent: Array = probabilities * factors
    return bent / bent.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
