"""Knowing a sheet's rows by the cells that it shows, which a spreadsheet may have respelled."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.io.table import Table
from blindfit.labelling.row_keys import as_stored

_LONGEST_CELL = 10_000  # A worksheet's cell holds 32,767 characters.
_DATE = r"^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:[ T](\d{1,2}):(\d\d).*)?$"
_LONGEST_EXACT = 1e11  # A spreadsheet saves a longer number as 1.23457E+11.


class ShownCells:
    """`titles` gives, for each table, what its columns would be called in the sheet.

    Attributes:
        columns: The sheet's columns that come from a table.
        are_whole: Whether they are all of a table's, so that rows which agree in them are copies.
    """

    def __init__(
        self, sheet: Table, tables: Sequence[Table], titles: Sequence[Mapping[str, str]]
    ) -> None:
        present = {name.removeprefix("'").casefold(): name for name in sheet.names}
        shared = [
            {name: present[t.casefold()] for name, t in own.items() if t.casefold() in present}
            for own in titles
        ]
        self.columns = list(dict.fromkeys(title for own in shared for title in own.values()))
        self.are_whole = any(len(a) == len(b) for a, b in zip(shared, titles, strict=True))
        # Of each column: the sheet's cells, then those of the tables' rows.
        self._cells: list[tuple[Array, Array]] = []
        self._n_lines, self._n_rows = sheet.n_rows, sum(table.n_rows for table in tables)
        if not self.columns:
            return
        frames = [as_stored(sheet, self.columns)]
        for table, own in zip(tables, shared, strict=True):
            is_read = own and not table.is_sparse
            absent = pl.DataFrame({self.columns[0]: pl.repeat(None, table.n_rows, eager=True)})
            frames.append(as_stored(table, list(own)).rename(own) if is_read else absent)
        frames = [frame.select(pl.all().cast(pl.String, strict=False)) for frame in frames]
        self._cells = list(map(_comparable, pl.concat(frames, how="diagonal")))

    def are_at(self, rows: Sequence[int | None], needed: Sequence[int]) -> bool:
        """Whether every line shows the row that is given for it, and those `needed` have one."""
        return all(rows[i] is not None for i in needed) and all(
            self._agreeing(i, np.array([row])) for i, row in enumerate(rows) if row is not None
        )

    def rows_like(self, line: int) -> list[int]:
        return self._agreeing(line, np.arange(self._n_rows))

    def mostly_differ(self, lines: Array, rows: Array) -> Array:
        """For each line, whether its row differs from it in over half of the cells."""
        agreeing = np.zeros(len(lines))
        for cells in self._cells:
            agreeing += _agree(*cells, lines, rows + self._n_lines)
        return agreeing < len(self._cells) / 2

    def _agreeing(self, line: int, rows: Array) -> list[int]:
        rows = rows + self._n_lines
        for cells in self._cells:
            rows = rows[_agree(*cells, line, rows)]
        return list((rows - self._n_lines).tolist())


def _agree(numbers: Array, words: Array, lines: Array | int, rows: Array) -> Array:
    shown, own = numbers[lines], numbers[rows]
    is_exact = (own == np.trunc(own)) & (abs(own) < _LONGEST_EXACT)
    is_near = (own == shown) | (np.isclose(own, shown, 1e-5, 0) & ~is_exact)
    return np.asarray(np.where(np.isnan(shown), words[rows] == words[lines], is_near))


def shortened(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    is_long = (column.str.len_chars() > _LONGEST_CELL).fill_null(False)
    return (column.str.slice(0, _LONGEST_CELL) + "…").zip_with(is_long, column)


def _comparable(column: pl.Series) -> tuple[Array, Array]:
    """Each cell as a number or NaN, and as a code that its other spellings share."""
    text = column.fill_null("").str.strip_prefix("'").str.slice(0, _LONGEST_CELL - 1)
    text = text.str.replace_all(r"\s+", " ").str.strip_chars().str.to_lowercase()
    text = text.str.replace(r"^(na|nan|null|none|n/a)$", "")
    numbers = text.str.strip_suffix("%").str.replace(",", ".").cast(pl.Float64, strict=False)
    # The day, month and year may come back in another order, and without century or seconds.
    parts = [text.str.extract(_DATE, i).cast(pl.Int64, strict=False) % 100 for i in range(1, 6)]
    day = pl.concat_list(parts[:3]).list.sort().cast(pl.List(pl.String)).list.join("-")
    minute = (parts[3] * 60 + parts[4]).fill_null(0)
    words = pl.when(parts[0].is_null()).then(text).otherwise(pl.format("{} {}", day, minute))
    return numbers.to_numpy(), pl.select(words).to_series().rank("dense").to_numpy()
