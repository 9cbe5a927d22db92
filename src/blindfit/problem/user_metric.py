"""A scikit-learn scorer as a metric on predictions that are already made."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.problem.metrics import BUILT_IN_NAMES, Metric

_MADE_SCORER = re.compile(r"make_scorer\((?:functools\.partial\(<function )?([\w.<>]+)(?:,| at )")


def user_metric(given: Any, classes: Array | None, positive: int) -> Metric | None:
    """The metric for a scorer or a scorer's name, or None if `given` is neither."""
    from sklearn.metrics import get_scorer, get_scorer_names

    if isinstance(given, str):
        if given in BUILT_IN_NAMES or given not in get_scorer_names():
            return None
        # Named scorers of two classes take 1 for the positive one.
        if classes is not None and len(classes) == 2:
            classes = np.array([1 - positive, positive])
        name, scorer = given, get_scorer(given)
    elif not callable(given):
        return None
    elif getattr(given, "__module__", "").startswith("sklearn.metrics.") and hasattr(
        given, "__name__"
    ):
        raise InputError(
            f"metric={given.__name__} is a function of labels and predictions. Make a scorer of "
            f"it: sklearn.metrics.make_scorer({given.__name__})."
        )
    else:
        name, scorer = _name(given), given
    compute = _Scored(scorer, classes)
    return Metric(name, compute, uses_decisions=compute.reads_only_labels(), is_users=True)


def scores_numbers(name: str) -> bool | None:
    """Whether a scikit-learn scorer takes amounts, and not labels. None if none has that name."""
    from sklearn.metrics import get_scorer, get_scorer_names

    if name not in get_scorer_names():
        return None
    amounts = np.array([0.5, 1.5, 2.5])
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            get_scorer(name)(_Regressor(amounts[:, None]), np.arange(3)[:, None], amounts)
    except (ValueError, AttributeError, UserWarning):  # The scores of clusterings only warn.
        return False
    return True


def _name(scorer: Any) -> str:
    """That of its function. What `make_scorer` returns tells it, and its sign, only in its repr."""
    name, text = getattr(getattr(scorer, "func", scorer), "__name__", ""), ""
    with suppress(AttributeError):  # Older releases have no repr for a function without a name.
        text = repr(scorer)
    if made := _MADE_SCORER.match(text):
        name = made[1].rpartition(".")[2]
    name = "score" if name.strip("<>_") in ("", "lambda") else name.strip("<>_")
    if text.startswith("make_scorer(") and "greater_is_better=False" in text:
        return f"neg_{name}"
    return f"own_{name}" if name in BUILT_IN_NAMES else name


@dataclass(frozen=True)
class _Scored:
    """Scores each weighting. Whole weights repeat their rows, since not every scorer takes any."""

    scorer: Any
    classes: Array | None

    def __call__(self, y: Array, predictions: Array, weightings: Array) -> Array:
        with warnings.catch_warnings(action="ignore"):
            return np.array([self._score(y, predictions, weights) for weights in weightings])

    def reads_only_labels(self) -> bool:
        if self.classes is None:
            return False
        model = _Classifier(self.classes, np.eye(len(self.classes)))
        try:
            with warnings.catch_warnings(action="ignore"):
                self.scorer(model, np.arange(len(self.classes))[:, None], self.classes)
        except Exception:  # The trial on real labels reports it.
            pass
        return not model.probabilities_read

    def _score(self, y: Array, predictions: Array, weights: Array) -> float:
        is_whole = (weights == np.rint(weights)).all() and weights.sum() <= 2 * len(y)
        rows = np.repeat(np.arange(len(y)), weights.astype(int) if is_whole else weights > 0)
        options = {} if is_whole else {"sample_weight": weights[rows]}
        if self.classes is None:
            return float(self.scorer(_Regressor(predictions), rows[:, None], y[rows], **options))
        model = _Classifier(self.classes, predictions)
        return float(self.scorer(model, rows[:, None], self.classes[y[rows]], **options))


@dataclass
class _Regressor(RegressorMixin, BaseEstimator):
    """Stands in for a fitted model: a row is its position among the predictions."""

    predictions: Array

    def predict(self, X: Array) -> Array:
        return np.asarray(self.predictions[X[:, 0], 0])


@dataclass
class _Classifier(ClassifierMixin, BaseEstimator):
    labels: Array
    predictions: Array
    probabilities_read: bool = field(default=False, init=False)

    @property
    def classes_(self) -> Array:
        return np.sort(self.labels)

    def predict(self, X: Array) -> Array:
        return np.asarray(self.labels[self.predictions[X[:, 0]].argmax(axis=1)])

    def predict_proba(self, X: Array) -> Array:
        self.probabilities_read = True
        return self.predictions[X[:, 0]][:, np.argsort(self.labels)]
