"""What every estimator that fits a table can do once it is fitted."""

import os
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning
from blindfit.model import labelling
from blindfit.model.choosing import highest
from blindfit.model.chunks import encoded_chunks
from blindfit.model.data_warnings import data_warnings
from blindfit.model.fitted import Fitted
from blindfit.model.prediction import Prediction
from blindfit.model.storage import Stored
from blindfit.model.without_rows import stored_rows, without_rows
from blindfit.problem.agreement import NO_ESTIMATE
from blindfit.problem.metrics import Metric
from blindfit.problem.problem import Problem
from blindfit.problem.rows import Rows, row_keys
from blindfit.problem.target import Target
from blindfit.problem.tasks import target_of
from blindfit.runtime.options import draw_seed
from blindfit.runtime.threads import thread_count
from blindfit.search.result import Result
from blindfit.search.summary import Estimate, Summary
from blindfit.tables.frames import SparseFrame, as_frame
from blindfit.tables.schema import Schema

_UNFAMILIAR_SHARE = 0.2
_FAR_OUT = 3
_LEADERBOARD_COLUMNS = ["candidate", "score", "low", "high", "weight", "seconds", "status"]


class TableModel(BaseEstimator, ABC):
    """A subclass writes `__init__`, and a `fit` that ends with `_finish`."""

    @property
    def estimate_(self) -> Estimate:
        """The expected score on new rows: `metric`, `value`, and `low` and `high` at 95%.

        It is measured on held-out labels. If those were chosen for being hard, it is worked out
        from the model's confidence on the unlabelled rows, and `summary_.is_corrected` is true.
        """
        if not len(self._fitted().y):
            raise AttributeError(NO_ESTIMATE)
        return self.summary_.estimate

    @property
    def leaderboard_(self) -> Any:
        """A pandas frame: candidate, score, low, high, weight, seconds, status."""
        import pandas as pd

        self._fitted()
        return pd.DataFrame(map(asdict, self.summary_.leaderboard), columns=_LEADERBOARD_COLUMNS)

    @property
    def oof_predictions_(self) -> Array:
        """Out-of-fold probabilities (n, classes) or targets (n,), in input order.

        A row without a label is NaN, and so is one that the folds never hold out.
        """
        fitted = self._fitted()
        oof = np.full((len(fitted.labelled), fitted.oof.shape[1]), np.nan)
        oof[fitted.labelled] = fitted.oof
        return oof if fitted.n_classes else oof[:, 0]

    @property
    def n_features_in_(self) -> int:
        return self._schema().n_input_columns

    @property
    def feature_names_in_(self) -> Array:
        if not self._schema().named:
            raise AttributeError("The training columns had no names.")
        return np.array([column.name for column in self.schema_.columns], object)

    def unfamiliar(self, X: Any) -> Array:
        """A boolean for each row: is it unlike the training rows, so not to be trusted?"""
        return self._derive(X, lambda prediction: prediction.unfamiliar, warn=False)[0]

    def suggest(self, X: Any, n: int, *, labelled: Any = None) -> Array:
        """The positions in `X` of the `n` rows to label next: never labelled ones or their copies.

        For a number they are random rows, since chosen ones have taught no more. `labelled`
        is a mask of the rows that have got a label since the fit.
        """
        n = labelling.checked_count(n)
        (keys,) = self._derive(X, lambda p: row_keys(p.rows), warn=False)
        free = self._unlabelled(X, keys, n, labelled)
        order = np.random.default_rng(len(self.fitted_.y)).permutation(free)
        return order[highest(np.zeros(len(order)), keys[order], n)]

    def distill(
        self, X: Any, *, validation: Any = None, random_state: Any = 0, n_jobs: int | None = None
    ) -> Self:
        """A new fitted model: one small net that copies this one. It always saves and exports.

        The copy has this model's columns, classes and decision rule, and holds no rows.
        `summary_.agreement` says how closely it follows, on rows that it did not train on.

        Args:
            X: Rows like those that it will predict, the more the better. They need no labels.
            validation: A pair (X, y) of labelled rows that this model never saw, to which their
                weights and groups may be added. Only they give the copy an `estimate_` and error
                bars, since this model's do not hold for it.
            random_state: A seed.
            n_jobs: How many threads to use; by default all that are allowed.
        """
        # Imported here so that a loaded model predicts without the training code.
        from blindfit.model.distillation.run import distil, encoded
        from blindfit.model.distillation.validation import scored, validation_problem

        original, schema, target = self._fitted(), self.schema_, self._target
        seed, threads, problem = draw_seed(random_state), thread_count(n_jobs), None
        if validation is not None:
            problem = validation_problem(validation, original, schema, target, self._metric)
        with np.errstate(all="ignore"):
            pool = encoded(schema, original, X)
            fitted, summary = distil(original, self.summary_, schema, target, pool, seed, threads)
            if problem is not None:
                fitted, summary = scored(fitted, summary, problem)
                fitted = without_rows(self._with_error_bars(fitted, problem))
        for notice in summary.notices:
            warnings.warn(notice, BlindfitWarning, stacklevel=2)
        copy = type(self)(**self.get_params(deep=False))
        return copy._adopt(Stored("", {}, schema, target.classes, summary, fitted))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. An earlier file at `path` stays whole until the new one is."""
        fitted, classes = self._fitted(), getattr(self, "classes_", None)
        parameters = self.get_params(deep=False)
        Stored(self._kind, parameters, self.schema_, classes, self.summary_, fitted).write(path)

    @property
    def _kind(self) -> str:
        return next(c for c in type(self).__mro__ if c.__module__.startswith("blindfit.")).__name__

    def _finish(self, problem: Problem, result: Result, started: float) -> Self:
        """Keep the result of a fit, calibrate its error bars, and raise its notices as warnings."""
        with np.errstate(all="ignore"):
            fitted = Fitted.build(problem, result)
        self._adopt(self._completed(problem, fitted, result.summary, started))
        for notice in self.summary_.notices:
            warnings.warn(notice, BlindfitWarning, stacklevel=3)
        return self

    def _completed(
        self, problem: Problem, fitted: Fitted, summary: Summary, started: float
    ) -> Stored:
        with np.errstate(all="ignore"):
            if fitted.scored.any():
                fitted = self._with_error_bars(fitted, problem)
                summary = self._with_findings(summary, fitted, problem)
            found = data_warnings(problem)
        notices = tuple(dict.fromkeys([*problem.notices, *found, *summary.notices]))
        summary = replace(summary, notices=notices, seconds=time.time() - started)
        if problem.store_rows:
            summary = replace(summary, stores_rows=True, n_stored_rows=stored_rows(fitted, problem))
        else:
            fitted = without_rows(fitted)
        return Stored("", {}, problem.schema, problem.target.classes, summary, fitted)

    def _adopt(self, stored: Stored) -> Self:
        self.schema_, self.summary_, self.fitted_ = stored.schema, stored.summary, stored.fitted
        if stored.classes is not None:
            self.classes_ = stored.classes
        return self

    @abstractmethod
    def _with_error_bars(self, fitted: Fitted, problem: Problem) -> Fitted:
        """`fitted`, with what its sets or intervals are computed from."""

    def _with_findings(self, summary: Summary, fitted: Fitted, problem: Problem) -> Summary:
        return summary

    def _unlabelled(self, X: Any, keys: Array, n: int, labelled: Any) -> Array:
        chunks = self._chunks(X)
        return labelling.unlabelled_rows(self.fitted_, self.schema_, chunks, keys, n, labelled)

    @property
    def _target(self) -> Target:
        return target_of(getattr(self, "classes_", None), self._fitted().positive)

    @property
    def _metric(self) -> Metric:
        """The estimate's metric. A file holds no user's scorer: then it is the default."""
        name, given = self.summary_.estimate.metric, getattr(self, "metric", None)
        if callable(given) and (metric := self._target.metric(given)).name == name:
            return metric
        return self._target.metric_or_default(name)

    def _schema(self) -> Schema:
        if "summary_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.schema_

    def _fitted(self) -> Fitted:
        self._schema()
        return self.fitted_

    def _chunks(self, X: Any) -> Iterator[Array]:
        return encoded_chunks(self.schema_, X, self.fitted_.chunk_rows)

    def _predictions(self, X: Any) -> Iterator[Prediction]:
        fitted = self._fitted()
        chunks: Iterable[Rows] = self._chunks(X)
        if fitted.takes_sparse and isinstance(as_frame(X), SparseFrame):
            chunks = fitted.chunks(self.schema_.encode_sparse(X))
        vectors = [span for _, span in self.schema_.encoded_spans]
        return (Prediction(fitted, chunk, vectors=vectors) for chunk in chunks)

    def _derive(
        self, X: Any, *readings: Callable[[Prediction], Array], warn: bool = True
    ) -> list[Array]:
        """Each reading of one pass over `X`, with a warning if many rows are unfamiliar."""
        results, n_rows, n_unfamiliar, farthest = [], 0, 0, 0.0
        with np.errstate(all="ignore"):
            for prediction in self._predictions(X):
                results.append([reading(prediction) for reading in readings])
                n_rows += prediction.rows.shape[0]
                if warn and (count := int(np.count_nonzero(prediction.unfamiliar))):
                    n_unfamiliar += count
                    farthest = prediction.remoteness.max(initial=farthest)
        # About one ordinary row in 200 is flagged, which alone is no cause for a warning.
        if n_unfamiliar >= _UNFAMILIAR_SHARE * n_rows and (n_unfamiliar > 3 or farthest > _FAR_OUT):
            warnings.warn(
                f"{n_unfamiliar:,} of {n_rows:,} rows are unlike the training rows, so the "
                "estimate and the error bars may not hold for them. Check their units and "
                "columns, or label some and fit again.",
                BlindfitWarning,
                stacklevel=3,
            )
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
