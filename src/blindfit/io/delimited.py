"""CSV, TSV and their relatives, and FANN's training file."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO

from blindfit.errors import InputError
from blindfit.io.grid import JOINT, Grid
from blindfit.io.layout import GridTable
from blindfit.io.table import Request, Table
from blindfit.tables.limits import MAX_CELL_CHARACTERS, MAX_LINE_BYTES, check_memory, check_width

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
_ALIGNED = re.compile(r" *[-+]?((\d*\.\d+ |\d+\.?  ) *[-+.]?\d|\d+ \d\d? [\d .]+\t)")


def read_delimited(text: IO[str], request: Request) -> Table:
    return GridTable(_grid(text, request, request.options.separator), request)


def read_fann(text: IO[str], request: Request) -> Table:
    grid = _grid(text, request, " ")
    n_rows, *widths = map(int, grid.row(0))
    if len(grid) != 1 + 2 * n_rows or (grid.widths[1:].reshape(-1, 2) != widths).any():
        raise ValueError("its first line counts other rows, inputs or outputs than follow")
    joined = dict(zip(grid.lines[1::2], grid.rows[1::2] + JOINT + grid.rows[2::2], strict=True))
    rows = Grid.of(grid.name, "line", [f"FANN with {widths[0]} inputs, then the outputs"], joined)
    table = GridTable(rows, replace(request, options=replace(request.options, header=False)))
    table.target = table.names[-1] if widths[1] == 1 else None
    return table


def is_fann(opening: str) -> bool:
    """Whether the first line counts the cells of the next two, which a table's would not."""
    counts, *rows = [line.split() for line in opening.split("\n") if line.strip()] or [[]]
    widths = [str(len(row)) for row in rows[:2]]
    # With three inputs and three outputs, only the count of rows tells it from a table.
    is_counted = counts[:1] == [str(len(rows) // 2)]
    return len(counts) == 3 and counts[1:] == widths and (widths != ["3", "3"] or is_counted)


def _grid(text: IO[str], request: Request, separator: str | None) -> Grid:
    name, options, opening = request.name, request.options, text.read(20_000)
    text.seek(0)
    declared = re.match(r'"?sep=(.)"?\n', opening)  # Excel's own first line
    separator = separator or (declared and declared[1]) or _find_separator(opening, options.skip)
    rows, lines = {}, _lines(text, name, separator == " ")
    for number, line in lines:
        row = line.replace(separator, JOINT)
        if '"' in line or separator == " ":
            row = _quoted_row(chain([line], (more for _, more in lines)), separator, name, number)
        if not options.transpose:
            check_width(row.count(JOINT) + 1, f"{name}, line {number}")
        rows[number] = "" if declared and number == 1 else row
    word = next((word for word, mark in SEPARATORS.items() if mark == separator), repr(separator))
    encoding = text.encoding.lower().removesuffix("-sig")  # type: ignore[attr-defined]
    details = [f"{word}-separated"] * (separator != JOINT) + [encoding]
    return replace(Grid.of(name, "line", details, rows), separator=separator, opening=opening)


def _quoted_row(lines: Iterator[str], separator: str, name: str, number: int) -> str:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return JOINT.join(next(reader))
    except csv.Error:
        raise InputError(
            f"{name}, line {number}: a quoted cell is not closed properly, or a cell is longer "
            f"than the limit of {MAX_CELL_CHARACTERS:,} characters. Check its quotation marks, "
            "and that the file is not cut off."
        ) from None


def _lines(text: IO[str], name: str, is_aligned: bool) -> Iterator[tuple[int, str]]:
    size = checked = 0
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES + 1), ""), 1):
        if len(line) > MAX_LINE_BYTES:
            raise InputError(
                f"{name}, line {number} is longer than the limit of {MAX_LINE_BYTES:,} characters. "
                "Check that the file is a table, with a line for each row."
            )
        if "\0" in line or JOINT in line:
            raise InputError(
                f"{name}, line {number} holds a control character, so the file is damaged or is "
                "not text. Save the table as CSV, xlsx or Parquet."
            )
        if (size := size + len(line) + 50) > 2 * checked:
            check_memory(6 * (checked := size), f"Reading {name} beyond line {number:,}")
        line = line.removeprefix("\ufeff") if number == 1 else line
        yield number, line.replace("\t", " ").strip(" \n") + "\n" if is_aligned else line


def _find_separator(opening: str, skip: int | None) -> str:
    # Slow to import, and other formats do not need it.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    # The commas and spaces inside a vector say nothing about the separator.
    opening = re.sub(r"\[[-+.\de ,]+", "[", opening)
    lines = [line.strip(" ") for line in opening.split("\n")[skip:] if line.strip()]
    lines = ([line for line in lines if not line.startswith("# ")] or lines)[:100]
    sample = "\n".join(lines).replace("\0", "")
    dialects = [SimpleDialect(mark, '"', "") for mark in SEPARATORS.values() if mark in sample]
    if not dialects or _is_one_column(lines):
        return JOINT
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    mark = str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)
    # Numbers that are aligned with spaces may be followed by a tab.
    is_aligned = 2 * sum(bool(_ALIGNED.match(line)) for line in lines) > len(lines)
    return " " if mark == "\t" and is_aligned else mark


def _is_one_column(lines: list[str]) -> bool:
    """One name over numbers such as 1,5, dates with times, or phrases such as "New York"."""
    cell = r'"[^"]*"|[-+]?\d+,\d+|[-+.\deE]+|[^\W\d][^\d,;\t|]*' + r"\d*" * (" " not in lines[0])
    cell += r"|\d+[-/.]\w+[-/.]\d+ \d+:[\d:.+Z -]+([AP]M)?" * (" " not in lines[0])
    is_name = re.fullmatch(r"\D[^,;\t|]*", lines[0])
    return bool(is_name) and all(re.fullmatch(cell, line) for line in lines[1:])
