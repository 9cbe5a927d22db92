"""A fitted model of a number."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from blindfit.arrays import Array
from blindfit.model.base import TableModel
from blindfit.model.error_model import ErrorModel
from blindfit.model.fitted import Fitted
from blindfit.problem.problem import Problem


class TableRegressor(RegressorMixin, TableModel):
    """The methods and attributes of a fitted regressor."""

    def predict(self, X: Any) -> Array:
        """Targets of shape (n,)."""
        return self._derive(X, lambda prediction: prediction.outputs[:, 0])[0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Rows of (low, high) that hold the true target `coverage` of the time.

        An interval is centred on the prediction, and is wider where errors tend to be larger.
        """
        return self._derive(X, lambda prediction: prediction.intervals(coverage))[0]

    def _with_error_bars(self, fitted: Fitted, problem: Problem) -> Fitted:
        fold, oof = problem.folds.held_out.argmax(axis=0), fitted.oof[:, 0]
        model, scores = ErrorModel.fit(
            fitted.familiarity, problem.X, fitted.y, oof, fold, fitted.scored
        )
        return replace(fitted, scores=np.sort(scores), error_model=model)
