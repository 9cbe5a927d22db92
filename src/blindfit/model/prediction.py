"""One pass of a model over some rows. Labels, error bars and warnings all derive from it."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning
from blindfit.findings import notices
from blindfit.inference.evaluator import apply
from blindfit.model.chunks import encoded_chunks
from blindfit.model.error_bars import class_scores, set_limits, threshold
from blindfit.model.fitted import Fitted, Head
from blindfit.problem.rows import Matrix, row_keys
from blindfit.tables.encoders.vocabulary import is_unreadable
from blindfit.tables.frames import SparseFrame, as_frame

_UNREADABLE_REMOTENESS, _FAR_OUT = 4, 3
_UNFAMILIAR_SHARE = 0.2
# Warnings name the line that called the estimator's method.
_CALLER = 4


@dataclass(frozen=True)
class Chunk:
    """Some encoded rows, with what all targets share. Nothing is computed until it is read."""

    fitted: Fitted
    rows: Matrix

    @cached_property
    def predicted(self) -> Array:
        return apply(self.fitted.predictor, self.rows)

    @cached_property
    def keys(self) -> Array:
        return row_keys(self.fitted.schema.without_hints(self.rows))

    @cached_property
    def remoteness(self) -> Array:
        """For each row, a number that is above 1 where it is unlike the training rows."""
        remoteness = self.fitted.familiarity.remoteness(self.rows)
        for _, span in self.fitted.schema.vector_spans:
            unreadable = is_unreadable(self.rows[:, span.start : span.stop])
            remoteness = np.fmax(remoteness, _UNREADABLE_REMOTENESS * unreadable)
        for head in self.fitted.heads:
            if head.novelty is not None:
                remoteness = np.fmax(remoteness, apply(head.novelty, self.rows)[:, 0])
        return remoteness

    @property
    def unfamiliar(self) -> Array:
        return self.remoteness > 1


@dataclass(frozen=True)
class Prediction:
    """What one head says of a chunk. What does not apply to its kind of target is None."""

    chunk: Chunk
    head: Head

    @cached_property
    def outputs(self) -> Array:
        """Probabilities, or one column of amounts."""
        return self.head.outputs(self.chunk.predicted)

    @cached_property
    def codes(self) -> Array:
        """The positions of the predicted classes."""
        return self.head.decide(self.outputs)

    @property
    def values(self) -> Array:
        """Labels as they were given, or amounts."""
        classes = self.head.target.classes
        return self.outputs[:, 0] if classes is None else classes[self.codes]

    @property
    def probabilities(self) -> Array | None:
        return self.outputs if self.head.target.n_classes else None

    @property
    def needs_review(self) -> Array | None:
        rule = self.head.rule
        return rule.needs_review(self.outputs) if rule and self.head.reviews else None

    def intervals(self, coverage: float) -> Array | None:
        """Rows of (low, high)."""
        head, chunk = self.head, self.chunk
        if head.target.n_classes:
            return None
        head.evidence.require_labels()
        reach = np.full(len(self.outputs), threshold(head.conformal_scores, coverage))
        if head.error_model is not None:
            outline, amounts = chunk.fitted.familiarity, self.outputs[:, 0]
            reach *= head.error_model.expected_error(outline, chunk.rows, amounts, chunk.remoteness)
        return np.asarray(self.outputs + np.outer(reach, [-1, 1]))


Query = Callable[[Prediction], Array | None]


def sets_query(fitted: Fitted, coverage: float, by_class: bool | None) -> Query:
    """Asks for a mask (rows, classes) that holds the true class `coverage` of the time."""
    limits = {}
    for head in fitted.heads:
        if head.target.n_classes:
            limits[head], found = set_limits(head, coverage, by_class)
            for notice in found:
                notice = notices.of_target(head.name, notice) if fitted.has_several else notice
                warnings.warn(notice, BlindfitWarning, stacklevel=_CALLER - 1)
    return lambda p: (
        class_scores(p.outputs, p.codes) <= limits[p.head] if p.head in limits else None
    )


def answer(fitted: Fitted, X: Any, *queries: Query, warn: bool = True) -> list[list[Any]]:
    """For each head, the answer to each query, from one pass over the user's table `X`.

    With `warn`, there is a warning if many rows are unfamiliar.
    """
    rows: Iterable[Matrix] = encoded_chunks(fitted.schema, X, fitted.chunk_rows)
    if fitted.takes_sparse and isinstance(as_frame(X), SparseFrame):
        rows = fitted.chunks(fitted.schema.encode_sparse(X))
    parts: list[list[list[Any]]] = [[[] for _ in queries] for _ in fitted.heads]
    n_rows, n_unfamiliar, farthest = 0, 0, 0.0
    with np.errstate(all="ignore"):
        for chunk in (Chunk(fitted, own) for own in rows):
            for head, found in zip(fitted.heads, parts, strict=True):
                prediction = Prediction(chunk, head)
                for query, answers in zip(queries, found, strict=True):
                    answers.append(query(prediction))
            n_rows += chunk.rows.shape[0]
            if warn and (count := int(np.count_nonzero(chunk.unfamiliar))):
                n_unfamiliar += count
                farthest = chunk.remoteness.max(initial=farthest)
    # About one ordinary row in 200 is flagged, which alone is no cause for a warning.
    if n_unfamiliar >= _UNFAMILIAR_SHARE * n_rows and (n_unfamiliar > 3 or farthest > _FAR_OUT):
        notice = notices.unfamiliar_rows(n_unfamiliar, n_rows)
        warnings.warn(notice, BlindfitWarning, stacklevel=_CALLER)
    return [[None if a[0] is None else np.concatenate(a) for a in found] for found in parts]
