"""Deciding each column's kind from the training rows."""

from collections import Counter
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.cells import (
    CellError,
    as_level,
    as_number,
    as_seconds,
    is_missing,
    is_spelled_missing,
    shown,
)
from blindfit.tables.columns import Column, as_objects, distinct, is_list
from blindfit.tables.frames import Frame, SparseFrame
from blindfit.tables.limits import MAX_LEVELS, check_width
from blindfit.tables.schema import Schema, match_names

# With fewer rows, values are all different, or run 1..n, by chance.
_MIN_ROWS_FOR_ID = 10

_EMPTY = "empty in every labelled row"
_TEXT_ID = "an id (text that differs in every row)"
_ROW_NUMBER = "an id (it numbers the rows)"


def infer_schema(
    frame: Frame, labelled: Array, categorical_features: Any = None
) -> tuple[Schema, list[str]]:
    """The schema, and notices about the choices made. Levels come from the labelled rows."""
    names = frame.names or tuple(f"x{i}" for i in range(frame.shape[1]))
    declared = _declared(categorical_features, names)
    columns: list[Column] = []
    left_out: dict[int, str] = {}
    shuffled_ids: list[int] = []
    notices: list[str] = []
    for i, name in enumerate(names):
        if isinstance(frame, SparseFrame) and i not in declared:
            columns.append(Column(name))
            continue
        cells = frame.cells(i)
        category = i in declared or frame.is_declared_category(i)
        column = _infer_column(name, cells, labelled, category, notices)
        columns.append(column)
        known = cells[labelled]
        if _is_empty(known, column):
            left_out[i] = _EMPTY
        elif column.kind == "category" and i not in declared and _is_unique(known):
            left_out[i] = _TEXT_ID
        elif column.kind == "number" and (run := _row_numbers(column, cells, known)) is not None:
            if (np.diff(run) == 1).all():
                left_out[i] = _ROW_NUMBER
            else:
                shuffled_ids.append(i)
    # One shuffled run is an id; several are ranks.
    if len(shuffled_ids) == 1:
        left_out[shuffled_ids[0]] = _ROW_NUMBER
    if len(left_out) == len(names):
        left_out = {}
    for reason in dict.fromkeys(left_out.values()):
        which = [repr(names[i]) for i in left_out if left_out[i] == reason]
        more = f" and {len(which) - 5:,} more" if len(which) > 5 else ""
        notices.append(f"Left out as {reason}: {', '.join(which[:5])}{more}.")
    for i in left_out:
        columns[i] = Column(names[i], "ignored")
    check_width(sum(column.width for column in columns), "X, with its lists expanded,")
    return Schema(tuple(columns), named=frame.names is not None), notices


def _declared(features: Any, names: tuple[str, ...]) -> set[int]:
    if features is None:
        return set()
    items = [features] if np.ndim(features) == 0 else list(features)
    if len(items) == len(names) and all(isinstance(item, bool | np.bool_) for item in items):
        return {i for i, item in enumerate(items) if item}
    positions = set()
    for item in items:
        is_position = isinstance(item, int | np.integer) and not isinstance(item, bool)
        if is_position and -len(names) <= item < len(names):
            position: int | None = int(item) % len(names)
        else:
            position = match_names([str(item)], names)[0]
        if position is None:
            raise InputError(
                f"categorical_features holds {shown(item)}, which is not a column of X. Give "
                f"names, positions below {len(names)}, or one true or false for each column."
            )
        positions.add(position)
    return positions


def _infer_column(
    name: str, cells: Array, labelled: Array, category: bool, notices: list[str]
) -> Column:
    if cells.ndim > 1:
        return Column(name, "list", length=cells.shape[1])
    if not category and cells.dtype.kind in "biufmM":
        return Column(name, "date" if cells.dtype.kind == "M" else "number")
    values = as_objects(cells)
    if is_list(next((value for value in values if not is_missing(value)), None)):
        lengths = Counter(len(value) for value in values if is_list(value) and len(value))
        if not lengths:
            raise CellError(name, 0, "every list is empty. Drop the column.")
        return Column(name, "list", length=lengths.most_common(1)[0][0])
    present = {value for value in distinct(name, values) if not is_spelled_missing(value)}
    # Beside no number at all, "none" and "-" are words.
    words = not present and len(set(map(as_level, values)) - {None}) > 1
    if not category and not words:
        if _reads_as(as_number, "numbers", name, values, present, notices):
            return Column(name)
        if _reads_as(as_seconds, "dates", name, values, present, notices):
            return Column(name, "date")
    counts = Counter(map(as_level, as_objects(cells[labelled])))
    counts.pop(None, None)
    levels = sorted(map(str, counts), key=lambda level: (-counts[level], level))
    if len(levels) > MAX_LEVELS and len(levels) < counts.total():
        notices.append(
            f"Column {name!r} has {len(levels):,} categories. The commonest {MAX_LEVELS:,} are "
            "kept and the rest are treated as unknown."
        )
    elif 20 < len(levels) < counts.total() < 2 * len(levels):
        notices.append(
            f"Column {name!r} is read as {len(levels):,} categories, most of them seen once, such "
            f"as {shown(levels[-1])}. If it holds numbers, remove their units; if ids, drop it."
        )
    return Column(name, "category" if levels else "number", tuple(sorted(levels[:MAX_LEVELS])))


def _reads_as(
    read: Any, noun: str, name: str, values: list[Any], present: set[Any], notices: list[str]
) -> bool:
    """Whether every cell reads as a number (or date). A few that do not are refused."""
    words = {value for value in present if read(value) is None}
    if not words or len(words) == len(present):
        return not words
    rows = [row for row, value in enumerate(values) if value in words]
    n_present = sum(value in present for value in values)
    if not are_strays(len(rows), n_present, len(present) - len(words)):
        notices.append(
            f"Column {name!r} mixes {noun} with words such as {shown(values[rows[0]])}, so it is "
            "read as categories. If the words mean missing, empty those cells or give --na."
        )
        return False
    problem = (
        f"{shown(values[rows[0]])} stands among {noun}. Correct the cell, declare the word missing "
        "(--na), or declare the column categorical (--categorical, or categorical_features)."
    )
    raise CellError(name, rows[0], problem)


def are_strays(n_words: int, n_cells: int, n_different_values: int) -> bool:
    """Whether words among values are slips. In codes such as 1, 2, 3, "4+" they are levels."""
    few_codes = n_different_values <= 10 and n_words > max(2, 0.02 * n_cells)
    return not few_codes and 2 * n_words < n_cells


def _is_empty(known: Array, column: Column) -> bool:
    if column.kind in ("list", "category"):
        return False
    if known.dtype.kind in "fmM":
        return bool(np.isnan(known).all())
    return all(map(is_spelled_missing, known))


def _is_unique(known: Array) -> bool:
    levels = set(map(as_level, as_objects(known))) - {None}
    return len(levels) == len(known) >= _MIN_ROWS_FOR_ID


def _row_numbers(column: Column, cells: Array, known: Array) -> Array | None:
    """The column's values, if they are 0..n-1 or 1..n over all rows or the labelled ones."""
    first = as_number(known[0])
    if first is None or not first.is_integer() or not 0 <= first <= len(cells):
        return None
    for part in (cells, known):
        values = column.encode(part)[:, 0].astype(np.float64)
        start = values.min()
        spans_rows = start in (0, 1) and values.max() == start + len(values) - 1
        if spans_rows and len(values) >= _MIN_ROWS_FOR_ID and (np.diff(np.sort(values)) == 1).all():
            return values
    return None
