"""How far to trust what the user knew before any label: the classes' names, and hints.

Both become logits for each row, which add to what the labels say.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit, logsumexp, softmax

from blindfit.arrays import Array
from blindfit.inference.columns import Elementwise, Equals, Rescale, Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import ExtraRows, Run, Trained, TrainingData
from blindfit.learners.gaussian_process import Posterior
from blindfit.learners.self_taught import SelfTaught
from blindfit.problem.folds import Folds
from blindfit.problem.rows import row_keys, sample_positions, sample_rows

FEWEST_TO_TEACH, HINTED_ROWS, _TAUGHT_ROWS = 50, 2000, 5000
_STUDENT = SelfTaught(rounds=8, ridge=2.0, anchor=0.1, align=False, on_landmarks=False)
_ROWS_TO_LEAD, _ROWS_A_CLASS = 150, 10

_NAME_SHARPNESS, _LABEL_SHARPNESS, _MOST_LABELS = 3.0, 10.0, 1000
# The shares of the names that may be right, the chance of each, and how much one label tells.
_RIGHT_SHARES, _RIGHT_CHANCES = np.array([0.95, 0.5, 0.02]), np.array([0.85, 0.1, 0.05])
_TELLING, _ODD_LABELS = 1.5, 0.1

_FLOOR, _STEPS = 0.03, 12
_SHARPNESS, _SHARPNESS_SPREAD = np.geomspace(1 / 6, 6, 11), 0.35
# Accuracy above chance, from 0 to 1, that is assumed until the rows say otherwise.
_HINT_SKILL, _MODEL_SKILL, _MODEL_SPREAD = 0.7, 0.78, 0.5
_ASSUMED_ROWS, _POOL_WORTH, _DOMINANCE, _TILT_SPREAD = 2, 100, 2, 0.1


@dataclass(frozen=True, eq=False)
class FromPrior:
    """A first guess from the names and the labels, which then teaches itself on the extra rows.

    Attributes:
        described: A row for each class that stands for its name, in the columns of the data.
        hints: Those of the labelled rows, and `pool_hints` those of the extra rows.
    """

    described: Array | None
    hints: Array
    pool_hints: Array

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        assert data.extra is not None
        rows, n_labelled = np.r_[data.X, data.extra.X], len(data.y)
        centre = rows.mean(axis=0)
        rows, members, guesses, hinted = rows - centre, list[Operation](), [], []
        for fold, allowed in enumerate(data.extra.weights > 0):
            known = data.training_rows(fold)
            line, held_out = _starting_line(rows, self.described, known, data.targets()[known])
            members.append(chain(Affine(line, -centre @ line), Softmax()))
            guesses.append(softmax(rows[n_labelled:] @ line, axis=1))
            if self.hints.shape[1]:
                pool = guesses[-1][allowed], self.pool_hints[allowed]
                labelled = softmax(held_out, axis=1), self.hints[known], data.y[known]
                hinted.append(HintTrust.learned(*pool, *labelled).logits(self.pool_hints))
        if (data.extra.weights > 0).sum(axis=1).min() < FEWEST_TO_TEACH:
            return Trained.from_members(members, data)
        pool_rows = sample_rows(data.extra.X, HINTED_ROWS)
        data = replace(data, extra=replace(data.extra, targets=np.array(guesses)))
        student = replace(_STUDENT, hinted=np.array(hinted) if hinted else None).fitter(data)
        if self.described is not None:  # A few rows teach less than the names say by themselves.
            n_distinct = len(np.unique(row_keys(rows)))
            share = 1 / (1 + ((_ROWS_TO_LEAD + _ROWS_A_CLASS * data.n_classes) / n_distinct) ** 2)
            pairs = enumerate(members)
            members = [_between(own, student(k), share, pool_rows) for k, own in pairs]
        else:
            members = list(map(student, range(len(members))))
        return Trained.from_members(members, data)


def _between(first: Operation, second: Operation, share: float, rows: Array) -> Operation:
    """Of two linear models of classes. `share` is the weight of the second one's logits."""
    a, b = (chain(model).parts[0] for model in (first, second))
    assert isinstance(a, Affine) and isinstance(b, Affine)
    # The second may be far surer of itself, so the two are first brought to one spread.
    ratio = (b.apply(rows).std() + 1e-9) / (a.apply(rows).std() + 1e-9)
    own, other = (1 - share) * ratio**share, share * ratio ** (share - 1)
    line = Affine(own * a.weight + other * b.weight, own * a.bias + other * b.bias)
    return chain(line, Softmax())


def first_guess(X: Array, described: Array | None, hints: Array, n_classes: int) -> Array:
    """The probabilities of the rows `X` when none has a label. A row's own hints are not added."""
    some, nobody = sample_positions(len(X), _TAUGHT_ROWS), np.zeros((1, 0), bool)
    pool = ExtraRows(X[some].astype(np.float32), np.empty(0), np.ones((1, len(some))))
    data = TrainingData(
        pool.X[:0], np.zeros(0, int), n_classes, np.zeros(0), Folds(nobody, nobody), pool
    )
    (member,) = FromPrior(described, hints[:0], hints[some]).train(data, Run()).members
    return evaluate(member, X)


def _starting_line(
    X: Array, described: Array | None, known: Array, truth: Array
) -> tuple[Array, Array]:
    """The weights from centred rows to logits, by the descriptions and by a ridge on the labels.

    `truth` has a one-hot row for each of the positions `known`. Their logits are returned too,
    each made without its own label.
    """
    weight = np.zeros((X.shape[1], truth.shape[1]))
    if described is not None:
        lines = (described - described.mean(axis=0)).T
        spreads = (X @ lines.astype(X.dtype)).std(axis=0)
        lines = lines / spreads.clip(spreads.mean() / 4 + 1e-6)
        lines -= lines.mean(axis=1, keepdims=True)
        weight += _NAME_SHARPNESS * lines @ _described_by(X[known] @ lines, truth).T
    held_out, some = X[known] @ weight, sample_positions(len(known), _MOST_LABELS)
    if len(some):
        rows, size = X[known[some]].astype(float), float(np.square(X).sum()) / len(X) or 1.0
        targets = _LABEL_SHARPNESS * (truth[some] - 1 / truth.shape[1])
        ridge = Posterior(rows @ rows.T / size, 1.0, targets)
        weight += rows.T @ ridge.coefficients / size
        # Without its only label, a class would only seem unlikely.
        held_out[some] += ridge.leave_one_out() * (truth[some] @ truth.sum(axis=0) > 1)[:, None]
    return weight, held_out


def _described_by(scores: Array, truth: Array) -> Array:
    """(classes, descriptions): the chance that a description is that of a class's labelled rows.

    So a name that was given to the wrong class goes to the right one, and a useless one to none.
    """
    count = truth.shape[1]
    ratios = _ODD_LABELS + (1 - _ODD_LABELS) * count * softmax(_TELLING * scores, axis=1)
    evidence = np.c_[truth.T @ np.log(ratios), np.zeros(count)]
    otherwise = np.c_[(1 - np.eye(count)) / (count - 1), np.ones(count)] / 2
    right = _RIGHT_SHARES[:, None, None]
    joint = np.log(right * np.eye(count, count + 1) + (1 - right) * otherwise) + evidence
    chances = softmax(logsumexp(joint, axis=2).sum(axis=1) + np.log(_RIGHT_CHANCES))
    return np.asarray(np.tensordot(chances, softmax(joint, axis=2), 1)[:, :count])


@dataclass(frozen=True, eq=False)
class HintTrust:
    """How a model's probabilities and a row's hints are joined.

    Attributes:
        sharpness: The factor of the model's log probabilities.
        tables: (hint columns, class hinted, true class): the logits that a hint adds.
    """

    sharpness: float
    tables: Array

    @classmethod
    def learned(
        cls, pool: Array, pool_hints: Array, held_out: Array, hints: Array, y: Array
    ) -> Self:
        """From a model's probabilities and the hints: of unlabelled rows, and of those with `y`.

        The pool shows how well the hints and the model agree, but not which is to blame where they
        differ. So the hints' confusion matrices are estimated for each sharpness of the model, and
        the labels say which of those is likely.
        """
        some, count = sample_positions(len(pool), HINTED_ROWS), pool.shape[1]
        logs, own = _logs(pool[some]).astype(np.float32), _logs(held_out)
        said, own_said = _one_hot(pool_hints[some], count), _one_hot(hints, count)
        seen = np.einsum("nha,nc->hac", own_said, np.eye(count)[y])
        beliefs = [softmax(np.float32(s) * logs, axis=1) for s in _SHARPNESS]
        counts = np.array([_confusions(belief, said) for belief in beliefs])
        best = np.array([b.max(axis=1).sum() + 1 for b in beliefs]) / (len(logs) + 1.01)
        skills = _skill(best, count).clip(0.01, 0.999)
        merits = np.log(np.gradient(logit(skills)).clip(1e-6))
        merits -= 0.5 * np.square((logit(skills) - logit(_MODEL_SKILL)) / _MODEL_SPREAD)
        merits -= 0.5 * np.square(np.log(_SHARPNESS) / _SHARPNESS_SPREAD)
        merits += np.tensordot(np.log(_by_class(counts)), seen, 3)
        merits += [log_softmax(s * own, axis=1)[np.arange(len(y)), y].sum() for s in _SHARPNESS]
        chances = softmax(merits)
        counts = np.tensordot(chances, counts, 1)
        counts *= (_POOL_WORTH / counts.sum(axis=1, keepdims=True)).clip(max=1)
        counts += seen
        # A hint and a model tend to be wrong on the same rows, so the better one counts for more.
        accuracy = np.einsum("hcc->h", counts) / counts.sum(axis=(1, 2))
        lead = (np.abs(_skill(accuracy, count)) / (chances @ skills)).clip(max=1.5) ** _DOMINANCE
        tables = lead[:, None, None] * np.log(_by_class(counts))
        tables -= tables.mean(axis=2, keepdims=True)
        parts = [chances @ _SHARPNESS * own, *np.einsum("nha,hac->hnc", own_said, tables)]
        factors = tilted(np.array(parts), y, _TILT_SPREAD)
        return cls(float(factors[0] * chances @ _SHARPNESS), factors[1:, None, None] * tables)

    def logits(self, hints: Array) -> Array:
        """What the hints add. A missing one adds nothing."""
        return np.tensordot(_one_hot(hints, self.tables.shape[1]), self.tables, 2)

    def operation(self, model: Operation, hints: Operation) -> Operation:
        """`model` gives probabilities, and `hints` the position of each hint's class."""
        n_hints, count = self.tables.shape[:2]
        logs = chain(Rescale(np.full(count, -_FLOOR / count), np.ones(count)), Elementwise("log"))
        each = Select(np.repeat(np.arange(n_hints), count))
        one_hot = chain(hints, each, Equals(np.tile(np.arange(count, dtype=float), n_hints)))
        weight = np.r_[self.sharpness * np.eye(count), self.tables.reshape(-1, count)]
        return chain(
            Join((chain(model, logs), one_hot)), Affine(weight, np.zeros(count)), Softmax()
        )

    def joined(self, probabilities: Array, hints: Array) -> Array:
        """The same as `operation`."""
        return np.asarray(softmax(self.sharpness * _logs(probabilities) + self.logits(hints), 1))


def tilted(logits: Array, y: Array, spread: float) -> Array:
    """A factor for each of `logits` (parts, rows, classes), whose sum is to predict `y`.

    Before any label a factor is 1, and its logarithm is uncertain by `spread`.
    """
    truth = np.eye(logits.shape[2])[y]

    def objective(logs: Array) -> tuple[float, Array]:
        total = log_softmax(np.tensordot(np.exp(logs), logits, 1), axis=1)
        slopes = np.exp(logs) * np.tensordot(logits, np.exp(total) - truth, 2)
        return logs @ logs / (2 * spread**2) - (truth * total).sum(), slopes + logs / spread**2

    start = np.zeros(len(logits))
    return np.asarray(np.exp(minimize(objective, start, jac=True, bounds=[(-6, 3)] * len(start)).x))


def _confusions(beliefs: Array, said: Array) -> Array:
    """(hint columns, class hinted, true class): expected counts, by Dawid and Skene's EM."""
    _, n_hints, count = said.shape
    assumed = _ASSUMED_ROWS * (_HINT_SKILL * np.eye(count) + (1 - _HINT_SKILL) / count)
    counts, flat = np.tile(assumed, (n_hints, 1, 1)), said.reshape(len(said), n_hints * count)
    for _ in range(_STEPS):
        logs = np.log(_by_class(counts), dtype=np.float32).reshape(-1, count)
        posterior = beliefs * np.exp(flat @ logs) + 1e-30
        posterior /= posterior.sum(axis=1, keepdims=True)
        counts = (flat.T @ posterior).reshape(counts.shape) + assumed
    return counts


def _by_class(counts: Array) -> Array:
    return np.asarray(counts / counts.sum(axis=-2, keepdims=True))


def _skill(accuracy: Array, n_classes: int) -> Array:
    return np.asarray((accuracy * n_classes - 1) / (n_classes - 1))


def _logs(probabilities: Array) -> Array:
    return np.asarray(np.log(probabilities + _FLOOR / probabilities.shape[1]))


def _one_hot(hints: Array, n_classes: int) -> Array:
    return np.asarray(hints[..., None] == np.arange(n_classes), np.float32)
