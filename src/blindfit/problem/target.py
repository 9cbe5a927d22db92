"""The kinds of target. Code that differs between them lives in their classes."""

import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.notices import missing_spelled_as_class, nearly_all_classes_differ
from blindfit.inference.columns import Clip, Elementwise, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Softmax
from blindfit.problem.metrics import REGRESSION_METRICS, ROC_AUC, Metric, classification_metrics
from blindfit.tables.cells import as_level, as_number, shown
from blindfit.tables.targets import (
    as_floats,
    guess_task,
    present,
)

_SMALLEST_PROBABILITY = 1e-4
_SPELLINGS_OF_MISSING = {"nan", "<na>", "nat", "null"}
_TRIED_CONSTANTS = 10
_MANY_SINGLE_ROWS = 20
_RARE_SHARE = 0.105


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
        from blindfit.problem.user_metric import user_metric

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


@dataclass(frozen=True, eq=False)
class NumberTarget(Target):
    """`y` is float64, in the user's units."""

    task = "regression"

    @classmethod
    def read(cls, values: Array) -> tuple[Self, Array, Array]:
        numbers = as_floats(values, "y", "Correct it, or use classification.")
        known = present(numbers)
        return cls(), numbers[known], known

    def matrix(self, y: Array) -> Array:
        return y[:, None]

    def metrics(self) -> list[Metric]:
        return list(REGRESSION_METRICS)

    def constants(self, y: Array, weights: Array, metric: Metric) -> list[Array]:
        # A user's scorer may be least at any quantile.
        shares = np.linspace(0.05, 0.95, 19) if metric.is_users else [0.5]
        quantiles = np.quantile(y, shares, weights=weights, method="inverted_cdf")
        return [*quantiles[:, None], np.array([np.average(y, weights=weights)])]

    def is_skewed(self, y: Array) -> bool:
        """Never negative, with a long upper tail."""
        return bool(y.min() >= 0 and np.mean((y - y.mean()) ** 3) > y.std() ** 3 / 2)


@dataclass(frozen=True, eq=False)
class ClassTarget(Target):
    """`y` holds positions in `classes`, which are the labels as given, sorted.

    `sought` is the position of the positive class. Without it, that is the later of two classes,
    except that "+" sorts before "-".
    """

    classes: Array
    sought: int | None = None

    task = "classification"
    calibrations = 2 ** np.linspace(-1.5, 1.5, 13)

    @classmethod
    def read(cls, values: Array) -> tuple[Self, Array, Array]:
        known = present(values)
        classes, y = np.unique(_of_one_type(values[known]), return_inverse=True)
        return cls(classes), y.astype(np.int64), known

    @property
    def positive(self) -> int:
        if self.sought is not None:
            return self.sought
        return 0 if str(self.classes[0]).startswith("+") else 1

    def with_positive(self, label: Any) -> Self:
        if self.n_classes != 2:
            raise InputError(
                f"A positive class is one of two, and there are {self.n_classes:,} classes. Label "
                f"the rows as {shown(label)} or not, or leave out the positive class."
            )
        return replace(self, sought=self.position(label, "The positive class"))

    def with_default_positive(self, y: Array, weights: Array) -> Self:
        """The rarer of two classes: by weight, or by rows where the weights balance them."""
        if self.n_classes == 2:
            for totals in (np.bincount(y, weights, 2), np.bincount(y, minlength=2)):
                if not np.isclose(totals[0], totals[1], atol=0):
                    return replace(self, sought=int(totals.argmin()))
        return self

    def position(self, label: Any, what: str) -> int:
        """Where a class stands that a user names, perhaps as text on the command line."""
        classes = self.classes.tolist()
        for read in (str, as_level, as_number):
            spelled = [read(known) for known in classes]
            if np.ndim(label) == 0 and spelled.count(key := read(label)) == 1 and key is not None:
                return spelled.index(key)
        listed = ", ".join(map(shown, classes[:10])) + ", ..." * (len(classes) > 10)
        raise InputError(f"{what} must be one of the labels ({listed}); got {label!r}.")

    def is_rare(self, y: Array, weights: Array) -> bool:
        """Whether there are two classes, and the smaller is about a tenth of the rows or less."""
        totals = np.bincount(y, weights, self.n_classes)
        return bool(self.n_classes == 2 and totals.min() <= _RARE_SHARE * totals.sum())

    def with_unknown(self, n_classes: int) -> "ClassTarget":
        """At least `n_classes`, to score labels of classes that the model has never seen."""
        if n_classes <= self.n_classes:
            return self
        unknown = [f"unknown class {k}" for k in range(self.n_classes, n_classes)]
        return ClassTarget(np.array([*map(str, self.classes), *unknown]))

    def check(self, y: Array, weights: Array) -> list[str]:
        counted = y[weights > 0]
        if (counted == counted[0]).all():
            rows = "labelled row" if self.n_classes == 1 else "row with a positive weight"
            raise InputError(
                f"Every {rows} is in one class, {shown(self.classes[counted[0]])}. "
                "Label rows from at least two classes."
            )
        notices: list[str] = []
        for label, count in zip(self.classes.tolist(), np.bincount(y).tolist(), strict=True):
            is_spelling = str(label).strip().lower() in _SPELLINGS_OF_MISSING
            if self._is_sklearns_mark(label, count / len(y)) or (
                is_spelling and 2 * count > len(y)
            ):
                raise InputError(
                    f"{count:,} of {len(y):,} rows have the label {shown(label)}, which may mean "
                    "unlabelled or be a class. If they are unlabelled, leave their labels empty "
                    f"(None or NaN in Python, or --na {shlex.quote(str(label))}). If it is a "
                    "class, rename it."
                )
            if is_spelling:
                notices.append(missing_spelled_as_class(label, count))
        if self.n_classes >= max(_MANY_SINGLE_ROWS, 0.9 * len(y)):
            notices.append(nearly_all_classes_differ(len(y), self.n_classes))
        return notices

    def matrix(self, y: Array) -> Array:
        return np.asarray(y[:, None] == np.arange(self.n_classes), float)

    def metrics(self) -> list[Metric]:
        return classification_metrics(self.n_classes, self.positive)

    def constants(self, y: Array, weights: Array, metric: Metric) -> list[Array]:
        totals = np.bincount(y, weights, self.n_classes)
        if not metric.uses_decisions:
            return [totals / totals.sum()]
        return list(self.matrix(np.sort(np.argsort(-totals, kind="stable")[:_TRIED_CONSTANTS])))

    def strata(self, y: Array) -> Array:
        return y

    def calibration(self, strength: float) -> Operation:
        """Probabilities raised to the power `strength`, and renormalised."""
        power = Rescale(np.zeros(self.n_classes), np.full(self.n_classes, strength))
        return chain(Clip(_SMALLEST_PROBABILITY, 1.0), Elementwise("log"), power, Softmax())

    def log_likelihood(self, y: Array, predictions: Array) -> Array:
        return np.asarray(np.log(predictions[np.arange(len(y)), y]))

    def ranking_metric(self) -> Metric:
        return ROC_AUC

    def rarity(self, y: Array, weights: Array) -> Array:
        """How many times rarer than the commonest each class is; 1 for an absent one."""
        totals = np.bincount(y, weights, self.n_classes)
        return np.asarray(totals.max() / np.where(totals > 0, totals, totals.max()))

    def _is_sklearns_mark(self, label: object, share: float) -> bool:
        """Whether this is -1 for "unlabelled". Beside one other class, or beside -2, it is not."""
        if str(label) not in ("-1", "-1.0") or self.n_classes <= 2:
            return False
        is_lone_negative = [str(c).startswith("-") for c in self.classes].count(True) == 1
        return is_lone_negative and share > (0.5 if self.n_classes == 3 else 1.5 / self.n_classes)

    def _description(self) -> str:
        return f"{self.n_classes:,} classes"


def _of_one_type(values: Array) -> Array:
    if values.dtype == object:
        items = values.tolist()
        if all(isinstance(item, Real | np.bool_) for item in items):
            values = np.array(items)
        elif not all(isinstance(item, str) for item in items):
            kinds = ", ".join(sorted({type(item).__name__ for item in items}))
            raise InputError(
                f"Unknown label type: y holds {kinds}. Give all text or all whole numbers."
            )
    if values.dtype.kind == "f":
        fractional = ~np.isfinite(values) | (values != np.round(values))
        if fractional.any():
            raise InputError(
                f"Unknown label type: y is continuous (it holds {shown(values[fractional][0])}). "
                "Use a regressor, or give the classes as text or whole numbers."
            )
    return values


# The kinds of target, by the name of their task.
TARGETS: dict[str, type[Target]] = {kind.task: kind for kind in (ClassTarget, NumberTarget)}


def target_of(classes: Array | None, positive: int | None = None) -> Target:
    """The target of a fitted model, from its `classes_`."""
    return NumberTarget() if classes is None else ClassTarget(classes, positive)


def task_of_metric(name: str) -> str | None:
    """The task to which a built-in metric or a scikit-learn scorer belongs; None if unknown."""
    for target in (NumberTarget(), ClassTarget(np.arange(2))):
        if name in [metric.name for metric in target.metrics()]:
            return target.task
    from blindfit.problem.user_metric import scores_numbers

    return {True: NumberTarget.task, False: ClassTarget.task, None: None}[scores_numbers(name)]


def implied_task(y: Array) -> str:
    values = y[present(y)].tolist()
    are_numbers = all(isinstance(value, Real) for value in values)
    return guess_task(values if are_numbers else None, is_shown=False)[0]
