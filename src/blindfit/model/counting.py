"""Each class's share, or a number's mean, from rows drawn at random and a model's predictions.

This is prediction-powered inference (Angelopoulos et al., 2023): take the mean prediction over the
table, and correct it by the mean error on the random rows. A good model leaves small errors, and
so a narrow interval. A wrong one is corrected, and a useless one gets no weight.
"""

from numbers import Real

import numpy as np
from scipy.special import ndtri, stdtrit

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.counts import Counts

# A cautious model's predictions are worth stretching, but not without limit.
_LARGEST_WEIGHT = 1.5
# A sample with few errors understates them, so its variance is taken as if it had some more.
_ADDED_ERRORS = 1.25
# Wilson's lower end is too high for a class that was seen once or twice. This many rows mend it.
_LEAST_ERRORS = 0.25
# A sample that missed a long tail looks less skewed than its table, and less spread.
_SKEW_FACTOR, _LARGEST_ERROR_AGAIN = 2, 0.5


def count_rows(
    y: Array, predictions: Array, at_random: Array, confidence: float = 0.95, n_omitted: int = 0
) -> Counts:
    """Count the whole table.

    Args:
        y: For each row, its class's code or its number; NaN where it has no label.
        predictions: For each row, probabilities (n, classes) or a number (n,). A labelled row's
            must come from a model that had not seen its label.
        at_random: A mask of the labelled rows that are a random sample of the table.
        confidence: The chance that an interval holds the table's true figure.
        n_omitted: For classes: how many more rows the table has, if the arrays hold only a random
            sample of the unlabelled ones.
    """
    check_confidence(confidence)
    table = _Group(*_columns(y, predictions, at_random), n_omitted=n_omitted)
    is_number = np.ndim(predictions) == 1
    return _mean(table, table, confidence) if is_number else _shares(table, confidence)


def count_groups(
    y: Array, predictions: Array, at_random: Array, groups: Array, confidence: float = 0.95
) -> list[Counts]:
    """`count_rows` for each group. `groups` numbers them from 0, and leaves no number out."""
    check_confidence(confidence)
    columns = _columns(y, predictions, at_random)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    each = (_Group(*(column[own] for column in columns)) for own in members)
    if np.ndim(predictions) > 1:
        return [_shares(group, confidence) for group in each]
    table = _Group(*columns)
    return [_mean(group, table, confidence) for group in each]


def check_confidence(confidence: float) -> None:
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise InputError(
            f"The confidence must lie between 0 and 1, such as 0.95; got {confidence!r}."
        )


def _columns(y: Array, predictions: Array, at_random: Array) -> tuple[Array, Array, Array, Array]:
    """The arguments of `_Group`. Labels take the shape of the predictions: a column a class."""
    y, predictions = np.asarray(y, float)[:, None], np.asarray(predictions, float)
    truth = y if predictions.ndim == 1 else y == np.arange(predictions.shape[1])
    truth, predictions = np.where(np.isnan(y), np.nan, truth), predictions.reshape(len(y), -1)
    at_random = at_random & ~np.isnan(y[:, 0])
    return truth, predictions, _model_weights(truth, predictions, at_random), at_random


def _model_weights(truth: Array, predictions: Array, at_random: Array) -> Array:
    """How far to trust the predictions: the slope of the random rows' labels on them.

    Each random row gets the slope of the others, since its own label would bias the count. All
    classes have one slope, which keeps the sum of their shares at 1.
    """
    weights, n = np.ones(len(truth)), at_random.sum()
    if n < 3:
        return np.zeros(len(truth))
    y, f = (part[at_random] - part[at_random].mean(axis=0) for part in (truth, predictions))
    products, squares = (y * f).sum(axis=1), np.square(f).sum(axis=1)
    # Predictions that differ only by rounding are constant.
    least = 1e-12 * np.square(predictions[at_random]).sum() + 1e-300
    weights *= products.sum() / max(squares.sum(), least)
    others = [part.sum() - part * n / (n - 1) for part in (products, squares)]
    weights[at_random] = others[0] / np.maximum(others[1], least)
    return np.asarray(weights.clip(0, _LARGEST_WEIGHT))


class _Group:
    """Some rows of the table, and what their labels say.

    Attributes:
        explained: For each row, how far the model expects it to lie from the group's mean.
        corrected: Each random row's label, less what is `explained`. Their mean is the count.
        guess: The mean of the labels, and of the predictions where there is no label.
        omitted_variance: What the count's variance gains from rows whose predictions are omitted.
    """

    def __init__(
        self,
        truth: Array,
        predictions: Array,
        weights: Array,
        at_random: Array,
        *,
        n_omitted: int = 0,
    ) -> None:
        labelled = ~np.isnan(truth[:, 0])
        self.n_rows, self.n_random = len(truth) + n_omitted, int(at_random.sum())
        self.n_unlabelled = self.n_rows - int(labelled.sum())
        self.labels, self.random_labels = truth[labelled], truth[at_random]
        n_given = self.n_unlabelled - n_omitted
        stands_for = np.where(labelled, 1, self.n_unlabelled / max(n_given, 1)) / self.n_rows
        self.guess = stands_for @ np.where(labelled[:, None], truth, predictions)
        self.explained = weights[:, None] * (predictions - stands_for @ predictions)
        self.omitted_variance = (
            self.explained.var(axis=0) * n_omitted / max(n_given, 1) / self.n_rows
        )
        corrected = truth - self.explained
        self.corrected, self._chosen = corrected[at_random], corrected[labelled & ~at_random]

    def widened(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Allow for random rows that were drawn only from the rows that had no label yet."""
        shift = (self._chosen - self.corrected.mean(axis=0)).sum(axis=0) / self.n_rows
        return low + np.minimum(shift, 0), high + np.maximum(shift, 0)

    def counts(self, value: Array, low: Array, high: Array) -> Counts:
        low, high = np.minimum(low, value), np.maximum(high, value)
        return Counts(value, low, high, self.n_rows, len(self.labels), self.n_random)


def _shares(group: _Group, confidence: float) -> Counts:
    """Wilson's interval, for the number of rows that would be as precise without a model."""
    n, least = group.n_random, group.labels.sum(axis=0) / group.n_rows
    most = np.minimum(least + group.n_unlabelled / group.n_rows, 1)
    if not n or not group.n_unlabelled:
        return group.counts(group.guess.clip(least, most), least, most)
    share = group.corrected.mean(axis=0).clip(least, most)
    spread = share * (1 - share)
    ratio = (n * group.corrected.var(axis=0) + _ADDED_ERRORS) / (n * spread + _ADDED_ERRORS)
    undrawn = (group.n_rows - n) / (group.n_rows - 1)
    z = ndtri((1 + confidence) / 2)
    pull, omitted = z**2 * ratio * undrawn / n, z**2 * group.omitted_variance
    # Wilson's variance vanishes as a share nears 0 or 1, but that of the predictions lasts.
    lasting = np.square(group.explained).mean(axis=0) + _LEAST_ERRORS / n
    lasting = np.minimum(lasting / np.maximum(ratio * spread, 1e-300), 1)
    ends = [
        _score_interval(share, pull * (1 - part), pull * part * spread + omitted)
        for part in (0, lasting)
    ]
    low, high = group.widened(np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1)))
    # A class that no random row has may be absent, whatever the model says.
    seen = group.random_labels.sum(axis=0)
    low, high = np.where(seen == 0, 0, low), np.where(seen == n, 1, high)
    # Holding each share to what the labels allow has moved their sum off 1.
    share = least + (share - least) / (share - least).sum() * (most - least)
    return group.counts(share, low.clip(least, most), high.clip(least, most))


def _score_interval(share: Array, pull: Array, fixed: Array) -> tuple[Array, Array]:
    """The shares s for which (s - share)^2 is at most pull * s * (1 - s) + fixed."""
    half = np.sqrt(pull * (share * (1 - share) + pull / 4) + fixed * (1 + pull))
    centre = share + pull / 2
    return (centre - half) / (1 + pull), (centre + half) / (1 + pull)


def _mean(group: _Group, table: _Group, confidence: float) -> Counts:
    """Student's interval, made longer on the side to which the errors are skewed."""
    n, endless = group.n_random, np.full(1, np.inf)
    if not group.n_unlabelled:
        return group.counts(group.guess, group.guess, group.guess)
    mean = group.corrected.mean(axis=0) if n else group.guess
    if n < 2 or not np.ptp(table.random_labels):
        return group.counts(mean, -endless, endless)
    squares = np.square(group.corrected - mean)
    # A small group's few errors say little, so the table's errors count as one more.
    added = _LARGEST_ERROR_AGAIN * squares.max() + table.corrected.var()
    error = np.sqrt((squares.sum() + added) / (n - 1) * (1 / n - 1 / group.n_rows))
    t = stdtrit(n - 1, (1 + confidence) / 2)
    # The first term of Edgeworth's expansion, as in Johnson's modified t (1978).
    skews = np.array([0, _skew(group.corrected), _skew(table.corrected)])
    leans = _SKEW_FACTOR * skews * (2 * ndtri((1 + confidence) / 2) ** 2 + 1) / (6 * np.sqrt(n))
    low, high = mean - error * (t - leans.min()), mean + error * (t + leans.max())
    return group.counts(mean, *group.widened(low, high))


def _skew(values: Array) -> float:
    deviation = values.std()
    return float(np.mean(((values - values.mean()) / deviation) ** 3)) if deviation else 0.0
