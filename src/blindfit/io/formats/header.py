"""Finding the header among a grid's first rows, and the rows of units or questions below it."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.formats.grid import CellGrid
from blindfit.io.table import TRANSPOSE, ReadOptions
from blindfit.tables.cells import as_number, is_spelled_missing, name_key

_MAX_TITLE_ROWS = 60
_SAMPLE_CELLS = 200_000
NAMES_OF_TEXTS = ("text", "review", "comment", "sentence", "message", "title", "abstract")
# A number or a date, however it is written.
_VALUE = re.compile(
    r"[-+\u2212$€£(<>≤≥ ]*[.,]?\d[\d.,:/'\s+TZ-]*([eE][-+]?\d+)?\s*[%$€£)]?|true|false",
    re.IGNORECASE,
)

_ANSWER_KINDS = {"Response", "Open-Ended Response"}  # SurveyMonkey's


def find_header(
    grid: CellGrid, options: ReadOptions, expected: Sequence[str], notices: list[str]
) -> tuple[int, bool]:
    """The table's first row, and whether it is a header, which may have `expected` names."""
    rows, has_header, first = sample_rows(grid), options.header, 0
    valued = valued_columns(rows)
    reach = _MAX_TITLE_ROWS if options.skip is None else 1
    evident = None if has_header is False else _evident_header(rows, reach, valued, expected)
    if evident is not None:
        first, has_header = evident, True
    elif options.skip is None:
        first = _first_full_row(rows) or _below_title(grid, rows, expected)
    if first:
        above = "the text above it was skipped. --skip N starts it after line N instead."
        notices.append(f"{grid.place(first)} starts the table; {above}")
    if has_header is None:
        has_header = _is_header(rows[first], rows[first + 1 :], valued, grid.place(first))
        role, flag = ("column names", "--no-header") if has_header else ("data", "--header")
        notices.append(f"{grid.place(first)} was read as {role}; {flag} overrules this.")
    return first, has_header


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def sample_rows(grid: CellGrid) -> list[list[str]]:
    """The first rows: few if they are wide."""
    n_rows = int(np.sum(np.cumsum(grid.widths[:300]) < _SAMPLE_CELLS)) + 9
    return [grid.row(index) for index in range(min(n_rows, len(grid), 300))]


def valued_columns(rows: list[list[str]]) -> list[int]:
    """The columns that hold numbers or dates in the later rows."""
    votes: Counter[int] = Counter()
    for row in rows[len(rows) // 2 :][-20:]:
        for i, cell in enumerate(row):
            if not is_spelled_missing(cell):
                votes[i] += 1 if is_value(cell) else -1
    return sorted(i for i, vote in votes.items() if vote > 0)


def count_cells(row: list[str], valued: list[int]) -> tuple[int, int]:
    """How many words, and how many values, the row has in those columns."""
    cells = [row[i] for i in valued if i < len(row) and not is_spelled_missing(row[i])]
    values = sum(map(is_value, cells))
    return len(cells) - values, values


def _filled(row: list[str]) -> int:
    # pandas and R leave the first name empty.
    return sum(map(bool, row)) + (len(row) > 1 and not row[0] and bool(row[1]))


def _evident_header(
    rows: list[list[str]], reach: int, valued: list[int], expected: Sequence[str]
) -> int | None:
    """The row that has the expected names, or words where the rows below have values."""
    wanted = set(map(name_key, expected))
    worded = {name_key(name) for name in expected if not is_value(name)}
    typical = median(map(_filled, rows[len(rows) // 2 :]))
    best, best_score, fullest = None, (0, False, 0), 0
    for i, row in enumerate(rows[:reach]):
        filled, is_comment = _filled(row), row[0].startswith("# ")
        # A row of data is never fuller than its header. Group names above a header repeat.
        follows_groups = best == i - 1 and len(set(rows[i - 1])) < len(set(row))
        if (filled > fullest or follows_groups) and 2 * filled > typical:
            keys = set(map(name_key, row)) if wanted else set()
            matches = len(keys & wanted)
            named = bool(keys & worded) or matches > max(1, len(wanted) - 4, len(wanted) // 2)
            words, values = count_cells(row, valued)
            is_words = words > values and 2 * words >= len(valued)
            score = (matches * named, not is_comment, len(set(row) - {""}) + (not row[0]))
            if (named or is_words) and score > best_score:
                best, best_score = i, score
        fullest = fullest if is_comment else max(fullest, filled)
    return best


def _first_full_row(rows: list[list[str]]) -> int:
    """The first row that is not a title or a note."""
    later = rows[len(rows) // 2 :]
    width, typical = median(map(len, later)), median(map(_filled, later))
    for i, row in enumerate(rows[: min(_MAX_TITLE_ROWS, len(rows) - 1)]):
        is_short = len(row) < width - 1 or len(row) == 1 < min(width, typical)
        is_sparse = _filled(row) <= 2 and 2 * _filled(row) < typical
        first = next(cell for cell in row if cell)
        if is_value(first) or not (is_short or is_sparse or first.startswith("# ")):
            return i
    return 0


def _below_title(grid: CellGrid, rows: list[list[str]], expected: Sequence[str]) -> int:
    """In one column, a title looks like any row. A likely name after an empty line ends it."""
    names = {*NAMES_OF_TEXTS, *map(name_key, expected)}
    for i, row in enumerate(rows[: min(6, len(rows) - 1)] if grid.widths.max() == 1 else ()):
        if name_key(row[0]) in names:
            return i if grid.lines[i] - 1 in grid.blanks and " " in rows[0][0] else 0
    return 0


def _is_sentence(cell: str) -> bool:
    """Unlike a name, or the question of a survey."""
    words = len(cell.split())
    return not cell.endswith(("?", ":")) and words > (2 if cell.endswith((".", "!")) else 7)


def _is_header(row: list[str], below: list[list[str]], valued: list[int], place: str) -> bool:
    """Whether a row with no words above numbers is the header all the same."""
    names = [cell for cell in row if cell]
    if len(row) == 1 and _is_sentence(row[0]):
        return False
    if not below:
        return not any(map(is_value, names))
    recurs, stands_out = _compare_words(row, below, valued)
    # pandas and R leave the name of the index empty.
    is_indexed = not row[0] and all(row[1:]) and all(other[0] for other in below)
    is_counted = [other[0] for other in below] == list(map(str, range(len(below))))
    if is_indexed and (is_counted or not recurs) and not any(map(is_value, names)):
        return True
    if not valued:
        return not recurs or stands_out
    words, _ = count_cells(row, valued)
    if recurs or len(set(names)) < len(names):
        return False
    if len(row) > 2 and row == [str(i) for i in range(len(row))] and row not in below:
        return True
    cells = ([other[i] if i < len(other) else "" for i in valued] for other in [row, *below])
    numbers = np.array([[as_number(c.replace(",", ".")) for c in some] for some in cells], float)
    is_axis = _is_ordered(numbers[0]) and not any(map(_is_ordered, numbers[1:21]))
    is_apart = _is_apart(numbers[0, :50], numbers[1:, :50])
    if (words or stands_out) and (is_axis or is_apart or (words and stands_out)):
        return True
    if words or is_apart or (is_axis and np.isfinite(numbers[0]).sum() > 5) or stands_out:
        raise InputError(
            f"{place} could be column names or data: it starts {', '.join(map(repr, row[:3]))}. "
            f"Give --header or --no-header.{TRANSPOSE}"
        )
    return False


def _compare_words(row: list[str], below: list[list[str]], valued: list[int]) -> tuple[bool, bool]:
    """Whether one of the row's words recurs below it; whether one is alone among repeats."""
    recurs = stands_out = False
    for i in set(range(len(row))).difference(valued):
        column = Counter(other[i] for other in below if i < len(other) and other[i])
        recurs |= row[i] in column
        repeats = column.total() >= 10 and min(column.values()) > 2
        stands_out |= bool(row[i]) and row[i] not in column and repeats
    return recurs, stands_out


def _is_ordered(numbers: Array) -> bool:
    """Wavelengths and channel numbers rise or fall steadily."""
    steps = np.diff(numbers[np.isfinite(numbers)])
    return len(steps) > 1 and bool((steps > 0).all() or (steps < 0).all())


def _is_apart(numbers: Array, below: Array) -> bool:
    """Whether most of the row's numbers lie far outside their columns."""
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    far = abs(numbers - (low + high) / 2) > 3.5 * (high - low)
    verdicts = far[np.isfinite(numbers) & (np.isfinite(below).sum(axis=0) >= 5)]
    return len(verdicts) > 1 and 2 * verdicts.sum() > len(verdicts)


def count_subheaders(grid: CellGrid) -> int:
    """How many follow the grid's first row."""
    rows = sample_rows(grid)
    for count, row in enumerate(rows[1:3], 1):
        if row[0].startswith('{"ImportId":'):  # Qualtrics' last
            return count
    if len(rows) < 3:
        return 0
    (names, row, *below), valued = rows, valued_columns(rows)
    words, values = count_cells(row, valued)
    if values:
        return 0
    seen = {(i, cell) for other in below for i, cell in enumerate(other)}
    filled = {i: cell for i, cell in enumerate(row) if not is_spelled_missing(cell)}
    own = {i: cell for i, cell in filled.items() if (i, cell) not in seen}
    is_bracketed = any(filled.get(i, "")[:1] in ("(", "[") for i in valued)
    asking = {i for i, cell in seen if cell.endswith("?") and not is_spelled_missing(cell)}
    questions = sum(cell.endswith("?") and i not in asking for i, cell in filled.items())
    is_apart = words + questions >= 2 or is_bracketed or set(row) == {"", "-"}
    # A question's text, which for a date or a duration is the column's name again.
    echoes = [i for i, name in enumerate(names) if i in own and _bare(own[i]) == _bare(name)]
    # A row that has no respondent, and gives each question's kind or its choices.
    is_anonymous = not row[0] and all(other[0] for other in below)
    has_choices = any(not names[i] for i in filled if i < len(names))
    has_kinds = len(set(own.values())) < len(own)
    return int(
        (is_apart and own == filled)
        or (len(echoes) > 1 or any(i in valued for i in echoes))
        or (is_anonymous and (has_choices or has_kinds))
        or (not row[0] and not _ANSWER_KINDS.isdisjoint(own.values()))
    )


def with_choices(names: list[str], below: list[str]) -> list[str]:
    """A question with several choices is named once, above the first of them."""
    joined, question = list(names), ""
    for i, (name, choice) in enumerate(zip(names, below, strict=False)):
        question = name or question
        goes_on = names[i + 1 : i + 2] == [""] and any(below[i + 1 : i + 2])
        if question and choice and (not name or goes_on) and choice not in _ANSWER_KINDS:
            joined[i] = f"{question} - {choice}"
    return joined if len(set(joined) - {""}) == sum(map(bool, joined)) else names


def _bare(name: str) -> str:
    return name.casefold().replace(" ", "")
