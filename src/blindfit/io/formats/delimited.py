"""CSV, TSV and their relatives, and FANN's training file: the separator and the quoted cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO

from blindfit.errors import InputError
from blindfit.io.formats.bulk import EDGE_LINES, read_bulk
from blindfit.io.formats.grid import JOINT, CellGrid
from blindfit.io.formats.header import NAMES_OF_TEXTS, is_value
from blindfit.io.formats.layout import GridTable
from blindfit.io.table import FileTable, Request
from blindfit.tables.limits import (
    MAX_CELL_CHARACTERS,
    MAX_COLUMNS,
    MAX_LINE_BYTES,
    check_memory,
    check_width,
)

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
OPENING = 50_000  # characters that are looked at
_ALIGNED = re.compile(r" *[-+]?((\d*\.\d+ |\d+\.?  ) *[-+.]?\d|\d+ \d\d? [\d .]+\t)")
_QUOTED = r'(?<![^,;\t| \n])"(?:[^"]|"")*+"(?![^,;\t| \n])'
_NUMBER_OR_WORD = r"[-+]?\d+,\d+|[^,;\t| ]+"
_DATE_AND_TIME = r"\d+[-/.]\w+[-/.]\d+ \d+:[\d:.+Z -]+([AP]M)?"


def read_delimited(text: IO[str], request: Request) -> FileTable:
    return GridTable(_grid(text, request, request.options.separator), request)


def read_fann(text: IO[str], request: Request) -> FileTable:
    grid = _grid(text, request, " ")
    n_rows, *widths = map(int, grid.row(0))
    if len(grid) != 1 + 2 * n_rows or (grid.widths[1:].reshape(-1, 2) != widths).any():
        raise ValueError("its first line counts other rows, inputs or outputs than follow")
    joined = dict(zip(grid.lines[1::2], grid.rows[1::2] + JOINT + grid.rows[2::2], strict=True))
    rows = CellGrid.of(
        grid.name, "line", [f"FANN with {widths[0]} inputs, then the outputs"], joined
    )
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


def _grid(text: IO[str], request: Request, separator: str | None) -> CellGrid:
    name, options, opening = request.name, request.options, text.read(OPENING)
    text.seek(0)
    declared = re.match(r'"?sep=(.)"?\n', opening)  # Excel's own first line
    separator = separator or (declared and declared[1]) or find_separator(opening, options.skip)
    reading, bulk = _lines(text, name, separator, options.transpose), None
    lines = list(islice(reading, EDGE_LINES))
    if not (options.skip or options.transpose) and (width := _regular_width(lines, separator)):
        position = text.tell()
        if found := read_bulk(text, separator, width, name):
            bulk, reading = found[0], iter(found[1])
        else:
            text.seek(position)
    lines += reading
    is_fenced = opening.startswith("```")  # Copied from Markdown.
    fences = {i for i, line in enumerate(lines, 1) if is_fenced and line.startswith("```")}
    lines = ["\n" if i in fences else line for i, line in enumerate(lines, 1)] if fences else lines
    rows = _rows(lines, separator, name) | ({1: ""} if declared else {})
    for number in fences.union(_doubled_line_ends(rows, text)):
        rows.pop(number, None)
    word = next((word for word, mark in SEPARATORS.items() if mark == separator), repr(separator))
    encoding = text.encoding.lower().removesuffix("-sig")  # type: ignore[attr-defined]
    details = [f"{word}-separated"] * (separator != JOINT) + [encoding]
    if bulk is not None:
        rows = {number + len(bulk) * (number > EDGE_LINES): row for number, row in rows.items()}
    grid = replace(CellGrid.of(name, "line", details, rows), separator=separator, opening=opening)
    return grid if bulk is None else replace(grid, bulk=bulk, bulk_after=EDGE_LINES)


def _regular_width(lines: list[str], separator: str) -> int:
    """The cells in each of a long file's first lines; 0 if they differ, or a row has quotes."""
    if len(lines) < EDGE_LINES or separator == " " or not separator.isascii():
        return 0
    names, span = _quoted_row(lines, 0, separator)
    widths = {len(names or ()), *(line.count(separator) + 1 for line in lines)}
    is_plain = span == 1 and not any('"' in line for line in lines[1:])
    return widths.pop() if is_plain and len(widths) == 1 and widths != {1} else 0


def _rows(lines: list[str], separator: str, name: str) -> dict[int, str]:
    """By line number. Some programs never quote, and then a quotation mark is only text."""
    rows, faults, end = dict[int, str](), list[int](), 0
    usual = Counter(line.count(separator) for line in lines if line.strip()).most_common(1)
    is_whole = [not line.strip() or line.count(separator) == usual[0][0] for line in lines]
    for_quoting = 0  # cells that a program had to quote, less the marks that it would have doubled
    for start, line in enumerate(lines):
        if start < end:
            continue
        rows[start + 1] = plain = line.replace(separator, JOINT)
        if '"' not in line and separator != " ":
            continue
        cells, span = _quoted_row(lines, start, separator)
        # Two stray marks would make one cell of all the rows between them.
        swallows = separator in "\t|" and separator in line and span > 1
        swallows = swallows and all(is_whole[start : start + span])
        if cells is None or (swallows and '"' not in "".join(cells) and for_quoting <= 0):
            is_closed = line.count('"') % 2 == 0 and '\\"' not in line
            faults += [] if is_closed and is_whole[start] and separator != " " else [start]
            for_quoting -= 1
            continue
        rows[start + 1], end = JOINT.join(cells), start + span
        if rows[start + 1].split() == plain.split():
            for_quoting -= 1
        elif not start and line.startswith('"'):
            for_quoting += len(lines)
        elif re.search(r'[",;\t\n]', rows[start + 1]):
            for_quoting += 1
    for start in faults[:1]:
        is_cut_off = faults[-1] == len(lines) - 1 and not lines[-1].endswith("\n")
        if for_quoting >= 0 or is_cut_off or separator == " " or not all(is_whole[start:]):
            raise InputError(
                f"{name}, line {start + 1}: a quoted cell is not closed properly, or a cell is "
                f"longer than the limit of {MAX_CELL_CHARACTERS:,} characters. Check its quotation "
                "marks, and that the file is not cut off."
            )
    if for_quoting < 0 and separator in (JOINT, "\t", "|") and all(is_whole[len(lines) // 2 :]):
        return {number: line.replace(separator, JOINT) for number, line in enumerate(lines, 1)}
    return rows


def _doubled_line_ends(rows: dict[int, str], text: IO[str]) -> list[int]:
    """Python's csv module may end each row in CR CR LF on Windows, which reads as two lines."""
    ends = text.newlines  # type: ignore[attr-defined]
    seconds = list(rows)[1::2] if isinstance(ends, tuple) and {"\r", "\r\n"} <= set(ends) else []
    return seconds if all(rows[number] == "\n" for number in seconds) else []


def _quoted_row(lines: list[str], start: int, separator: str) -> tuple[list[str] | None, int]:
    """The cells, unless the quotation marks are not as CSV has them, and the lines they take."""
    rest = map(lines.__getitem__, range(start, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1


def _lines(text: IO[str], name: str, separator: str, may_be_wide: bool) -> Iterator[str]:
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
            check_memory(7 * (checked := size), f"Reading {name} beyond line {number:,}")
        line = line.removeprefix("\ufeff") if number == 1 else line
        if len(line) >= MAX_COLUMNS and not may_be_wide and separator != " " and '"' not in line:
            check_width(line.count(separator) + 1, f"{name}, line {number}")
        yield line.replace("\t", " ").strip(" \n") + "\n" if separator == " " else line


def find_separator(opening: str, skip: int | None) -> str:
    """`JOINT`, which no file holds, for a single column."""
    is_cut = len(opening) >= OPENING
    # The commas and spaces inside a vector say nothing about the separator.
    opening = re.sub(r"\[[-+.\de ,]+", "[", "\n".join(opening.split("\n")[skip:]))
    # Nor does a quoted cell's text. It stands as a value, since a sentence is not made of them.
    bare = re.sub(_QUOTED, "0", opening.removeprefix("\ufeff"))
    rows = _filled(re.sub(r'(?<=[,;\t|\n])"(?:[^"]|"")*+\Z', "0", bare) if is_cut else bare)
    rows = rows[:-1] if is_cut and 2 < len(rows) < 100 else rows
    marks = [mark for mark in SEPARATORS.values() if rows and _divides(mark, rows)]
    if not marks or _is_one_column_of_values(rows):
        return JOINT
    lines = _filled(opening)
    mark = marks[0] if len(marks) == 1 else _most_consistent(marks, lines)
    # Numbers that are aligned with spaces may be followed by a tab.
    is_aligned = 2 * sum(bool(_ALIGNED.match(line)) for line in lines) > len(lines)
    return " " if mark == "\t" and is_aligned else mark


def _most_consistent(marks: list[str], lines: list[str]) -> str:
    # Slow to import, and most files leave no choice.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(mark, '"', "") for mark in marks]
    sample = "\n".join(lines).replace("\0", "")
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _filled(text: str) -> list[str]:
    lines = [line.strip(" ") for line in text.split("\n") if line.strip()]
    return ([line for line in lines if not line.startswith("# ")] or lines)[:100]


def _divides(mark: str, rows: list[str]) -> bool:
    """Whether the mark makes columns, rather than standing inside sentences."""
    first, later = rows[0], rows[len(rows) // 2 :][-30:]
    split = [row.split(None if mark == " " else mark) for row in later]
    width, count = Counter(map(len, split)).most_common(1)[0]
    even = [cells for cells in split if len(cells) == width > 1 and count >= 0.8 * len(later)]
    columns = list(zip(*even, strict=True))
    has_values = any(all(is_value(cell.strip()) for cell in column) for column in columns)
    if mark == " ":
        cells = [cell for row in split if len(row) > 1 for cell in row]
        numbers = sum(map(is_value, cells))
        is_named = len(first.split()) == width
        # Sentences from one template have even columns too, but repeat their words.
        repeated = sum(len(set(column)) == 1 < len(column) - 1 for column in columns)
        has_table = has_values and 2 * repeated < width and (is_named or count >= 5)
        is_numbers = 2 * numbers > len(cells) > len(later)
        return is_numbers or (has_table and " " in first)
    # In a sentence, a space follows the mark.
    tight = [row.count(mark) > 2 * row.count(mark + " ") * (mark != "\t") for row in later]
    is_heading = mark in first and mark + " " not in first
    # Not in Chinese, though, nor in a link. Below a name alone, the rows must look like a table.
    if mark not in first and mark != "\t":
        cells = [cell.strip() for row in split for cell in row]
        is_table = even or 2 * sum(map(is_value, cells)) > len(cells)
        if not is_table or first.casefold() in NAMES_OF_TEXTS:
            return False
    return (
        2 * sum(tight) > len(later)
        or (bool(even) and (mark in first or has_values))
        or (is_heading and (" " not in first or all(mark in row for row in later)))
    )


def _is_one_column_of_values(rows: list[str]) -> bool:
    """One name over numbers such as 1,5, or over dates with times."""
    cell = _NUMBER_OR_WORD + f"|{_DATE_AND_TIME}" * (" " not in rows[0])
    is_name = re.fullmatch(r"(0|\D[^,;\t|]*)", rows[0])
    return bool(is_name) and all(re.fullmatch(cell, row) for row in rows[1:])
