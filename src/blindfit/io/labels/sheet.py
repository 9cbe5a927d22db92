"""The sheet that `suggest` writes, and how its lines find their rows again."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.labels.conflicts import disputed, marks_of
from blindfit.io.labels.row_keys import KeyedRows, Line, as_stored, key_columns
from blindfit.io.labels.target_column import AT_RANDOM, OVERRULES, LabelCell, read_labels, seen_text
from blindfit.io.reading import open_table
from blindfit.io.table import FileTable, ReadOptions
from blindfit.tables.cells import as_level

# Where a row was, if there is no id.
FILE_COLUMN, ROW_COLUMN = "file", "row"
# Not the name that the page's file has: here an empty label says nothing, and none overrules.
KEY = "blindfit_row_key"
_MOST_COLUMNS = 50
_MOST_SEARCHES = 100  # Each goes through the whole table.
_REMEDY = "Give the rows that the sheet was made from, as the training file or with --unlabeled."

_LONGEST_CELL = 10_000  # A worksheet's cell holds 32,767 characters.
_DATE = r"^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:[ T](\d{1,2}):(\d\d).*)?$"
_LONGEST_EXACT = 1e11  # A spreadsheet saves a longer number as 1.23457E+11.


def labelling_sheet(
    table: FileTable,
    rows: Array,
    id_column: str | None,
    target: str,
    at_random: bool | None,
    labels: Sequence[LabelCell | None],
    hints: Sequence[str] = (),
) -> pl.DataFrame:
    """For the positions `rows`, in their order, with such of the table's `labels` as they have.

    `at_random` says how the rows were picked. The columns of `hints` are left out, since they
    would sway the labels that are to judge them. Notices go to `table.notices`.
    """
    if id_column:
        sheet = table.read([id_column], id_column=id_column)[rows]
    else:
        sheet = pl.DataFrame({FILE_COLUMN: table.name, ROW_COLUMN: rows + 1})
    known = [None if disputed(labels[row]) else labels[row] for row in rows]
    sheet = sheet.with_columns(
        pl.Series(target, [k and as_level(k.given) for k in known], pl.String)
    )
    names = [name for name in table.names if name not in (id_column, target, *hints)]
    names = [] if table.is_sparse else names
    shown = _readable(as_stored(table, names, rows.tolist())) if names else []
    if hidden := len(names) - len(shown):
        table.notices.append(
            f"The sheet omits {hidden:,} column(s). It shows at most {_MOST_COLUMNS} and no lists, "
            "and of a wider table only the columns with words."
        )
    titles = _titles([column.name for column in shown], [*sheet.columns, AT_RANDOM, OVERRULES, KEY])
    sheet = sheet.with_columns(shortened(column).alias(titles[column.name]) for column in shown)
    if at_random is not None:
        sheet = sheet.with_columns(pl.lit("yes" if at_random else "no").alias(AT_RANDOM))
    if any(known):  # A label that was copied is no second opinion.
        sheet = sheet.with_columns(pl.Series(OVERRULES, [seen_text(marks_of(k)) for k in known]))
    return sheet.with_columns(pl.Series(KEY, KeyedRows([table], target).keys(rows.tolist())))


def is_unfilled(path: Path, table: FileTable, target: str) -> bool:
    """Whether the file only shows rows of `table`: labels may be typed into any column or tab."""
    try:
        file = open_table(path, ReadOptions(header=True, skip=0, units=False, footer=False))
    except InputError:
        return False
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as book:
            if sum(name.startswith("xl/worksheets/sheet") for name in book.namelist()) != 1:
                return False
    own = [*(file.names[:2] if names_places(file) else ()), target, AT_RANDOM, KEY]
    if target not in file.names[1:3] or any(read_labels(file, target)):
        return False
    shown = ShownCells(file, [table], [_titles(_known_columns(table, [target]), own)])
    others = set(file.names) - {*own, *shown.columns, table.row_index}
    return not others and all(map(shown.rows_like, range(file.n_rows)))


def names_places(file: FileTable) -> bool:
    return file.names[:2] == [FILE_COLUMN, ROW_COLUMN]


def find_rows(
    file: FileTable,
    targets: Sequence[str],
    labelled: Sequence[bool],
    tables: Sequence[FileTable],
    id_column: str | None,
    strict: bool,
) -> list[int | None]:
    """Each line's row among `tables`: by its key, or else by the cells that it shows.

    The columns of `targets` may have been filled in, so they tell nothing about a row.
    If `strict` and there is no id to fall back on, labels without a row are reported.
    """
    own = file.names[: 3 if names_places(file) else 2]  # The last is the column to fill in.
    keyed = KeyedRows(tables, own[-1])
    places = _places(file, keyed)
    rows = _by_key(file, keyed, places)
    lost = [i for i, row in enumerate(rows) if row is None and labelled[i]]
    if id_column or not lost:
        return rows
    taken_titles = [*(own[:2] if names_places(file) else ()), targets[0], KEY]
    titles = [_titles(_known_columns(table, targets), taken_titles) for table in tables]
    shown = ShownCells(file, tables, titles)
    if KEY not in file.names and not shown.columns:
        file.notices.append(
            f"{file.name} shows no cells to know its rows by, so they are taken by their numbers. "
            "That is wrong if the table has since been sorted, or has lost or gained rows."
        )
        rows = places
    elif KEY not in file.names and shown.are_at(places, lost):
        rows = places
    elif KEY not in file.names or shown.are_whole:
        # A key no longer fits once columns are removed or put in another order.
        taken, keys = set(rows), _keys(file)
        for i in lost:
            alike = [row for row in shown.rows_like(i) if row not in taken or row == places[i]]
            alike = [row for row in alike if keyed.has_pictures_of(keys[i], row)]
            if len(alike) > 1 and not shown.are_whole:
                raise InputError(
                    f"{file.place(i)}: the table has changed since the sheet was made, and "
                    f"{len(alike):,} of its rows have the cells that this line shows. {_REMEDY}"
                )
            rows[i] = places[i] if places[i] in alike else next(iter(alike), None)
            taken.add(rows[i])
    lost = [i for i in lost if rows[i] is None]
    if strict:
        keyed.report_lost(file, lost, sum(labelled) - len(lost), _REMEDY)
    return rows


def check_ids(
    file: FileTable,
    targets: Sequence[str],
    rows: Mapping[int, int],
    tables: Sequence[FileTable],
    id_column: str,
) -> None:
    """`rows` is where the ids alone lead some lines. Refuse if the table was numbered anew.

    Cells that differ do not prove that, since they may have been corrected or rescaled. Cells that
    stand under another id do.
    """
    is_sheet = file.names[1] == targets[0] and 2 < len(file.names) <= _MOST_COLUMNS + 4
    if not rows or not is_sheet:
        return
    aside = [*targets, id_column]
    titles = [_titles(_known_columns(table, aside), [*file.names[:2], KEY]) for table in tables]
    cells, lines = ShownCells(file, tables, titles), np.array(list(rows))
    if KEY not in file.names and not cells.are_whole:
        return
    for line in lines[cells.mostly_differ(lines, np.array(list(rows.values())))][:_MOST_SEARCHES]:
        if len(cells.rows_like(line)) == 1:
            raise InputError(
                f"{file.place(line)}: the row that this line shows now has another {id_column!r}, "
                f"so the labels would go to the wrong rows. {_REMEDY} If the ids are right, keep "
                "only the sheet's first two columns."
            )
    if KEY in file.names:
        file.notices.append(
            f"{len(rows):,} labelled row(s) have changed since {file.name} was made. They are "
            f"known by {id_column!r} alone, so check that it is still the same table."
        )


def _known_columns(table: FileTable, targets: Sequence[str]) -> list[str]:
    aside = set(map(table.get, targets))
    return [name for name in key_columns(table, None) if name not in aside]


def _keys(file: FileTable) -> list[str]:
    if KEY not in file.names:
        return [""] * file.n_rows
    return [key or "" for key in as_stored(file, [KEY])[KEY].cast(pl.String)]


def _by_key(file: FileTable, keyed: KeyedRows, places: list[int | None]) -> list[int | None]:
    pictures = [name for name in keyed.tables[0].pictures if name in file.names]
    cells = as_stored(file, pictures).cast(pl.String).to_dicts() if pictures else [{}] * file.n_rows
    pairs = list(zip(_keys(file), places, strict=True))
    # A line that is there twice, as when two people's sheets are stacked, means one row.
    lines = {pair: Line(*pair, "", "", row) for pair, row in zip(pairs, cells, strict=True)}
    rows = dict(zip(lines, keyed.locate(list(lines.values())), strict=True))
    return [rows[pair] for pair in pairs]


def _places(file: FileTable, keyed: KeyedRows) -> list[int | None]:
    """The row that each line names by file and number, if there is such a row."""
    if not names_places(file):
        return [None] * file.n_rows
    tables, places = keyed.tables, []
    for cells in as_stored(file, [FILE_COLUMN, ROW_COLUMN]).rows():
        name, number = (as_level(cell) or "" for cell in cells)
        name, row = name.removeprefix("'"), int(number) - 1 if number.isdecimal() else -1
        found = [i for i, table in enumerate(tables) if table.name == name] or [
            i for i, table in enumerate(tables) if Path(table.name).name == Path(name).name
        ]
        is_there = len(found) == 1 and 0 <= row < tables[found[0]].n_rows
        places.append(keyed.starts[found[0]] + row if is_there else None)
    return places


def _titles(names: Sequence[str], own: Sequence[str]) -> dict[str, str]:
    """What the table's columns are called in a sheet, beside the sheet's own."""
    titles, taken = {}, {name.casefold() for name in own}
    for name in names:
        title = name
        while title.casefold() in taken:
            title += "_"
        taken.add(title.casefold())
        titles[name] = title
    return titles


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


class ShownCells:
    """Knows rows by the cells that a sheet shows, which a spreadsheet may have respelled.

    `titles` gives, for each table, what its columns would be called in the sheet.

    Attributes:
        columns: The sheet's columns that come from a table.
        are_whole: Whether they are all of a table's, so that rows which agree in them are copies.
    """

    def __init__(
        self, sheet: FileTable, tables: Sequence[FileTable], titles: Sequence[Mapping[str, str]]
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
