"""An estimator's methods that predict. They need no scikit-learn, which is slow to import."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import MethodType
from typing import Any, TypeVar, cast

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning
from blindfit.model.fitted import HoldsFitted, fitted_of
from blindfit.model.prediction import Query, answer, sets_query
from blindfit.model.shift import ShiftWatch
from blindfit.tables.schema import Schema

_Method = TypeVar("_Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class _Conditional:
    """A method that only a model with such a target has. Before the fit, its class tells."""

    method: Callable[..., Any]
    of_classes: bool

    def __get__(self, model: HoldsFitted | None, owner: type) -> Callable[..., Any]:
        if model is None:
            return self.method
        if "fitted_" in vars(model):
            kinds = [bool(head.target.n_classes) for head in model.fitted_.heads]
        else:
            from sklearn.base import is_classifier

            kinds = [is_classifier(model)]
        if self.of_classes not in kinds:
            raise AttributeError(
                f"This {owner.__name__!r} has no attribute {self.method.__name__!r}"
            )
        return MethodType(self.method, model)


def _with_target(of_classes: bool) -> Callable[[_Method], _Method]:
    return lambda method: cast(Any, _Conditional(method, of_classes))


class PredictingModel(HoldsFitted):
    """What a fitted estimator needs in order to predict."""

    @property
    def classes_(self) -> Any:
        """The labels or the tags, as they were given."""
        if fitted_of(self).tags:
            return self.fitted_.tag_values
        each = [head.target.classes for head in fitted_of(self).heads]
        if all(classes is None for classes in each):
            raise AttributeError("A model of numbers has no classes_.")
        return one_or_all(each)

    @property
    def schema_(self) -> Schema:
        """The columns that the model needs, each with its `name` and `kind`."""
        return fitted_of(self).schema

    @property
    def n_features_in_(self) -> int:
        return self.schema_.n_input_columns

    @property
    def feature_names_in_(self) -> Array:
        if not self.schema_.named:
            raise AttributeError("The training columns had no names.")
        return np.array([column.name for column in self.schema_.columns], object)

    def predict(self, X: Any) -> Array:
        """Labels as they were given, or numbers: of shape (n,), or (n, targets) for several.

        A label is the most probable class, unless `decide` set a rule, or the metric (F1, balanced
        accuracy) is better served by weighting the classes. A model of tags gives an array of
        lists, one for each row.

        It warns if the confidence has fallen, or the mix of classes has moved, beyond chance.
        """
        watch = ShiftWatch()
        values = side_by_side(self._ask(X, lambda prediction: prediction.values, watch))
        warn_of(watch.notices)
        if not self.fitted_.tags:
            return values
        tags = self.classes_
        return np.fromiter((tags[row].tolist() for row in values), object, len(values))

    @_with_target(of_classes=True)
    def predict_proba(self, X: Any) -> Any:
        """Probabilities of shape (n, classes) or (n, tags), in the order of `classes_`."""
        each = self._ask(X, lambda prediction: prediction.probabilities)
        return np.array(each)[..., 1].T if self.fitted_.tags else one_or_all(each)

    @_with_target(of_classes=True)
    def predict_set(self, X: Any, coverage: float = 0.9, by_class: bool | None = None) -> Any:
        """A boolean mask of shape (n, classes) that holds the true class `coverage` of the time.

        A set always holds the predicted class. The coverage also holds within a rare class; with
        `by_class=True` within every class, and with False only on average. A class with too few
        labels for that is in every set.
        """
        return one_or_all(self._ask(X, sets_query(fitted_of(self), coverage, by_class)))

    @_with_target(of_classes=False)
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Any:
        """Rows of (low, high) that hold the true target `coverage` of the time.

        An interval is centred on the prediction, and is wider where errors tend to be larger.
        """
        return one_or_all(self._ask(X, lambda prediction: prediction.intervals(coverage)))

    def unfamiliar(self, X: Any) -> Array:
        """A boolean for each row: is it unlike the training rows, so not to be trusted?"""
        found = answer(fitted_of(self), X, lambda p: p.chunk.unfamiliar, warn=False)
        return np.asarray(found[0][0])

    def _ask(self, X: Any, query: Query, *watches: Query) -> list[Any]:
        return [found[0] for found in answer(fitted_of(self), X, query, *watches)]


def warn_of(notices: Iterable[str], stacklevel: int = 3) -> None:
    for notice in notices:
        warnings.warn(notice, BlindfitWarning, stacklevel=stacklevel)


def one_or_all(each: list[Any]) -> Any:
    return each if len(each) > 1 else each[0]


def side_by_side(columns: list[Array]) -> Array:
    if len(columns) == 1:
        return columns[0]
    if len({column.dtype.kind for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return np.column_stack(columns)
