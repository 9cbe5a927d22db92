"""Everything that a fit leaves behind and that works on encoded rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.evaluator import apply
from blindfit.inference.fusion import fuse
from blindfit.inference.limits import checked_width
from blindfit.inference.operation import Operation
from blindfit.model.error_model import ErrorModel
from blindfit.model.familiarity import Familiarity
from blindfit.problem.problem import Problem
from blindfit.problem.rows import Rows
from blindfit.search.result import Result

_CHUNK_CELLS, _CHUNK_ROWS = 2**21, 1024


@dataclass(frozen=True, eq=False)
class Fitted:
    """The operations, and what is kept of the labelled rows.

    Attributes:
        predictor: Encoded rows to probabilities, or to one column of targets.
        embedding: Encoded rows to the winning representation.
        n_classes: 0 for regression.
        decision_weights: The predicted class is the largest of probability times these.
        labelled: A mask over the training rows. `y`, `weights` and `oof` cover its rows.
        scores: The sorted conformal scores.
        takes_sparse: Whether the predictor was made for sparse rows, and is quicker on them.
        positive: Of two classes, the position of the one looked for; None as in `Classes`.
    """

    predictor: Operation
    embedding: Operation | None
    n_inputs: int
    n_classes: int
    decision_weights: Array | None
    labelled: Array
    y: Array
    weights: Array
    oof: Array
    scores: Array
    familiarity: Familiarity
    error_model: ErrorModel | None
    takes_sparse: bool = False
    positive: int | None = None

    @classmethod
    def build(cls, problem: Problem, result: Result) -> "Fitted":
        """Without error bars, which each kind of model calibrates in its own way."""
        n_classes, rule = problem.target.n_classes, result.decision_weights
        oof = np.asarray(result.oof, float).reshape(len(problem.y), -1)
        return cls(
            predictor=fuse(result.predictor),
            embedding=result.embedding,
            n_inputs=problem.X.shape[1],
            n_classes=n_classes,
            decision_weights=None if rule is None else np.array(rule, float),
            labelled=problem.labelled.copy(),
            y=problem.y.copy(),
            weights=problem.weights.copy(),
            oof=_normalised(oof) if n_classes else oof.copy(),
            scores=np.empty(0),
            familiarity=Familiarity.fit(problem),
            error_model=None,
            takes_sparse=problem.is_sparse,
            positive=problem.target.positive if n_classes == 2 else None,
        )

    @cached_property
    def scored(self) -> Array:
        """A mask of the labelled rows that count and have an out-of-fold prediction."""
        return np.asarray((self.weights > 0) & np.isfinite(self.oof).all(axis=1))

    @cached_property
    def chunk_rows(self) -> int:
        """How many rows to compute at once. The first use checks every field."""
        return int(np.clip(_CHUNK_CELLS // self.check(), 1, _CHUNK_ROWS))

    def outputs(self, rows: Rows) -> Array:
        """Probabilities or a column of targets, for at most `chunk_rows` float64 rows."""
        outputs = apply(self.predictor, rows)
        outputs = _normalised(outputs) if self.n_classes else outputs
        finite = np.isfinite(outputs).all(axis=1, keepdims=True)
        # Values near the end of the float range overflow; such a row gets the constant prediction.
        return outputs if finite.all() else np.where(finite, outputs, self._constant())

    def decide(self, probabilities: Array) -> Array:
        """The predicted class codes."""
        weights = 1 if self.decision_weights is None else self.decision_weights
        return np.asarray((probabilities * weights).argmax(axis=1))

    def embed(self, rows: Array) -> Array:
        """The winning representation, or standardised columns where there is none."""
        if self.embedding is None:
            return self.familiarity.standardised(rows)
        return np.nan_to_num(self.embedding.apply(rows), posinf=0, neginf=0)

    def check(self) -> int:
        """Raise `InputError` if the fields disagree; otherwise return the widest step."""
        n_outputs, n_rows = self.n_classes or 1, len(self.y)
        width, widest = checked_width(self.predictor, self.n_inputs)
        _require(width == n_outputs, "The predictor has the wrong number of outputs")
        widths = [self.n_inputs, widest, self.familiarity.check(self.n_inputs)]
        if self.embedding is not None:
            width, widest = checked_width(self.embedding, self.n_inputs)
            _require(width > 0, "The representation is empty")
            widths.append(widest)
        if self.error_model is not None:
            widths.append(self.error_model.check(self.familiarity))
        _require(
            self.n_classes or self.error_model or not len(self.scores), "The errors have no model"
        )
        if self.decision_weights is not None:
            _require(self.decision_weights.shape == (n_outputs,), "Each class needs a weight")
        _require(self.positive in (None, 0, 1), "The positive class is not one of two")
        _require(self.labelled.dtype == bool and self.labelled.ndim == 1, "The row mask is wrong")
        _require(self.labelled.sum() == n_rows, "The row mask disagrees with the labels")
        _require(self.y.shape == self.weights.shape == (n_rows,), "Each label needs a weight")
        _require(np.isfinite(self.y).all(), "A label is not finite")
        _require(np.isfinite(self.weights).all(), "A weight is not finite")
        _require((self.weights >= 0).all() and self.weights.any(), "The weights are wrong")
        _require(self.oof.shape == (n_rows, n_outputs), "Each label needs a prediction")
        _require(self.oof.dtype == self.scores.dtype == float, "The predictions are not float64")
        _require(self.scores.ndim == 1, "The conformal scores are not a vector")
        _require((self.scores[1:] >= self.scores[:-1]).all(), "The conformal scores are unsorted")
        _require((self.scores >= 0).all(), "A conformal score is negative")
        if self.n_classes:
            known = self.y.dtype.kind == "i" and ((self.y >= 0) & (self.y < n_outputs)).all()
            _require(known, "A label is not one of the classes")
        return max(widths)

    def _constant(self) -> Array:
        if self.n_classes:
            return np.asarray(
                np.bincount(self.y, self.weights, self.n_classes) / self.weights.sum()
            )
        return np.array([np.average(self.y, weights=self.weights)])


def _normalised(probabilities: Array) -> Array:
    """Float32 weights leave a sum that is off in the eighth digit, which metrics complain of."""
    probabilities = np.maximum(probabilities, 0)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(f"{problem}.")
