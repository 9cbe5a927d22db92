"""Encoding a table's texts and pictures a little at a time, while its rows are labelled."""

from collections.abc import Collection
from time import monotonic

import numpy as np

from blindfit.labelling.source import FileSource

_FIRST_STEP, _SMALLEST_STEP, _LARGEST_STEP = 64, 16, 1024  # rows
_STEP_SECONDS, _OPENING_SECONDS = 1, 2
_GROWTH = 1.5  # of the encoded rows, at which the quick model takes them in


class Backlog:
    """The rows come in a random order, since a table is often sorted by class or by date.

    It is not the order of the random sample. Otherwise the rows that are chosen to teach the model
    would all be among the first of those that are to test it.
    """

    def __init__(self, source: FileSource) -> None:
        self._source, self._step = source, _FIRST_STEP
        self._order = np.random.default_rng(0).permutation(len(source.is_encoded))
        self._taken_in_at = 0.0

    @property
    def is_empty(self) -> bool:
        return bool(self._source.is_encoded.all())

    def begin(self) -> None:
        """Enough to choose the first rows from. A cache may give all of them in that time."""
        end = monotonic() + _OPENING_SECONDS
        self._encode(())
        while not self.is_empty and monotonic() < end:
            self._encode(())
        self._take_in()

    def advance(self, labelled: Collection[int], soon: Collection[int], goes_on: bool) -> bool:
        """One step, with those rows first. Returns whether the source has new `points`.

        Unless it `goes_on`, no other row is encoded.
        """
        source, rows = self._source, list(labelled)
        self._encode([*rows, *soon], goes_on)
        is_mapped = ~np.isnan(source.points[:, 0])
        is_awaited = source.is_encoded[rows].all() and not is_mapped[rows].all()
        has_grown = source.is_encoded.sum() >= _GROWTH * is_mapped.sum()
        is_due = has_grown and monotonic() > self._taken_in_at + _OPENING_SECONDS
        if is_new := self.is_empty or is_awaited or is_due:
            self._take_in()
        return bool(is_new)

    def _encode(self, first: Collection[int], goes_on: bool = True) -> None:
        rows = np.concatenate([np.array(first, int), self._order[: None if goes_on else 0]])
        rows, start = np.unique(rows[~self._source.is_encoded[rows]][: self._step]), monotonic()
        if len(rows):
            self._source.encode_rows(rows)
            affordable = len(rows) * _STEP_SECONDS / max(monotonic() - start, 1e-3)
            self._step = int(np.clip(affordable, _SMALLEST_STEP, _LARGEST_STEP))

    def _take_in(self) -> None:
        self._source.map_rows()
        self._taken_in_at = monotonic()
