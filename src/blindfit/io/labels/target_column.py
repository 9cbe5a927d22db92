"""A file's target column: its labels, and the task that they imply."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.io.table import FileTable
from blindfit.tables.cells import (
    CellError,
    as_level,
    as_number,
    is_missing,
    is_spelled_missing,
    name_key,
    shown,
)
from blindfit.tables.columns import as_objects, counted
from blindfit.tables.frames import cells_of
from blindfit.tables.tags import joined, other_tags, read_tags, tags_in
from blindfit.tables.targets import Task, guess_task

AT_RANDOM = "blindfit_at_random"
"""The column that says whether a label's row was drawn at random: "yes", "no" or nothing."""
OVERRULES = "blindfit_overrules"
"""The column with a mark for each label of the row that the labeller was shown, or "nothing"."""
_NOTHING = "nothing"
_YES, _NO = ("yes", "true", "1"), ("no", "false", "0")
_LIST_OF_ONE = r"""^\s*\[\s*(?:'([^']*)'|"([^"]*)"|([-\d.]*))\s*\]\s*$"""


@dataclass(frozen=True)
class LabelCell:
    """One labelled cell: as written, as a number if it is one, and where it stands.

    `given` is None only among `versions`, for a row that the page skipped or cleared.
    """

    given: Any
    number: float | None
    table: FileTable
    column: str
    row: int
    task: Task | None = None  # where its file says so
    at_random: bool | None = None  # likewise
    seen: frozenset[str] | None = None  # likewise: the marks in the column `OVERRULES`
    versions: tuple["LabelCell", ...] = ()  # every label of its row, if there are several

    def error(self, problem: str) -> Exception:
        error = CellError(self.column, self.row, f"{shown(self.given)} {problem}")
        return error.at(self.table.place(self.row))


def read_labels(table: FileTable, column: str) -> list[LabelCell | None]:
    """One for each row; None where the row has no label."""
    if table.options.tags is not None:
        return _tag_labels(table, column)
    cells = _out_of_lists(table.read([column], text=[column])[:, 0], table)
    cells = cells.str.strip_chars() if cells.dtype == pl.String else cells
    given = typed = as_objects(cells_of(cells))
    with table.locating():
        words = {value for value in counted(column, given) if not is_spelled_missing(value)}
    if cells.dtype == pl.String:
        typed = table.typed([cells])[0].values.to_list()
    elif table.target == column and all(float(value).is_integer() for value in words):
        given = list(map(int, given))
    numbers = [None if is_missing(value) else as_number(value) for value in typed]
    pairs = list(zip(given, numbers, strict=True))
    # "NA" and "-" are labels among words, and missing among numbers.
    numeric = sum(number is not None for value, number in pairs if value in words)
    among_numbers = 2 * numeric > sum(value in words for value in given)
    missing, drawn = is_spelled_missing if among_numbers else is_missing, drawn_rows(table)
    seen = [*map(seen_marks, _own_column(table, OVERRULES))]
    return [
        None
        if missing(value)
        else LabelCell(
            value,
            number if value in words else None,
            table,
            column,
            row,
            None,
            drawn[row],
            seen[row],
        )
        for row, (value, number) in enumerate(pairs)
    ]


def _tag_labels(table: FileTable, column: str) -> list[LabelCell | None]:
    """However the file writes a row's tags, its label is the text that `joined` makes of them."""
    cells = table.read([column], text=[column])[:, 0].to_list()
    if "[]" in table.options.na:
        cells = [None if cell == [] else cell for cell in cells]
    rows, separator = read_tags(cells, table.options.tags)
    table.tag_separator = separator if any(rows) else None
    seen = map(seen_marks, _own_column(table, OVERRULES))
    return [
        None
        if tags is None
        else LabelCell(joined(tags), None, table, column, row, "tags", drawn, own)
        for row, (tags, drawn, own) in enumerate(zip(rows, drawn_rows(table), seen, strict=True))
    ]


def drawn_rows(table: FileTable) -> list[bool | None]:
    """For each row, what the column `AT_RANDOM` says of it."""
    cells = _own_column(table, AT_RANDOM)
    with table.locating():
        return [says_at_random(cell, row) for row, cell in enumerate(cells)]


def _own_column(table: FileTable, name: str) -> list[str | None]:
    if name not in table.names:
        return [None] * table.n_rows
    return table.read([name], text=[name])[:, 0].cast(pl.String).to_list()


def seen_marks(cell: str | None) -> frozenset[str] | None:
    return frozenset(cell.split()) - {_NOTHING} if cell else None


def seen_text(marks: frozenset[str]) -> str:
    return " ".join(sorted(marks)) or _NOTHING


def says_at_random(cell: str | None, row: int = 0) -> bool | None:
    word = (cell or "").strip().lower()
    if word and word not in _YES + _NO:
        raise CellError(AT_RANDOM, row, f"{shown(cell)} is neither yes nor no. Correct it.")
    return word in _YES if word else None


def random_labels(labels: Sequence[LabelCell | None], otherwise: bool | None) -> Array | None:
    """A mask of the labels of random rows; `otherwise` holds for those that do not say.

    None if nothing at all is said.
    """
    said = [label.at_random if label else False for label in labels]
    if otherwise is None and all(label.at_random is None for label in filter(None, labels)):
        return None
    return np.array([bool(otherwise if each is None else each) for each in said])


def _out_of_lists(cells: pl.Series, table: FileTable) -> pl.Series:
    """Labelling tools write a label as a list of one, and no label as an empty list."""
    if cells.dtype == pl.String and cells.str.contains(_LIST_OF_ONE).all():
        inside = cells.str.replace(_LIST_OF_ONE, "${1}${2}${3}")
        return inside if cells.str.contains(r"\[\s*[\]'\"]").any() else cells
    if not isinstance(cells.dtype, pl.List | pl.Array):
        return cells
    cells = cells.cast(pl.List(cells.dtype.inner))
    for row in (cells.list.len() > 1).arg_true()[:1]:
        problem = (
            f"{shown(cells[row].to_list())} holds several labels. Can a row have any number of "
            "classes? Then give --tags. If not, keep one."
        )
        raise CellError(cells.name, row, problem).at(table.place(row))
    return cells.list.first()


def choose_task(found: list[LabelCell | None]) -> tuple[Task, str]:
    """The task, and the reason for it."""
    labels = list(filter(None, found))
    if any(label.task == "tags" for label in labels):
        return "tags", "as asked"
    if task := next((label.task for label in labels if label.task), None):
        return task, "as in the labelling page"
    numbers = [label.number for label in labels if label.number is not None]
    words = [label for label in labels if label.number is None]
    if words and 2 * len(words) < len(labels) and (len(set(numbers)) > 10 or len(words) <= 2):
        raise words[0].error(
            "stands among numbers. Correct it, declare it missing (--na), or give "
            "--task classification if it is a class."
        )
    are_text = words or any(has_leading_zero(label.given) for label in labels)
    return guess_task(None if are_text else numbers, is_shown=True)


def as_target(labels: list[LabelCell | None], task: Task) -> Array:
    """`y` for `fit`: floats with NaN, or labels as written with None."""
    if task == "regression":
        for label in labels:
            if label and (label.number is None or not np.isfinite(label.number)):
                raise label.error(
                    "is not a finite number. Correct it, or declare it missing (--na)."
                )
        return np.array([label.number if label else np.nan for label in labels], dtype=float)
    if task == "tags":
        return np.array([label and str(label.given) for label in labels], object)
    # 1 and 1.0 are one class, spelled as it first appears.
    spelling: dict[str | None, Any] = {None: None}
    levels = [as_level(label.given) if label else None for label in labels]
    for label, level in zip(labels, levels, strict=True):
        if label:
            spelling.setdefault(level, label.given)
    classes = [value for value in spelling.values() if value is not None]
    if all(isinstance(value, str) and _is_plain_integer(value) for value in classes):
        spelling = {level: value and int(value) for level, value in spelling.items()}
    elif not all(isinstance(v, int) or (isinstance(v, float) and v.is_integer()) for v in classes):
        spelling = {level: None if level is None else str(v) for level, v in spelling.items()}
    return np.array([spelling[level] for level in levels], dtype=object)


def doubts_about_classes(y: Array, task: Task | None = None) -> list[str]:
    """Notices about classes that look like typing slips."""
    classes = [value for value in dict.fromkeys(y.tolist()) if isinstance(value, str)]
    classes = other_tags(map(tags_in, classes), ()) if task == "tags" else classes
    notices = [
        f"The label {shown(value)} is taken as a class. If it means missing, give "
        f"--na {shlex.quote(str(value))}."
        for value in classes
        if is_spelled_missing(value) and value.strip("-")
    ]
    seen: dict[str, str] = {}
    for value in classes:
        twin = seen.setdefault(name_key(value).rstrip("."), value)
        if twin != value:
            notices.append(
                f"The labels {shown(twin)} and {shown(value)} are taken as two classes. "
                "If they are one, spell them alike."
            )
    return notices[:5]


def has_leading_zero(value: object) -> bool:
    return isinstance(value, str) and len(value) > 1 and value[0] == "0" and value.isdecimal()


def _is_plain_integer(text: str) -> bool:
    return len(text) < 19 and text.removeprefix("-").isdecimal() and str(int(text)) == text
