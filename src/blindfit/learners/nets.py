"""Multilayer perceptrons, one for each fold, trained at once as a stack.

In order: the settings and the training loop; the stack's parameters; the batches; and the two ways
to take a step, by compiled loops on a CPU and by PyTorch. Arrays are float32, of shape (folds,
rows, columns). PyTorch is imported only where it is used.
"""

import copy
import math
import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.columns import Elementwise, Rescale, Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.runtime.device import has_native_bfloat16, with_cpu_fallback
from blindfit.runtime.jit import compiled
from blindfit.runtime.threads import limit_torch

if TYPE_CHECKING:
    from torch import Tensor

CHOICES = {
    "activation": ("silu", "relu", "abs", "tanh", "sigmoid"),
    "loss": ("mse", "mae"),
    "optimizer": ("adam", "adamax", "adagrad", "adadelta", "rmsprop", "sgd"),
    "initializer": (
        "lecun_uniform",
        "uniform",
        "normal",
        "glorot_uniform",
        "glorot_normal",
        "he_uniform",
        "he_normal",
    ),
    "schedule": ("one_cycle", "constant"),
}

_WARM_UP = 0.15
_CURVE_POINTS = 40
_NORM_ROWS = 4096
# From this many multiplications in the widest layer, bfloat16 repays its casts and PyTorch's work.
_BFLOAT16_WORK = 2**26

Parameters = dict[str, Array]
"""Each array is float32, and its first axis is the fold."""

NORM_EPSILON = 1e-3
_FREQUENCY_SPREAD = 1.5
_GATE_RATE = 6.0

_BLOCK_STEPS = 64
_LABELLED_SHARE = 0.25

_LOWEST_LOGIT = -30.0

# Numba widens a float32 that meets a Python number, which halves the speed of a loop.
_f = np.float32
ACTIVATIONS = ("silu", "relu", "abs")
BETAS = (0.9, 0.95)
_OPTIMIZERS: dict[str, tuple[str, dict[str, Any]]] = {
    "adam": ("AdamW", {"betas": BETAS, "fused": True}),
    "adamax": ("Adamax", {}),
    "adagrad": ("Adagrad", {}),
    "adadelta": ("Adadelta", {}),
    "rmsprop": ("RMSprop", {"alpha": 0.9}),
    "sgd": ("SGD", {"momentum": 0.9}),
}


@dataclass(frozen=True, kw_only=True)
class NetSettings:
    """The shape of a net, and how it is trained.

    Attributes:
        input_noise: The standard deviation of Gaussian noise added to the inputs.
        periodic: How many sine waves of learned frequency each column is expanded into.
        column_gates: The L1 penalty on a learned scale for each column; None for no scales.
        symmetric: Give the first layer no bias. With "abs", x and -x then get one prediction.
        mixup: Train on random mixtures of two rows, with up to this share of the second.
        loss: For regression. Classes always use cross-entropy.
        epochs: Passes over the labelled rows, within `min_steps` and `max_steps` updates.
    """

    hidden: tuple[int, ...] = (256, 256)
    activation: str = "silu"
    input_noise: float = 0.0
    periodic: int = 0
    column_gates: float | None = None
    symmetric: bool = False
    mixup: float = 0.0
    dropout: float = 0.0
    batch_norm: bool = False
    loss: str = "mse"
    optimizer: str = "adam"
    initializer: str = "lecun_uniform"
    schedule: str = "one_cycle"
    learning_rate: float = 0.005
    weight_decay: float = 0.02
    batch_size: int = 128
    epochs: int = 100
    min_steps: int = 1
    max_steps: int | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")
        counts = [("each hidden layer's size", size, 1) for size in self.hidden]
        counts += [("batch_size", self.batch_size, 1), ("epochs", self.epochs, 1)]
        for name, count, least in [*counts, ("periodic", self.periodic, 0)]:
            if not isinstance(count, numbers.Integral) or count < least:
                raise InputError(f"{name} must be a whole number from {least} up; got {count!r}.")
        limits = dict.fromkeys(("input_noise", "learning_rate", "weight_decay"), math.inf)
        for name, limit in (limits | {"dropout": 1, "mixup": 1}).items():
            value = getattr(self, name)
            if not isinstance(value, numbers.Real) or not 0 <= float(value) < limit:
                raise InputError(f"{name} must be at least 0 and below {limit}; got {value!r}.")

    def total_steps(self, n_rows: int) -> int:
        steps = max(self.min_steps, math.ceil(self.epochs * n_rows / self.batch_size))
        return min(steps, self.max_steps or steps)


@dataclass(frozen=True)
class _State:
    """`moments` is the optimiser's state, in the form of the `kind` of steps that made it."""

    step: int
    parameters: Parameters
    kind: type | None = None
    moments: Any = None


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
        steps, batches = self._steps(data, start, device), Minibatches(self, data, run.seed)
        step, losses = start.step, []
        while step < last and not run.deadline.passed:
            rate = self.learning_rate * self._rate_share(step, total)
            losses.append(steps.step(batches.draw(step), rate, step) / n_folds)
            step += 1
        if step == 0:
            raise TimeoutError

        stretch = math.ceil(total / _CURVE_POINTS)
        curve = [float(np.mean(losses[at : at + stretch])) for at in range(0, len(losses), stretch)]
        parameters, moments = steps.state()
        return Trained.from_members(
            [self._member(parameters, data, fold) for fold in range(n_folds)],
            data,
            _State(step, parameters, type(steps), moments) if step < total else None,
            (*(resume.curve if resume else ()), *curve),
        )

    def _rate_share(self, step: int, total: int) -> float:
        return 1.0 if self.schedule == "constant" else _one_cycle(step, total)

    def _steps(self, data: TrainingData, start: _State, device: str) -> Any:
        """If training goes on with another kind of steps, the optimiser starts afresh."""
        work = self.batch_size * max(values.size for values in start.parameters.values())
        bfloat16 = work >= _BFLOAT16_WORK and has_native_bfloat16(device)
        common = (self, data.n_classes > 0, start.parameters)
        if device == "cpu" and not bfloat16 and FusedSteps.covers(self):
            return FusedSteps(*common, start.moments if start.kind is FusedSteps else None)
        moments = start.moments if start.kind is AutogradSteps else None
        return AutogradSteps(*common, moments, device, bfloat16)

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


def initial_parameters(
    nets: NetSettings, n_folds: int, n_inputs: int, n_outputs: int, seed: int
) -> Parameters:
    rng = np.random.default_rng(seed)
    parameters: Parameters = {}
    if nets.column_gates is not None:
        parameters["gates"] = np.ones((n_folds, 1, n_inputs))
    if nets.periodic:
        shape = (n_folds, 1, n_inputs * nets.periodic)
        parameters["frequencies"] = rng.normal(0, _FREQUENCY_SPREAD, shape)
        parameters["phases"] = rng.uniform(0, 2 * math.pi, shape)
    widths = [n_inputs * (1 + nets.periodic), *nets.hidden, n_outputs]
    for layer in range(len(widths) - 1):
        shape = (n_folds, widths[layer], widths[layer + 1])
        parameters[f"weight{layer}"] = _initial_weights(nets.initializer, shape, rng)
        parameters[f"bias{layer}"] = np.zeros((n_folds, 1, shape[2]))
        if nets.batch_norm and layer < len(nets.hidden):
            parameters[f"gain{layer}"] = np.ones((n_folds, 1, shape[2]))
    return {name: np.asarray(values, np.float32) for name, values in parameters.items()}


def _initial_weights(name: str, shape: tuple[int, int, int], rng: np.random.Generator) -> Array:
    _, fan_in, fan_out = shape
    family = name.partition("_")[0]
    variance = {
        "lecun": 1 / fan_in,
        "he": 2 / fan_in,
        "glorot": 2 / (fan_in + fan_out),
        "normal": 0.05**2,
        "uniform": 0.05**2 / 3,
    }[family]
    if name.endswith("normal"):
        return rng.standard_normal(shape, np.float32) * math.sqrt(variance)
    return (2 * rng.random(shape, np.float32) - 1) * math.sqrt(3 * variance)


def rate_and_decay(nets: NetSettings, name: str) -> tuple[float, float]:
    """The factor on a parameter's learning rate, and its weight decay."""
    if name in ("gates", "frequencies", "phases"):
        return _GATE_RATE, 0.0
    return 1.0, float(nets.weight_decay) if name.startswith("weight") else 0.0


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


@dataclass(frozen=True)
class Batch:
    """Float32 arrays of (folds, rows, columns). `masks` is the dropout of each hidden layer."""

    x: Array
    targets: Array
    masks: list[Array]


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


class FusedSteps:
    """Training steps with the gradients written out, on buffers that are allocated once.

    It covers the settings of the built-in nets, on a CPU. There, autograd's own work costs as much
    as the arithmetic of a small net. `moments` is Adam's state, as `state()` gave it, or None.
    """

    @staticmethod
    def covers(nets: NetSettings) -> bool:
        return nets.optimizer == "adam" and nets.activation in ACTIVATIONS and not nets.batch_norm

    def __init__(
        self, nets: NetSettings, classify: bool, start: Parameters, moments: Parameters | None
    ) -> None:
        self._nets, self._classify = nets, classify
        self._values = {name: values.copy() for name, values in start.items()}
        self._gradients = {name: np.zeros_like(values) for name, values in start.items()}
        self._moments = {
            name: moments[name].copy() if moments else np.zeros((2, values.size), np.float32)
            for name, values in start.items()
        }
        self._updates = [
            (
                (values.ravel(), self._gradients[name].ravel(), *self._moments[name]),
                *rate_and_decay(nets, name),
            )
            for name, values in self._values.items()
            if not (nets.symmetric and name == "bias0")  # It must stay exactly 0.
        ]
        n_folds = len(start["bias0"])
        self._units, self._slopes, self._errors = (
            [np.empty((n_folds, nets.batch_size, width), np.float32) for width in nets.hidden]
            for _ in range(3)
        )

    def step(self, batch: Batch, rate: float, number: int) -> float:
        """Update the nets, and return the sum of the folds' losses."""
        loss = self._differentiate(batch)
        for (values, gradient, mean, square), factor, decay in self._updates:
            adam(values, gradient, mean, square, rate * factor, decay, number + 1)
        return loss

    def state(self) -> tuple[Parameters, Parameters]:
        return self._values, self._moments

    def _differentiate(self, batch: Batch) -> float:
        nets, values, gradients = self._nets, self._values, self._gradients
        depth, x = len(nets.hidden), batch.x
        weights = [values[f"weight{layer}"] for layer in range(depth + 1)]
        if nets.periodic:
            repeated = np.tile(x, nets.periodic)
            angles = repeated * values["frequencies"] + values["phases"]
            x = np.concatenate([x, np.sin(angles)], axis=2)
        if "gates" in values:  # Scaling the weights, not the rows, saves a product on the way back.
            gates = np.tile(values["gates"], 1 + nets.periodic).mT
            weights[0] = weights[0] * gates

        inputs, kind = [x, *self._units], ACTIVATIONS.index(nets.activation)
        for layer, units in enumerate(self._units):
            np.matmul(inputs[layer], weights[layer], out=units)
            activate(kind, units, values[f"bias{layer}"], batch.masks[layer], self._slopes[layer])
        # With the outputs along the middle axis, sums over them are vectorised.
        outputs = weights[depth].mT @ inputs[depth].mT + values[f"bias{depth}"].mT
        loss, errors = self._loss(outputs, np.ascontiguousarray(batch.targets.mT))
        errors = errors.mT
        gradients[f"bias{depth}"][:, 0] = errors.sum(axis=1)
        for layer in range(depth, 0, -1):
            np.matmul(inputs[layer].mT, errors, out=gradients[f"weight{layer}"])
            errors = _product(errors, weights[layer].mT, self._errors[layer - 1])
            through_slopes(errors, self._slopes[layer - 1], gradients[f"bias{layer - 1}"])
        np.matmul(x.mT, errors, out=gradients["weight0"])

        if nets.periodic:
            by_angle = (errors @ weights[0][:, batch.x.shape[2] :].mT) * np.cos(angles)
            gradients["frequencies"][:, 0] = np.einsum("frc,frc->fc", by_angle, repeated)
            gradients["phases"][:, 0] = by_angle.sum(axis=1)
        if "gates" in values:
            penalty = nets.column_gates or 0.0
            by_input = np.vecdot(gradients["weight0"], values["weight0"])
            by_gate = by_input.reshape(len(x), 1 + nets.periodic, -1).sum(axis=1, keepdims=True)
            gradients["gates"][:] = by_gate + penalty * np.sign(values["gates"])
            gradients["weight0"] *= gates
            loss += penalty * float(np.abs(values["gates"]).sum())
        return loss

    def _loss(self, outputs: Array, targets: Array) -> tuple[float, Array]:
        """The loss, and its gradient by the outputs (folds, outputs, rows)."""
        share = 1 / self._nets.batch_size
        if self._classify:
            logits = outputs - outputs.max(axis=1, keepdims=True)
            odds = np.exp(np.maximum(logits, _LOWEST_LOGIT))  # No subnormal numbers.
            totals = odds.sum(axis=1, keepdims=True)
            loss = np.log(totals).sum() - np.vdot(targets, logits)
            return share * float(loss), (odds / totals - targets) * share
        misses = outputs - targets
        if self._nets.loss == "mae":
            return share * float(np.abs(misses).sum()), np.sign(misses) * share
        return share * float(np.vdot(misses, misses)), misses * (2 * share)


def _product(left: Array, right: Array, out: Array) -> Array:
    """NumPy's matrix product is slow where the inner size is 1."""
    multiply = np.multiply if left.shape[2] == 1 else np.matmul
    return multiply(left, right, out=out)


@compiled
def gather(table: Array, rows: Array, shift: int, shares: Array, noise: Array, out: Array) -> None:
    """Each of `rows`, with its share of the row `shift` places on, plus noise."""
    for fold in range(out.shape[0]):
        for i in range(out.shape[1]):
            own, other, share = rows[fold, i], rows[fold, i - shift], shares[fold, i]
            for j in range(out.shape[2]):
                mixed = table[own, j] + share * (table[other, j] - table[own, j])
                out[fold, i, j] = mixed + noise[fold, i, j]


@compiled
def activate(kind: int, units: Array, bias: Array, mask: Array, slopes: Array) -> None:
    """Turn products into activations, in place, and note their slopes for the backward pass."""
    for fold in range(units.shape[0]):
        for i in range(units.shape[1]):
            if kind == 0:
                for j in range(units.shape[2]):
                    z = units[fold, i, j] + bias[fold, 0, j]
                    # Lambert's continued fraction for tanh(z / 2): within 1e-4, and it vectorises.
                    half = min(max(_f(0.5) * z, _f(-4.97)), _f(4.97))
                    square = half * half
                    above = _f(135135) + square * (_f(17325) + square * (_f(378) + square))
                    below = _f(135135) + square * (
                        _f(62370) + square * (_f(3150) + square * _f(28))
                    )
                    gate = _f(0.5) + _f(0.5) * half * above / below
                    kept = gate * mask[fold, i, j]
                    units[fold, i, j] = z * kept
                    slopes[fold, i, j] = kept * (_f(1) + z * (_f(1) - gate))
            else:
                below_zero = _f(0) if kind == 1 else _f(-1)
                for j in range(units.shape[2]):
                    z = units[fold, i, j] + bias[fold, 0, j]
                    slope = (_f(1) if z > 0 else below_zero) * mask[fold, i, j]
                    units[fold, i, j] = z * slope
                    slopes[fold, i, j] = slope


@compiled
def through_slopes(errors: Array, slopes: Array, by_bias: Array) -> None:
    """Carry `errors` back through an activation, in place, and sum them over the rows."""
    for fold in range(errors.shape[0]):
        for j in range(errors.shape[2]):
            by_bias[fold, 0, j] = 0
        for i in range(errors.shape[1]):
            for j in range(errors.shape[2]):
                error = errors[fold, i, j] * slopes[fold, i, j]
                errors[fold, i, j] = error
                by_bias[fold, 0, j] += error


@compiled
def adam(
    values: Array, gradient: Array, mean: Array, square: Array, rate: float, decay: float, step: int
) -> None:
    """Step number `step`, from 1, of AdamW on flat arrays."""
    first, second = _f(BETAS[0]), _f(BETAS[1])
    correction = np.sqrt(1 - BETAS[1] ** float(step))
    size, floor = _f(rate * correction / (1 - BETAS[0] ** float(step))), _f(1e-8 * correction)
    shrinkage = _f(1 - rate * decay)
    for i in range(len(values)):
        # The moments of a dead unit would decay to subnormal numbers, which are very slow.
        by_value = gradient[i] if abs(gradient[i]) > _f(1e-15) else _f(1e-15)
        new_mean = first * mean[i] + (_f(1) - first) * by_value
        new_square = second * square[i] + (_f(1) - second) * by_value * by_value
        mean[i], square[i] = new_mean, new_square
        values[i] = shrinkage * values[i] - size * new_mean / (np.sqrt(new_square) + floor)


class AutogradSteps:
    """Training steps by PyTorch, for any settings and any device.

    `moments` is the optimiser's state, as `state()` gave it, or None at the start.
    """

    def __init__(
        self,
        nets: NetSettings,
        classify: bool,
        start: Parameters,
        moments: dict[str, Any] | None,
        device: str = "cpu",
        bfloat16: bool = False,
    ) -> None:
        import torch

        limit_torch()
        self._nets, self._classify, self._device = nets, classify, device
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32
        self._values = {
            name: torch.tensor(values, device=device, requires_grad=True)
            for name, values in start.items()
        }
        self._values["bias0"].requires_grad_(not nets.symmetric)
        groups: dict[tuple[float, float], list[torch.Tensor]] = {}
        for name, values in self._values.items():
            groups.setdefault(rate_and_decay(nets, name), []).append(values)
        kind, options = _OPTIMIZERS[nets.optimizer]
        self._optimizer = getattr(torch.optim, kind)(
            [
                {"params": members, "rate_factor": factor, "weight_decay": decay}
                for (factor, decay), members in groups.items()
            ],
            **options,
        )
        if moments is not None:
            self._optimizer.load_state_dict(copy.deepcopy(moments))

    def step(self, batch: Batch, rate: float, number: int) -> float:
        """Update the nets. The loss is a sum, so each fold gets only its own gradient."""
        import torch

        nets, targets = self._nets, torch.as_tensor(batch.targets, device=self._device)
        for group in self._optimizer.param_groups:
            group["lr"] = rate * group["rate_factor"]
        with torch.enable_grad():
            outputs = self.forward(batch)
            if self._classify:
                # Softmax over a short last axis is slow; over the middle axis it is vectorised.
                errors = -targets.mT * outputs.mT.log_softmax(dim=1)
            else:
                errors = (outputs - targets).abs() ** (1 if nets.loss == "mae" else 2)
            loss = errors.sum() / nets.batch_size
            if nets.column_gates:
                loss = loss + nets.column_gates * self._values["gates"].abs().sum()
            self._optimizer.zero_grad()
            loss.backward()
        self._optimizer.step()
        return float(loss.detach())

    def forward(self, batch: Batch) -> "Tensor":
        import torch

        nets, values, dtype = self._nets, self._values, self._dtype
        x = torch.as_tensor(batch.x, device=self._device)
        if nets.periodic:
            angles = x.repeat(1, 1, nets.periodic) * values["frequencies"] + values["phases"]
            x = torch.cat([x, torch.sin(angles)], dim=2)
        if "gates" in values:
            x = x * values["gates"].repeat(1, 1, 1 + nets.periodic)
        x = x.to(dtype)
        activation = getattr(
            torch.nn.functional if nets.activation == "silu" else torch, nets.activation
        )
        for layer in range(len(nets.hidden) + 1):
            weight, bias = (values[f"{name}{layer}"].to(dtype) for name in ("weight", "bias"))
            hidden = layer < len(nets.hidden)
            if hidden and nets.batch_norm:
                x = torch.bmm(x, weight)
                x = x - x.mean(dim=1, keepdim=True)
                scale = torch.rsqrt(x.square().mean(dim=1, keepdim=True) + NORM_EPSILON)
                x = torch.addcmul(bias, x, scale * values[f"gain{layer}"].to(dtype))
            else:
                x = torch.baddbmm(bias, x, weight)
            if hidden:
                x = activation(x)
                if nets.dropout:
                    x = x * torch.as_tensor(batch.masks[layer], dtype=dtype, device=self._device)
        return x.float()

    def state(self) -> tuple[Parameters, dict[str, Any]]:
        """On the CPU: it may travel from a worker to a machine that has no GPU."""
        import torch

        saved = self._optimizer.state_dict()
        saved["state"] = {
            index: {name: v.cpu() if torch.is_tensor(v) else v for name, v in moments.items()}
            for index, moments in saved["state"].items()
        }
        return {name: p.detach().cpu().numpy() for name, p in self._values.items()}, saved
