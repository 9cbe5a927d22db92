"""The table given to a report, and which of its rows the model has learned from."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.model.chunks import encoded_chunks, rows_at
from blindfit.model.fitted import Fitted
from blindfit.model.suspects import suspects
from blindfit.problem.rows import row_keys, sample_rows
from blindfit.tables.cells import is_missing
from blindfit.tables.columns import Column
from blindfit.tables.frames import Batches, as_frame
from blindfit.tables.schema import match_names
from blindfit.tables.targets import (
    aligned,
    encode_labels,
    present,
)

_MAX_ROWS, _MIN_ROWS, _MIN_LABELLED, _MAX_PREDICTED = 800, 5, 20, 5000


@dataclass(frozen=True)
class Sample:
    """Encoded rows in random order, with class codes or targets for all of them or for none."""

    rows: Array
    y: Array | None


@dataclass(frozen=True)
class Judged:
    """Labelled rows by their `positions`, with outputs of models that had not seen them.

    `n_training` of them are training rows.
    """

    positions: Array
    y: Array
    outputs: Array
    n_training: int


@dataclass(frozen=True)
class Given:
    """For one target. `y` holds class codes or amounts, and NaN where a row has no label."""

    fitted: Fitted
    X: Any
    keys: Array
    ids: Array | None
    y: Array

    @classmethod
    def of(cls, fitted: Fitted, X: Any, y: Any, ids: Any, keys: Array | None = None) -> Self:
        if keys is None:
            chunks = encoded_chunks(fitted.schema, X, fitted.chunk_rows)
            keys = np.concatenate(list(map(row_keys, chunks)))
        if (n_rows := len(keys)) < _MIN_ROWS:
            raise InputError(
                f"The report needs at least {_MIN_ROWS} rows of data; it got {n_rows}."
            )
        values = np.full(n_rows, np.nan)
        if y is not None and (known := present(y := aligned(y, "y", n_rows))).any():
            # Filling the gaps keeps the row numbers right in a message about a bad label.
            filled = y[np.where(known, np.arange(n_rows), known.argmax())]
            values[known] = encode_labels(filled, fitted.head.target.classes)[known]
        ids = None if ids is None else aligned(ids, "ids", n_rows)
        return cls(fitted, X, keys, ids, values)

    @property
    def knows_its_rows(self) -> bool:
        """A distilled copy, and the oldest model files, keep no hashes of the rows learned from."""
        return self.fitted.head.evidence.row_keys is not None

    def sample(self) -> Sample:
        return self._sample(np.ones(len(self.keys), bool), use_labels=True)

    def unlearned_sample(self) -> Sample | None:
        """On a row that it has learned, a model depends even on a column of noise."""
        fresh = ~self._is_learned
        return self._sample(fresh, self.knows_its_rows) if fresh.sum() >= _MIN_ROWS else None

    @cached_property
    def judged(self) -> Judged:
        known, y = self.fitted.head.evidence, self.y.copy()
        trained, among_labelled = self.training_rows
        if self.fitted.head.classes:  # A model keeps each row's class, but not its amount.
            y[trained] = np.where(np.isnan(y[trained]), known.y[among_labelled], y[trained])
        kept = known.held_out[among_labelled] & ~np.isnan(y[trained])
        new = sample_rows(np.flatnonzero(~self._is_learned & ~np.isnan(y)), _MAX_PREDICTED)
        outputs = [known.oof[among_labelled[kept]], *map(self.fitted.outputs, self._chunks_at(new))]
        positions = np.r_[trained[kept], new]
        return Judged(positions, self._typed(y[positions]), np.vstack(outputs), int(kept.sum()))

    @cached_property
    def suspects(self) -> Array:
        """Positions in `judged`, the most suspect first."""
        return suspects(self.fitted.head, self.judged.y, self.judged.outputs)

    def name(self, position: int) -> str:
        if self.ids is None or is_missing(self.ids[position]):
            return f"row {position + 1:,}"
        return str(self.ids[position])

    def cells(self, column: Column, positions: Array) -> list[Any]:
        """As the user gave them."""
        schema, found, start = self.fitted.schema, dict[int, Any](), 0
        for frame in map(as_frame, self.X.read() if isinstance(self.X, Batches) else [self.X]):
            (at,) = match_names([column.name], frame.names or ()) if schema.named else (None,)
            if len(inside := positions[(positions >= start) & (positions < start + len(frame))]):
                cells = frame.cells(schema.columns.index(column) if at is None else at)
                found |= dict(zip(inside, cells[inside - start], strict=True))
            start += len(frame)
        return [found[position] for position in positions]

    @cached_property
    def training_rows(self) -> tuple[Array, Array]:
        """The positions here, and in the evidence, of the rows that are beyond doubt the same."""
        known = self.fitted.head.evidence
        if known.row_keys is not None:
            places = np.flatnonzero(known.labelled)
            inside = np.flatnonzero(places < len(self.keys))
            if len(inside) and (self._short_keys[places[inside]] == known.row_keys[inside]).all():
                return places[inside], inside
        if known.row_keys is None or known.rows_agree_by_chance:
            return np.empty(0, int), np.empty(0, int)
        distinct, first, counts = np.unique(known.row_keys, return_index=True, return_counts=True)
        # Copies may differ in their labels, and then only the table can tell which has which.
        is_told = np.isin(self._short_keys, distinct[counts == 1]) | ~np.isnan(self.y)
        here = np.flatnonzero(known.recognises(self.keys) & is_told)
        return here, first[np.searchsorted(distinct, self._short_keys[here])]

    @cached_property
    def _short_keys(self) -> Array:
        return self.fitted.head.evidence.shortened(self.keys)

    @cached_property
    def _is_learned(self) -> Array:
        known, is_labelled = self.fitted.head.evidence, ~np.isnan(self.y)
        if known.row_keys is None:
            return np.zeros(len(self.keys), bool)
        if not known.rows_agree_by_chance:
            return known.recognises(self.keys)
        # One equal row means nothing here, but a table of only such rows may be the training one.
        is_part = Counter(self._short_keys[is_labelled].tolist()) <= Counter(
            known.row_keys.tolist()
        )
        return np.isin(np.arange(len(self.keys)), self.training_rows[0]) | is_labelled & is_part

    def _sample(self, eligible: Array, use_labels: bool) -> Sample:
        labelled = eligible & ~np.isnan(self.y)
        use_labels = use_labels and labelled.sum() >= _MIN_LABELLED
        chosen = sample_rows(np.flatnonzero(labelled if use_labels else eligible), _MAX_ROWS)
        order = np.random.default_rng(0).permutation(len(chosen))
        rows = np.concatenate(self._chunks_at(chosen))[order]
        return Sample(rows, self._typed(self.y[chosen][order]) if use_labels else None)

    def _chunks_at(self, positions: Array) -> list[Array]:
        chunks = encoded_chunks(self.fitted.schema, self.X, self.fitted.chunk_rows)
        return list(rows_at(chunks, positions)) if len(positions) else []

    def _typed(self, y: Array) -> Array:
        return y.astype(int) if self.fitted.head.classes else y
