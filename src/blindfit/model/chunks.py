"""A user's table as encoded pieces, so that memory does not grow with its rows."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning
from blindfit.findings.notices import unknown_category
from blindfit.tables.cells import CellError
from blindfit.tables.frames import Batches, Frame
from blindfit.tables.schema import Schema

_SLICE_CELLS, _SLICE_ROWS = 2**22, 2**16


@dataclass
class _Tally:
    n_rows: int = 0
    schema: Schema | None = None
    unknown: Counter[tuple[str, str]] = field(default_factory=Counter)


_TALLY: ContextVar[_Tally | None] = ContextVar("tally", default=None)


@contextmanager
def as_one_table() -> Iterator[None]:
    """Count unknown levels over all the tables encoded inside, and warn of them at the end."""
    token = _TALLY.set(tally := _Tally())
    try:
        yield
    finally:
        _TALLY.reset(token)
    if tally.schema:
        _warn_of_unknown_levels(tally.schema, tally.unknown, tally.n_rows)


def encoded_chunks(schema: Schema, X: Any, chunk_rows: int) -> Iterator[Array]:
    """Float64 matrices of at most `chunk_rows` rows. A table with no rows gives one, empty."""
    done = 0
    unknown: Counter[tuple[str, str]] = Counter()
    for piece in _slices(X, min(_SLICE_ROWS, _SLICE_CELLS // len(schema.feature_names) + 1)):
        try:
            rows = schema.encode(piece, unknown)
        except CellError as error:
            raise type(error)(error.column, done + error.row, error.problem) from None
        for start in range(0, len(rows), chunk_rows):
            yield np.ascontiguousarray(rows[start : start + chunk_rows], float)
        done += len(rows)
    if (tally := _TALLY.get()) is not None:
        tally.schema = schema
        tally.n_rows += done
        tally.unknown += unknown
    elif unknown:
        _warn_of_unknown_levels(schema, unknown, done)
    if not done:
        yield np.empty((0, len(schema.feature_names)))


def rows_at(chunks: Iterator[Array], positions: Array) -> Iterator[Array]:
    """The chunks, cut down to the rows at the sorted `positions` of the whole table."""
    start = 0
    for rows in chunks:
        low, high = np.searchsorted(positions, [start, start + len(rows)])
        if high > low:
            yield rows[positions[low:high] - start]
        start += len(rows)


def _warn_of_unknown_levels(schema: Schema, unknown: Counter[tuple[str, str]], n_rows: int) -> None:
    columns: dict[str, Counter[str]] = {}
    shares = {column.name: column.rare_share for column in schema.columns}
    for (name, level), count in unknown.items():
        # It may be one of the rare levels that training had, unless it is far commoner.
        if not shares.get(name) or count > 5 + 2 * shares[name] * n_rows:
            columns.setdefault(name, Counter())[level] = count
    for name, levels in list(columns.items())[:5]:
        warnings.warn(
            unknown_category(name, levels.total(), n_rows, levels.most_common(1)[0][0]),
            BlindfitWarning,
            stacklevel=5,
        )


def _slices(X: Any, step: int) -> Iterator[Any]:
    X = X.data if isinstance(X, Frame) else X
    shape: Any = getattr(X, "shape", ())
    if isinstance(X, Batches):
        yield from (piece for batch in X.read() for piece in _slices(batch, step))
    elif len(shape) != 2 or shape[0] <= step:
        yield X
    else:
        rows = X.tocsr() if hasattr(X, "tocsr") else getattr(X, "iloc", X)
        for start in range(0, shape[0], step):
            yield rows[start : start + step]
