"""A name for each row that comes from its cells, so that it follows the row when a file changes.

Stored files of labels hold these keys: what a row's key is must never change.
"""

import hashlib
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.table import PANDAS_INDEX, FileTable, batch_rows, stacked
from blindfit.tables.frames import cells_of

# The key of the cells, their number, and the mark of any pictures.
PATTERN = re.compile(r"(k(\d+)-[0-9a-f]{16})(-[0-9a-f]{8})?")
_DIGITS = 16
_NO_PICTURE = f"-{hashlib.sha256().hexdigest()[:8]}"


@dataclass(frozen=True)
class Line:
    """A line of a file of labels. `row` is where its row was last seen, from 0."""

    key: str
    row: int | None
    label: str | None  # None for a row that was skipped
    excerpt: str = ""
    others: Mapping[str, str | None] = field(default_factory=dict)  # the id, paths, and notes


class KeyedRows:
    """The rows of `tables`, which run on from one to the next, known by their content.

    `cells` are those of the only table, if they have been read.
    """

    def __init__(
        self, tables: Sequence[FileTable], target: str | None, cells: pl.DataFrame | None = None
    ) -> None:
        self.tables, self._columns = tables, [key_columns(table, target) for table in tables]
        self.starts = list(accumulate((table.n_rows for table in tables), initial=0))
        self._cells = {} if cells is None else {0: cells.select(self._columns[0])}
        self._keys: dict[int, list[str]] = {}
        self._marks: dict[int, str] = {}

    def keys(self, rows: Sequence[int]) -> list[str]:
        """Of some rows of the first table."""
        table, columns = self.tables[0], self._columns[0]
        if table.is_sparse:
            return _sparse_keys(table.matrix(columns)[list(rows)])
        cells = self._cells[0][list(rows)] if self._cells else as_stored(table, columns, rows)
        return [key + self._mark(row) for key, row in zip(row_keys(cells), rows, strict=True)]

    def picture_cells(self, row: int) -> dict[str, str | None]:
        """What a line must hold, beside its key, to follow a picture that is renamed."""
        return {name: self._row(row)[name].cast(pl.String)[0] for name in self._pictures(row)}

    def locate(self, lines: Sequence[Line]) -> list[int | None]:
        """Each line's row, or None if that row has changed or gone. No row gets two lines."""
        parts = {i: m.groups("") for i, k in enumerate(lines) if (m := PATTERN.fullmatch(k.key))}
        wanted, copies = {key for key, _, _ in parts.values()}, defaultdict[str, list[int]](list)
        for width in {int(width) for _, width, _ in parts.values()}:
            for row, key in enumerate(self._all_keys(width)):
                if key in wanted:
                    copies[key].append(row)
        free = {key: dict.fromkeys(reversed(rows)) for key, rows in copies.items()}
        found: list[int | None] = [None] * len(lines)
        taken: set[int] = set()
        # Among identical rows a line keeps its own place; only then do others take what is left.
        for keeps_place in (True, False):
            for i, (key, _, _) in parts.items():
                rows, own = free.get(key, {}), lines[i].row
                while found[i] is None and (own in rows if keeps_place else rows):
                    row = own if keeps_place and own is not None else next(reversed(rows))
                    if not self.has_pictures_of(lines[i].key, row):
                        break
                    del rows[row]
                    if row not in taken:
                        found[i] = row
                        taken.add(row)
        moved = [i for i in parts if found[i] is None and lines[i].label is not None]
        moved = [i for i in moved if parts[i][2] not in ("", _NO_PICTURE)]
        by_mark = defaultdict[str, list[int]](list)
        for row in range(self.starts[-1] if moved else 0):
            by_mark[self._mark(row)].append(row)
        for i in moved:
            key, digits, mark = parts[i]
            for row in by_mark[mark]:
                if row not in taken and self._differs_in_paths(row, lines[i], key, int(digits)):
                    found[i] = row
                    taken.add(row)
                    break
        return found

    def has_pictures_of(self, key: str, row: int) -> bool:
        """True also if either has none."""
        match = PATTERN.fullmatch(key)
        return not (match and match[3]) or self._mark(row) in ("", match[3])

    def report_lost(self, file: FileTable, lost: Sequence[int], n_found: int, remedy: str) -> None:
        """Tell of the labels at the positions `lost` of `file`. If no other is left, refuse."""
        if lost:
            places = " or ".join(table.name for table in self.tables)
            problem = (
                f"{len(lost):,} label(s), the first in {file.place(lost[0])}, are for rows that "
                f"have changed or are not in {places}, and are not used. {remedy}"
            )
            if not n_found:
                raise InputError(problem)
            file.notices.append(problem)

    def _all_keys(self, width: int) -> list[str]:
        """On the first `width` columns."""
        if width not in self._keys:
            keys = self._keys[width] = []
            for at, (table, columns) in enumerate(zip(self.tables, self._columns, strict=True)):
                if table.is_sparse and not width:
                    keys += _sparse_keys(table.matrix(columns))
                elif table.is_sparse or not 0 < width <= len(columns):
                    keys += [""] * table.n_rows
                elif at in self._cells:
                    keys += row_keys(self._cells[at][:, :width])
                else:
                    for batch in _stored_batches(table, columns[:width]):
                        keys += row_keys(batch)
        return self._keys[width]

    def _row(self, row: int) -> pl.DataFrame:
        at = bisect(self.starts, row) - 1
        if at not in self._cells:
            self._cells[at] = as_stored(self.tables[at], self._columns[at])
        return self._cells[at].slice(row - self.starts[at], 1)

    def _pictures(self, row: int) -> list[str]:
        at = bisect(self.starts, row) - 1
        return [name for name in self.tables[at].pictures if name in self._columns[at]]

    def _mark(self, row: int) -> str:
        if not self._pictures(row):
            return ""
        if row not in self._marks:
            table = self.tables[bisect(self.starts, row) - 1]
            self._marks[row] = picture_mark(pictures(table, self._row(row), 0))
        return self._marks[row]

    def _differs_in_paths(self, row: int, line: Line, key: str, width: int) -> bool:
        """And in nothing else: one picture may stand in many rows, each with its own question."""
        cells = self._row(row)[:, :width]
        if not (names := [name for name in self._pictures(row) if name in cells]):
            return False
        if len(names) == cells.width:
            return True
        spellings = [[line.others.get(name) for name in names]]
        # A line without its path still shows it in the excerpt, or as the id.
        shown = [*line.others.values(), *line.excerpt.split(" · ")]
        spellings += [[path] for path in shown if len(names) == 1]
        earlier = (map(pl.Series, names, ([path] for path in paths)) for paths in spellings)
        return any(row_keys(cells.with_columns(*paths)) == [key] for paths in earlier)


def key_columns(table: FileTable, target: str | None) -> list[str]:
    aside = {target and table.get(target), table.row_index, PANDAS_INDEX}
    return [name for name in table.names if name not in aside]


def as_stored(
    table: FileTable, columns: list[str], rows: Sequence[int] | None = None
) -> pl.DataFrame:
    """The cells as the file has them, whatever `--na` says: of all rows, or `rows` in order."""
    if rows is None:
        return stacked(list(_stored_batches(table, columns)), table.name)
    wanted, parts, start = np.zeros(table.n_rows, bool), [], 0
    wanted[rows] = True
    for batch in _stored_batches(table, columns):
        parts.append(batch.filter(pl.Series(wanted[start : start + len(batch)])))
        start += len(batch)
    return stacked(parts, table.name)[np.searchsorted(np.flatnonzero(wanted), rows)]


def row_keys(cells: pl.DataFrame) -> list[str]:
    """Each key starts with its number of columns, so that it outlives columns added after them."""
    return [
        f"k{cells.width}-{hashlib.sha256(content).hexdigest()[:_DIGITS]}"
        for rows in cells.iter_slices(batch_rows(cells.width))
        for content in _contents(rows)
    ]


def pictures(table: FileTable, cells: pl.DataFrame, row: int) -> list[Path | None]:
    """The file for each image column; None where the cell is empty."""
    names = (cells[row, column] for column in cells.columns if column in table.pictures)
    return [table.picture(str(name)) if name and str(name).strip() else None for name in names]


def picture_mark(paths: list[Path | None]) -> str:
    """What follows the key of a row with pictures, since a file can change and keep its name."""
    digest = hashlib.sha256()
    for path in paths:
        if path and path.is_file():
            digest.update(path.read_bytes())
    return f"-{digest.hexdigest()[:8]}" if paths else ""


def _stored_batches(table: FileTable, columns: list[str]) -> Iterator[pl.DataFrame]:
    plain = copy(table)
    plain.options = replace(table.options, na=())
    return plain.batches(columns, text=columns)


def _sparse_keys(matrix: Any) -> list[str]:
    """Their number of columns is 0, since a sparse file's width depends on its other rows."""
    matrix = matrix.tocsr().sorted_indices()
    cells = _rounded(np.column_stack([matrix.indices, matrix.data]).astype(float))
    rows = np.split(cells, matrix.indptr[1:-1])
    return [f"k0-{hashlib.sha256(row.tobytes()).hexdigest()[:_DIGITS]}" for row in rows]


def _contents(rows: pl.DataFrame) -> Iterator[bytes]:
    """A row's numbers, then its other cells. Neither depends on the type of the whole column."""
    numbers, others = np.full((rows.width, rows.height), np.nan), []
    for position, column in enumerate(rows):
        if column.dtype.is_numeric():
            numbers[position] = column.cast(pl.Float64).to_numpy()
        elif column.dtype in (pl.List, pl.Array):
            others.append([_list_bytes(position, cell) for cell in cells_of(column)])
        else:
            text = _as_text(column)
            values = text.cast(pl.Float64, strict=False)
            if values.null_count() > text.null_count():
                values = text.str.replace(",", ".").cast(pl.Float64, strict=False)
                words = text.set(values.is_not_null(), None)
                others.append([_word_bytes(position, word) for word in words])
            numbers[position] = values.to_numpy()
    for own, *cells in zip(_rounded(numbers.T), *others, strict=True):
        yield b"".join([own.tobytes(), *cells])


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        column = pl.Series(
            [None if cell is None else str(cell) for cell in column], dtype=pl.String
        )
    return column.str.strip_chars()


def _word_bytes(position: int, word: str | None) -> bytes:
    if not word:
        return b""
    word = word.lower() if word.lower() in ("true", "false") else word.replace("\r\n", "\n")
    return f"\0{position}\0{word}".encode()


def _list_bytes(position: int, cell: Any) -> bytes:
    if cell is None or cell.dtype.kind not in "biuf":
        return _word_bytes(position, None if cell is None else str(cell.tolist()))
    return f"\0{position}\0".encode() + _rounded(cell.astype(float)).tobytes()


def _rounded(numbers: Array) -> Array:
    """Fractions keep about seven digits, since a spreadsheet saves fewer than Python does."""
    with np.errstate(over="ignore"):
        rounded = np.where(numbers == np.trunc(numbers), numbers, numbers.astype(np.float32)) + 0.0
    rounded[np.isnan(rounded)] = np.nan
    return np.ascontiguousarray(rounded, "<f8")
