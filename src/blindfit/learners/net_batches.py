"""The random side of training: which rows each fold sees, and with what noise."""

import numpy as np
import torch
from torch import Tensor

from blindfit.arrays import Array
from blindfit.learners.contract import TrainingData

BLOCK_STEPS = 64
_LABELLED_SHARE = 0.25


class Batches:
    """Batches of shape (folds, rows, columns), drawn in proportion to the rows' weights.

    Step t's batch depends only on the seed and t, so training can stop and go on exactly. No
    fold's draws depend on another fold's weights, which may carry that fold's labels.
    """

    def __init__(self, data: TrainingData, batch_size: int, seed: int, device: str) -> None:
        n_folds = len(data.folds)
        X, labelled = data.X, data.folds.train * data.weights
        targets = np.broadcast_to(data.targets(), (n_folds, len(X), data.n_outputs))
        self._sources = [(labelled, batch_size)]
        if data.extra is not None:
            n_labelled = max(1, round(batch_size * _LABELLED_SHARE))
            # A fold that has no extra rows fills their places with its labelled ones.
            alone = ~data.extra.weights.any(axis=1, keepdims=True)
            extra = np.concatenate([labelled * alone, data.extra.weights], axis=1)
            self._sources = [(labelled, n_labelled), (extra, batch_size - n_labelled)]
            X = np.concatenate([X, data.extra.X])
            targets = np.concatenate([targets, data.extra.targets], axis=1)
        if not data.n_classes:
            centre, spread = np.array([data.target_scale(k) for k in range(n_folds)]).T[
                ..., None, None
            ]
            targets = (targets - centre) / np.where(spread > 0, spread, 1)
        self._X = torch.tensor(X, device=device)
        self._targets = torch.tensor(targets, dtype=torch.float32, device=device).flatten(0, 1)
        self._fold_starts = torch.arange(n_folds, device=device)[:, None] * len(X)
        self._seed, self._device, self._block = seed, device, -1

    def draw(self, step: int) -> tuple[Tensor, Tensor]:
        block, position = divmod(step, BLOCK_STEPS)
        if block != self._block:
            self._rows = torch.from_numpy(self._draw_block(block)).to(self._device)
            self._block = block
        rows = self._rows[position]
        x = self._X.index_select(0, rows.flatten())
        targets = self._targets.index_select(0, (rows + self._fold_starts).flatten())
        return x.view(*rows.shape, -1), targets.view(*rows.shape, -1)

    def _draw_block(self, block: int) -> Array:
        rng = np.random.default_rng([self._seed, block])
        parts = []
        for weights, count in self._sources:
            folds = []
            for cumulative in np.cumsum(weights, axis=1, dtype=float):
                # Evenly spaced draws visit each row as often as its weight says, like epochs.
                spots = (np.arange(BLOCK_STEPS * count) + rng.random()) / (BLOCK_STEPS * count)
                rows = np.searchsorted(cumulative[:-1], spots * cumulative[-1], side="right")
                folds.append(rng.permutation(rows).reshape(BLOCK_STEPS, count))
            parts.append(np.stack(folds, axis=1))
        return np.concatenate(parts, axis=2)


class NoiseBank:
    """Random numbers made once and read at random offsets; fresh ones cost as much as a layer."""

    def __init__(self, values: Tensor) -> None:
        self._values = values

    @staticmethod
    def size_for(largest: int) -> int:
        return 2 * largest + 2**16

    def like(self, x: Tensor, rng: np.random.Generator) -> Tensor:
        start = int(rng.integers(len(self._values) - x.numel()))
        return self._values[start : start + x.numel()].view(x.shape)
