"""A text file or a worksheet as rows of text, before any is known to be the header."""

from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.limits import MAX_CELL_CHARACTERS

# Stands between a row's cells. No cell holds it, or a NUL.
JOINT = "\x1f"


@dataclass(frozen=True)
class CellGrid:
    name: str
    unit: str  # what `lines` counts
    details: list[str]
    rows: pl.Series  # those that are not blank
    widths: Array
    lines: Array  # where each is in the file, from 1
    n_lines: int
    blanks: Array  # the lines of the other rows
    gaps: Array  # those of them that have nothing at all, not even a separator
    separator: str | None = None
    opening: str = ""  # the first lines, as written
    exact: set[int] = field(default_factory=set)  # columns with numbers stored as numbers
    # The middle of a long file, split already. It is not among `rows`, which are its two ends.
    bulk: pl.DataFrame | None = None
    bulk_after: int = 0  # the line before it

    @classmethod
    def of(cls, name: str, unit: str, details: list[str], by_line: dict[int, str]) -> "CellGrid":
        rows = pl.Series(list(by_line.values()), dtype=pl.String)
        lines = np.array(list(by_line), int)
        gaps = lines[(rows == "\n").to_numpy()]
        rows = rows.str.strip_chars().str.replace_all(rf"\s+{JOINT}\s*|{JOINT}\s+", JOINT)
        for row in (rows.str.len_bytes() > MAX_CELL_CHARACTERS).arg_true():
            lengths = list(map(len, rows[row].split(JOINT)))
            if max(lengths) > MAX_CELL_CHARACTERS:
                raise InputError(
                    f"{name}, {unit} {lines[row]}, column {np.argmax(lengths) + 1}: the cell has "
                    f"{max(lengths):,} characters and the limit is {MAX_CELL_CHARACTERS:,}. "
                    "Shorten or remove it."
                )
        widths = rows.str.count_matches(JOINT, literal=True).to_numpy().astype(int) + 1
        is_filled = rows.str.len_bytes().to_numpy() >= widths
        n_lines = max(by_line, default=0)
        grid = cls(name, unit, details, rows, widths, lines, n_lines, lines[~is_filled], gaps)
        return grid[np.flatnonzero(is_filled)]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, at: slice | Array) -> "CellGrid":
        return replace(self, rows=self.rows[at], widths=self.widths[at], lines=self.lines[at])

    def row(self, index: int) -> list[str]:
        return str(self.rows[index]).split(JOINT)

    def columns(self, count: int) -> list[pl.Series]:
        """The first so many, null where a cell is empty or a row is too short."""
        text = "\0".join([JOINT.join(map(str, range(count))), *self.rows, ""]).encode()
        cells = pl.read_csv(
            text,
            separator=JOINT,
            eol_char="\0",
            quote_char=None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        if self.bulk is not None:
            at = self._before_bulk
            parts = [cells[:at], self.bulk[:, :count], cells[at:]]
            cells = pl.concat(parts, how="diagonal")
        return cells.get_columns()

    def lines_of_columns(self) -> Array:
        """Where each of their rows is in the file."""
        n_more = 0 if self.bulk is None else len(self.bulk)
        return np.insert(self.lines, self._before_bulk, self.bulk_after + 1 + np.arange(n_more))

    @property
    def _before_bulk(self) -> int:
        return int(np.count_nonzero(self.lines <= self.bulk_after))

    def transposed(self, first: list[str]) -> "CellGrid":
        """With these cells in place of the first row."""
        columns = zip_longest(first, *map(self.row, range(1, len(self))), fillvalue="")
        rows = dict(enumerate(map(JOINT.join, columns), 1))
        grid = CellGrid.of(self.name, "column", [*self.details, "transposed"], rows)
        exact = set(range(len(self)) if self.exact else ())
        return replace(grid, separator=self.separator, exact=exact)

    def place(self, index: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[index]}"
