"""What a study chooses among: the spaces of nets, the scalers and the representations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from blindfit.learners.nets import Nets
from blindfit.search import representations as built_in

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

SCALERS = {
    "none": None,
    "standard": StandardScaler,
    "robust": RobustScaler,
    "min_max": MinMaxScaler,
    "max_abs": MaxAbsScaler,
}
# FastML left each optimiser at Keras's default rate.
_RATES = {"rmsprop": 0.001, "adagrad": 0.01, "adadelta": 1.0, "adam": 0.001, "adamax": 0.002}
_INITIALIZERS = ("uniform", "normal", "glorot_uniform", "glorot_normal", "he_uniform", "he_normal")
_LEAST_STEPS_AN_EPOCH = 8

ORIGINAL = "original"
REPRESENTATIONS = (ORIGINAL, *built_in.REPRESENTATIONS)


@dataclass(frozen=True)
class Space:
    """`nets(trial, epochs)` draws the settings. One of `scalers` follows the representation.

    Stored studies hold the draws, so a space must never change: add a new one instead.
    """

    nets: Callable[["BaseTrial", int], Nets]
    scalers: tuple[str, ...] = ("none",)

    def draw(self, trial: "BaseTrial", epochs: int) -> tuple[str, Nets]:
        return trial.suggest_categorical("scaler", self.scalers), self.nets(trial, epochs)


def _default(trial: "BaseTrial", epochs: int) -> Nets:
    width = trial.suggest_categorical("width", (32, 64, 128, 256))
    return Nets(
        hidden=(width,) * trial.suggest_int("layers", 1, 4),
        activation=trial.suggest_categorical("activation", ("silu", "relu", "abs")),
        input_noise=_often_zero(trial, "input_noise", 0.05, 1.0),
        dropout=_often_zero(trial, "dropout", 0.05, 0.4),
        periodic=4 if trial.suggest_float("periodic", 0, 1) < 0.25 else 0,
        learning_rate=trial.suggest_float("learning_rate", 0.001, 0.03, log=True),
        weight_decay=trial.suggest_float("weight_decay", 0.003, 0.3, log=True),
        batch_size=trial.suggest_categorical("batch_size", (64, 128, 256)),
        epochs=epochs,
        min_steps=_LEAST_STEPS_AN_EPOCH * epochs,
    )


def _often_zero(trial: "BaseTrial", name: str, low: float, high: float) -> float:
    if not trial.suggest_categorical(f"has_{name}", (False, True)):
        return 0.0
    return trial.suggest_float(name, low, high, log=True)


def _fastml(trial: "BaseTrial", epochs: int) -> Nets:
    layers = range(trial.suggest_int("layers", 1, 5))
    extra = trial.suggest_categorical("extra", ("none", "dropout", "batch_norm"))
    optimizer = trial.suggest_categorical("optimizer", tuple(_RATES))
    return Nets(
        hidden=tuple(trial.suggest_int(f"units_{layer}", 2, 100) for layer in layers),
        activation=trial.suggest_categorical("activation", ("relu", "sigmoid", "tanh")),
        dropout=trial.suggest_float("dropout", 0.1, 0.5) if extra == "dropout" else 0.0,
        batch_norm=extra == "batch_norm",
        loss=trial.suggest_categorical("loss", ("mae", "mse")),
        optimizer=optimizer,
        initializer=trial.suggest_categorical("initializer", _INITIALIZERS),
        schedule="constant",
        learning_rate=_RATES[optimizer],
        weight_decay=0.0,
        batch_size=trial.suggest_categorical("batch_size", (16, 32, 64, 128, 256)),
        epochs=epochs,
    )


SPACES = {"default": Space(_default), "fastml": Space(_fastml, tuple(SCALERS))}


def scaled(representation: Any, scaler: str) -> Any:
    """`representation` followed by one of `SCALERS`, in a form that a `Candidate` takes."""
    if isinstance(representation, str) and representation == ORIGINAL:
        representation = None
    if (kind := SCALERS[scaler]) is None:
        return representation
    first = built_in.find_representation(representation)
    return kind() if first is None else make_pipeline(first, kind())
