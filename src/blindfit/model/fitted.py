"""Everything that a fit leaves behind and that works on encoded rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from scipy.special import gammainc

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.evaluator import apply, evaluate
from blindfit.inference.fusion import fuse
from blindfit.inference.limits import checked_width
from blindfit.inference.operation import Operation
from blindfit.model.decision import Decision, Rule
from blindfit.model.error_model import ErrorModel
from blindfit.model.familiarity import Familiarity
from blindfit.model.rates import ScoredRows
from blindfit.problem.agreement import NO_ESTIMATE
from blindfit.problem.copies import agree_by_chance
from blindfit.problem.estimate import Estimate
from blindfit.problem.metrics import Metric
from blindfit.problem.problem import Problem
from blindfit.problem.rows import Rows, row_keys, sample_rows, stacked
from blindfit.problem.scorer import Scorer
from blindfit.problem.stand_ins import FEWEST_ROWS, local_means
from blindfit.problem.target import Target
from blindfit.search.result import Result

_CHUNK_CELLS, _CHUNK_ROWS = 2**21, 1024
_EMBEDDED_ROWS, _EMBEDDED_CELLS = 1000, 150_000
_RARE_CHANCE = 0.01
_FEWEST_POOL_ROWS, _MOST_POOL_ROWS, _POOL_CELLS, _POOL_OUTPUTS = 100, 1000, 500_000, 20_000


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
        groups: For each labelled row, the number of its group.
        row_keys: For each labelled row, the first `key_bits` of its hash.
        rows_agree_by_chance: Whether the columns have so few values that equal rows mean nothing.
        pool: The probabilities of a sample of the unlabelled rows.
        class_shares: Those that the probabilities and `weights` were corrected to, if any.
        rule: What `decide` set. It takes the place of `decision_weights`.
        decision: What to expect of `rule`.
        novelty: Encoded rows to one column, above 1 for a row in a cluster that holds no label.
        embedded_rows: Where labels are in the `embedding`, so that `suggest` looks elsewhere.
        suspects: Where the amounts in `y` are made up, the positions of those that looked wrong.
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
    groups: Array | None = None
    row_keys: Array | None = None
    rows_agree_by_chance: bool = False
    pool: Array | None = None
    class_shares: tuple[Estimate, ...] | None = None
    rule: Rule | None = None
    decision: Decision | None = None
    novelty: Operation | None = None
    embedded_rows: Array | None = None
    key_bits: int = 64
    suspects: Array | None = None

    @classmethod
    def build(cls, problem: Problem, result: Result) -> "Fitted":
        """Without error bars, which each kind of model calibrates in its own way."""
        n_classes, rule = problem.target.n_classes, result.decision_weights
        oof = np.asarray(result.oof, float).reshape(len(problem.y), -1)
        keys = row_keys(problem.X)
        distinct = np.sort(np.unique(keys, return_index=True)[1])
        fitted = cls(
            predictor=fuse(result.predictor),
            embedding=result.embedding,
            n_inputs=problem.X.shape[1],
            n_classes=n_classes,
            decision_weights=None if rule is None else np.array(rule, float),
            labelled=problem.labelled.copy(),
            y=problem.y.copy(),
            weights=problem.weights.copy(),
            oof=normalised(oof) if n_classes else oof.copy(),
            scores=np.empty(0),
            familiarity=Familiarity.fit(problem),
            error_model=None,
            takes_sparse=problem.is_sparse,
            positive=problem.target.positive if n_classes == 2 else None,
            groups=None if problem.groups is None else problem.groups.astype(np.int64),
            row_keys=keys,
            novelty=result.novelty,
            embedded_rows=_embedded_rows(problem, result),
            rows_agree_by_chance=agree_by_chance(
                problem.X if len(distinct) == len(keys) else problem.X[distinct]
            ),
        )
        return (
            replace(fitted, pool=fitted._sampled_outputs(problem.unlabeled))
            if n_classes
            else fitted
        )

    @cached_property
    def scored(self) -> Array:
        """A mask of the labelled rows that count and have an out-of-fold prediction."""
        return np.asarray((self.weights > 0) & np.isfinite(self.oof).all(axis=1))

    @cached_property
    def scored_rows(self) -> ScoredRows:
        """For classes: the rows in `scored`."""
        self.require_labels()
        rows = self.scored
        groups = None if self.groups is None else self.groups[rows]
        return ScoredRows.of(self.y[rows], self.oof[rows], self.weights[rows], groups)

    def scorer(self, target: Target, metric: Metric) -> Scorer:
        """For the rows in `scored`."""
        return Scorer(target, metric, self.y, self.weights, self.groups).on(self.scored)

    def shortened(self, keys: Array) -> Array:
        """Hashes of rows, in the form of `row_keys`."""
        return keys >> (64 - self.key_bits)

    def recognises(self, keys: Array) -> Array:
        """For each hash of a row, whether it is a labelled row's. Chance matches are no match."""
        if self.row_keys is None:
            return np.zeros(len(keys), bool)
        matches = np.isin(self.shortened(keys), self.row_keys)
        by_chance = len(keys) * len(self.row_keys) / 2.0**self.key_bits
        return matches & (gammainc(len(np.unique(keys[matches])), by_chance) < _RARE_CHANCE)

    def require_labels(self) -> None:
        if not len(self.y):
            raise InputError(NO_ESTIMATE)
        if not self.scored.any():
            raise InputError(
                "This needs labels that were held back to test on, and a class with a single "
                "labelled sample has none to spare. Label a second of each, and fit again."
            )

    @cached_property
    def chunk_rows(self) -> int:
        """How many rows to compute at once. The first use checks every field."""
        return int(np.clip(_CHUNK_CELLS // self.check(), 1, _CHUNK_ROWS))

    def chunks(self, rows: Rows, precision: DTypeLike = float) -> Iterator[Rows]:
        """Encoded rows, dense or sparse, in pieces for `outputs`. No rows give one empty piece."""
        # A sparse chunk is made dense only a part at a time, so its width does not matter.
        step = _CHUNK_ROWS if sparse.issparse(rows) else self.chunk_rows
        for start in range(0, max(rows.shape[0], 1), step):
            yield rows[start : start + step].astype(precision, copy=False)

    def all_outputs(self, rows: Rows, precision: DTypeLike = float) -> Array:
        """`outputs` for any number of rows."""
        return np.concatenate([*map(self.outputs, self.chunks(rows, precision))], dtype=float)

    def outputs(self, rows: Rows) -> Array:
        """Probabilities or a column of targets, for one of the `chunks`."""
        outputs = apply(self.predictor, rows)
        outputs = normalised(outputs) if self.n_classes else outputs
        finite = np.isfinite(outputs).all(axis=1, keepdims=True)
        # Values near the end of the float range overflow; such a row gets the constant prediction.
        return outputs if finite.all() else np.where(finite, outputs, self._constant())

    def decide(self, probabilities: Array) -> Array:
        """The predicted class codes."""
        if self.rule is not None:
            return self.rule.codes(probabilities, 1 if self.positive is None else self.positive)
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
        if (rows := self.embedded_rows) is not None:
            fits = self.embedding is not None and rows.shape[1:] == (width,)
            _require(fits and rows.dtype == np.float32, "The embedded rows are wrong")
        if self.novelty is not None:
            width, widest = checked_width(self.novelty, self.n_inputs)
            _require(width == 1, "The novelty is not one column")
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
        _require(
            (self.weights >= 0).all() and (self.weights.any() or not n_rows),
            "The weights are wrong",
        )
        _require(self.oof.shape == (n_rows, n_outputs), "Each label needs a prediction")
        _require(self.oof.dtype == self.scores.dtype == float, "The predictions are not float64")
        _require(self.scores.ndim == 1, "The conformal scores are not a vector")
        _require((self.scores[1:] >= self.scores[:-1]).all(), "The conformal scores are unsorted")
        _require((self.scores >= 0).all(), "A conformal score is negative")
        if self.n_classes:
            known = self.y.dtype.kind == "i" and ((self.y >= 0) & (self.y < n_outputs)).all()
            _require(known, "A label is not one of the classes")
        self._check_what_decides()
        return max(widths)

    def _check_what_decides(self) -> None:
        for codes in (self.groups, self.row_keys):
            fits = codes is None or (codes.shape == self.y.shape and codes.dtype.kind == "i")
            _require(fits, "The groups or the keys disagree with the labels")
        _require(0 < self.key_bits <= 64, "The keys have the wrong length")
        if (rows := self.suspects) is not None:
            fits = rows.ndim == 1 and rows.dtype.kind == "i"
            _require(fits and ((rows >= 0) & (rows < len(self.y))).all(), "A suspect is no row")
        if (pool := self.pool) is not None:
            fits = pool.shape[1:] == (self.n_classes,) and len(pool) > 0
            _require(
                fits and ((pool >= 0) & (pool <= 1)).all(),
                "The unlabelled rows' probabilities are wrong",
            )
        if self.class_shares is not None:
            _require(len(self.class_shares) == self.n_classes, "Each class needs a share")
        if self.rule is not None:
            self.rule.check(self.n_classes)

    def _sampled_outputs(self, pool: Rows) -> Array | None:
        if pool.shape[0] < _FEWEST_POOL_ROWS:
            return None
        most = min(_POOL_CELLS // self.n_inputs, _POOL_OUTPUTS // self.n_classes)
        most = int(np.clip(most, 5 * _FEWEST_POOL_ROWS, _MOST_POOL_ROWS))
        # In the rows' own precision, since float32 is three times as quick.
        outputs = self.all_outputs(sample_rows(pool, most), pool.dtype)
        return np.asarray(outputs[np.argsort(outputs[:, 0])])  # The order would tell which rows.

    def _constant(self) -> Array:
        if not len(self.y):
            return np.full(self.n_classes or 1, 1 / self.n_classes if self.n_classes else 0.0)
        if self.n_classes:
            return np.asarray(
                np.bincount(self.y, self.weights, self.n_classes) / self.weights.sum()
            )
        return np.array([np.average(self.y, weights=self.weights)])


def _embedded_rows(problem: Problem, result: Result) -> Array | None:
    if result.embedding is None:
        return None
    most = min(_EMBEDDED_CELLS // result.embedding.width(problem.X.shape[1]), _EMBEDDED_ROWS)
    own = sample_rows(problem.X[problem.weights > 0], most or 1)
    both = stacked([own, sample_rows(problem.pool, max(most, FEWEST_ROWS))])
    rows = np.nan_to_num(evaluate(result.embedding, both, dtype=np.float32))
    return np.asarray(
        local_means(rows, np.arange(own.shape[0]), problem.store_rows) @ rows, np.float32
    )


def normalised(probabilities: Array) -> Array:
    """Float32 weights leave a sum that is off in the eighth digit, which metrics complain of."""
    probabilities = np.maximum(probabilities, 0)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(f"{problem}.")
