"""One pass of a model over some rows. Labels, error bars and warnings all derive from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.evaluator import apply
from blindfit.model.conformal import class_scores, threshold
from blindfit.model.fitted import Fitted
from blindfit.problem.rows import Rows
from blindfit.tables.encoders.legibility import is_unreadable

_UNREADABLE_REMOTENESS = 4


@dataclass(frozen=True)
class Prediction:
    """What `fitted` says of one chunk of encoded rows. Nothing is computed until it is read."""

    fitted: Fitted
    rows: Rows
    vectors: Sequence[range] = field(default=(), kw_only=True)  # each encoder's columns

    @cached_property
    def outputs(self) -> Array:
        """Probabilities, or one column of targets."""
        return self.fitted.outputs(self.rows)

    @cached_property
    def remoteness(self) -> Array:
        remoteness, novelty = self.fitted.familiarity.remoteness(self.rows), self.fitted.novelty
        for span in self.vectors:
            unreadable = is_unreadable(self.rows[:, span.start : span.stop])
            remoteness = np.fmax(remoteness, _UNREADABLE_REMOTENESS * unreadable)
        if novelty is None:
            return remoteness
        return np.asarray(np.fmax(remoteness, apply(novelty, self.rows)[:, 0]))

    @cached_property
    def codes(self) -> Array:
        """The positions of the predicted classes."""
        return self.fitted.decide(self.outputs)

    @cached_property
    def expected_error(self) -> Array:
        """For a number: how far off each prediction is likely to be."""
        fitted = self.fitted
        if fitted.error_model is None:
            return np.ones(self.rows.shape[0])
        return fitted.error_model.expected_error(
            fitted.familiarity, self.rows, self.outputs[:, 0], self.remoteness
        )

    @property
    def unfamiliar(self) -> Array:
        return self.remoteness > 1

    @property
    def needs_review(self) -> Array:
        rule = self.fitted.rule
        return rule.needs_review(self.outputs) if rule else np.zeros(len(self.outputs), bool)

    def sets(self, limits: Array) -> Array:
        """A mask (rows, classes), from each class's limit on the conformal score."""
        return np.asarray(class_scores(self.outputs, self.codes) <= limits)

    def intervals(self, coverage: float) -> Array:
        """Rows of (low, high)."""
        self.fitted.require_labels()
        reach = threshold(self.fitted.scores, coverage) * self.expected_error
        return np.asarray(self.outputs + np.outer(reach, [-1, 1]))
