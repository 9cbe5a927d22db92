"""The labelling page's file: a CSV with a line for each row that was labelled or skipped."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from pathlib import Path

import polars as pl

from blindfit.errors import InputError
from blindfit.io.reading import open_table
from blindfit.io.table import ReadOptions, Table
from blindfit.io.writing import write_table
from blindfit.labelling import row_keys
from blindfit.labelling.targets import Label, read_labels
from blindfit.tables.cells import as_level, as_number, shown
from blindfit.tables.tasks import Task

KEY, SPELLING = "blindfit_key", "blindfit_spelling"
_KEY = re.compile(rf"({row_keys.PATTERN})(-[0-9a-f]{{8}})?")
# What a spreadsheet makes of "10-20" or "3/4".
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d+[-. ]+[^\W\d]{3,4}\.?|[^\W\d]{3,4}[- ]\d+")


@dataclass(frozen=True)
class Line:
    """`row` is where the row was last seen, from 0. A skipped row has no `label`."""

    key: str
    row: int | None
    label: str | None
    excerpt: str = ""
    others: Mapping[str, str | None] = field(default_factory=dict)  # the id, and a user's notes


def was_saved_by_page(source: str | Path) -> bool:
    return Path(source).is_file() and KEY.encode() in _header(source)


def is_saved_labels(file: Table) -> bool:
    return KEY in file.names


def open_saved_labels(source: str | Path) -> Table:
    """No option for the table of rows applies to it, and nothing in it is left to a guess."""
    header = _header(source).replace(b'"', b"")
    separator = max(",;\t", key=lambda mark: header.count(f"{mark}blindfit_".encode()))
    options = ReadOptions("csv", None, separator, skip=0, header=True, units=False, footer=False)
    file = open_table(source, options)
    for position, name in enumerate(file.names):
        file.rename(position, _unescaped(name))
    return file


def target_column(file: Table, target: str | None) -> str:
    return file.find(target, "--target") if target else file.names[1]


def read_lines(file: Table, target: str) -> tuple[list[Line], Task | None]:
    """The lines, and the task if any has a label. The file may have been through a spreadsheet."""
    row_column, excerpt_column = _hint_columns(target)
    cells = file.read(file.names, text=file.names).cast(pl.String).to_dicts()
    names = {name.removeprefix("'") for row in cells if (name := row.get(SPELLING))}
    labels = [_restored(row[target], row.get(SPELLING), names) for row in cells]
    task = _task(labels, names)
    if task == "regression":
        labels = [_number_text(label) if label else None for label in read_labels(file, target)]
    lines = []
    for position, (row, label) in enumerate(zip(cells, labels, strict=True)):
        key, number = row.pop(KEY) or "", row.pop(row_column, None) or ""
        if not _KEY.fullmatch(key):
            raise InputError(
                f"{file.place(position)}: {shown(key)} in column {KEY!r} names no row. Remove the "
                "line, and label its row in the page."
            )
        excerpt = row.pop(excerpt_column, None) or ""
        others = {name: cell for name, cell in row.items() if name not in (target, SPELLING)}
        at = int(number) - 1 if number.isdecimal() else None
        lines.append(Line(key, at, label, excerpt, others))
    return lines, task


def write_lines(
    path: Path, lines: Sequence[Line], target: str, id_column: str | None, task: Task | None
) -> None:
    row_column, excerpt_column = _hint_columns(target)
    columns = {
        row_column: [None if line.row is None else str(line.row + 1) for line in lines],
        target: [line.label for line in lines],
    }
    own = {
        excerpt_column: [line.excerpt or None for line in lines],
        SPELLING: [None if task == "regression" else _spelling(line.label) for line in lines],
        KEY: [line.key for line in lines],
    }
    for name in dict.fromkeys([id_column, *(name for line in lines for name in line.others)]):
        if name and name not in columns | own:
            columns[name] = [line.others.get(name) for line in lines]
    frame = pl.DataFrame(columns | own, dict.fromkeys(columns | own, pl.String))
    write_table([frame], path)


def locate(
    lines: Sequence[Line],
    keys_of: Callable[[int], Sequence[str]],
    picture_mark: Callable[[int], str],
) -> list[int | None]:
    """Each line's row, or None if that row has changed or gone. No row gets two lines.

    `keys_of(n)` gives the rows' keys on their first n columns, and `picture_mark(row)` what follows
    the key of a row that has pictures.
    """
    parts = [match.groups("") for line in lines if (match := _KEY.fullmatch(line.key))]
    wanted, copies = {key for key, _, _ in parts}, defaultdict[str, list[int]](list)
    for width in {int(width) for _, width, _ in parts}:
        for row, key in enumerate(keys_of(width)):
            if key in wanted:
                copies[key].append(row)
    free = {key: dict.fromkeys(reversed(rows)) for key, rows in copies.items()}
    found: list[int | None] = [None] * len(lines)
    taken: set[int] = set()
    # Among identical rows a line keeps its own place; only then do others take what is left.
    for keeps_place in (True, False):
        for i, (line, (key, _, mark)) in enumerate(zip(lines, parts, strict=True)):
            rows = free.get(key, {})
            while found[i] is None and (line.row in rows if keeps_place else rows):
                row = line.row if keeps_place and line.row is not None else next(reversed(rows))
                del rows[row]
                if row not in taken and (not mark or picture_mark(row) in ("", mark)):
                    found[i] = row
                    taken.add(row)
    return found


def saved_labels(
    file: Table, tables: Sequence[Table], target: str | None, strict: bool
) -> dict[int, Label | None]:
    """The file's word on the rows of `tables`, which run on from one to the next."""
    column = target_column(file, target)
    lines, task = read_lines(file, column)

    widest = max(int(match[2]) for line in lines if (match := _KEY.fullmatch(line.key)))
    starts = list(accumulate((table.n_rows for table in tables), initial=0))
    stored = [
        pl.DataFrame()
        if table.is_sparse
        else row_keys.as_stored(table, row_keys.key_columns(table, column)[:widest])
        for table in tables
    ]

    def keys_of(width: int) -> list[str]:
        keys: list[str] = []
        for table, cells in zip(tables, stored, strict=True):
            fits = 0 < width <= cells.width
            keys += row_keys.row_keys(cells[:, :width]) if fits else [""] * table.n_rows
        return keys

    def picture_mark(row: int) -> str:
        at = bisect(starts, row) - 1
        return row_keys.picture_mark(row_keys.pictures(tables[at], stored[at], row - starts[at]))

    rows, places = locate(lines, keys_of, picture_mark), " or ".join(t.name for t in tables)
    lost = [i for i, row in enumerate(rows) if row is None and lines[i].label is not None]
    if lost and strict:
        problem = (
            f"{len(lost):,} label(s), the first in {file.place(lost[0])}, are for rows that have "
            f"changed or are not in {places}, and are not used. `blindfit label` shows them."
        )
        if all(row is None for row in rows):
            raise InputError(problem)
        file.notices.append(problem)

    def label_of(position: int, text: str) -> Label:
        number = float(text) if task == "regression" else None
        return Label(text, number, file, column, position, task)

    return {
        row: None if line.label is None else label_of(position, line.label)
        for position, (line, row) in enumerate(zip(lines, rows, strict=True))
        if row is not None
    }


def _header(source: str | Path) -> bytes:
    with Path(source).open("rb") as file:
        return file.readline(2**16).replace(b"\0", b"")  # UTF-16 has those


def _number_text(label: Label) -> str:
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
    return _unescaped(cell)


def _unescaped(cell: str) -> str:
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
