"""Signs, which need no labels, that a batch is unlike the table that the model was fitted on."""

import math
from dataclasses import dataclass, field

import numpy as np

from blindfit.arrays import Array
from blindfit.findings import notices
from blindfit.model.fitted import Head
from blindfit.model.prediction import Prediction

_FEWEST_ROWS, _CHANCE, _CLEAR_ERRORS = 30, 0.002, 3.0
# In a huge batch any difference is beyond chance, so it must also be large enough to matter.
_CLEAR_FALL, _CLEAR_ODDS, _CLEAR_SHARE = 0.05, 1.5, 0.02
_SURER_OF_THE_POOL = 0.05  # A model is surer of the unlabelled rows that it learned from.


@dataclass
class ShiftWatch:
    """A query that tallies a batch's predictions, in any number of pieces."""

    _counts: dict[Head, Array] = field(default_factory=dict)
    _confidence: dict[Head, float] = field(default_factory=dict)

    def __call__(self, prediction: Prediction) -> None:
        head = prediction.head
        # One row is no batch, and its caller may be in a hurry.
        if head.target.n_classes and (head in self._counts or len(prediction.codes) > 1):
            counts = np.bincount(prediction.codes, minlength=head.target.n_classes)
            self._counts[head] = self._counts.get(head, 0) + counts
            total = prediction.outputs.max(axis=1).sum()
            self._confidence[head] = self._confidence.get(head, 0) + total

    @property
    def notices(self) -> list[str]:
        """At most one, for the first target whose confidence or mix of classes has moved."""
        for head, counts in self._counts.items():
            if (n_rows := int(counts.sum())) < _FEWEST_ROWS or (usual := _usual(head)) is None:
                continue
            fall = _fall(head, usual, self._confidence[head] / n_rows, n_rows)
            move = _move(head, usual, counts, _CHANCE / len(self._counts))
            if fall or move:
                name = head.name if len(self._counts) > 1 else None
                return [notices.batch_has_shifted(n_rows, name, fall, move)]
        return []


def _held_out(head: Head) -> Array:
    """The probabilities of the labelled rows that stand for the table. Chosen ones do not."""
    known = head.evidence
    return np.asarray(known.oof[known.scored & (known.is_measured and not head.class_shares)])


def _usual(head: Head) -> Array | None:
    """The probabilities of the largest fair sample that the model has of its table."""
    labelled, pool = _held_out(head), head.evidence.pool
    if pool is not None and head.summary.n_unlabeled >= len(labelled):
        return pool
    return labelled if len(labelled) >= _FEWEST_ROWS else None


def _fall(head: Head, usual: Array, now: float, n_rows: int) -> tuple[float, float] | None:
    """The mean confidence before and now, if it has clearly fallen."""
    before, labelled = usual.max(axis=1), _held_out(head).max(axis=1)
    expected = before.mean() - _SURER_OF_THE_POOL * (usual is head.evidence.pool)
    expected = min(expected, labelled.mean() if len(labelled) else 1)
    error = before.std() * math.sqrt(1 / len(before) + 1 / n_rows)
    is_clear = now < expected - _CLEAR_FALL and now < before.mean() - _CLEAR_ERRORS * error
    return (float(before.mean()), now) if is_clear else None


def _move(
    head: Head, usual: Array, counts: Array, chance: float
) -> tuple[object, float, float] | None:
    """The class whose share of the predictions has moved most clearly; its share before and now."""
    table = np.array([np.bincount(head.decide(usual), minlength=len(counts)), counts])
    sizes = table.sum(axis=1, keepdims=True)
    before, now = table / sizes
    cells = np.array([table, sizes - table])  # For each class, two rows of it and of the others.
    expected = cells.sum(axis=1, keepdims=True) * sizes / sizes.sum()
    # Half of the G-test's statistic. Its chance is at most about exp(-surprise).
    surprise = (cells * np.log(cells.clip(1e-9) / expected.clip(1e-9))).sum(axis=(0, 1))
    odds = (cells[0] + 0.5) / (cells[1] + 0.5)
    is_clear = (
        (surprise > math.log(len(counts) / chance))
        & (np.abs(np.log(odds[1] / odds[0])) > math.log(_CLEAR_ODDS))
        & (np.abs(now - before) > _CLEAR_SHARE)
    )
    if not is_clear.any():
        return None
    k = int(np.where(is_clear, now - before, -np.inf).argmax())
    return head.classes[k], float(before[k]), float(now[k])
