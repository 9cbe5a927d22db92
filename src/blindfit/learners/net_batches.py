"""The random side of training: which rows each fold sees, and with what noise."""

import math
from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.learners.contract import TrainingData
from blindfit.learners.net_kernels import gather
from blindfit.learners.net_settings import NetSettings

_BLOCK_STEPS = 64
_LABELLED_SHARE = 0.25


@dataclass(frozen=True)
class Batch:
    """Float32 arrays of (folds, rows, columns). `masks` is the dropout of each hidden layer."""

    x: Array
    targets: Array
    masks: list[Array]


class Batches:
    """Batches whose rows are drawn in proportion to their weights, then mixed and noised.

    Step t's batch depends only on the seed and t, so training can stop and go on exactly. No
    fold's draws depend on another fold's weights, which may carry that fold's labels.
    """

    def __init__(self, nets: NetSettings, data: TrainingData, seed: int) -> None:
        n_folds, size = len(data.folds), nets.batch_size
        X, labelled = data.X, data.folds.train * data.weights
        targets = np.broadcast_to(data.targets(), (n_folds, len(X), data.n_outputs))
        self._sources = [(labelled, size)]
        if data.extra is not None:
            n_labelled = max(1, round(size * _LABELLED_SHARE))
            # A fold that has no extra rows fills their places with its labelled ones.
            alone = ~data.extra.weights.any(axis=1, keepdims=True)
            extra = np.concatenate([labelled * alone, data.extra.weights], axis=1)
            self._sources = [(labelled, n_labelled), (extra, size - n_labelled)]
            X = np.concatenate([X, data.extra.X])
            targets = np.concatenate([targets, data.extra.targets], axis=1)
        if not data.n_classes:
            centre, spread = np.stack([data.target_scale(k) for k in range(n_folds)], axis=1)
            spread = np.where(spread > 0, spread, 1).reshape(n_folds, 1, -1)
            targets = (targets - centre.reshape(n_folds, 1, -1)) / spread
        self._X = np.array(X, np.float32, order="C")
        self._targets = np.array(targets, np.float32, order="C").reshape(-1, data.n_outputs)
        self._fold_starts = np.arange(n_folds)[:, None] * len(X)
        self._x = np.empty((n_folds, size, X.shape[1]), np.float32)
        self._y = np.empty((n_folds, size, data.n_outputs), np.float32)
        self._silence = np.zeros_like(self._y)
        self._layers = [(n_folds, size, width) for width in nets.hidden]
        self._mixup, self._seed, self._block = nets.mixup, seed, -1

        # Fresh random numbers cost as much as a layer, so a bank is read at random offsets.
        rng = np.random.default_rng([seed, 1, 1])
        self._noise = rng.standard_normal(_bank_size(self._x.size), np.float32)
        self._noise *= nets.input_noise
        chances = rng.random(_bank_size(n_folds * size * max(nets.hidden, default=1)), np.float32)
        self._kept = ((chances >= nets.dropout) / (1 - nets.dropout)).astype(np.float32)

    def draw(self, step: int) -> Batch:
        """The next call overwrites the batch."""
        block, at = divmod(step, _BLOCK_STEPS)
        if block != self._block:
            self._draw_block(block)
        rows, shares, shift = self._rows[at], self._shares[at], self._shifts[at]
        noise_at, *masks_at = self._offsets[at]
        gather(self._X, rows, shift, shares, _read(self._noise, noise_at, self._x.shape), self._x)
        gather(self._targets, rows + self._fold_starts, shift, shares, self._silence, self._y)
        masks = [_read(self._kept, *each) for each in zip(masks_at, self._layers, strict=True)]
        return Batch(self._x, self._y, masks)

    def _draw_block(self, block: int) -> None:
        rng = np.random.default_rng([self._seed, block])
        parts = []
        for weights, count in self._sources:
            folds = []
            for cumulative in np.cumsum(weights, axis=1, dtype=float):
                # Evenly spaced draws visit each row as often as its weight says, like epochs.
                spots = (np.arange(_BLOCK_STEPS * count) + rng.random()) / (_BLOCK_STEPS * count)
                rows = np.searchsorted(cumulative[:-1], spots * cumulative[-1], side="right")
                folds.append(rng.permutation(rows).reshape(_BLOCK_STEPS, count))
            parts.append(np.stack(folds, axis=1))
        self._block, self._rows = block, np.concatenate(parts, axis=2)
        self._shares = rng.random(self._rows.shape, np.float32) * np.float32(self._mixup)
        self._shifts = rng.integers(self._rows.shape[2], size=_BLOCK_STEPS).tolist()
        self._offsets = rng.random((_BLOCK_STEPS, 1 + len(self._layers))).tolist()


def _bank_size(largest: int) -> int:
    return largest + 2**16


def _read(bank: Array, offset: float, shape: tuple[int, ...]) -> Array:
    size = math.prod(shape)
    start = int(offset * (len(bank) - size))
    return bank[start : start + size].reshape(shape)
