"""A sample of the unlabelled rows, drawn before they go through an encoder."""

import time
from typing import Any, NamedTuple

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.runtime.deadline import Deadline
from blindfit.tables.frames import Batches, Frame, as_frame
from blindfit.tables.schema import Schema

_FIRST_ROUND, _GROWTH = 32, 3


class EncodingBudget(NamedTuple):
    rows: int
    deadline: Deadline


def encoded_sample(
    schema: Schema, frame: Frame, labelled: Array, X_unlabeled: Any, budget: EncodingBudget
) -> tuple[Array, Array]:
    """Its rows in their order, and a mask of those left out: of `frame`, then of `X_unlabeled`."""
    more = X_unlabeled
    if more is not None and not isinstance(more, Batches):
        is_empty = getattr(more, "shape", ())[:1] == (0,)
        more = None if is_empty else _in_the_pool(as_frame, more)
    skipped = np.r_[~labelled, np.ones(len(more or ()), bool)]
    # A larger budget goes on where a smaller one stopped, so the cache serves it.
    order = np.random.default_rng(0).permutation(np.flatnonzero(skipped))[: budget.rows]
    parts, taken = [np.empty((0, len(schema.feature_names)), np.float32)], [order[:0]]
    # Under a time limit the rounds grow, while the last one's pace says that they will fit.
    size, done = len(order) if budget.deadline.at == np.inf else _FIRST_ROUND, 0
    while len(rows := np.sort(order[done : done + size])):
        started, inside = time.monotonic(), rows < len(frame)
        if inside.any():
            parts.append(schema.encode_rows(frame, rows[inside]))
        if not inside.all():
            parts.append(_in_the_pool(schema.encode_rows, more, rows[~inside] - len(frame)))
        taken.append(rows)
        done, pace = done + len(rows), len(rows) / (time.monotonic() - started + 1e-9)
        size = int(min(_GROWTH * done, pace * budget.deadline.remaining))
    positions = np.concatenate(taken)
    skipped[positions] = False
    return np.concatenate(parts)[np.argsort(positions)], skipped


def _in_the_pool(read: Any, *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except InputError as error:
        raise InputError(f"In the unlabelled rows: {error}") from None
