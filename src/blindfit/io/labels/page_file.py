"""The labelling page's file: a CSV with a line for each row that was labelled or skipped."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import polars as pl

from blindfit.errors import InputError
from blindfit.io.labels.page_history import Revision, Revisions
from blindfit.io.labels.row_keys import PATTERN, KeyedRows, Line
from blindfit.io.labels.target_column import (
    AT_RANDOM,
    OVERRULES,
    LabelCell,
    read_labels,
    says_at_random,
    seen_marks,
    seen_text,
)
from blindfit.io.reading import open_table
from blindfit.io.table import FileTable, ReadOptions
from blindfit.io.writing import write_table
from blindfit.tables.cells import as_level, as_number, shown
from blindfit.tables.tags import SEPARATOR, joined, read_tags
from blindfit.tables.targets import Task

KEY, SPELLING, REVISION = "blindfit_key", "blindfit_spelling", "blindfit_revision"
# For a row that was offered in the search for one class: its turn, and that class.
SCREENED = "blindfit_screened"
IN_GRID = "blindfit_grid"  # "yes" for a label that was only confirmed, among many
TASK = "blindfit_task"  # "tags", since the labels cannot show that themselves
_TURN = re.compile(r"no\. (\d+) for (.+)")
# What a spreadsheet makes of "10-20" or "3/4".
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d+[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3,4}[- ]\d+")


def was_saved_by_page(source: str | Path) -> bool:
    return Path(source).is_file() and KEY.encode() in _header(source)


def is_saved_labels(file: FileTable) -> bool:
    return KEY in file.names


def open_saved_labels(source: str | Path) -> FileTable:
    """No option for the table of rows applies to it, and nothing in it is left to a guess."""
    header = _header(source).replace(b'"', b"")
    separator = max(",;\t", key=lambda mark: header.count(f"{mark}blindfit_".encode()))
    options = ReadOptions("csv", None, separator, skip=0, header=True, units=False, footer=False)
    file = open_table(source, options)
    for position, name in enumerate(file.names):
        file.rename(position, unescaped(name))
    return file


def target_column(file: FileTable, target: str | None) -> str:
    return file.find(target, "--target") if target else file.names[1]


def read_lines(file: FileTable, target: str) -> Revision:
    """The file may have been through a spreadsheet."""
    row_column, excerpt_column = _hint_columns(target)
    cells = file.read(file.names, text=file.names).cast(pl.String).to_dicts()
    names = {name.removeprefix("'") for row in cells if (name := row.get(SPELLING))}
    labels = [_restored(row[target], row.get(SPELLING), names) for row in cells]
    task = _task(labels, names)
    if said := {row.pop(TASK, None) for row in cells} - {None}:
        if said != {"tags"}:
            raise InputError(f"{file.name}: column {TASK!r} must say 'tags', or nothing.")
        task, rows = "tags", read_tags(labels, SEPARATOR)[0]
        labels = [None if tags is None else joined(tags) for tags in rows]
    if task == "regression":
        labels = [_number_text(label) if label else None for label in read_labels(file, target)]
    lines, revisions = [], Counter(filter(None, (row.pop(REVISION, None) for row in cells)))
    for position, (row, label) in enumerate(zip(cells, labels, strict=True)):
        if not any(row.values()):
            continue
        key, number = row.pop(KEY) or "", row.pop(row_column, None) or ""
        if not PATTERN.fullmatch(key):
            raise InputError(
                f"{file.place(position)}: {shown(key)} in column {KEY!r} names no row. Remove the "
                "line, and label its row in the page."
            )
        with file.locating():
            says_at_random(row.get(AT_RANDOM), position)
        excerpt = row.pop(excerpt_column, None) or ""
        others = {name: cell for name, cell in row.items() if name not in (target, SPELLING)}
        at = int(number) - 1 if number.isdecimal() else None
        lines.append(Line(key, at, label, excerpt, others))
    return Revision(max(revisions, key=revisions.__getitem__, default=""), lines, task)


def write_lines(path: Path, revision: Revision, target: str, id_column: str | None) -> None:
    lines, task = revision.lines, revision.task
    row_column, excerpt_column = _hint_columns(target)
    columns = {
        row_column: [None if line.row is None else str(line.row + 1) for line in lines],
        target: [line.label for line in lines],
    }
    own = {
        excerpt_column: [line.excerpt or None for line in lines],
        AT_RANDOM: [line.others.get(AT_RANDOM) for line in lines],
        OVERRULES: [line.others.get(OVERRULES) for line in lines],
        SPELLING: [None if task == "regression" else _spelling(line.label) for line in lines],
        KEY: [line.key for line in lines],
        REVISION: [revision.name] * len(lines),
    }
    if task == "tags":
        own[TASK] = [task] * len(lines)
    for mark in (SCREENED, IN_GRID):
        if any(mark in line.others for line in lines):
            own[mark] = [line.others.get(mark) for line in lines]
    for name in dict.fromkeys([id_column, *(name for line in lines for name in line.others)]):
        if name and name not in columns | own:
            columns[name] = [line.others.get(name) for line in lines]
    frame = pl.DataFrame(columns | own, dict.fromkeys(columns | own, pl.String))
    write_table([frame], path)


def was_drawn(line: Line) -> bool | None:
    """Whether the row was drawn at random; None if the line does not say."""
    return says_at_random(line.others.get(AT_RANDOM))


def with_draw(line: Line, is_drawn: bool) -> Line:
    if was_drawn(line) == is_drawn:
        return line
    return replace(line, others={**line.others, AT_RANDOM: "yes" if is_drawn else "no"})


def is_from_grid(line: Line) -> bool:
    return bool(line.label and line.others.get(IN_GRID))


def with_grid(line: Line, is_so: bool) -> Line:
    others = {name: cell for name, cell in line.others.items() if name != IN_GRID}
    return replace(line, others=others | ({IN_GRID: "yes"} if is_so else {}))


def seen_by(line: Line) -> frozenset[str] | None:
    """The marks of the labels that it overrules; None if the line does not say."""
    return seen_marks(line.others.get(OVERRULES))


def with_seen(line: Line, marks: frozenset[str]) -> Line:
    text = seen_text(marks | (seen_by(line) or frozenset()))
    return replace(line, others={**line.others, OVERRULES: text})


def turn_of(line: Line, name: str) -> int | None:
    """When the row was offered in the search for that class, if it was."""
    match = _TURN.fullmatch(line.others.get(SCREENED) or "")
    return int(match[1]) if match and match[2] == name else None


def with_turn(line: Line, name: str, turn: int) -> Line:
    return replace(line, others={**line.others, SCREENED: f"no. {turn} for {name}"})


def saved_labels(
    file: FileTable, tables: Sequence[FileTable], target: str | None, strict: bool
) -> dict[int, LabelCell]:
    """The file's word on the rows of `tables`, which run on from one to the next."""
    column = target_column(file, target)
    saved, keyed = read_lines(file, column), KeyedRows(tables, column)
    revisions = Revisions(Path(file.name), column)
    lines, task = revisions.merged(saved, keyed), saved.task or revisions.task
    if restored := _said(lines) - _said(saved.lines):
        file.notices.append(
            f"{file.name} was saved from an older copy. Its corrections are used, and so are "
            f"{len(restored):,} later label(s) from the labelling page. Start `blindfit label` to "
            "bring the file up to date."
        )
    rows, positions = keyed.locate(lines), {k.key: i for i, k in enumerate(saved.lines)}
    if strict:
        pairs = zip(lines, rows, strict=True)
        lost = [positions.get(k.key, 0) for k, row in pairs if row is None and k.label is not None]
        keyed.report_lost(file, lost, len(rows) - rows.count(None), "`blindfit label` shows them.")

    def label_of(position: int, line: Line) -> LabelCell:
        number = as_number(line.label) if task == "regression" else None
        return LabelCell(
            line.label, number, file, column, position, task, was_drawn(line), seen_by(line)
        )

    return {
        row: label_of(positions.get(line.key, 0), line)
        for line, row in zip(lines, rows, strict=True)
        if row is not None
    }


def _said(lines: Sequence[Line]) -> set[tuple[str, str]]:
    return {(line.key, line.label) for line in lines if line.label}


def _header(source: str | Path) -> bytes:
    with Path(source).open("rb") as file:
        return file.readline(2**16).replace(b"\0", b"")  # UTF-16 has those


def _number_text(label: LabelCell) -> str:
    if label.number is None or abs(label.number) == float("inf"):
        raise label.error("is not a finite number. Correct it, or empty the cell.")
    return as_level(label.number) or ""


def _hint_columns(target: str) -> tuple[str, str]:
    row, excerpt = (f"blindfit_{name}" if name == target else name for name in ("row", "excerpt"))
    return row, excerpt


@cache
def _spelling(label: str | None) -> str | None:
    """A second copy of a class that could be taken for a number, a date or a formula."""
    is_safe = label is None or (label[0].isalpha() and as_number(label) is None)
    return None if is_safe else f"'{label}"


def _restored(cell: str | None, spelling: str | None, names: set[str]) -> str | None:
    """The class as it was typed, unless the user has since put another in the cell."""
    if not cell:
        return None
    own = spelling and spelling.removeprefix("'")
    if own and cell in (own, spelling):
        return own
    if own and _value(cell) is not None and _value(cell) == _value(own):
        return own
    if cell in names:
        return cell
    if own and own[0].isdigit() and _DATE.fullmatch(cell) and _value(own) is None:
        return own
    return unescaped(cell)


def unescaped(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return cell[1:] if re.match("'[-+=@]", cell) else cell


def _value(text: str) -> float | None:
    scale = 100 if text.endswith("%") else 1
    number = as_number(text.removesuffix("%").replace(",", "."))
    return None if number is None else number / scale


def _task(labels: list[str | None], spelled: set[str]) -> Task | None:
    counts = Counter(_value(label) is not None for label in labels if label)
    if not counts:
        return None
    return "regression" if not spelled and counts[True] > counts[False] else "classification"
