"""The settings of the fold nets, checked."""

import math
import numbers
from dataclasses import dataclass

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
