"""A fitted model of classes."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning, InputError
from blindfit.model import class_shares, deciding
from blindfit.model.base import TableModel
from blindfit.model.choosing import class_doubt, highest
from blindfit.model.class_table import ClassTable
from blindfit.model.decision import Decision
from blindfit.model.fitted import Fitted
from blindfit.model.labelling import checked_count, next_rows
from blindfit.model.prediction import Prediction
from blindfit.model.sets import calibrated, set_limits
from blindfit.model.summarising import rescored, with_class_findings
from blindfit.problem.classes import Classes
from blindfit.problem.problem import Problem
from blindfit.problem.rows import row_keys
from blindfit.search.decision import decision_weights
from blindfit.search.summary import Summary

_PER_CLASS_COLUMNS = ["class", "labels"]
_PER_CLASS_COLUMNS += [
    rate + end for rate in ("precision", "recall") for end in ("", "_low", "_high")
]


class TableClassifier(ClassifierMixin, TableModel):
    """The methods and attributes of a fitted classifier."""

    @property
    def positive_(self) -> Any:
        """Of two classes, the one that is looked for; None if there are more."""
        position = self._target.positive
        return self.classes_.tolist()[position] if len(self.classes_) == 2 else None

    @property
    def per_class_(self) -> Any:
        """A pandas frame: each class's labels, and its precision and recall with 95% intervals."""
        import pandas as pd

        table = self._class_table()
        rows = (
            [
                c.label,
                c.n_labels,
                *(v for e in (c.precision, c.recall) for v in (e.value, e.low, e.high)),
            ]
            for c in (table.per_class if table else ())
        )
        return pd.DataFrame(rows, columns=_PER_CLASS_COLUMNS)

    @property
    def decision_(self) -> Decision:
        """After `decide`: the threshold, and what to expect of it on new rows."""
        if (decision := self._fitted().decision) is None:
            raise AttributeError("Only the model that decide returns has decision_.")
        return decision

    def predict_proba(self, X: Any) -> Array:
        """Probabilities of shape (n, classes), in the order of `classes_`."""
        return self._derive(X, lambda prediction: prediction.outputs)[0]

    def predict(self, X: Any) -> Array:
        """Labels of shape (n,), exactly as they were given.

        This is the most probable class, unless `decide` set a rule, or the metric (F1, balanced
        accuracy) is better served by weighting the classes.
        """
        (codes,) = self._derive(X, lambda prediction: prediction.codes)
        return self.classes_[codes]

    def predict_set(self, X: Any, coverage: float = 0.9, by_class: bool = False) -> Array:
        """A boolean mask of shape (n, classes) that holds the true class `coverage` of the time.

        A set always holds the predicted class. With `by_class`, the coverage holds within each
        class, and a class with too few labels for that is in every set.
        """
        return self._derive(X, self._sets(coverage, by_class))[0]

    def suggest(self, X: Any, n: int, *, find: Any = None, labelled: Any = None) -> Array:
        """The positions in `X` of the `n` rows to label next, the most uncertain first.

        The rows are ones that the model is unsure of, and that differ from each other and from
        the labelled ones. Labelled rows and their copies are never among them. `labelled` is a
        mask of the rows that have got a label since the fit.

        With a class to `find`, they are the rows that are likeliest to be of it, the likeliest
        first. That gathers more rows of a rare class.
        """
        fitted, n = self._fitted(), checked_count(n)
        position = None if find is None else self._target.position(find, "The class to find")
        scores, keys = self._derive(
            X,
            lambda p: class_doubt(p.outputs) if position is None else p.outputs[:, position],
            lambda p: row_keys(p.rows),
            warn=False,
        )
        free = self._unlabelled(X, keys, n, labelled)
        if position is None:
            return next_rows(fitted, self._chunks(X), scores, keys, free, n)
        return free[highest(scores[free], keys[free], n)]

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
        fitted, pool = self._fitted(), self._pool(X_unlabeled)
        aims = {"precision": precision, "recall": recall, "share": share}
        aims |= {"costs": costs, "accuracy": accuracy}
        rule, decision = deciding.decide(fitted.scored_rows, pool, self._target, aims, confidence)
        if notice := class_shares.unfair_notice(fitted, pool, self.classes_):
            warnings.warn(notice, BlindfitWarning, stacklevel=2)
        positive = self._target.positive if fitted.n_classes == 2 else None  # Version 1 names none.
        return self._copy_with(replace(fitted, rule=rule, decision=decision, positive=positive))

    def needs_review(self, X: Any) -> Array:
        """After `decide(accuracy=...)`, a boolean for each row: should a person look at it?"""
        if not self._reviews:
            raise InputError(
                "This model has no rule for review. Use the one that decide(accuracy=0.97) returns."
            )
        return self._derive(X, lambda prediction: prediction.needs_review)[0]

    def with_class_shares(
        self, shares: Any, *, X_unlabeled: Any = None, keep_aim: bool = True
    ) -> Self:
        """A copy for rows whose classes come in other shares than among the labels.

        Its probabilities, estimate, sets and decisions allow for that. A rule from `decide` is set
        again, for the same aim.

        Args:
            shares: Such as `{"fraud": 0.03}`, where unnamed classes divide the rest as their labels
                do; or a list in the order of `classes_`; or "pool", to estimate them from the
                unlabelled rows.
            X_unlabeled: Rows like those to come, in place of the model's sample of the pool.
            keep_aim: False drops the rule instead.

        Raises:
            InputError: Under these shares, the rule's aim is out of reach.
        """
        fitted, pool = self._fitted(), self._pool(X_unlabeled)
        aim = deciding.aim_of(fitted.rule, fitted.decision) if keep_aim else {}
        if isinstance(shares, str) and shares == "pool":
            found = class_shares.estimate_shares(fitted.scored_rows, pool)
        else:
            found = class_shares.read_shares(shares, fitted.scored_rows, self._target)
        fitted = class_shares.shifted(fitted, pool, found)
        if fitted.decision_weights is not None:
            scorer = fitted.scorer(self._target, self._metric)
            weights = decision_weights(scorer, fitted.scored_rows.probabilities)
            fitted = replace(fitted, decision_weights=weights)
        model = self._copy_with(fitted)
        try:
            return model.decide(**aim, X_unlabeled=X_unlabeled) if aim else model
        except InputError as error:
            raise InputError(
                f"The model's rule cannot be set again under these shares. {error} Give another "
                "aim with the shares (in Python, keep_aim=False and then decide)."
            ) from None

    @property
    def _target(self) -> Classes:
        positive = self._fitted().positive
        return Classes(self.classes_, positive)

    @property
    def _reviews(self) -> bool:
        rule = self._fitted().rule
        return rule is not None and rule.review_below is not None

    def _sets(self, coverage: float, by_class: bool) -> Callable[[Prediction], Array]:
        limits, notice = set_limits(self._fitted(), self.classes_, coverage, by_class)
        if notice:
            warnings.warn(notice, BlindfitWarning, stacklevel=3)
        return lambda prediction: prediction.sets(limits)

    def _class_table(self) -> ClassTable | None:
        """Each class has all its labels counted, though only those that were held out score it."""
        if not len((fitted := self._fitted()).y):
            return None
        counts = np.bincount(fitted.y[fitted.weights > 0], minlength=fitted.n_classes).tolist()
        if not fitted.scored.any():
            return ClassTable.unscored(self.classes_, counts)
        rows = fitted.scored_rows
        return ClassTable.of(rows, fitted.decide(rows.probabilities), self.classes_, counts)

    def _pool(self, X_unlabeled: Any) -> Array | None:
        if X_unlabeled is None:
            return self.fitted_.pool
        if not len(pool := self.predict_proba(X_unlabeled)):
            raise InputError("There are no unlabelled rows. Give some, or leave them out.")
        return np.asarray(pool)

    def _copy_with(self, fitted: Fitted) -> Self:
        model = copy.copy(self)
        model.fitted_ = calibrated(fitted)
        model.summary_ = rescored(self.summary_, self.fitted_, fitted, self._target, self._metric)
        return model

    def _with_error_bars(self, fitted: Fitted, problem: Problem) -> Fitted:
        return calibrated(fitted)

    def _with_findings(self, summary: Summary, fitted: Fitted, problem: Problem) -> Summary:
        return with_class_findings(summary, fitted, problem)
