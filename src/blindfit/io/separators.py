"""Which mark stands between the cells of a text file, if any does."""

import re
from collections import Counter

from blindfit.io.grid import JOINT
from blindfit.io.header import NAMES_OF_TEXTS, is_value

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
OPENING = 50_000  # characters that are looked at
_ALIGNED = re.compile(r" *[-+]?((\d*\.\d+ |\d+\.?  ) *[-+.]?\d|\d+ \d\d? [\d .]+\t)")
_QUOTED = r'(?<![^,;\t| \n])"(?:[^"]|"")*+"(?![^,;\t| \n])'
_NUMBER_OR_WORD = r"[-+]?\d+,\d+|[^,;\t| ]+"
_DATE_AND_TIME = r"\d+[-/.]\w+[-/.]\d+ \d+:[\d:.+Z -]+([AP]M)?"


def find_separator(opening: str, skip: int | None) -> str:
    """`JOINT`, which no file holds, for a single column."""
    # Slow to import, and other formats do not need it.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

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
    dialects = [SimpleDialect(mark, '"', "") for mark in marks]
    sample = "\n".join(lines).replace("\0", "")
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    mark = str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)
    # Numbers that are aligned with spaces may be followed by a tab.
    is_aligned = 2 * sum(bool(_ALIGNED.match(line)) for line in lines) > len(lines)
    return " " if mark == "\t" and is_aligned else mark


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
