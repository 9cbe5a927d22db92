"""Rows below the header that belong to it: units, and what survey tools add."""

from blindfit.io.grid import Grid
from blindfit.io.header import count_cells, sample_rows, valued_columns
from blindfit.tables.cells import is_spelled_missing

_ANSWER_KINDS = {"Response", "Open-Ended Response"}  # SurveyMonkey's


def count_subheaders(grid: Grid) -> int:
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
