"""A fitted model of classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from blindfit.arrays import Array
from blindfit.model.base import TableModel
from blindfit.model.conformal import class_scores
from blindfit.model.fitted import Fitted
from blindfit.model.labelling import class_doubt
from blindfit.model.prediction import Prediction
from blindfit.problem.problem import Problem


class TableClassifier(ClassifierMixin, TableModel):
    """The methods and attributes of a fitted classifier."""

    @property
    def positive_(self) -> Any:
        """Of two classes, the one that is looked for; None if there are more."""
        position = self._target.positive
        return self.classes_.tolist()[position] if len(self.classes_) == 2 else None

    def predict_proba(self, X: Any) -> Array:
        """Probabilities of shape (n, classes), in the order of `classes_`."""
        return self._derive(X, lambda prediction: prediction.outputs)[0]

    def predict(self, X: Any) -> Array:
        """Labels of shape (n,), exactly as they were given.

        This is the most probable class, unless the metric (F1, balanced accuracy) is better served
        by weighting the classes.
        """
        (codes,) = self._derive(X, lambda prediction: prediction.codes)
        return self.classes_[codes]

    def predict_set(self, X: Any, coverage: float = 0.9) -> Array:
        """A boolean mask of shape (n, classes) that holds the true class `coverage` of the time.

        A set always holds the predicted class.
        """
        return self._derive(X, lambda prediction: prediction.sets(coverage))[0]

    def _with_error_bars(self, fitted: Fitted, problem: Problem) -> Fitted:
        oof, y = fitted.oof[fitted.scored], fitted.y[fitted.scored]
        scores = class_scores(oof, fitted.decide(oof))[np.arange(len(y)), y]
        return replace(fitted, scores=np.sort(scores))

    def _doubt(self, prediction: Prediction) -> Array:
        return class_doubt(prediction.outputs)
