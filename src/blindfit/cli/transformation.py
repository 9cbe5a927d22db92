"""The table that `transform` writes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs
from sklearn.utils import get_tags

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.columns import assign_roles, open_for
from blindfit.io.reading import open_table
from blindfit.io.table import FileTable, ReadOptions
from blindfit.problem.representations import pipeline_steps
from blindfit.tables.columns import Column
from blindfit.tables.frames import as_frame
from blindfit.tables.kinds import infer_schema
from blindfit.tables.roles import Roles
from blindfit.tables.schema import Schema

_MOST_ROWS, _MOST_CELLS = 500_000, 2**27


class Transformation:
    """A representation of a file's numeric columns, fitted on a sample if there are many rows."""

    def __init__(
        self, source: str, options: ReadOptions, roles: Roles, categorical: Sequence[str]
    ) -> None:
        self.table = table = open_table(source, options, [n for n in (roles.target, roles.id) if n])
        target = roles.target and table.find(roles.target, "--target")
        columns = assign_roles(table, structs.replace(roles, target=target), categorical)
        first = next(table.batches(columns.features, text=columns.categorical))
        every, keep = np.ones(len(first), bool), columns.roles.keep
        with table.locating():
            found, _ = infer_schema(
                as_frame(first), every, columns.categorical, keep, fewest_rows=1
            )
        # A column that is empty in the first batch may be filled in a later one.
        empty = {c.name for c in first if c.dtype.is_float() and not c.drop_nans().count()}
        numeric = [
            Column(c.name) if c.name in empty else c
            for c in found.columns
            if c.name in empty or c.kind in ("number", "date", "list")
        ]
        if not numeric:
            raise InputError(f"{table.name} has no column of numbers to transform.")
        self.schema = Schema(tuple(numeric), table.has_header, table.with_habits(columns.roles))
        self.numeric = [column.name for column in numeric]
        taken = {*self.numeric, *columns.roles.drop}
        self.copied = [name for name in table.names if name not in taken]
        self.notices = table.notices
        if self.copied:
            self.notices.append(f"Copied unchanged: {', '.join(map(repr, self.copied[:8]))}.")

    def fit(self, transformer: Any, sources: Sequence[str]) -> None:
        options = replace(self.table.options, sheet=None)
        tables = [open_for(source, options, self.schema) for source in sources] or [self.table]
        most = min(_MOST_ROWS, _MOST_CELLS // len(self.schema.feature_names))
        share = most / sum(table.n_rows for table in tables)
        random = np.random.default_rng(0)
        parts = (rows for table in tables for rows, _ in self._encoded(table, []))
        rows = np.concatenate([part[random.random(len(part)) < share] for part in parts])
        if share < 1:
            self.notices.append(f"The representation was fitted on {len(rows):,} sampled rows.")
        self.fill = None
        if not get_tags(pipeline_steps(transformer)[0]).input_tags.allow_nan:
            self.fill = np.ma.masked_invalid(rows).mean(axis=0).filled(0)
        try:
            self.transformer = transformer.fit(self._filled(rows))
        except (ValueError, TypeError) as error:
            raise InputError(str(error)) from None

    def batches(self) -> Iterator[pl.DataFrame]:
        names = self.transformer.get_feature_names_out(self.schema.feature_names).tolist()
        in_place = names == self.numeric
        if self.schema.roles.id is None:
            self.table.keep_empty_rows()
        for rows, copied in self._encoded(self.table, self.copied):
            values = self.transformer.transform(self._filled(rows))
            frame = pl.DataFrame([*copied, *map(pl.Series, names, values.T)]).fill_nan(None)
            present = set(frame.columns)
            yield (
                frame[[name for name in self.table.names if name in present]] if in_place else frame
            )

    def _filled(self, rows: Array) -> Array:
        return rows if self.fill is None else np.where(np.isnan(rows), self.fill, rows)

    def _encoded(
        self, table: FileTable, copied: list[str]
    ) -> Iterator[tuple[Array, list[pl.Series]]]:
        start, id_column = 0, self.schema.roles.id
        for batch in table.batches([*self.numeric, *copied], text=copied, id_column=id_column):
            with table.locating(start):
                rows = self.schema.encode(batch[:, : len(self.numeric)])
            # Parquet needs one type in every batch, whatever each batch's values would allow.
            single = set(batch.dtypes[: len(self.numeric)]) == {pl.Float32()}
            yield rows.astype(np.float32 if single else float), [batch[name] for name in copied]
            start += len(batch)
