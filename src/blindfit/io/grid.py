"""A text file or a worksheet as rows of text, before any is known to be the header."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.limits import MAX_CELL_CHARACTERS


@dataclass(frozen=True)
class Grid:
    name: str
    unit: str  # what `lines` counts
    details: list[str]
    cells: pl.Series  # row after row, null where empty, and one more null at the end
    starts: Array  # of each row that is not blank, in `cells`
    widths: Array
    lines: Array  # where each such row is in the file, from 1
    n_lines: int
    separator: str | None = None
    opening: str = ""  # the first lines, as written
    exact: set[int] = field(default_factory=set)  # columns with numbers stored as numbers

    @classmethod
    def of(
        cls, name: str, unit: str, details: list[str], cells: pl.Series, widths: Array, lines: Array
    ) -> "Grid":
        cells = cells.str.strip_chars().replace("", None).extend_constant(None, 1).rechunk()
        ends = np.cumsum(widths)
        for at in (cells.str.len_chars() > MAX_CELL_CHARACTERS).arg_true()[:1]:
            row = np.searchsorted(ends, at, "right")
            raise InputError(
                f"{name}, {unit} {lines[row]}, column {at - ends[row] + widths[row] + 1}: the cell "
                f"has {len(cells[at]):,} characters and the limit is {MAX_CELL_CHARACTERS:,}. "
                "Shorten or remove it."
            )
        n_lines = int(lines.max(initial=0))
        grid = cls(name, unit, details, cells, ends - widths, widths, lines, n_lines)
        return grid[grid.filled(0) > 0]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | Array) -> "Grid":
        starts, widths, lines = self.starts[rows], self.widths[rows], self.lines[rows]
        return replace(self, starts=starts, widths=widths, lines=lines)

    def filled(self, first: int) -> Array:
        """How many cells of each row hold something, from this position on."""
        before = np.append(0, self.cells.is_not_null().cum_sum().to_numpy().view(np.int32))
        own = self.starts + np.minimum(first, self.widths)
        return np.asarray(before[self.starts + self.widths] - before[own])

    def row(self, index: int) -> list[str]:
        cells = self.cells.slice(self.starts[index], self.widths[index])
        return [cell or "" for cell in cells.to_list()]

    def columns(self, positions: Sequence[int]) -> Iterator[pl.Series]:
        """Null where a row is too short. Short columns are gathered many at a time."""
        step, blank = 2**20 // (len(self) + 1) + 1, len(self.cells) - 1
        for start in range(0, len(positions), step):
            at = np.array(positions[start : start + step])[:, None]
            cells = self.cells.gather(np.where(at < self.widths, self.starts + at, blank).ravel())
            yield from (cells.slice(i * len(self), len(self)) for i in range(len(at)))

    def column(self, position: int) -> pl.Series:
        return next(self.columns([position]))

    def transposed(self) -> "Grid":
        width = int(self.widths.max())
        cells = pl.concat(self.columns(range(width)))
        shape = np.full(width, len(self)), np.arange(width) + 1
        grid = Grid.of(self.name, "column", [*self.details, "transposed"], cells, *shape)
        exact = set(range(len(self)) if self.exact else ())
        return replace(grid, separator=self.separator, exact=exact)

    def place(self, index: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[index]}"
