"""An estimator's methods after a fit on several targets."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.model import TableModel
from blindfit.model.fitted import Fitted
from blindfit.model.several import Reading, Targets, targets_of
from blindfit.model.several_storage import StoredTargets
from blindfit.model.storage import Stored
from blindfit.problem.several import naming
from blindfit.tables.labels import checked_weights, present
from blindfit.tables.target_columns import count_targets, target_columns

_FITTED = ("several_", "fitted_", "classes_")
_Method = TypeVar("_Method")


class OneTargetOnly(InputError, AttributeError):
    """So that `hasattr` is false for what a model of several targets lacks."""


def _has(method: str) -> Callable[[_Method], _Method]:
    """For a method of only one kind of target: whether the model has such a target."""

    def check(model: "OfSeveralTargets") -> bool:
        several = model._several
        each = several.models.values() if several else [super(OfSeveralTargets, model)]
        return any(hasattr(one, method) for one in each)

    return available_if(check)  # type: ignore[no-any-return]


class OfSeveralTargets(TableModel):
    """Each method here is that of the base classes while there is one target.

    With several, what differs in shape between targets comes as a list, with None for a target to
    which it does not apply. What is not here is refused, and works on each of `targets_`.
    """

    @property
    def targets_(self) -> dict[str, Any]:
        """After a fit on several targets: a whole fitted model of each, by its name."""
        if self._several is None:
            raise AttributeError("Only a model that was fitted on several targets has targets_.")
        return dict(self._several.models)

    @property
    def estimate_(self) -> Any:
        """The expected score on new rows: `metric`, `value`, and `low` and `high` at 95%."""
        return [m.estimate_ for m in self.targets_.values()] if self._several else super().estimate_

    @property
    def leaderboard_(self) -> Any:
        """A pandas frame: candidate, score, low, high, weight, seconds, status."""
        if self._several is None:
            return super().leaderboard_
        import pandas as pd

        boards = {name: model.leaderboard_ for name, model in self.targets_.items()}
        return pd.concat(boards, names=["target"]).reset_index("target").reset_index(drop=True)

    @property
    def oof_predictions_(self) -> Any:
        """Out-of-fold probabilities (n, classes) or targets (n,), in input order; NaN if none."""
        if self._several is None:
            return super().oof_predictions_
        each = [model.oof_predictions_ for model in self.targets_.values()]
        return np.column_stack(each) if all(own.ndim == 1 for own in each) else each

    def predict(self, X: Any) -> Array:
        """Labels as they were given, or numbers: of shape (n,), or (n, targets) for several.

        A label is the most probable class, unless `decide` set a rule, or the metric (F1, balanced
        accuracy) is better served by weighting the classes.
        """
        if self._several is None:
            return super().predict(X)  # type: ignore[no-any-return]
        columns = self._each(
            X, lambda m: lambda p: m.classes_[p.codes], lambda m: lambda p: p.outputs[:, 0]
        )
        if len({column.dtype.kind for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return np.column_stack(columns)

    @_has("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        """Probabilities of shape (n, classes), in the order of `classes_`."""
        if self._several is None:
            return super().predict_proba(X)
        return self._each(X, lambda m: lambda p: p.outputs, None)

    @_has("predict_set")
    def predict_set(self, X: Any, coverage: float = 0.9, by_class: bool = False) -> Any:
        """A boolean mask of shape (n, classes) that holds the true class `coverage` of the time.

        A set always holds the predicted class. With `by_class`, the coverage holds within each
        class, and a class with too few labels for that is in every set.
        """
        if self._several is None:
            return super().predict_set(X, coverage, by_class)
        return self._each(X, lambda m: m._sets(coverage, by_class), None)

    @_has("predict_interval")
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Any:
        """Rows of (low, high) that hold the true target `coverage` of the time.

        An interval is centred on the prediction, and is wider where errors tend to be larger.
        """
        if self._several is None:
            return super().predict_interval(X, coverage)
        return self._each(X, None, lambda m: lambda p: p.intervals(coverage))

    def unfamiliar(self, X: Any) -> Array:
        """A boolean for each row: is it unlike the training rows, so not to be trusted?"""
        return self._several.first.unfamiliar(X) if self._several else super().unfamiliar(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for classes and R² for a number. Of several, the mean over their known cells."""
        if self._several is None:
            return float(super().score(X, y, sample_weight))
        from sklearn.metrics import r2_score

        scores, predicted, targets = [], self.predict(X), self._several.models
        if (count := count_targets(y)) != len(targets):
            raise InputError(f"y needs a column for each of {len(targets)} targets; got {count}.")
        y = target_columns(y, targets)
        for (name, model), column, own in zip(targets.items(), y, predicted.T, strict=True):
            if (known := present(column.values)).any():
                with naming(name):
                    weights = checked_weights(sample_weight, known)
                pair = column.values[known], own[known]
                scores.append(
                    np.average(pair[0] == pair[1], weights=weights)
                    if is_classifier(model)
                    else r2_score(*(part.astype(float) for part in pair), sample_weight=weights)
                )
        return float(np.mean(scores))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. An earlier file at `path` stays whole until the new one is."""
        if self._several is None:
            return super().save(path)
        parameters = self.get_params(deep=False)
        return replace(self._several.stored, kind=self._kind, parameters=parameters).write(path)

    @property
    def _several(self) -> Targets | None:
        return targets_of(self)

    def _adopt(self, stored: Stored | StoredTargets) -> Self:
        for name in _FITTED:
            self.__dict__.pop(name, None)
        if isinstance(stored, Stored):
            return super()._adopt(stored)
        self.several_, self.schema_ = Targets.of(stored), stored.schema
        self.summary_ = self.several_.summary  # type: ignore[assignment]
        if any(part.classes is not None for part in stored.parts):
            self.classes_ = [part.classes for part in stored.parts]  # type: ignore[assignment]
        return self

    def _fitted(self) -> Fitted:
        if several := self._several:
            raise OneTargetOnly(
                f"This applies to one target, and the model has several: {several.listed}. Use the "
                f"model of one, such as model.targets_[{next(iter(several.models))!r}]."
            )
        return super()._fitted()

    def _each(
        self,
        X: Any,
        of_classes: Callable[[Any], Reading] | None,
        of_number: Callable[[Any], Reading] | None,
    ) -> list[Any]:
        """For each target, the reading that is made for its model."""
        makers = [
            (of_classes if is_classifier(m) else of_number, m) for m in self.targets_.values()
        ]
        found = self.several_.derive(X, [[make(m)] if make else [] for make, m in makers])
        return [own[0] if own else None for own in found]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = True
        return tags
