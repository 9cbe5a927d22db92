"""What the labels so far imply: the next rows, the estimate's curve, and the doubtful labels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from time import monotonic
from typing import Literal

import numpy as np
from msgspec import Struct
from scipy.spatial.distance import pdist
from scipy.special import log_softmax, softmax

from blindfit.arrays import Array
from blindfit.features.points import squared_distances
from blindfit.findings.estimate import Estimate
from blindfit.findings.suspects import ODD_MISS
from blindfit.labelling.source import label_text
from blindfit.learners.gaussian_process import Posterior
from blindfit.model.choosing import choose, class_doubt, likeliest
from blindfit.model.pool_estimate import pool_accuracy
from blindfit.model.suspects import class_excess, number_excess
from blindfit.problem.rows import sample_positions
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import target_of
from blindfit.search.chosen_labels import errors_above
from blindfit.tables.targets import Task

FEWEST_FOR_ESTIMATE, FEWEST_FOR_VERDICT = 10, 30
_QUEUE, _MOST_LABELS, _POOL_ROWS, _SUSPECTS = 24, 1500, 2000, 30
_MOST_PAIRS = 15_000_000  # of a row and a label, in one refit
_CHECKPOINTS = np.unique(np.geomspace(10, 1e8, 85).astype(int))  # each a fifth above the last
_FEW_LABELS, _CLEAR_ERRORS, _UNSEEN_FOR_SINGLE = 100, 3.5, 0.5
_FAR_OUT = 6  # interquartile ranges from the median
_SLIP = 30  # times smaller than the median
_EXAMPLES = 50  # of a class, to find its neighbours by
_REMOTE = 0.25  # of an even share of the probability
# How much the predictions must still change for labels to pay, and to pay a little.
_CHANGED_SHARES, _MOVED_ERRORS = (0.03, 0.01), (0.25, 0.1)

_WIDTHS, _NOISES = (0.4, 1.0, 2.5), (0.01, 0.1, 0.5)
_TUNING_ROWS, _CHUNK_ROWS = 400, 2048
_SHARPNESS, _USUAL_SHARPNESS = np.geomspace(1, 40, 24), 6


@dataclass(frozen=True)
class Question:
    """The state to advise on. `labels` are by row, the oldest first."""

    task: Task
    labels: Mapping[int, str]
    skipped: list[int]
    on_show: list[int]
    seeking: str | None


class Verdict(Struct):
    kind: Literal["early", "pays", "slowing", "flat"]
    reason: str


class Learned:
    """A quick model of some labels, with its classes' names and the rows that it learned from."""

    def __init__(self, points: Array, labels: list[tuple[int, str]], task: Task) -> None:
        rows, texts = np.array([row for row, _ in labels]), [text for _, text in labels]
        self.names = [] if task == "regression" else sorted(set(texts))
        codes = {name: code for code, name in enumerate(self.names)}
        y = np.array([codes[text] if codes else float(text) for text in texts])
        kept = _affordable(y, len(codes))
        self.rows, self.y, self._points = rows[kept], y[kept], points
        self.model = QuickModel(points[self.rows], self.y, len(codes))

    def suspects(self) -> list[tuple[int, str]]:
        """Rows whose label looks wrong, each with what the other labels point to."""
        held_out, names = self.model.held_out, self.names
        if len(self.y) < FEWEST_FOR_ESTIMATE:
            return []
        if names:
            counts, own = np.bincount(self.y, minlength=len(names)), np.eye(len(names))[self.y]
            # Chosen rows are hard ones, and a class of two labels is missed for want of company.
            is_remote = (held_out * own).sum(axis=1) < _REMOTE / len(names)
            excess = class_excess(held_out, self.y, counts / len(self.y))
            excess *= is_remote & (counts[self.y] > 2)
            rivals = [names[code] for code in held_out.argmax(axis=1)]
        else:
            excess, rivals = self._odd_amounts()
        worst = np.argsort(-excess, kind="stable")[: min(_SUSPECTS, np.sum(excess > 0))]
        return [(int(self.rows[at]), rivals[at]) for at in worst]

    def chances(self, row: int) -> dict[str, float]:
        return dict(zip(self.names, self._opinion(row).tolist(), strict=False))

    def expected(self, row: int) -> list[float] | None:
        """A number, and a range that held four in five of the labels."""
        if self.names or len(self.y) < FEWEST_FOR_ESTIMATE:
            return None
        value = float(self._opinion(row)[0])
        miss = float(np.quantile(np.abs(self.y - self.model.held_out[:, 0]), 0.8))
        return [_rounded(value + step, miss) for step in (0, -miss, miss)]

    def _opinion(self, row: int) -> Array:
        """What the other rows' labels say. The row's own would only be repeated."""
        own = self.model.held_out[self.rows == row]
        return np.asarray((own if len(own) else self.model.predict(self._points[[row]]))[0])

    def _odd_amounts(self) -> tuple[Array, list[str]]:
        y, points, guesses = self.y, self.model.points, self.model.held_out[:, 0].copy()
        # A slip towards zero is small beside the usual error, and only its ratio gives it away.
        is_tiny = (y != 0) & (_SLIP * np.abs(y) < np.median(np.abs(y)))
        is_tiny[y != 0] &= _is_far_out(np.log(np.abs(y[y != 0]))) & (y.min() * y.max() >= 0)
        usual = ~_is_far_out(y) & ~is_tiny
        if not usual.all():  # A slip of a few zeros would hide behind the errors that it causes.
            model = QuickModel(points[usual], y[usual], 0)
            guesses = model.predict(points)[:, 0]
            guesses[usual] = model.held_out[:, 0]
        misses = np.abs(y - guesses)
        miss = float(misses[usual].mean())
        excess = misses - ODD_MISS * miss
        excess[is_tiny] = misses[is_tiny]
        excess[usual] = number_excess(guesses[usual], y[usual])
        return excess, [label_text(_rounded(guess, miss)) for guess in guesses.tolist()]


@dataclass(frozen=True)
class Advice:
    queue: list[int] = field(default_factory=list)
    learned: Learned | None = None
    suspects: list[tuple[int, str]] = field(default_factory=list)


@dataclass(frozen=True)
class _Checkpoint:
    estimate: Estimate
    names: list[str]
    pool: Array  # predictions


class Adviser:
    def __init__(self, points: Array) -> None:
        self.points, self.pool_rows = points, sample_positions(len(points), _POOL_ROWS)
        self._checkpoints: dict[int, _Checkpoint | None] = {}  # by a hash of their labels

    def advise(self, question: Question) -> Advice:
        points, labels = self.points, list(question.labels.items())
        labelled, skipped = np.zeros((2, len(points)), bool)
        # A row on show is about to be labelled, so the next should not be its twin.
        labelled[[*question.labels, *question.on_show]] = skipped[question.skipped] = True
        learned, sought = self.learn(labels, question.task), question.seeking
        seed = len(labels) + len(question.skipped)
        examples = [row for row, label in labels if label == sought]
        if learned is None and examples:
            queue = np.array(self.neighbours(examples, np.flatnonzero(labelled | skipped).tolist()))
        elif learned is None:
            queue = choose(points, _QUEUE, labelled=labelled, skipped=skipped, seed=seed)
        elif not learned.names:
            queue = np.zeros(0, int)  # For a number, random rows have taught as much or more.
        elif sought in learned.names:
            scores = learned.model.predict(points)[:, learned.names.index(sought)]
            queue = likeliest(points, scores, _QUEUE, skipped=labelled | skipped)
        else:
            # Each refit looks at another sample, as large as it can afford.
            free = np.random.default_rng(seed).permutation(np.flatnonzero(~labelled & ~skipped))
            seen, unseen = np.split(free, [_MOST_PAIRS // len(learned.rows)])
            doubt, skipped[unseen] = np.zeros(len(points)), True
            doubt[seen] = class_doubt(learned.model.predict(points[seen]))
            queue = choose(
                points, _QUEUE, labelled=labelled, doubt=doubt, skipped=skipped, seed=seed
            )
        return Advice(queue.tolist(), learned, learned.suspects() if learned else [])

    def neighbours(self, rows: list[int], taken: list[int]) -> list[int]:
        """The rows nearest to any of these. They need no model, so they are there at once."""
        distances = squared_distances(self.points, self.points[rows[-_EXAMPLES:]]).min(axis=1)
        distances[taken] = np.inf
        return list(np.argsort(distances)[:_QUEUE].tolist())

    def progress(
        self, question: Question, latest: Learned | None, seconds: float
    ) -> tuple[list[tuple[int, Estimate]], Verdict | None, bool]:
        """The estimate against the number of labels, the verdict, and whether both are whole.

        They come from the labels in their order, so a restart or a correction redraws them. Earlier
        points are worked out for about `seconds`, and the rest at the next call.
        """
        labels, task, end = list(question.labels.items()), question.task, monotonic() + seconds
        if latest is None or len(labels) < FEWEST_FOR_ESTIMATE:
            return [], None, True
        counts = [int(n) for n in _CHECKPOINTS if len(labels) / 50 < n < len(labels) / 1.05]
        keys = {n: hash((task, *labels[:n])) for n in counts}
        known = self._checkpoints
        for n in reversed(counts):
            if keys[n] not in known and monotonic() < end:
                learned = self.learn(labels[:n], task)
                known[keys[n]] = self._checkpoint(learned) if learned else None
        self._checkpoints = {key: known[key] for key in keys.values() if key in known}
        points = {n: point for n in counts if (point := known.get(keys[n]))}
        points[len(labels)] = self._checkpoint(latest)
        curve = [(n, point.estimate) for n, point in points.items()]
        return curve, _verdict(points), len(self._checkpoints) == len(keys)

    def learn(self, labels: list[tuple[int, str]], task: Task) -> Learned | None:
        differ = len({text for _, text in labels}) > 1
        return Learned(self.points, labels, task) if differ else None

    def _checkpoint(self, learned: Learned) -> _Checkpoint:
        pool = learned.model.predict(self.points[self.pool_rows])
        # The estimate is for new rows, so a labelled one counts as it does when held out.
        _, there, here = np.intersect1d(self.pool_rows, learned.rows, return_indices=True)
        unseen = pool.copy()
        unseen[there] = learned.model.held_out[here]
        is_most = 2 * len(learned.rows) > len(self.points)
        return _Checkpoint(_estimate(learned, None if is_most else unseen), learned.names, pool)


def _estimate(learned: Learned, pool: Array | None) -> Estimate:
    """From the pool where the labelled rows may be the hard ones, and otherwise from those."""
    held_out, y = learned.model.held_out, learned.y
    target = target_of(np.array(learned.names, object) if learned.names else None, None)
    if pool is not None and learned.names:
        harder = errors_above(class_doubt(held_out), class_doubt(pool))
        if len(y) <= _FEW_LABELS or harder > _CLEAR_ERRORS:
            # The same model made both, so it is not too modest on the pool.
            found = pool_accuracy(held_out, pool, sharpening=0)
            # Classes with one label mean that others have none, and the model knows nothing of it.
            known = 1 - _UNSEEN_FOR_SINGLE * float(np.sum(np.bincount(y) == 1)) / len(y)
            return Estimate(found.metric, known * found.value, known * found.low, found.high)
    metric = target.metric("accuracy" if learned.names else "rmse")
    return Scorer(target, metric, y, np.ones(len(y))).estimate(held_out)


def _verdict(points: dict[int, _Checkpoint]) -> Verdict:
    """By how much the latest third of the labels changed the predictions.

    Two estimates differ mostly by chance, while two models can be compared on thousands of rows.
    """
    *_, n = points
    earlier = max((count for count in points if 1.4 * count <= n), default=None)
    if earlier is None or n < FEWEST_FOR_VERDICT:
        return Verdict("early", f"That takes about {FEWEST_FOR_VERDICT} labels.")
    now, before, last = points[n], points[earlier], f"The last {n - earlier:,} labels"
    if n > 2 * _MOST_LABELS:
        return Verdict("early", f"The quick model learns from {_MOST_LABELS:,} labels at most.")
    if now.names:
        codes = np.array([now.names.index(name) for name in before.names])
        change = np.mean(codes[before.pool.argmax(axis=1)] != now.pool.argmax(axis=1))
        reason = f"{last} changed {change:.1%} of the predictions."
    else:
        change = np.sqrt(np.mean(np.square(now.pool - before.pool))) / (now.estimate.value or 1)
        reason = f"{last} moved the predictions by {change:.0%} of the error."
    pays, slows = _CHANGED_SHARES if now.names else _MOVED_ERRORS
    return Verdict("pays" if change >= pays else "slowing" if change >= slows else "flat", reason)


def _rounded(value: float, error: float) -> float:
    """To the place of the error's second digit.

    >>> _rounded(1013.2718, 1.04), _rounded(23871.3, 1500)
    (1013.3, 23900.0)
    """
    error = max(error, 1e-9 * abs(value))
    return round(value, 1 - math.floor(math.log10(error))) + 0.0 if error else 0.0


def _is_far_out(values: Array) -> Array:
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75], method="nearest")
    return np.asarray(np.abs(values - middle) > (_FAR_OUT * (high - low) or np.inf))


def _affordable(y: Array, n_classes: int) -> Array:
    """The positions of the labels to learn from: the latest, a few of each class, and a sample."""
    order = np.random.default_rng(0).permutation(len(y))
    firsts = [order[y[order] == code][:5] for code in range(n_classes)]
    wanted = np.concatenate([np.arange(len(y))[-_MOST_LABELS // 3 :], *firsts, order])
    return np.sort(wanted[np.sort(np.unique(wanted, return_index=True)[1])][:_MOST_LABELS])


class QuickModel:
    """A Gaussian process, whose leave-one-out predictions cost nothing.

    `y` holds numbers if `n_classes` is 0, and otherwise codes.

    Attributes:
        held_out: For each labelled row, what the other labels predict, shaped as by `predict`.
    """

    def __init__(self, points: Array, y: Array, n_classes: int) -> None:
        self.points, self.n_classes = points.astype(float), n_classes
        self.centre = 0.0 if n_classes else float(y.mean())
        self.scale = 1.0 if n_classes else float(y.std()) or 1.0
        targets = np.eye(n_classes)[y] if n_classes else (y[:, None] - self.centre) / self.scale
        some = slice(None, None, len(y) // (_TUNING_ROWS + 1) + 1)
        self.width, noise = _tuned(self.points[some], targets[some])
        posterior = Posterior(_kernel(self.points, self.points, self.width), noise, targets)
        self.weights, scores = posterior.coefficients, posterior.leave_one_out()
        self.sharpness = _sharpness(scores, y) if n_classes else 1.0
        self.held_out = self._outputs(scores)

    def predict(self, points: Array) -> Array:
        """Probabilities of shape (n, classes), or numbers of shape (n, 1)."""
        chunks = np.array_split(points, len(points) // _CHUNK_ROWS + 1)
        own, weights = self.points.astype(np.float32), self.weights.astype(np.float32)
        scores = [_kernel(chunk, own, self.width) @ weights for chunk in chunks]
        return self._outputs(np.concatenate(scores, dtype=float))

    def _outputs(self, scores: Array) -> Array:
        if self.n_classes:
            return np.asarray(softmax(self.sharpness * scores, axis=1))
        return np.asarray(self.centre + self.scale * scores)


def _kernel(points: Array, others: Array, width: float) -> Array:
    """Matérn 3/2, and a constant for the mean."""
    reach = np.minimum(np.sqrt(squared_distances(points, others).clip(0)) * (3**0.5 / width), 30)
    return np.asarray((1 + reach) * np.exp(-reach) + 1)


def _tuned(points: Array, targets: Array) -> tuple[float, float]:
    """The width and the noise whose leave-one-out error is least."""
    distances = pdist(points)
    usual = float(np.median(distances[distances > 0])) if distances.any() else 1.0
    errors = {}
    for width in (usual * factor for factor in _WIDTHS):
        covariance = _kernel(points, points, width)
        for noise in _NOISES:
            misses = Posterior(covariance, noise, targets).leave_one_out() - targets
            errors[width, noise] = np.square(misses).sum()
    return min(errors, key=errors.__getitem__)


def _sharpness(scores: Array, y: Array) -> float:
    """What turns scores into probabilities. A class with one label says nothing about that."""
    rows = np.flatnonzero(np.bincount(y)[y] > 1)
    fits = [
        log_softmax(s * scores[rows], axis=1)[np.arange(len(rows)), y[rows]] for s in _SHARPNESS
    ]
    prior = -np.square(np.log(_SHARPNESS / _USUAL_SHARPNESS))
    return float(_SHARPNESS[(np.sum(fits, axis=1) + prior).argmax()])
