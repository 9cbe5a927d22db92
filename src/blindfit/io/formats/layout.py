"""A grid as named columns over rows of one length. Each guess is stated, and has its option."""

import re

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.formats.grid import JOINT, CellGrid
from blindfit.io.formats.header import count_subheaders, find_header, is_value, with_choices
from blindfit.io.table import TRANSPOSE, FrameTable, Request, numbered_names
from blindfit.tables.cells import is_spelled_missing, name_key, shown
from blindfit.tables.frames import refuse_repeated_names
from blindfit.tables.limits import check_width
from blindfit.tables.parsing import Notation, parse_columns

_END_MARKER = re.compile(r"(?i)\W*(end|eof)(\b|_)|[^\w\s]{2}|[#\x1a]|\[\D*\]$|\(\d+ rows")
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"}


class GridTable(FrameTable):
    """CSV or a worksheet. A column's type depends on all its rows, so there is one batch."""

    can_transpose = True

    def __init__(self, grid: CellGrid, request: Request) -> None:
        options, notices = request.options, list[str]()
        grid = grid[np.count_nonzero(grid.lines <= (options.skip or 0)) :]
        if not len(grid):
            raise InputError(f"{grid.name} is empty. Check that it was saved in full.")
        if options.transpose:
            grid = grid.transposed(_one_for_each_cell(grid.row(0), grid[1:]))
        check_width(int(grid.widths.max()), grid.name)
        first, has_header = find_header(grid, options, request.expected, notices)
        names, rows = grid.row(first) if has_header else [], grid[first + has_header :]
        # The lines around the rows.
        start, end = grid.lines[first] if has_header else options.skip or 0, grid.n_lines + 1
        n_more = count_subheaders(grid[first:]) if has_header and options.units is not False else 0
        if n_more := min(max(n_more, bool(options.units)), len(rows)):
            what = "was" if n_more == 1 else "and the next row were"
            notices.append(
                f"{rows.place(0)} {what} skipped as units or part of the header; --no-units "
                "keeps such a row."
            )
            names = with_choices(names, rows.row(0))
            start, rows = rows.lines[n_more - 1], rows[n_more:]
        if options.footer is not False and (n_last := _count_end_lines(rows)):
            notices.append(f"{rows.place(-n_last)} ends the table; --no-footer reads on.")
            rows, end = rows[:-n_last], 0
        elif options.footer or (options.footer is None and _has_totals(rows, notices)):
            notices.append(f"{grid.place(-1)} was skipped as totals; --no-footer keeps it.")
            rows, end = rows[:-1], 0
        names = _one_for_each_cell(names, rows)
        columns = rows.columns(len(names))
        kept = [i for i, name in enumerate(names) if name or columns[i].count()]
        if kept and not has_header:
            # Without names, an empty column inside the table still holds its place.
            kept = list(range(kept[0], kept[-1] + 1))
        named = {
            i: names[i] or name for i, name in zip(kept, numbered_names(len(kept)), strict=True)
        }
        columns = [columns[i].alias(name) for i, name in named.items()]
        start = start if has_header or not first else grid.lines[first] - 1
        self._row_lines = lines = rows.lines_of_columns()
        self._all_lines = np.sort(np.r_[lines, _empty_rows(rows, len(names), start, end)])
        super().__init__(request, columns, *grid.details)
        is_turned = len(set(self.names)) < len(kept) - 2
        refuse_repeated_names(self.names, grid.name, TRANSPOSE * is_turned)
        self.rows, self.has_header, self.notices = rows, has_header, notices
        if has_header and len(kept) > 1 and not names[kept[0]]:
            self.row_index = self.names[0]
        self.separator = grid.separator if len(kept) > 1 else None
        self.notation.points_are_decimal = grid.separator == ","
        self.notation.exact = {name for i, name in named.items() if i in grid.exact}

    def place(self, row: int) -> str:
        return f"{self.rows.name}, {self.rows.unit} {self._row_lines[row]}"

    def filled_rows(self) -> Array:
        return np.isin(self._all_lines, self._row_lines)

    def keep_empty_rows(self) -> None:
        if len(lines := self._all_lines) > self.n_rows:
            at = pl.Series([None] * len(lines), dtype=pl.UInt32)
            at = at.scatter(np.flatnonzero(self.filled_rows()), np.arange(self.n_rows))
            self.columns = [column.gather(at) for column in self.columns]
            self._row_lines, self.n_rows = lines, len(lines)
            if len(gaps := np.intersect1d(lines, self.rows.gaps)):
                self.notices.append(
                    f"{self.name} has one column, so its {len(gaps):,} empty line(s), the first at "
                    f"line {gaps[0]}, count as rows. Remove them if they are only spacing."
                )

    def advice(self, name: str, usual: str = "") -> str:
        keys = [name_key(cell or "") for cell in self.columns[0][:100_000]]
        if len(self.names) == 1 and name_key(name) in keys:
            line = self._row_lines[keys.index(name_key(name))]
            return (
                f" That name is in {self.rows.unit} {line}. To start there, give --skip {line - 1}."
            )
        if len(self.names) == 1 and self.has_header:
            usual += f" If {shown(self.names[0])} is a row and no name, give --no-header."
        if name_key(name) in keys:
            return f" That name is in its first column.{TRANSPOSE}"
        is_decoded = self.rows.unit != "line" or self.details[-1].startswith("utf")
        garbled = f" It was read as {self.details[-1]}: if its names look wrong, give --encoding."
        return usual if is_decoded else usual + garbled


def _empty_rows(rows: CellGrid, width: int, start: int, end: int) -> Array:
    """The lines, between `start` and `end` or else the last row, of rows with no cell filled."""
    end = end or rows.lines.max(initial=start)
    blanks = rows.blanks[(rows.blanks > start) & (rows.blanks < end)]
    # A line with nothing on it is a row only in a file of one column, as polars writes those.
    return np.setdiff1d(blanks, rows.gaps) if width > 1 else blanks


def _count_end_lines(rows: CellGrid) -> int:
    """An instrument may write a line such as >>>End of data<<<, and then notes."""
    tail = rows[-200:]
    firsts = [row.partition(JOINT)[0] for row in tail.rows]
    numbered = [i for i, cell in enumerate(firsts) if is_value(cell)]
    is_numbered = 2 * len(numbered) > max(numbered, default=len(tail))
    at = numbered[-1] + 1 if is_numbered else len(tail) - 1
    if not 1 < at < len(tail) or is_spelled_missing(firsts[at]):
        return 0
    cells, width = tail.row(at), tail.widths[at - 1]
    is_alone = not any(cells[1:]) or (rows.separator == " " and not any(map(is_value, cells)))
    is_apart = (is_numbered and len(numbered) == at) or len(cells) != width
    return (len(tail) - at) * bool(is_alone and is_apart and _END_MARKER.match(" ".join(cells)))


def _has_totals(rows: CellGrid, notices: list[str]) -> bool:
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
    for parsed in parse_columns(columns[:100], Notation()):
        if parsed.kind == "number" and parsed.n_values > 2:
            values = parsed.values.to_numpy()
            if abs(np.nansum(values[:-1]) - values[-1]) < 0.002 * np.nansum(abs(values[:-1])):
                return True
    notices.append(f"{rows.place(-1)} is named {word!r} but was read as data; --footer skips it.")
    return False


def _one_for_each_cell(header: list[str], rows: CellGrid) -> list[str]:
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


def _completed(names: list[str], rows: CellGrid, width: int) -> list[str]:
    # numpy.savetxt writes the header as a comment.
    names = names[1:] if names[0] == "#" and len(names) == width + 1 else names
    names[0] = names[0].removeprefix("# ") if rows.unit == "line" else names[0]
    # R's write.table gives the row names no heading.
    if len(names) == width - 1 > 1 and (rows.widths == width).all():
        first, *_, last = rows.columns(width)
        firsts = first.fill_null("").to_list()
        # Otherwise the extra cell may come from 1,5 or from Smith, John.
        is_named = not any(map(is_value, firsts[:100]))
        is_counted = firsts == [str(i + 1) for i in range(len(firsts))]
        is_bare = (is_named or is_counted) and f"{rows.separator} " not in rows.opening
        is_quoted = f'\n"{firsts[0]}"' in rows.opening
        is_sure = rows.separator in (" ", "\t") or is_bare or is_quoted
        if is_sure and len(set(firsts)) == len(firsts) and last.count():
            return ["", *names]
    return names
