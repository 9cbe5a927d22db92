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
_ALIGNED = re.compile(r"^ *[-+]?(\d*\.\d+ |\d+\.?  ) *[-+.]?\d", re.MULTILINE)


def read_delimited(text: IO[str], request: Request) -> Table:
    return GridTable(_grid(text, request, request.options.separator), request)


def read_fann(text: IO[str], request: Request) -> Table:
    grid = _grid(text, request, " ")
    n_rows, *widths = map(int, grid.row(0))
    if len(grid) != 1 + 2 * n_rows or (grid.widths[1:].reshape(-1, 2) != widths).any():
        raise ValueError("its first line counts other rows, inputs or outputs than follow")
    joined = grid.rows[1::2] + JOINT + grid.rows[2::2]
    rows = replace(
        grid[1::2], rows=joined, details=[f"FANN with {widths[0]} inputs, then the outputs"]
    )
    table = GridTable(rows, replace(request, options=replace(request.options, header=False)))
    table.target = table.names[-1] if widths[1] == 1 else None
    return table


def is_fann(opening: str) -> bool:
    """Whether the first line counts the cells of the next two, which a table's would not."""
    counts, *rows = [line.split() for line in opening.split("\n") if line.strip()][:3] or [[]]
    return len(counts) == 3 and counts[1:] == [str(len(row)) for row in rows] != ["3", "3"]


def _grid(text: IO[str], request: Request, separator: str | None) -> Grid:
    name, opening = request.name, text.read(20_000)
    text.seek(0)
    lines = _lines(text, name)
    if declared := re.match(r'"?sep=(.)"?\n', opening):
        separator = separator or declared[1]
        lines = chain([next(lines) and "\n"], lines)
    separator = separator or _find_separator(opening, request.options.skip or 0)
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, start = {}, 1
    try:
        for row in reader:
            check_width(len(row), f"{name}, line {start}")
            rows[start], start = JOINT.join(row), reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {start}: a quoted cell is not closed properly, or a cell is longer "
            f"than the limit of {MAX_CELL_CHARACTERS:,} characters. Check its quotation marks, "
            "and that the file is not cut off."
        ) from None
    word = next((word for word, mark in SEPARATORS.items() if mark == separator), repr(separator))
    encoding = text.encoding.lower().removesuffix("-sig")  # type: ignore[attr-defined]
    details = [f"{word}-separated"] * (separator != JOINT) + [encoding]
    return replace(Grid.of(name, "line", details, rows), separator=separator, opening=opening)


def _lines(text: IO[str], name: str) -> Iterator[str]:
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
        yield line.removeprefix("\ufeff") if number == 1 else line


def _find_separator(opening: str, skip: int) -> str:
    # Slow to import, and other formats do not need it.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    lines = [line.strip(" ") for line in opening.split("\n")[skip:] if line.strip()]
    lines = ([line for line in lines if not line.startswith("# ")] or lines)[:100]
    sample = "\n".join(lines).replace("\0", "")
    dialects = [SimpleDialect(mark, '"', "") for mark in SEPARATORS.values() if mark in sample]
    if not dialects or _is_one_column(lines):
        return JOINT
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    mark = str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)
    # Numbers that are aligned with spaces may be followed by a tab.
    return " " if mark == "\t" and 2 * len(_ALIGNED.findall(sample)) > len(lines) else mark


def _is_one_column(lines: list[str]) -> bool:
    """One name over numbers such as 1,5, dates with times, or phrases such as "New York"."""
    cell = r'"[^"]*"|[-+]?\d+,\d+|[-+.\deE]+|[^\W\d][^\d,;\t|]*' + r"\d*" * (" " not in lines[0])
    cell += r"|\d+[-/.]\w+[-/.]\d+ \d+:[\d:.+Z -]+([AP]M)?" * (" " not in lines[0])
    is_name = re.fullmatch(r"\D[^,;\t|]*", lines[0])
    return bool(is_name) and all(re.fullmatch(cell, line) for line in lines[1:])
