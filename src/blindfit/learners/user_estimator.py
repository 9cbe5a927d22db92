"""Any scikit-learn estimator as a learner."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning
from blindfit.findings.notices import weights_not_taken
from blindfit.inference.columns import Fill
from blindfit.inference.composite import Foreign, chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.rows import column_moments
from blindfit.tables.schema import VIEW, Schema


@dataclass(frozen=True)
class UserEstimator:
    """A clone of `estimator` for each fold, fitted on the labels as the user gave them.

    With a `schema` it starts from the table's own columns: as a pandas frame if it picks columns
    with a ColumnTransformer, and otherwise as numbers, with missing values where it takes them.
    """

    estimator: Any
    classes: Array | None
    schema: Schema | None = None

    @property
    def takes(self) -> str:
        if self.schema is not None:
            return "original"
        return "sparse" if _input_tags(self.estimator).sparse else "dense"

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        return train_each_fold(lambda fold: self._fit(data, fold, run.seed), data, run, resume)

    def _fit(self, data: TrainingData, fold: int, seed: int) -> Operation:
        rows = data.training_rows(fold)
        X, y, weights = data.X[rows], data.y[rows], data.weights[rows]
        as_frame = self.schema if _picks_columns(self.estimator) else None
        before = chain() if as_frame else self._as_numbers(X)
        model = _Predictor(_seeded(self.estimator, seed + fold), self.classes, as_frame)
        model.estimator.fit(
            model.inputs(evaluate(before, X, keep_sparse=True)),
            y if self.classes is None else self.classes[y],
            **_weighting(model.estimator, weights),
        )
        kind = type(self.estimator).__name__
        return chain(before, Foreign(model, data.n_outputs, kind, sparse.issparse(X)))

    def _as_numbers(self, X: Array) -> Operation:
        if self.schema is None:
            return chain()
        encoding = indicator_encoding(X, self.schema.level_counts)
        if _input_tags(self.estimator).allow_nan:
            return encoding
        return chain(encoding, Fill(column_moments(evaluate(encoding, X))[0]))


@dataclass(frozen=True)
class _Predictor:
    """A fitted estimator whose `transform` gives a column for every class, or one of targets."""

    estimator: Any
    classes: Array | None
    frame_schema: Schema | None

    def inputs(self, rows: Array) -> Any:
        return rows if self.frame_schema is None else _frame(self.frame_schema, rows)

    def transform(self, rows: Array) -> Array:
        model, X = self.estimator, self.inputs(rows)
        if self.classes is None:
            return np.reshape(model.predict(X), (-1, 1))
        if hasattr(model, "predict_proba"):
            seen, probabilities = model.classes_, model.predict_proba(X)
        elif hasattr(model, "decision_function"):
            # Margins are no probabilities, but the blend calibrates them.
            scores = 2 * model.decision_function(X)
            scores = np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores
            seen, probabilities = model.classes_, softmax(scores, axis=1)
        else:
            return np.asarray(model.predict(X)[:, None] == self.classes, float)
        outputs = np.zeros((len(probabilities), len(self.classes)))
        outputs[:, np.searchsorted(self.classes, seen)] = probabilities
        return outputs


def _frame(schema: Schema, rows: Array) -> Any:
    """Encoded rows as the columns that they came from. Levels are text."""
    import pandas as pd

    frame = pd.DataFrame(rows, columns=schema.feature_names)
    frame = frame.loc[:, np.array(schema.level_counts) != VIEW].copy()
    for column in schema.columns:
        if column.kind == "category":
            codes = frame[column.name].fillna(-1).astype(int)
            frame[column.name] = pd.Categorical.from_codes(codes, column.levels)
        elif column.kind == "date":
            frame[column.name] = pd.to_datetime(frame[column.name], unit="s")
    return frame


def _picks_columns(estimator: Any) -> bool:
    from sklearn.compose import ColumnTransformer

    return any(isinstance(part, ColumnTransformer) for part in estimator.get_params().values())


def _input_tags(estimator: Any) -> Any:
    """Those of the step that sees the rows first."""
    while isinstance(estimator, Pipeline):
        estimator = next(step for _, step in estimator.steps if hasattr(step, "fit"))
    return get_tags(estimator).input_tags


def _seeded(estimator: Any, seed: int) -> Any:
    options = estimator.get_params().items()
    unset = [name for name, v in options if name.split("__")[-1] == "random_state" and v is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _weighting(estimator: Any, weights: Array) -> dict[str, Array]:
    if np.ptp(weights) == 0:
        return {}
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    if not has_fit_parameter(estimator, "sample_weight"):
        message = weights_not_taken(type(estimator).__name__)
        warnings.warn(message, BlindfitWarning, stacklevel=2)
        return {}
    return {f"{prefix}sample_weight": weights / weights.mean()}
