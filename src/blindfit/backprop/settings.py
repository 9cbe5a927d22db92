"""What describes a stack of nets: its settings, and its parameters."""

import math
import numbers
from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError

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

Parameters = dict[str, Array]
"""Each array is float32, and its first axis is the fold."""

_FREQUENCY_SPREAD = 1.5
_GATE_RATE = 6.0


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
