"""Some of the rows of one or more files, as one table."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.io.table import Table, stacked
from blindfit.tables.cells import CellError
from blindfit.tables.frames import Batches, cells_of
from blindfit.tables.limits import check_memory
from blindfit.tables.roles import Roles


class Rows:
    """`mask` runs on from each file to the next. Without one, every row is taken."""

    def __init__(self, tables: Sequence[Table], mask: Array | None = None) -> None:
        ends = np.cumsum([table.n_rows for table in tables])
        masks = np.split(np.ones(ends[-1], bool) if mask is None else mask, ends[:-1])
        self.parts = [(table, own) for table, own in zip(tables, masks, strict=True) if own.any()]
        self.name = " and ".join(table.name for table, _ in self.parts)
        self.is_sparse = all(table.is_sparse for table, _ in self.parts)
        self.n_rows = sum(int(own.sum()) for own in masks)

    def place(self, row: int) -> str:
        for table, mask in self.parts:
            if row < mask.sum():
                return table.place(int(np.flatnonzero(mask)[row]))
            row -= int(mask.sum())
        return "The end of the rows"

    @contextmanager
    def locating(self, roles: Roles) -> Iterator[None]:
        """Restate errors about these rows' cells in terms of the files."""
        try:
            yield
        except CellError as error:
            arguments = {"sample_weight": roles.weight, "groups": roles.group, "y": roles.target}
            if error.column not in roles.header:
                error.column = arguments.get(error.column) or error.column
            raise error.at(self.place(error.row)) from None

    def read(self, columns: Sequence[str], text: Collection[str]) -> Any:
        """A frame, or a sparse matrix if the files are sparse."""
        for table, _ in self.parts:
            table.require(columns)
        check_memory(8 * self.n_rows * len(columns) * (not self.is_sparse), f"Reading {self.name}")
        if self.is_sparse:
            from scipy.sparse import vstack

            return vstack([table.matrix(columns)[mask] for table, mask in self.parts], "csr")
        return stacked(list(self._frames(columns, text)), self.name)

    def streamed(self, columns: Sequence[str], text: Collection[str]) -> Any:
        """As `fit` and `predict` take them, without holding them all."""
        if not self.parts:
            return None
        (first, mask), *others = self.parts
        if self.is_sparse:
            return self.read(columns, text)
        if not others and mask.all() and (matrix := first.matrix(columns)) is not None:
            return matrix
        return Batches(self.n_rows, lambda: self._frames(columns, text), self.place)

    def column(self, name: str | None, as_text: bool = False) -> Array | None:
        if name is None:
            return None
        for table, _ in self.parts:
            table.require([name])
        frames = [batch for _, batch in self._batches([name], [name] * as_text)]
        return cells_of(stacked(frames, self.name)[name])

    def _frames(self, columns: Sequence[str], text: Collection[str]) -> Iterator[pl.DataFrame]:
        return (table.with_paths(batch) for table, batch in self._batches(columns, text))

    def _batches(
        self, columns: Sequence[str], text: Collection[str]
    ) -> Iterator[tuple[Table, pl.DataFrame]]:
        for table, mask in self.parts:
            present, start = set(table.names), 0
            for batch in table.batches([name for name in columns if name in present], text=text):
                kept, start = mask[start : start + len(batch)], start + len(batch)
                yield table, batch if kept.all() else batch.filter(pl.Series(kept))
