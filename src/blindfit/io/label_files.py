"""Joining files of labels to the rows that they describe."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from blindfit.errors import InputError
from blindfit.io.layout import GridTable
from blindfit.io.reading import open_table
from blindfit.io.table import TRANSPOSE, ReadOptions, Table
from blindfit.io.targets import Label, read_labels
from blindfit.tables.cells import as_level, shown

# Which table (the training files come first, then the unlabelled ones), and which of its rows.
Address = tuple[int, int]

# The columns that name a row where there is no id.
FILE_COLUMN, ROW_COLUMN = "file", "row"


def open_labels(source: str, options: ReadOptions, expected: Sequence[str]) -> Table:
    """The options that describe the layout of the training file do not apply to it."""
    options = replace(
        options, format=None, sheet=None, skip=None, units=None, footer=None, transpose=False
    )
    file = open_table(source, options, expected)
    # MATLAB has no vectors, and stores one as a row.
    is_row = file.n_rows == 1 and len(file.names) > 2 and not file.has_header
    return open_table(source, replace(options, transpose=True), expected) if is_row else file


def label_column(file: Table, target: str | None, id_column: str | None) -> str:
    """The column named `target`, or else the only one that can hold the labels."""
    if target is not None and file.has_header and (found := file.get(target)):
        return found
    keys = {_id_column(file, id_column), file.row_index}
    keys |= {FILE_COLUMN, ROW_COLUMN} if _names_rows(file) else set()
    others = [name for name in file.names if name not in keys]
    if len(others) == 1:
        return others[0]
    if target is not None:
        return file.find(target, "--target")
    raise InputError(
        f"{file.name} has {len(others)} columns that could hold the labels. Name one with "
        "--target, and with --id the column that says which row each belongs to."
    )


def join_labels(
    labels: dict[Address, Label],
    file: Table,
    column: str,
    tables: Sequence[Table],
    n_training: int,
    id_column: str | None,
    strict: bool = True,
) -> None:
    """Add the file's labels to `labels`: by id, else by file and row, else by position.

    A label for a row that is in none of the tables is refused if `strict`, and otherwise skipped.
    """
    found = read_labels(file, column)
    key = _id_column(file, id_column)
    if _names_rows(file) and key is None:
        pairs = _by_file_and_row(file, found, tables, strict)
    elif id_column is not None and len(file.names) > 1:
        pairs = _by_id(file, key or file.find(id_column, "--id"), found, tables, id_column, strict)
    else:
        pairs = _by_position(file, column, found, tables[:n_training])
    for address, label in pairs:
        earlier = labels.setdefault(address, label)
        if not earlier.agrees_with(label):
            raise label.error(
                f"conflicts with {shown(earlier.given)} for the same row in "
                f"{earlier.table.place(earlier.row)}. Keep one of them."
            )


def _id_column(file: Table, id_column: str | None) -> str | None:
    if id_column is None or len(file.names) == 1:
        return None
    return file.get(id_column) if file.has_header else file.names[0]


def _names_rows(file: Table) -> bool:
    return file.names[:2] == [FILE_COLUMN, ROW_COLUMN]


def _ids(table: Table, column: str) -> list[str | None]:
    return list(map(as_level, table.read([column], id_column=column).to_series().to_list()))


def _by_id(
    file: Table,
    key: str,
    found: list[Label | None],
    tables: Sequence[Table],
    id_column: str,
    strict: bool,
) -> Iterator[tuple[Address, Label]]:
    rows: dict[str | None, list[Address]] = {}
    for index, table in enumerate(tables):
        own = defaultdict(list)
        column = table.get(id_column)
        for row, name in enumerate(_ids(table, column) if column else []):
            own[name].append((index, row))
        # An id that is in several files means its rows in the first.
        rows = own | rows
    rows.pop(None, None)
    for row, (name, label) in enumerate(zip(_ids(file, key), found, strict=True)):
        # The apostrophe is the one that kept a spreadsheet from running the id as a formula.
        addresses = rows.get(name) or rows.get((name or "").removeprefix("'"))
        if strict and label and not addresses:
            places = " or ".join(table.name for table in tables)
            raise InputError(
                f"{file.place(row)}: the id {shown(name or '')} is not in column {id_column!r} of "
                f"{places}. Correct it, remove the row, or give its file with --unlabeled."
                + TRANSPOSE
                * (name in tables[0].names)
            )
        if label and addresses:
            yield from ((address, label) for address in addresses)


def _by_file_and_row(
    file: Table, found: list[Label | None], tables: Sequence[Table], strict: bool
) -> Iterator[tuple[Address, Label]]:
    places = zip(_ids(file, FILE_COLUMN), _ids(file, ROW_COLUMN), found, strict=True)
    for row, (name, number, label) in enumerate(places):
        if label is None:
            continue
        name = (name or "").removeprefix("'")
        matches = [i for i, table in enumerate(tables) if table.name == name] or [
            i for i, table in enumerate(tables) if Path(table.name).name == Path(name).name
        ]
        position = int(number) - 1 if number and number.isdecimal() else -1
        if not (matches or strict):
            continue
        if len(matches) != 1 or not 0 <= position < tables[matches[0]].n_rows:
            raise InputError(
                f"{file.place(row)}: row {number} of {name!r} is not among the rows given. "
                "Give that file, once, as the training file or with --unlabeled."
            )
        yield (matches[0], position), label


def _by_position(
    file: Table, column: str, found: list[Label | None], tables: Sequence[Table]
) -> Iterator[tuple[Address, Label]]:
    addresses = [(index, row) for index, t in enumerate(tables) for row in range(t.n_rows)]
    rows = list(range(file.n_rows))
    if file.n_rows != len(addresses):
        rows = _rows_among_blank_lines(file, len(addresses))
    if not rows:
        raise InputError(
            f"{file.name} has {file.n_rows:,} rows and {' with '.join(t.name for t in tables)} has "
            f"{len(addresses):,}, so the labels cannot be matched by position."
            + (
                TRANSPOSE
                if len(tables[0].names) - file.n_rows in (0, 1)
                else " Give one for each row, or join them with --id."
            )
        )
    shared = [n for n in file.names if n != column and all(n in t.names for t in tables)]
    for name in shared[:1] if file.has_header else ():
        pairs = zip(_ids(file, name), (i for t in tables for i in _ids(t, name)), strict=True)
        if (row := next((i for i, (a, b) in enumerate(pairs) if a != b), None)) is not None:
            other = tables[addresses[row][0]].place(addresses[row][1])
            raise InputError(
                f"{file.place(row)}: column {name!r} differs from {other}, so the rows are in "
                f"another order. Give --id {name} to join on that column."
            )
    return ((addresses[row], label) for row, label in zip(rows, found, strict=True) if label)


def _rows_among_blank_lines(file: Table, n_rows: int) -> list[int]:
    """In a file of one column, a blank line is a row without a label."""
    if not isinstance(file, GridTable) or len(file.names) > 1:
        return []
    is_whole = file.rows.n_lines - file.header_line == n_rows
    return [line - file.header_line - 1 for line in file.rows.lines.tolist() if is_whole]
