"""The metrics, each computed for many weightings of the rows at once, as intervals need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError

_MANY_CLASSES = 30


@dataclass(frozen=True)
class Metric:
    """`compute(y, predictions, weights)` scores each row of `weights` (weightings, rows).

    `y` holds class codes or targets; `predictions` is (rows, classes) or (rows, 1).

    Attributes:
        uses_decisions: Only each row's largest output counts.
        is_share: The score runs from 0 to 1, and is 1 for perfect predictions.
        is_users: It calls a scikit-learn scorer, which is slow and of unknown shape.
    """

    name: str
    compute: Callable[[Array, Array, Array], Array]
    higher_is_better: bool = True
    uses_decisions: bool = False
    is_share: bool = False
    is_users: bool = False

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def needs_positive(self) -> bool:
        """Whether the score may depend on which of two classes is the positive one."""
        return self.is_users or self.name in ("f1", "average_precision")

    def score(self, y: Array, predictions: Array, weights: Array | None = None) -> float:
        weights = np.ones(len(y)) if weights is None else weights
        return float(self.compute(y, predictions, weights[None])[0])

    def try_on(self, y: Array, perfect: Array, weights: Array) -> None:
        """Refuse a user's scorer that does not suit the target, before any time is spent."""
        if not self.is_users:
            return
        try:
            self.score(y, perfect, weights)
        except Exception as error:
            raise InputError(
                f"The metric {self.name!r} cannot score this target: {str(error).rstrip('.')}. A "
                "scorer is given predictions, labels and any weights, but not the columns."
            ) from error


def _mean(values: Array, weights: Array) -> Array:
    return weights @ values / weights.sum(axis=1)  # type: ignore[no-any-return]


def _mean_where(values: Array, defined: Array) -> Array:
    return (values * defined).sum(axis=1) / np.maximum(defined.sum(axis=1), 1)  # type: ignore[no-any-return]


def _class_totals(y: Array, predictions: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The weight, by class, of the correct, the true and the predicted rows."""
    from scipy import sparse  # Slow to import, and reading a table needs this module.

    predicted, rows = predictions.argmax(axis=1), np.arange(len(y))

    def totals(codes: Array, counted: Array) -> Array:
        return np.asarray(weights @ sparse.csr_array((counted, (rows, codes)), predictions.shape))

    ones = np.ones(len(y))
    return totals(y, ones * (predicted == y)), totals(y, ones), totals(predicted, ones)


def _accuracy(y: Array, predictions: Array, weights: Array) -> Array:
    return _mean(predictions.argmax(axis=1) == y, weights)


def _balanced_accuracy(y: Array, predictions: Array, weights: Array) -> Array:
    correct, true, _ = _class_totals(y, predictions, weights)
    return _mean_where(correct / np.maximum(true, 1e-300), true > 0)


def _f1_by_class(y: Array, predictions: Array, weights: Array) -> tuple[Array, Array]:
    correct, true, predicted = _class_totals(y, predictions, weights)
    return 2 * correct / np.maximum(true + predicted, 1e-300), true + predicted > 0


def _f1_of(positive: int) -> Metric:
    def compute(y: Array, predictions: Array, weights: Array) -> Array:
        return _f1_by_class(y, predictions, weights)[0][:, positive]

    return Metric("f1", compute, uses_decisions=True, is_share=True)


def _log_loss(y: Array, predictions: Array, weights: Array) -> Array:
    return _mean(-np.log(np.maximum(predictions[np.arange(len(y)), y], 1e-15)), weights)


def _roc_auc(y: Array, predictions: Array, weights: Array) -> Array:
    """One class against the rest, averaged over the classes that are present."""
    if predictions.shape[1] > _MANY_CLASSES and len(weights) > 1:
        return _roc_auc_near(y, predictions, weights)
    areas, defined = [], []
    for label in [1] if predictions.shape[1] == 2 else range(predictions.shape[1]):
        order = np.argsort(predictions[:, label])
        ties = np.unique(predictions[order, label], return_index=True)[1]
        positive, negative = (
            np.add.reduceat(weights[:, order] * side, ties, axis=1)
            for side in (y[order] == label, y[order] != label)
        )
        pairs = positive.sum(axis=1) * negative.sum(axis=1)
        ordered = (positive * (negative.cumsum(axis=1) - negative / 2)).sum(axis=1)
        areas.append(ordered / np.maximum(pairs, 1e-300))
        defined.append(pairs > 0)
    usable = np.array(defined).T
    return np.where(usable.any(axis=1), _mean_where(np.array(areas).T, usable), 0.5)


def _roc_auc_near(y: Array, predictions: Array, weights: Array) -> Array:
    """The same to first order in the weights (DeLong), at the cost of one weighting."""
    usual, areas, influence = weights.mean(axis=0), [], np.zeros(len(y))
    for label in range(predictions.shape[1]):
        positive, negative = usual * (y == label), usual * (y != label)
        if not positive.any() or not negative.any():
            continue
        rank = np.unique(predictions[:, label], return_inverse=True)[1]
        above, below = (np.bincount(rank, side) / side.sum() for side in (positive, negative))
        beaten, beating = (below.cumsum() - below / 2)[rank], (1 - above.cumsum() + above / 2)[rank]
        areas.append(area := positive @ beaten / positive.sum())
        influence += np.where(
            y == label, (beaten - area) / positive.sum(), (beating - area) / negative.sum()
        )
    if not areas:
        return np.full(len(weights), 0.5)
    return np.asarray(np.mean(areas) + weights @ influence / len(areas))


def average_precision_of(positive: int) -> Metric:
    """The mean, over the positive rows, of the precision among the rows ranked as high."""

    def compute(y: Array, predictions: Array, weights: Array) -> Array:
        falling = -predictions[:, positive]
        order = np.argsort(falling)
        falling, weights, hits = falling[order], weights[:, order], y[order] == positive
        as_high = np.searchsorted(falling, falling[hits], side="right") - 1
        found = weights[:, hits]
        caught = found.cumsum(axis=1)[:, hits.cumsum()[as_high] - 1]
        precision = caught / np.maximum(weights.cumsum(axis=1)[:, as_high], 1e-300)
        return np.asarray((found * precision).sum(axis=1) / np.maximum(found.sum(axis=1), 1e-300))

    return Metric("average_precision", compute, is_share=True)


def _squared_error(y: Array, predictions: Array, weights: Array) -> Array:
    return _mean((predictions[:, 0] - y) ** 2, weights)


def _r2(y: Array, predictions: Array, weights: Array) -> Array:
    error, shifted = _squared_error(y, predictions, weights), y - y[weights[0].argmax()]
    variance = _mean(shifted**2, weights) - _mean(shifted, weights) ** 2
    return np.where(variance > 0, 1 - error / np.where(variance > 0, variance, 1), error == 0)


ROC_AUC = Metric("roc_auc", _roc_auc, is_share=True)
LOG_LOSS = Metric("log_loss", _log_loss, higher_is_better=False)
RMSE = Metric("rmse", lambda *rows: np.sqrt(_squared_error(*rows)), higher_is_better=False)
REGRESSION_METRICS = (
    RMSE,
    Metric("mae", lambda y, p, w: _mean(np.abs(p[:, 0] - y), w), higher_is_better=False),
    Metric("r2", _r2),
)


def classification_metrics(n_classes: int, positive: int) -> list[Metric]:
    """`positive` is the one of two classes whose F1 and average precision count."""
    of_labels = partial(Metric, uses_decisions=True, is_share=True)
    return [
        of_labels("accuracy", _accuracy),
        of_labels("balanced_accuracy", _balanced_accuracy),
        LOG_LOSS,
        ROC_AUC,
        *([_f1_of(positive)] if n_classes == 2 else []),
        of_labels("f1_macro", lambda *rows: _mean_where(*_f1_by_class(*rows))),
        *([average_precision_of(positive)] if n_classes == 2 else []),
    ]


BUILT_IN_NAMES = {metric.name for metric in (*classification_metrics(2, 1), *REGRESSION_METRICS)}
