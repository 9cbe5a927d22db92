"""The fitted record: one predictor, and a head for each target. One target is a list of one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from blindfit.arrays import Array, issparse
from blindfit.errors import InputError
from blindfit.findings.blocks import listed
from blindfit.findings.decision import Decision
from blindfit.findings.estimate import Estimate
from blindfit.findings.summary import Overview, Summary
from blindfit.findings.tags import TagOverview
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import apply
from blindfit.inference.limits import checked_width
from blindfit.inference.operation import Operation
from blindfit.model.error_model import ErrorModel
from blindfit.model.evidence import Evidence, require
from blindfit.model.familiarity import Familiarity
from blindfit.problem.metrics import Metric
from blindfit.problem.rows import Matrix
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import Target
from blindfit.tables.cells import shown
from blindfit.tables.roles import TagFormat
from blindfit.tables.schema import Schema
from blindfit.tables.tags import is_whole
from blindfit.tables.targets import MAX_TARGETS, schema_of

_CHUNK_CELLS, _CHUNK_ROWS = 2**21, 1024


class OneTargetOnly(InputError, AttributeError):
    """So that `hasattr` is false for what a model of several targets lacks."""


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """Exactly one of the fields is set.

    Attributes:
        flag_from: A row is positive if that class has at least this probability.
        costs: (true, predicted). A row gets the class with the least expected cost.
        review_below: A row gets its likeliest class, and needs review if that is less probable.
    """

    flag_from: float | None = None
    costs: Array | None = None
    review_below: float | None = None

    def codes(self, probabilities: Array, positive: int) -> Array:
        if self.flag_from is not None:
            return np.where(probabilities[:, positive] >= self.flag_from, positive, 1 - positive)
        merits = probabilities if self.costs is None else -(probabilities @ self.costs)
        return np.asarray(merits.argmax(axis=1))

    def needs_review(self, probabilities: Array) -> Array:
        return np.asarray(probabilities.max(axis=1) < (self.review_below or 0))

    def check(self, n_classes: int) -> None:
        given = [part for part in vars(self).values() if part is not None]
        if (
            len(given) != 1
            or not np.isfinite(given[0]).all()
            or not n_classes
            or (self.flag_from is not None and n_classes != 2)
            or (self.costs is not None and self.costs.shape != (n_classes, n_classes))
        ):
            raise InputError("The decision rule does not suit the classes.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Head:
    """What a model has for one target.

    Attributes:
        output: From the predictor's outputs to this target's probabilities, or its one column.
        decision_weights: The predicted class is the largest of probability times these.
        rule: What `decide` set. It takes the place of `decision_weights`.
        decision: What to expect of `rule`.
        class_shares: Those that the probabilities and the evidence were corrected to, if any.
        conformal_scores: Sorted. Sets and intervals are read off them.
        covers_rare_classes: Whether sets cover them by default. Not so in formats 1 and 2.
        representation: From encoded rows to the winning representation.
        anchors: Where labels lie in the `representation`, so that `suggest` looks elsewhere.
        novelty: From encoded rows to one column, above 1 in a cluster that holds no label.
        scorer: The user's own, if the estimate is in its terms. A file does not hold it.
    """

    name: str | None
    target: Target
    summary: Summary
    evidence: Evidence
    output: Operation = field(default_factory=chain)
    decision_weights: Array | None = None
    rule: DecisionRule | None = None
    decision: Decision | None = None
    class_shares: tuple[Estimate, ...] | None = None
    conformal_scores: Array = field(default_factory=lambda: np.empty(0))
    covers_rare_classes: bool = True
    error_model: ErrorModel | None = None
    representation: Operation | None = None
    anchors: Array | None = None
    novelty: Operation | None = None
    scorer: Any = None

    @property
    def classes(self) -> list[Any]:
        """Empty for a number."""
        return [] if self.target.classes is None else list(self.target.classes.tolist())

    @property
    def positive(self) -> Any:
        """Of two classes, the one that is looked for; otherwise None."""
        return self.classes[self.target.positive] if self.target.n_classes == 2 else None

    @property
    def metric(self) -> Metric:
        """The estimate's metric; the default, if that was a user's scorer which is gone."""
        if self.scorer is not None:
            return self.target.metric(self.scorer)
        return self.target.metric_or_default(self.summary.estimate.metric)

    @property
    def reviews(self) -> bool:
        return self.rule is not None and self.rule.review_below is not None

    def scoring(self, metric: Metric) -> Scorer:
        """Scores predictions for the rows in `evidence.scored`."""
        known = self.evidence
        return Scorer(self.target, metric, known.y, known.weights, known.groups).on(known.scored)

    def outputs(self, of_predictor: Array) -> Array:
        """Probabilities, or a column of amounts."""
        outputs = self.output.apply(of_predictor)
        outputs = normalised(outputs) if self.target.n_classes else outputs
        finite = np.isfinite(outputs).all(axis=1, keepdims=True)
        # Values near the end of the float range overflow; such a row gets the constant prediction.
        return outputs if finite.all() else np.where(finite, outputs, self._constant())

    def decide(self, probabilities: Array) -> Array:
        """The predicted class codes."""
        if self.rule is not None:
            return self.rule.codes(probabilities, self.target.positive)
        weights = 1 if self.decision_weights is None else self.decision_weights
        return np.asarray((probabilities * weights).argmax(axis=1))

    def as_scored_by(self, metric: Metric, outputs: Array) -> Array:
        """The outputs; or for a metric of labels, 1 for each predicted class and 0 for others."""
        is_of_labels = metric.uses_decisions and self.target.n_classes
        return self.target.matrix(self.decide(outputs)) if is_of_labels else outputs

    def check(self, n_inputs: int, n_predicted: int, familiarity: Familiarity) -> int:
        """Raise `InputError` if the fields disagree; otherwise return the widest step."""
        n_classes, scores = self.target.n_classes, self.conformal_scores
        width, widest = checked_width(self.output, n_predicted)
        require(width == self.target.n_outputs, "The predictor has the wrong number of outputs")
        widths, width = [widest], 0
        if self.representation is not None:
            width, widest = checked_width(self.representation, n_inputs)
            require(width > 0, "The representation is empty")
            widths.append(widest)
        if (rows := self.anchors) is not None:
            fits = width and rows.shape[1:] == (width,) and rows.dtype == np.float32
            require(fits, "The anchors are wrong")
        if self.novelty is not None:
            width, widest = checked_width(self.novelty, n_inputs)
            require(width == 1, "The novelty is not one column")
            widths.append(widest)
        if self.error_model is not None:
            widths.append(self.error_model.check(familiarity))
        require(n_classes or self.error_model or not len(scores), "The errors have no model")
        require(scores.ndim == 1 and scores.dtype == float, "The conformal scores are no vector")
        require((scores[1:] >= scores[:-1]).all(), "The conformal scores are unsorted")
        require((scores >= 0).all(), "A conformal score is negative")
        if (weights := self.decision_weights) is not None:
            require(weights.shape == (self.target.n_outputs,), "Each class needs a weight")
        if self.class_shares is not None:
            require(len(self.class_shares) == n_classes, "Each class needs a share")
        if self.rule is not None:
            self.rule.check(n_classes)
        self.evidence.check(n_classes)
        return max(widths)

    def _constant(self) -> Array:
        y, weights, n_classes = self.evidence.y, self.evidence.weights, self.target.n_classes
        if not len(y):
            return np.full(n_classes or 1, 1 / n_classes if n_classes else 0.0)
        return np.asarray(np.average(self.target.matrix(y), axis=0, weights=weights))


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """Everything that a fit leaves behind.

    Attributes:
        predictor: From encoded rows to the outputs that the `heads` read.
        takes_sparse: Whether the predictor was made for sparse rows, and is quicker on them.
    """

    schema: Schema
    predictor: Operation
    familiarity: Familiarity
    heads: tuple[Head, ...]
    takes_sparse: bool = False

    @property
    def n_inputs(self) -> int:
        return len(self.schema.feature_names)

    @property
    def has_several(self) -> bool:
        return len(self.heads) > 1

    @property
    def tags(self) -> TagFormat | None:
        """How its tags are written, if the targets are tags. One of them alone is a flag."""
        return self.schema.roles.tags if self.has_several else None

    @property
    def tag_values(self) -> Array:
        """The tags, as they were given."""
        are_numbers = self.tags and self.tags.are_numbers and all(map(is_whole, self.names))
        return np.array(self.names, object).astype(int if are_numbers else object)

    @property
    def names(self) -> list[str]:
        return [head.name or "" for head in self.heads]

    @property
    def listed(self) -> str:
        """The targets, for a message."""
        return listed([shown(name) for name in self.names], 5)

    @property
    def head(self) -> Head:
        """The only one."""
        if self.has_several:
            raise OneTargetOnly(
                f"This applies to one target, and the model has several: {self.listed}. Use the "
                f"model of one, such as model.targets_[{self.names[0]!r}]."
            )
        return self.heads[0]

    @cached_property
    def overview(self) -> Overview:
        n_labelled = int(np.any([head.evidence.labelled for head in self.heads], axis=0).sum())
        kind = TagOverview if self.tags else Overview
        return kind.of({head.name or "": head.summary for head in self.heads}, n_labelled)

    def of_target(self, name: str) -> Self:
        """A whole model of one of the targets."""
        if name not in self.names:
            raise InputError(f"The model has no target {shown(name)}. It has {self.listed}.")
        schema = schema_of(self.schema, name) if self.has_several else self.schema
        return replace(self, schema=schema, heads=(self.heads[self.names.index(name)],))

    def with_head(self, head: Head) -> Self:
        return replace(self, heads=(head,))

    @cached_property
    def chunk_rows(self) -> int:
        """How many rows to compute at once. The first use checks every field."""
        return int(np.clip(_CHUNK_CELLS // self.check(), 1, _CHUNK_ROWS))

    def chunks(self, rows: Matrix, precision: DTypeLike = float) -> Iterator[Matrix]:
        """Encoded rows, dense or sparse, in pieces. No rows give one empty piece."""
        # A sparse chunk is made dense only a part at a time, so its width does not matter.
        step = _CHUNK_ROWS if issparse(rows) else self.chunk_rows
        for start in range(0, max(rows.shape[0], 1), step):
            yield rows[start : start + step].astype(precision, copy=False)

    def predicted(self, rows: Matrix, precision: DTypeLike = float) -> Array:
        """The predictor's outputs for any number of encoded rows."""
        parts = [apply(self.predictor, chunk) for chunk in self.chunks(rows, precision)]
        return np.concatenate(parts, dtype=float)

    def outputs(self, rows: Matrix) -> Array:
        """The only target's probabilities, or its column of amounts."""
        return self.head.outputs(self.predicted(rows))

    def represented(self, rows: Array) -> Array:
        """In the only target's winning representation, or else as standardised columns."""
        if (representation := self.head.representation) is None:
            return self.familiarity.standardised(rows)
        return np.nan_to_num(representation.apply(rows), posinf=0, neginf=0)

    def check(self) -> int:
        """Raise `InputError` if the fields disagree; otherwise return the widest step."""
        names, n_inputs, outline = self.names, self.n_inputs, self.familiarity
        are_named = not self.has_several or tuple(names) == self.schema.roles.targets
        fits = 0 < len(names) == len(set(names)) <= MAX_TARGETS and are_named
        require(fits, "The targets disagree with their names")
        are_flags = all(head.classes == [False, True] for head in self.heads)
        require(are_flags or not self.tags, "A tag is no flag")
        shapes = {head.evidence.labelled.shape for head in self.heads}
        require(len(shapes) == 1, "The targets have different rows")
        width, widest = checked_width(self.predictor, n_inputs)
        widths = [n_inputs, widest, outline.check(n_inputs)]
        return max(*widths, *(head.check(n_inputs, width, outline) for head in self.heads))


class HoldsFitted:
    """An estimator that keeps its record in `fitted_`."""

    fitted_: Fitted


def fitted_of(model: object) -> Fitted:
    """The record of an estimator that a user hands in."""
    name = type(model).__name__
    if not isinstance(model, HoldsFitted):
        raise InputError(f"{name} is not a blindfit model. Give a fitted or loaded one.")
    if "fitted_" not in vars(model):
        from sklearn.exceptions import NotFittedError

        raise NotFittedError(f"This {name} is not fitted yet. Call fit first.")
    return model.fitted_


def normalised(probabilities: Array) -> Array:
    """Float32 weights leave a sum that is off in the eighth digit, which metrics complain of."""
    probabilities = np.maximum(probabilities, 0)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))
