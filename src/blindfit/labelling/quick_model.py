"""The model that is refitted after every label, and what it says of each row."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import log_softmax, softmax

from blindfit.arrays import Array
from blindfit.features.points import squared_distances
from blindfit.findings.estimate import Estimate
from blindfit.findings.suspects import ODD_MISS
from blindfit.labelling.first_guess import FirstGuess
from blindfit.labelling.source import label_text
from blindfit.learners.gaussian_process import Posterior
from blindfit.model.choosing import class_doubt
from blindfit.model.suspects import class_excess, number_excess
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import target_of
from blindfit.tables.targets import Task

FEWEST_FOR_ESTIMATE, MOST_LABELS = 10, 1500
_MOST_PAIRS = 15_000_000  # of a row and a label
_SUSPECTS = 30
_FAR_OUT = 6  # interquartile ranges from the median
_SLIP = 30  # times smaller than the median
_REMOTE = 0.25  # of an even share of the probability

_WIDTHS, _NOISES = (0.4, 1.0, 2.5), (0.01, 0.1, 0.5)
_USUAL_TRUST, _TRUST_SPREAD = 0.7, 0.2
_TUNING_ROWS, _CHUNK_ROWS = 400, 2048
_SHARPNESS, _USUAL_SHARPNESS = np.geomspace(1, 40, 24), 6


class Learned:
    """A quick model of some labels, with its classes' names and the rows that it learned from."""

    _guess: FirstGuess | None = None

    def __init__(
        self,
        points: Array,
        labels: list[tuple[int, str]],
        task: Task,
        guess: FirstGuess | None = None,
    ) -> None:
        rows, texts = np.array([row for row, _ in labels], int), [text for _, text in labels]
        self.names = (
            [] if task == "regression" else sorted({*texts, *(guess.names if guess else ())})
        )
        y = self.encoded(texts)
        kept = affordable(y, len(self.names))
        self.rows, self.y, self._points, self._guess = rows[kept], y[kept], points, guess
        self.model = QuickModel(points[self.rows], self.y, len(self.names), self._prior(self.rows))

    def encoded(self, labels: Sequence[str]) -> Array:
        """Each label's position in `names`, or its number."""
        codes = {name: code for code, name in enumerate(self.names)}
        return np.array(
            [codes[text] if codes else float(text) for text in labels], int if codes else float
        )

    @property
    def n_affordable(self) -> int:
        """How many rows it can predict in a moment."""
        return _MOST_PAIRS // max(len(self.rows), 1)

    def knows(self, rows: int | Array) -> Array:
        """Whether each had been encoded when this model was made."""
        return np.asarray(~np.isnan(self._points[rows, 0]))

    def predict(self, rows: Sequence[int] | Array) -> Array:
        return self.model.predict(self._points[rows], self._prior(np.asarray(rows, int)))

    def _prior(self, rows: Array) -> Array | None:
        return self._guess.scores(rows, self.names) if self._guess else None

    def opinions(self, rows: Sequence[int] | Array) -> Array:
        """For each row, what the other rows' labels say. Its own would only be repeated."""
        outputs = self.predict(rows)
        _, there, here = np.intersect1d(rows, self.rows, return_indices=True)
        outputs[there] = self.model.held_out[here]
        return outputs

    def labels_from(self, outputs: Array) -> Array:
        """The class, or the amount, that each row of outputs stands for."""
        return np.array(self.names, object)[outputs.argmax(axis=1)] if self.names else outputs[:, 0]

    def guessed(self, outputs: Array) -> Array:
        """A mask (rows, classes) of the same."""
        return np.asarray(outputs.argmax(axis=1)[:, None] == np.arange(len(self.names)))

    def doubt(self, outputs: Array) -> Array:
        return class_doubt(outputs)

    def score(self, y: Array, outputs: Array) -> Estimate:
        target = target_of(np.array(self.names, object) if self.names else None, None)
        metric = target.metric("accuracy" if self.names else "rmse")
        return Scorer(target, metric, y, np.ones(len(y))).small_sample_estimate(outputs)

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
        return dict(zip(self.names, self.opinions([row])[0].tolist(), strict=False))

    def expected(self, row: int) -> list[float] | None:
        """A number, and a range that held four in five of the labels."""
        if self.names or len(self.y) < FEWEST_FOR_ESTIMATE:
            return None
        value = float(self.opinions([row])[0, 0])
        miss = float(np.quantile(np.abs(self.y - self.model.held_out[:, 0]), 0.8))
        return [_rounded(value + step, miss) for step in (0, -miss, miss)]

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


def affordable(y: Array, n_classes: int) -> Array:
    """The positions of the labels to learn from: the latest, a few of each class, and a sample."""
    order = np.random.default_rng(0).permutation(len(y))
    firsts = [order[y[order] == code][:5] for code in range(n_classes)]
    wanted = np.concatenate([np.arange(len(y))[-MOST_LABELS // 3 :], *firsts, order])
    return np.sort(wanted[np.sort(np.unique(wanted, return_index=True)[1])][:MOST_LABELS])


class QuickModel:
    """A Gaussian process, whose leave-one-out predictions cost nothing.

    `y` holds one or more columns of numbers if `n_classes` is 0, and otherwise codes. `prior` has
    scores (sources, rows, classes) that need no label. Their weighted sum is the process's mean.

    Attributes:
        held_out: For each labelled row, what the other labels predict, shaped as by `predict`.
    """

    def __init__(self, points: Array, y: Array, n_classes: int, prior: Array | None = None) -> None:
        self.points, self.n_classes = points.astype(float), n_classes
        self.centre = 0.0 if n_classes else float(y.mean())
        self.scale = 1.0 if n_classes else float(y.std()) or 1.0
        targets = np.eye(n_classes)[y] if n_classes else np.c_[y - self.centre] / self.scale
        some = slice(None, None, len(y) // (_TUNING_ROWS + 1) + 1)
        prior = np.zeros((0, *targets.shape)) if prior is None else prior
        self.trust = np.full(len(prior), _USUAL_TRUST / max(len(prior), 1))
        rest = targets - np.tensordot(self.trust, prior, 1)
        self.width, noise = _tuned(self.points[some], rest[some])
        self.weights = scores = targets
        if len(y):
            covariance = _kernel(self.points, self.points, self.width)
            posterior = Posterior(covariance, noise, rest)
            if len(prior):
                self.trust = (self.trust + _further_trust(posterior, prior, rest)).clip(0)
                rest = targets - np.tensordot(self.trust, prior, 1)
                posterior = Posterior(covariance, noise, rest)
            self.weights = posterior.coefficients
            scores = posterior.leave_one_out() + (targets - rest)
        self.sharpness = _sharpness(scores, y) if n_classes else 1.0
        self.held_out = self._outputs(scores)

    def predict(self, points: Array, prior: Array | None = None) -> Array:
        """Probabilities of shape (n, classes), or numbers of shape (n, 1)."""
        chunks = np.array_split(points, len(points) // _CHUNK_ROWS + 1)
        own, weights = self.points.astype(np.float32), self.weights.astype(np.float32)
        scores = [_kernel(chunk, own, self.width) @ weights for chunk in chunks]
        mean = 0 if prior is None else np.tensordot(self.trust, prior, 1)
        return self._outputs(np.concatenate(scores, dtype=float) + mean)

    def _outputs(self, scores: Array) -> Array:
        if self.n_classes:
            return np.asarray(softmax(self.sharpness * scores, axis=1))
        return np.asarray(self.centre + self.scale * scores)


def _further_trust(posterior: Posterior, prior: Array, rest: Array) -> Array:
    """Generalised least squares of what is left to explain on each source, shrunk toward none."""
    noise = (np.vdot(posterior.coefficients, rest) + 1) / (rest.size + 1)
    gram = np.einsum("snc,tnc->st", prior, posterior.precision @ prior)
    gram += noise / _TRUST_SPREAD**2 * np.eye(len(prior))
    return np.linalg.solve(gram, np.tensordot(prior, posterior.coefficients))


def _kernel(points: Array, others: Array, width: float) -> Array:
    """Matérn 3/2, and a constant for the mean."""
    reach = np.minimum(np.sqrt(squared_distances(points, others).clip(0)) * (3**0.5 / width), 30)
    return np.asarray((1 + reach) * np.exp(-reach) + 1)


def _tuned(points: Array, targets: Array) -> tuple[float, float]:
    """The width and the noise whose leave-one-out error is least."""
    if len(points) < 2:
        return 1.0, _NOISES[-1]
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
