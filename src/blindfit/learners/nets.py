"""Multilayer perceptrons, one for each fold, trained at once as a stack.

Here are the training loop and its batches. `backprop/` has the settings, and takes each step.
"""

import math
from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.backprop.settings import NetSettings, Parameters, initial_parameters
from blindfit.backprop.trainer import NORM_EPSILON, Batch, Trainer, backend_for_nets
from blindfit.inference.columns import Elementwise, Rescale, Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.runtime.device import with_cpu_fallback
from blindfit.runtime.jit import compiled

_WARM_UP = 0.15
_CURVE_POINTS = 40
_NORM_ROWS = 4096
_BLOCK_STEPS = 64
_LABELLED_SHARE = 0.25


@dataclass(frozen=True)
class _State:
    step: int
    parameters: Parameters
    moments: Parameters | None = None


@dataclass(frozen=True, kw_only=True)
class Nets(NetSettings):
    """All fold nets, trained at once as batched products."""

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        if resume is not None and resume.state is None:
            return resume
        return with_cpu_fallback(lambda device: self._train(data, run, resume, device), run.device)

    def _train(self, data: TrainingData, run: Run, resume: Trained | None, device: str) -> Trained:
        n_folds, n_inputs = len(data.folds), data.X.shape[1]
        if resume is None:
            start = _State(0, initial_parameters(self, n_folds, n_inputs, data.n_outputs, run.seed))
        else:
            start = resume.state
        n_rows = int(data.folds.train.sum(axis=1).max())
        total = self.total_steps(n_rows + (0 if data.extra is None else len(data.extra.X)))
        last = min(total, max(1, round(run.budget * total)))
        on = backend_for_nets(self, start.parameters, device)
        trainer = Trainer(self, data.n_classes > 0, start.parameters, start.moments, on)
        batches = Minibatches(self, data, run.seed)
        step, losses = start.step, []
        while step < last and not run.deadline.passed:
            rate = self.learning_rate * self._rate_share(step, total)
            losses.append(trainer.step(batches.draw(step), rate, step) / n_folds)
            step += 1
        if step == 0:
            raise TimeoutError

        stretch = math.ceil(total / _CURVE_POINTS)
        curve = [float(np.mean(losses[at : at + stretch])) for at in range(0, len(losses), stretch)]
        parameters, moments = trainer.state()
        return Trained.from_members(
            [self._member(parameters, data, fold) for fold in range(n_folds)],
            data,
            _State(step, parameters, moments) if step < total else None,
            (*(resume.curve if resume else ()), *curve),
        )

    def _rate_share(self, step: int, total: int) -> float:
        return 1.0 if self.schedule == "constant" else _one_cycle(step, total)

    def _member(self, parameters: Parameters, data: TrainingData, fold: int) -> Operation:
        net = lower_net(self, parameters, fold, data.X[data.training_rows(fold)[:_NORM_ROWS]])
        return chain(net, Softmax() if data.n_classes else data.target_units(fold))


@dataclass(frozen=True, kw_only=True)
class CyclingNets(Nets):
    """Nets whose learning rate rises and falls anew in each of `cycles`, which count steps.

    They are settled at the end of a cycle, where they can be asked and then given new targets.
    """

    cycles: tuple[int, ...] = (1,)

    def total_steps(self, n_rows: int) -> int:
        return sum(self.cycles)

    def _rate_share(self, step: int, total: int) -> float:
        for length in self.cycles:
            if step < length:
                break
            step -= length
        return _one_cycle(step, length)


def _one_cycle(step: int, total: int) -> float:
    progress = (step + 0.5) / total
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))


def lower_net(nets: NetSettings, parameters: Parameters, fold: int, rows: Array) -> Operation:
    """One fold's net as an operation. Batch norm takes its statistics from `rows`."""
    arrays = {name: p[fold].copy() for name, p in parameters.items()}
    steps: list[Operation] = []
    if nets.periodic:
        frequencies = arrays["frequencies"][0].astype(float)
        frequencies[frequencies == 0] = 1e-6
        waves = chain(
            Select(np.tile(np.arange(rows.shape[1]), nets.periodic)),
            Rescale(-arrays["phases"][0] / frequencies, frequencies),
            Elementwise("sin"),
        )
        steps.append(Join((chain(), waves)))
    if "gates" in arrays:
        arrays["weight0"] *= np.tile(arrays["gates"][0], 1 + nets.periodic)[:, None]
    for layer in range(len(nets.hidden) + 1):
        weight, bias = arrays[f"weight{layer}"], arrays[f"bias{layer}"][0]
        if (gain := arrays.get(f"gain{layer}")) is not None:
            products = chain(*steps).apply(rows) @ weight
            scale = gain[0] / np.sqrt(products.var(axis=0) + NORM_EPSILON)
            weight, bias = weight * scale, bias - products.mean(axis=0) * scale
        steps.append(Affine(weight, bias))
        if layer < len(nets.hidden):
            steps.append(Elementwise(nets.activation))
    return chain(*steps)


class Minibatches:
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


@compiled
def gather(table: Array, rows: Array, shift: int, shares: Array, noise: Array, out: Array) -> None:
    """Each of `rows`, with its share of the row `shift` places on, plus noise."""
    for fold in range(out.shape[0]):
        for i in range(out.shape[1]):
            own, other, share = rows[fold, i], rows[fold, i - shift], shares[fold, i]
            for j in range(out.shape[2]):
                mixed = table[own, j] + share * (table[other, j] - table[own, j])
                out[fold, i, j] = mixed + noise[fold, i, j]
