"""What is predicted. Code that differs between the kinds of target lives in their classes."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.problem.metrics import Metric
from blindfit.problem.user_metric import user_metric


class Target(ABC):
    """A kind of target: its encoding, its losses and its baseline.

    `y` is the encoded target of the labelled rows, and predictions are (rows, `n_outputs`).
    """

    task: ClassVar[str]
    calibrations: ClassVar[Array] = np.ones(1)
    """The strengths with which predictions may be calibrated; 1 changes nothing."""
    classes: Array | None = None

    @classmethod
    @abstractmethod
    def read(cls, values: Array) -> tuple[Self, Array, Array]:
        """From a user's values: the target, `y`, and the mask of the values that are known."""

    @abstractmethod
    def matrix(self, y: Array) -> Array:
        """`y` as the predictions that would be perfect."""

    @abstractmethod
    def metrics(self) -> list[Metric]:
        """The built-in metrics that apply, the default first."""

    @abstractmethod
    def constants(self, y: Array, weights: Array, metric: Metric) -> list[Array]:
        """Predictions for one row, of which one is the best that ignores the columns."""

    @property
    def n_classes(self) -> int:
        """0 for a number, as in the learner contract."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def positive(self) -> int:
        """Of two classes, the position of the one that is looked for."""
        return 1

    @property
    def n_outputs(self) -> int:
        return self.n_classes or 1

    def with_positive(self, label: Any) -> Self:
        """This target, with `label` as the class that is looked for."""
        raise InputError(f"A positive class ({label!r}) does not apply to {self.task}. Remove it.")

    def with_default_positive(self, y: Array, weights: Array) -> Self:
        return self

    def is_rare(self, y: Array, weights: Array) -> bool:
        """Whether one outcome is so rare that only a score of the ranking shows skill."""
        return False

    def is_skewed(self, y: Array) -> bool:
        """Whether learners may do better on the square root of `y`."""
        return False

    def check(self, y: Array, weights: Array) -> list[str]:
        """Refuse labels that cannot be learned from, and return notices on doubtful ones."""
        return []

    def strata(self, y: Array) -> Array:
        """A code for each row, whose values the folds share out evenly."""
        return np.zeros(len(y), int)

    def calibration(self, strength: float) -> Operation:
        """The last step of each part of a blend, and of the blend itself."""
        return chain()

    def log_likelihood(self, y: Array, predictions: Array) -> Array:
        """For each row, up to a constant."""
        return np.asarray(-np.square(predictions - self.matrix(y)).sum(axis=1))

    def ranking_metric(self) -> Metric | None:
        """A score with 0.5 for chance, which notices skill that the best constant hides."""
        return None

    def metric(self, metric: Any = None) -> Metric:
        """The default for None; or a built-in name, a scikit-learn scorer, or a scorer's name."""
        built_in = self.metrics()
        if metric is None:
            return built_in[0]
        names = [known.name for known in built_in]
        if isinstance(metric, str) and metric in names:
            return built_in[names.index(metric)]
        if (found := user_metric(metric, self.classes, self.positive)) is None:
            raise InputError(
                f"For {self._description()}, metric must be one of {', '.join(names)}, or a "
                f"scikit-learn scorer or its name; got {metric!r}."
            )
        return found

    def metric_or_default(self, name: str) -> Metric:
        """The metric of a stored model, whose file holds only the name of a user's scorer."""
        try:
            return self.metric(name)
        except InputError:
            return self.metric()

    def _description(self) -> str:
        return self.task
