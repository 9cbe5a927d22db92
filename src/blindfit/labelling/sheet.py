"""The sheet that `suggest` writes: what names each row, an empty label, and the user's columns."""

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.io.table import Table, stacked
from blindfit.labelling.label_files import FILE_COLUMN, ROW_COLUMN

_MOST_COLUMNS = 50
_LONGEST_CELL = 10_000  # A worksheet's cell holds 32,767 characters.


def labelling_sheet(table: Table, rows: Array, id_column: str | None, target: str) -> pl.DataFrame:
    """For the positions `rows`, in their order. Notices go to `table.notices`."""
    if id_column:
        sheet = table.read([id_column], id_column=id_column)[rows]
    else:
        sheet = pl.DataFrame({FILE_COLUMN: table.name, ROW_COLUMN: rows + 1})
    sheet = sheet.with_columns(pl.lit(None, pl.String).alias(target))
    names = [name for name in table.names if name not in (id_column, target)]
    if table.is_sparse or not names:
        return sheet
    shown = _readable(_cells(table, rows, names))
    if hidden := len(names) - len(shown):
        table.notices.append(
            f"The sheet leaves out {hidden:,} column(s) that nobody would read. It shows at most "
            f"{_MOST_COLUMNS}, no lists, and of a wider table only the words."
        )
    taken = {name.casefold() for name in sheet.columns}
    for column in shown:
        name = column.name
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        sheet = sheet.with_columns(_shortened(column).alias(name))
    return sheet


def _cells(table: Table, rows: Array, names: list[str]) -> pl.DataFrame:
    """As they are spelled, so that 007 stays 007."""
    wanted, parts, start = np.zeros(table.n_rows, bool), [], 0
    wanted[rows] = True
    for batch in table.batches(names, text=names):
        parts.append(batch.filter(pl.Series(wanted[start : start + len(batch)])))
        start += len(batch)
    return stacked(parts, table.name)[np.searchsorted(np.sort(rows), rows)]


def _readable(cells: pl.DataFrame) -> list[pl.Series]:
    columns = [
        c for c in cells if not c.dtype.is_nested() and c.dtype not in (pl.Binary, pl.Object)
    ]
    if len(columns) > _MOST_COLUMNS:
        columns = [column for column in columns if _holds_words(column)]
    return columns[:_MOST_COLUMNS]


def _holds_words(column: pl.Series) -> bool:
    """Two letters in a row: a number has at most an exponent's, unless it is missing."""
    text = column.cast(pl.String).str.replace(r"(?i)^(na|nan|null|none|-?inf)$", "")
    return bool(text.str.contains(r"\p{L}\p{L}").any())


def _shortened(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    is_long = (column.str.len_chars() > _LONGEST_CELL).fill_null(False)
    return (column.str.slice(0, _LONGEST_CELL) + "…").zip_with(is_long, column)
