"""A grid as named columns over rows of one length. Each guess is stated, and has its option."""

import numpy as np

from blindfit.errors import InputError
from blindfit.io.grid import Grid
from blindfit.io.header import find_header, has_units, is_value
from blindfit.io.table import TRANSPOSE, FrameTable, Request, numbered_names
from blindfit.tables.cells import name_key
from blindfit.tables.frames import refuse_repeated_names
from blindfit.tables.limits import check_width
from blindfit.tables.text import Notation, read_text

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"}


class GridTable(FrameTable):
    """CSV or a worksheet. A column's type depends on all its rows, so there is one batch."""

    can_transpose = True

    def __init__(self, grid: Grid, request: Request) -> None:
        options, notices = request.options, list[str]()
        grid = grid[np.count_nonzero(grid.lines <= (options.skip or 0)) :]
        if not len(grid):
            raise InputError(f"{grid.name} is empty. Check that it was saved in full.")
        if options.transpose:
            grid = grid.transposed(_one_for_each_cell(grid.row(0), grid[1:]))
        check_width(int(grid.widths.max()), grid.name)
        first, has_header = find_header(grid, options, request.expected, notices)
        above = grid.lines[first] if has_header else options.skip or 0
        self.lines = range(above + 1, grid.n_lines + 1)  # of the rows, with any blank ones
        names, rows = grid.row(first) if has_header else [], grid[first + has_header :]
        if options.units or (options.units is None and has_header and has_units(grid[first:])):
            notices.append(f"{rows.place(0)} was skipped as units; --no-units keeps it.")
            rows = rows[1:]
        if options.footer or (options.footer is None and _has_totals(rows, notices)):
            notices.append(f"{grid.place(-1)} was skipped as totals; --no-footer keeps it.")
            rows = rows[:-1]
        names = _one_for_each_cell(names, rows)
        columns = rows.columns(len(names))
        kept = [i for i, name in enumerate(names) if name or columns[i].count()]
        if kept and not has_header:
            # Without names, an empty column inside the table still holds its place.
            kept = list(range(kept[0], kept[-1] + 1))
        named = {
            i: names[i] or name for i, name in zip(kept, numbered_names(len(kept)), strict=True)
        }
        super().__init__(
            request, [columns[i].alias(name) for i, name in named.items()], *grid.details
        )
        is_turned = len(set(self.names)) < len(kept) - 2
        refuse_repeated_names(self.names, grid.name, TRANSPOSE * is_turned)
        self.rows, self.has_header, self.notices = rows, has_header, notices
        if has_header and len(kept) > 1 and not names[kept[0]]:
            self.row_index = self.names[0]
        self.separator = grid.separator if len(kept) > 1 else None
        self.notation.points_are_decimal = grid.separator == ","
        self.notation.exact = {name for i, name in named.items() if i in grid.exact}

    def place(self, row: int) -> str:
        return self.rows.place(row)

    def advice(self, name: str, usual: str = "") -> str:
        if name_key(name) in map(name_key, self.columns[0][:100_000].drop_nulls()):
            return f" That name is in its first column.{TRANSPOSE}"
        is_decoded = not self.details[-1].startswith(("windows", "cp"))
        garbled = f" It was read as {self.details[-1]}: if its names look wrong, give --encoding."
        return usual if is_decoded else usual + garbled


def _has_totals(rows: Grid, notices: list[str]) -> bool:
    """Whether the last row is named Total, and has gaps or a sum that a row of data would not."""
    if len(rows) < 3:
        return False
    last = rows.row(-1)
    position, word = next((i, cell) for i, cell in enumerate(last) if cell)
    if word.casefold().rstrip(":") not in _TOTALS:
        return False
    columns = rows.columns(int(rows.widths[-2:].max()))
    if word in columns[position][:-1]:
        return False
    filled = np.sum([column.is_not_null() for column in columns], axis=0)
    if filled[-1] < np.median(filled[:-1]):
        return True
    for reading in read_text(columns[:100], Notation()):
        if reading.kind == "number" and reading.n_values > 2:
            values = reading.values.to_numpy()
            if abs(np.nansum(values[:-1]) - values[-1]) < 0.002 * np.nansum(abs(values[:-1])):
                return True
    notices.append(f"{rows.place(-1)} is named {word!r} but was read as data; --footer skips it.")
    return False


def _one_for_each_cell(header: list[str], rows: Grid) -> list[str]:
    """A name is empty where the header gives none. Only empty cells may be lacking or left over."""
    width = int(np.bincount(rows.widths[:1000]).argmax()) if len(rows) else 0
    names = _completed(header, rows, width) if header else [""] * width
    needed = max((i + 1 for i, name in enumerate(names) if name), default=len(names))
    for row in map(int, np.flatnonzero(rows.widths != len(names))):
        cells = rows.row(row)
        if len(cells) < needed or any(cells[len(names) :]):
            remedy = (
                "The row is incomplete or the file is cut off: complete or remove the row."
                if len(cells) < needed
                else "Give each column a name, quote any cell that holds the separator, or give "
                "--separator."
            )
            others = "the header has" if header else "other rows have"
            raise InputError(
                f"{rows.place(row)} has {len(cells)} cell(s), but {others} {len(names)}. {remedy}"
            )
    return names


def _completed(names: list[str], rows: Grid, width: int) -> list[str]:
    # numpy.savetxt writes the header as a comment.
    names = names[1:] if names[0] == "#" and len(names) == width + 1 else names
    names[0] = names[0].removeprefix("# ") if rows.unit == "line" else names[0]
    # R's write.table gives the row names no heading.
    if len(names) == width - 1 > 1 and (rows.widths == width).all():
        first, *_, last = rows.columns(width)
        firsts = first.fill_null("").to_list()
        # Otherwise the extra cell may come from 1,5 or from Smith, John.
        is_named = not any(map(is_value, firsts[:100])) and ", " not in rows.opening
        is_counted = firsts == [str(i + 1) for i in range(len(rows))]
        is_quoted = f'\n"{firsts[0]}"' in rows.opening
        is_sure = rows.separator in (" ", "\t") or is_named or is_counted or is_quoted
        if is_sure and len(set(firsts)) == len(rows) and last.count():
            return ["", *names]
    return names
