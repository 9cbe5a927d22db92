"""Joining files of labels to the rows that they describe, which run on from file to file."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, dropwhile, filterfalse
from operator import not_
from pathlib import Path

from blindfit.errors import InputError
from blindfit.findings.agreement import Agreement
from blindfit.findings.notices import drawn_rows_skipped
from blindfit.io.labels import sheet
from blindfit.io.labels.agreement import agreement_of
from blindfit.io.labels.conflicts import label_that_counts
from blindfit.io.labels.page_file import (
    is_saved_labels,
    open_saved_labels,
    saved_labels,
    target_column,
    was_saved_by_page,
)
from blindfit.io.labels.sheet import FILE_COLUMN, ROW_COLUMN
from blindfit.io.labels.target_column import (
    AT_RANDOM,
    OVERRULES,
    LabelCell,
    drawn_rows,
    read_labels,
)
from blindfit.io.reading import open_table
from blindfit.io.table import TRANSPOSE, FileTable, ReadOptions, RowSelection
from blindfit.tables.cells import as_level, shown
from blindfit.tables.targets import Task

LABEL_COLUMN = "label"  # in a sheet, where nothing names the target
# For each row of a label file: the rows that it labels, and what to say if there are none.
_Matches = Iterable[tuple[list[int], str]]


class CorrectionsPath(str):
    """Among the paths of label files, one whose labels overrule those of the others."""

    __slots__ = ()


def open_labels(source: str, options: ReadOptions, expected: Sequence[str]) -> FileTable:
    file = _opened(source, options, expected)
    file.is_correction = isinstance(source, CorrectionsPath)
    return file


def _opened(source: str, options: ReadOptions, expected: Sequence[str]) -> FileTable:
    """The options that describe the layout of the training file do not apply to it."""
    if was_saved_by_page(source):
        return open_saved_labels(source)
    options = replace(options, format=None, sheet=None, skip=None, units=None, footer=None)
    file = open_table(source, replace(options, transpose=False), expected)
    # MATLAB has no vectors, and stores one as a row.
    is_row = file.n_rows == 1 and len(file.names) > 2 and not file.has_header
    return open_table(source, replace(options, transpose=True), expected) if is_row else file


def label_column(file: FileTable, target: str | None, id_column: str | None) -> str:
    """The column named `target`, or else the only one that can hold the labels."""
    if is_saved_labels(file):
        return target_column(file, target)
    keys = {_id_column(file, id_column), file.row_index, sheet.KEY, AT_RANDOM, OVERRULES}
    keys |= {FILE_COLUMN, ROW_COLUMN} if file.names[:2] == [FILE_COLUMN, ROW_COLUMN] else set()
    others = [name for name in file.names if name not in keys]
    if len(others) == 1:
        return others[0]
    if target is not None and file.get(target) is None and others[:1] == [LABEL_COLUMN]:
        return LABEL_COLUMN  # A sheet from `suggest`, written before the target had a name.
    if target is not None:
        return file.find(target, "--target")
    if others[:1] == [LABEL_COLUMN] or (others and FILE_COLUMN in keys):
        return others[0]
    if sheet.KEY in file.names:
        return file.names[1]  # It follows the id.
    raise InputError(
        f"{file.name} has {len(others)} columns that could hold the labels. Name one with "
        "--target, and with --id the column that says which row each belongs to."
    )


def gather_labels(
    tables: Sequence[FileTable],
    own: Sequence[FileTable],
    files: Sequence[FileTable],
    target: str | None,
    id_column: str | None,
    strict: bool = True,
    all_targets: Sequence[str] = (),
) -> list[LabelCell | None]:
    return compared_labels(tables, own, files, target, id_column, strict, all_targets)[0]


def compared_labels(
    tables: Sequence[FileTable],
    own: Sequence[FileTable],
    files: Sequence[FileTable],
    target: str | None,
    id_column: str | None,
    strict: bool = True,
    all_targets: Sequence[str] = (),
    task: Task | None = None,
) -> tuple[list[LabelCell | None], Agreement]:
    """One for each row of `tables`, from the target column of `own` and from the label files.

    A label for a row that is in none of the tables is refused if `strict`, and otherwise skipped.
    The first table's notices tell how far the files agree.
    """
    labels: list[LabelCell | None] = []
    for table in tables:
        column = table.get(target) if target and table in own else None
        labels += read_labels(table, column) if column else [None] * table.n_rows
    files, several = _distinct(files), dict[int, list[LabelCell]]()
    plain = {
        file: _lines(file, tables, own, target, id_column, strict, all_targets)
        for file in filterfalse(is_saved_labels, files)
    }
    found = [(row, k) for lines in plain.values() for k, rows in lines if k for row in rows]
    for file in filter(is_saved_labels, files):
        found += saved_labels(file, tables, target, strict).items()
    for row, label in found:
        if (earlier := labels[row]) or label.given is None:
            several.setdefault(row, [earlier] if earlier else []).append(label)
        labels[row] = label
    # Rows that share an id, and so their labels, must draw the same lot.
    firsts: dict[tuple[int, ...], int] = {}
    for row, cells in sorted(several.items()):
        labels[row] = label_that_counts(cells, firsts.setdefault(tuple(map(id, cells)), row))
    for file, lines in plain.items():
        # People may share one sheet out among them.
        is_filled = [bool(k) or any(labels[row] for row in rows) for k, rows in lines]
        file.notices += _skipped(file, is_filled)
    agreement = agreement_of(labels, tables, target, id_column, task)
    tables[0].notices += agreement.notices(_listing_command(tables, own, files, target, id_column))
    return labels, agreement


def _distinct(files: Sequence[FileTable]) -> list[FileTable]:
    """A file that is given twice is one labeller."""
    in_order = sorted(files, key=lambda file: file.is_correction)
    return list({Path(file.name).resolve(): file for file in in_order}.values())


def _listing_command(
    tables: Sequence[FileTable],
    own: Sequence[FileTable],
    files: Sequence[FileTable],
    target: str | None,
    id_column: str | None,
) -> str:
    flags = [("--unlabeled", table.name) for table in tables if table not in own]
    flags += [("--target", target or ""), ("--id", id_column or "")]
    flags += [("--corrections" if f.is_correction else "--labels", f.name) for f in files]
    words = [word for flag in flags if flag[1] for word in flag]
    return shlex.join(["blindfit", "agreement", *(table.name for table in own), *words])


def _lines(
    file: FileTable,
    tables: Sequence[FileTable],
    own: Sequence[FileTable],
    target: str | None,
    id_column: str | None,
    strict: bool,
    all_targets: Sequence[str],
) -> list[tuple[LabelCell | None, list[int]]]:
    """Each line's label and rows, for a file that is not the page's."""
    column, key = label_column(file, target, id_column), _id_column(file, id_column)
    given, aside = read_labels(file, column), [column, *filter(None, [target]), *all_targets]
    if sheet.KEY in file.names or (sheet.names_places(file) and key is None):
        # A path is no lasting id: another picture may have taken it.
        by_id = id_column if key and id_column not in tables[0].pictures else None
        matches = _by_content(file, aside, given, tables, by_id, strict)
    elif id_column is not None and len(file.names) > 1:
        names = _ids(file, key or file.find(id_column, "--id"))
        matches = list(_by_id(names, tables, id_column))
        sheet.check_ids(file, aside, _sole_rows(matches, given), tables, id_column)
    else:
        matches = _by_position(file, column, own)
    lines = []
    for label, (rows, problem) in zip(given, matches, strict=True):
        if label and strict and problem and not rows:
            raise InputError(f"{file.place(label.row)}: {problem}")
        lines.append((label, rows))
    return lines


def _skipped(file: FileTable, is_filled: Sequence[bool]) -> list[str]:
    """A sheet that is filled in from the top, though not to its end, is still a random sample."""
    drawn = list(compress(is_filled, drawn_rows(file)))
    count = list(dropwhile(not_, reversed(drawn))).count(False)
    return [drawn_rows_skipped(count, file.name)] * bool(count)


def _id_column(file: FileTable, id_column: str | None) -> str | None:
    if id_column is None or len(file.names) == 1:
        return None
    return file.get(id_column) if file.has_header else file.names[0]


def _ids(table: FileTable, column: str) -> list[str]:
    return [as_level(cell) or "" for cell in table.read([column], id_column=column)[column]]


def _by_id(names: Sequence[str], tables: Sequence[FileTable], id_column: str) -> _Matches:
    rows, start = dict[str, list[int]](), 0
    for table in tables:
        own, column = defaultdict(list), table.get(id_column)
        for row, name in enumerate(_ids(table, column) if column else [], start):
            own[name].append(row)
        # An id that is in several files means its rows in the first.
        rows, start = own | rows | {"": []}, start + table.n_rows
    places, header = " or ".join(table.name for table in tables), set(tables[0].names)
    for name in names:
        problem = (
            f"the id {shown(name)} is not in column {id_column!r} of {places}. Correct it, remove "
            f"the row, or give its file with --unlabeled.{TRANSPOSE * (name in header)}"
        )
        # The apostrophe is the one that kept a spreadsheet from running the id as a formula.
        yield rows.get(name) or rows.get(name.removeprefix("'"), []), problem


def _sole_rows(matches: _Matches, labels: Sequence[LabelCell | None]) -> dict[int, int]:
    """The row of each labelled line that has just one."""
    pairs = enumerate(zip(matches, labels, strict=True))
    return {line: rows[0] for line, ((rows, _), label) in pairs if label and len(rows) == 1}


def _by_content(
    file: FileTable,
    targets: Sequence[str],
    labels: Sequence[LabelCell | None],
    tables: Sequence[FileTable],
    id_column: str | None,
    strict: bool,
) -> _Matches:
    """A sheet's lines. With an id, each labels all rows of its id, even if they have changed."""
    rows = sheet.find_rows(file, targets, list(map(bool, labels)), tables, id_column, strict)
    if id_column is None:
        return (([] if row is None else [row], "") for row in rows)
    # The table's spelling of the id counts, since a spreadsheet turns 007 into 7.
    ids: list[str] = []
    for table in tables:
        ids += _ids(table, own) if (own := table.get(id_column)) else [""] * table.n_rows
    pairs = list(zip(rows, _ids(file, file.find(id_column, "--id")), strict=True))
    names = [name if row is None else ids[row] for row, name in pairs]
    by_id = list(_by_id(names, tables, id_column))
    changed = {line: row for line, row in _sole_rows(by_id, labels).items() if rows[line] is None}
    sheet.check_ids(file, targets, changed, tables, id_column)
    # A line that overrules certain labels is about their row alone.
    return (
        (named if row is None or (row in named and not (label and label.seen)) else [row], problem)
        for row, label, (named, problem) in zip(rows, labels, by_id, strict=True)
    )


def _by_position(file: FileTable, column: str, tables: Sequence[FileTable]) -> _Matches:
    rows = RowSelection(tables)
    if file.n_rows != rows.n_rows:
        # In a file of one column, a blank line is a row without a label.
        if len(file.names) == 1 and len(filled := file.filled_rows()) == rows.n_rows:
            return (([row], "") for row in filled.nonzero()[0].tolist())
        is_turned = len(tables[0].names) - file.n_rows in (0, 1)
        raise InputError(
            f"{file.name} has {file.n_rows:,} rows and {rows.name} has {rows.n_rows:,}, so the "
            "labels cannot be matched by position."
            + (TRANSPOSE if is_turned else " Give one for each row, or join them with --id.")
        )
    shared = [n for n in file.names if n != column and all(n in t.names for t in tables)]
    for name in shared[:1] if file.has_header else ():
        pairs = zip(_ids(file, name), (i for t in tables for i in _ids(t, name)), strict=True)
        if (row := next((i for i, (a, b) in enumerate(pairs) if a != b), None)) is not None:
            raise InputError(
                f"{file.place(row)}: column {name!r} differs from {rows.place(row)}, so the rows "
                f"are in another order. Give --id {shlex.quote(name)} to join on that column."
            )
    return (([row], "") for row in range(file.n_rows))
