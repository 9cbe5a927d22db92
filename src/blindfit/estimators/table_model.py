"""What every fitted estimator can do. Each method only asks the fitted record."""

import copy
import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.decision import Decision
from blindfit.findings.summary import COPY_HAS_NO_ESTIMATE
from blindfit.inference.operation import Operation
from blindfit.model.class_scores import class_scores
from blindfit.model.class_shares import unfair_notices
from blindfit.model.decision import decided, with_class_shares
from blindfit.model.fitted import Fitted, fitted_of
from blindfit.model.predicting_model import PredictingModel, one_or_all, side_by_side, warn_of
from blindfit.model.storage import ModelFile
from blindfit.model.suggestion import next_rows
from blindfit.problem.several import naming
from blindfit.report import notebook_view
from blindfit.runtime.options import draw_seed
from blindfit.runtime.threads import thread_count
from blindfit.tables.tags import known_flags
from blindfit.tables.targets import aligned, checked_weights, count_targets, present, target_columns

if TYPE_CHECKING:
    from blindfit.problem.problem import Problem
    from blindfit.search.result import Result

_LEADERBOARD_COLUMNS = ["candidate", "score", "low", "high", "weight", "seconds", "status"]
_PER_CLASS_COLUMNS = ["class", "labels"]
_PER_CLASS_COLUMNS += [
    rate + end for rate in ("precision", "recall") for end in ("", "_low", "_high")
]


class TableModel(PredictingModel, BaseEstimator):
    """The methods and attributes of every fitted estimator.

    With several targets, what differs in shape between them comes as a list, with None for a
    target to which it does not apply. What concerns one target works on each of `targets_`.
    """

    @property
    def summary_(self) -> Any:
        """What the fit found: a `Summary`, or for several targets an `Overview` of theirs."""
        fitted = fitted_of(self)
        return fitted.overview if fitted.has_several else fitted.head.summary

    @property
    def estimate_(self) -> Any:
        """The expected score on new rows: `metric`, `value`, and `low` and `high` at 95%.

        It is measured on held-out labels: those of the rows drawn at random, if the fit knew them.
        If the labels are no random sample it is a guess, and `summary_.is_measured` is false.
        For tags it is the mean of their scores.
        """
        heads = fitted_of(self).heads
        if self.fitted_.tags:
            return self.summary_.estimate
        if heads[0].summary.agreement and not len(heads[0].evidence.y):
            raise AttributeError(COPY_HAS_NO_ESTIMATE)
        return one_or_all([head.summary.estimate for head in heads])

    @property
    def leaderboard_(self) -> Any:
        """A pandas frame: candidate, score, low, high, weight, seconds, status."""
        import pandas as pd

        fitted = fitted_of(self)
        rows = [
            {"target": head.name, **asdict(standing)}
            for head in fitted.heads
            for standing in head.summary.leaderboard
        ]
        return pd.DataFrame(rows, columns=["target"] * fitted.has_several + _LEADERBOARD_COLUMNS)

    @property
    def oof_predictions_(self) -> Any:
        """Out-of-fold probabilities (n, classes) or targets (n,), in input order.

        A row without a label is NaN, and so is one that the folds never hold out.
        """
        each = []
        for head in fitted_of(self).heads:
            known = head.evidence
            oof = np.full((len(known.labelled), known.oof.shape[1]), np.nan)
            oof[known.labelled] = known.oof
            each.append(oof if head.classes and not self.fitted_.tags else oof[:, -1])
        return side_by_side(each) if all(own.ndim == 1 for own in each) else one_or_all(each)

    @property
    def targets_(self) -> dict[str, Any]:
        """After a fit on several targets: a whole fitted model of each, by its name."""
        if not (fitted := fitted_of(self)).has_several:
            raise AttributeError("Only a model that was fitted on several targets has targets_.")
        models = {}
        for name, head in zip(fitted.names, fitted.heads, strict=True):
            models[name] = TableClassifier() if head.classes else TableRegressor()
            models[name].fitted_ = fitted.of_target(name)
        return models

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for classes, R² for a number, and for tags the mean F1 of those that occur.

        Of several targets, it is the mean over their known cells.
        """
        from sklearn.metrics import accuracy_score, r2_score

        fitted, scores = fitted_of(self), []
        predicted = side_by_side(self._ask(X, lambda prediction: prediction.values))
        if fitted.tags:
            truth = known_flags(y, fitted.names, fitted.tags.separator)
            return _macro_f1(truth, predicted, sample_weight)
        if not fitted.has_several:
            score = accuracy_score if fitted.head.classes else r2_score
            return float(score(y, predicted, sample_weight=sample_weight))
        if (count := count_targets(y)) != len(fitted.heads):
            raise InputError(
                f"y needs a column for each of {len(fitted.heads)} targets; got {count}."
            )
        columns = target_columns(y, fitted.names)
        for head, column, own in zip(fitted.heads, columns, predicted.T, strict=True):
            if (known := present(column.values)).any():
                with naming(head.name or ""):
                    weights = checked_weights(sample_weight, known)
                pair = column.values[known], own[known]
                scores.append(
                    np.average(pair[0] == pair[1], weights=weights)
                    if head.classes
                    else r2_score(*(part.astype(float) for part in pair), sample_weight=weights)
                )
        return float(np.mean(scores))

    def suggest(self, X: Any, n: int, *, find: Any = None, labelled: Any = None) -> Array:
        """The positions in `X` of the `n` rows to label next: never labelled ones or their copies.

        For classes they are rows that the model is unsure of, and that differ from each other and
        from the labelled ones; the most uncertain come first. For a number they are random rows,
        since chosen ones have taught no more.

        Args:
            X: The rows to choose from.
            n: How many.
            find: A class. The rows are then those likeliest to be of it, the likeliest first.
                That gathers more rows of a rare class.
            labelled: A mask of the rows that have got a label since the fit.
        """
        return next_rows(fitted_of(self), X, n, find, labelled)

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
        from blindfit.model.distillation.copy import distil

        seed, threads = draw_seed(random_state), thread_count(n_jobs)
        small = distil(fitted_of(self), X, validation, seed, threads)
        warn_of(small.overview.notices)
        return self._with(small)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. An earlier file at `path` stays whole until the new one is."""
        kind = next(c for c in type(self).__mro__ if c.__module__.startswith("blindfit."))
        ModelFile(kind.__name__, self.get_params(deep=False), fitted_of(self)).write(path)

    def _finish(
        self,
        whole: "Problem",
        predictor: Operation,
        targets: Sequence[tuple["Problem", "Result"]],
        started: float,
    ) -> Self:
        """How every `fit` ends: keep the record, and raise its notices as warnings."""
        from blindfit.model.assembly import assemble

        self.fitted_ = assemble(whole, predictor, targets, started, getattr(self, "metric", None))
        warn_of(self.fitted_.overview.notices, stacklevel=4)
        return self

    def _with(self, fitted: Fitted) -> Self:
        model = copy.copy(self)
        model.fitted_ = fitted
        return model

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Once fitted, a notebook shows the report and not scikit-learn's diagram."""
        if "fitted_" not in vars(self):
            return super()._repr_mimebundle_(**options)  # type: ignore[no-any-return]
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}

    def _repr_html_inner(self) -> str:
        if "fitted_" not in vars(self):
            return super()._repr_html_inner()  # type: ignore[no-any-return]
        return notebook_view(self.fitted_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class TableRegressor(RegressorMixin, TableModel):
    """A model of numbers."""

    score = TableModel.score


class TableClassifier(ClassifierMixin, TableModel):
    """What a model of one target of classes has besides."""

    score = TableModel.score

    @property
    def positive_(self) -> Any:
        """Of two classes, the one that is looked for; None if there are more."""
        return fitted_of(self).head.positive

    @property
    def per_class_(self) -> Any:
        """A pandas frame: each class's labels, and its precision and recall with 95% intervals."""
        import pandas as pd

        found = class_scores(fitted_of(self).head)
        rows = (
            [
                c.label,
                c.n_labels,
                *(v for e in (c.precision, c.recall) for v in (e.value, e.low, e.high)),
            ]
            for c in (found.per_class if found else ())
        )
        return pd.DataFrame(rows, columns=_PER_CLASS_COLUMNS)

    @property
    def decision_(self) -> Decision:
        """After `decide`: the threshold, and what to expect of it on new rows."""
        if (decision := fitted_of(self).head.decision) is None:
            raise AttributeError("Only the model that decide returns has decision_.")
        return decision

    def decide(
        self,
        *,
        precision: float | None = None,
        recall: float | None = None,
        share: float | None = None,
        costs: Any = None,
        accuracy: float | None = None,
        confidence: float | None = None,
        X_unlabeled: Any = None,
    ) -> Self:
        """A copy whose `predict` meets exactly one aim, and whose `decision_` says how well.

        Nothing is fitted again: the rule is set on the out-of-fold predictions.

        Args:
            precision: A floor on the share of flagged rows that are of the positive class.
            recall: A floor on the share of the positive class that is flagged.
            share: The share of the rows to flag as positive.
            costs: `costs[true][predicted]`, in the order of `classes_`.
            accuracy: A floor on the accuracy of the rows that `needs_review` lets pass.
            confidence: Meet the floor with this probability, and not just on average.
            X_unlabeled: The rows to count shares on, in place of the model's sample of the pool.

        Raises:
            InputError: The aim is out of reach. The message says what can be had.
        """
        fitted, pool = fitted_of(self), self._pool(X_unlabeled)
        aims = {"precision": precision, "recall": recall, "share": share}
        head = decided(fitted.head, pool, aims | {"costs": costs, "accuracy": accuracy}, confidence)
        warn_of(unfair_notices(head, pool))
        return self._with(fitted.with_head(head))

    def needs_review(self, X: Any) -> Array:
        """After `decide(accuracy=...)`, a boolean for each row: should a person look at it?"""
        if not fitted_of(self).head.reviews:
            raise InputError(
                "This model has no rule for review. Use the one that decide(accuracy=0.97) returns."
            )
        return np.asarray(self._ask(X, lambda prediction: prediction.needs_review)[0])

    def with_class_shares(
        self, shares: Any, *, X_unlabeled: Any = None, keep_aim: bool = True
    ) -> Self:
        """A copy for rows whose classes come in other shares than among the labels.

        Its probabilities, estimate, sets and decisions allow for that. A rule from `decide` is set
        again, for the same aim.

        Args:
            shares: Such as `{"fraud": 0.03}`, where unnamed classes divide the rest as their labels
                do; or a list in the order of `classes_`; or "pool", to count them in the table, as
                `count` does. Without rows drawn at random, the model guesses them from the pool.
            X_unlabeled: Rows like those to come, in place of the model's sample of the pool.
            keep_aim: False drops the rule instead.

        Raises:
            InputError: Under these shares, the rule's aim is out of reach.
        """
        fitted, pool = fitted_of(self), self._pool(X_unlabeled)
        return self._with(fitted.with_head(with_class_shares(fitted.head, pool, shares, keep_aim)))

    def _pool(self, X_unlabeled: Any) -> Array | None:
        own = self.fitted_.head.evidence.pool
        if X_unlabeled is None:
            return own
        if not len(pool := self.predict_proba(X_unlabeled)):
            raise InputError("There are no unlabelled rows. Give some, or leave them out.")
        return np.asarray(pool)


def _macro_f1(truth: Array, predicted: Array, sample_weight: Any) -> float:
    known = aligned(~np.isnan(truth).all(axis=1), "y", len(predicted))
    truth, predicted, weights = (
        truth[known],
        predicted[known],
        checked_weights(sample_weight, known),
    )
    hits, both = (weights @ np.nan_to_num(part) for part in (truth * predicted, truth + predicted))
    return float(np.mean(2 * hits[both > 0] / both[both > 0])) if both.any() else 1.0
