"""A name for each row that comes from its cells, so that it follows the row when a file changes.

Stored files of labels hold these keys: what a row's key is must never change.
"""

import hashlib
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.io.table import Table, batch_rows
from blindfit.tables.frames import cells_of

PATTERN = r"k(\d+)-[0-9a-f]{16}"
_DIGITS = 16


def key_columns(table: Table, target: str | None) -> list[str]:
    aside = {target and table.get(target), table.row_index, "__index_level_0__"}
    return [name for name in table.names if name not in aside]


def as_stored(table: Table, columns: list[str]) -> pl.DataFrame:
    """The cells as the file has them, whatever `--na` says."""
    plain = copy(table)
    plain.options = replace(table.options, na=())
    return plain.read(columns, text=columns)


def row_keys(cells: pl.DataFrame) -> list[str]:
    """Each key starts with its number of columns, so that it outlives columns added after them."""
    return [
        f"k{cells.width}-{hashlib.sha256(content).hexdigest()[:_DIGITS]}"
        for rows in cells.iter_slices(batch_rows(cells.width))
        for content in _contents(rows)
    ]


def pictures(table: Table, cells: pl.DataFrame, row: int) -> list[Path | None]:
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
