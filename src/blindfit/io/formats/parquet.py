"""Parquet: one file or a folder of parts, read a batch at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from blindfit.errors import InputError
from blindfit.io.table import FileTable, Request, batch_rows, in_natural_order


class ParquetTable(FileTable):
    """Subfolders named like `site=a` add a column to the parts in them."""

    def __init__(self, path: Path, request: Request) -> None:
        self.root, self.name = path, request.name
        self.parts = parquet_parts(path) if path.is_dir() else [path]
        self.keys = {part.resolve(): _partition(part, path) for part in self.parts}
        # A code such as 01 is no number.
        pairs = (pair for keys in self.keys.values() for pair in keys.items())
        self.codes = {key for key, value in pairs if re.fullmatch(r"0\d+", value or "")}
        self.counts: list[int] = []
        for part in self.parts:
            with self._scan(part) as rows:
                if not self.counts:
                    names = [*rows.collect_schema(), *self.keys[part.resolve()]]
                    self.stored = list(dict.fromkeys(names))
                self.counts.append(int(rows.select(pl.len()).collect().item()))
        detail = f"Parquet in {len(self.parts):,} parts" if len(self.parts) > 1 else "Parquet"
        super().__init__(request, list(self.stored), sum(self.counts), detail)

    def split(self) -> list["ParquetTable"]:
        """One table for each part that has rows, to be read on another machine."""
        tables = []
        for part, count in zip(self.parts, self.counts, strict=True):
            table = copy(self)
            table.name, table.n_rows = str(part), count
            table.parts, table.counts = [part.resolve()], [count]
            tables += [table] if count else []
        return tables

    @contextmanager
    def _scan(self, part: Path) -> Iterator[pl.LazyFrame]:
        try:
            yield pl.scan_parquet(part, glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(
                f"{self.name if part == self.root else part} cannot be read as Parquet "
                f"({str(error).splitlines()[0]}). Check that it is whole, and write it again."
            ) from None

    def _batches(self, positions: list[int]) -> Iterator[Sequence[pl.Series]]:
        wanted = [self.stored[i] for i in positions]
        for part, count in zip(self.parts, self.counts, strict=True):
            with self._scan(part) as rows:
                own = rows.collect_schema()
                rows = rows.with_columns(
                    pl.lit(value, pl.Categorical if key in self.codes else pl.String).alias(key)
                    for key, value in self.keys[part.resolve()].items()
                    if key not in own
                ).select(pl.selectors.by_name(dict.fromkeys(wanted)))
                lists = (c for c in rows.head(1).collect() if c.dtype in (pl.List, pl.Array))
                step = batch_rows(len(wanted) + sum(len(c.explode()) for c in lists))
                for start in range(0, count, step):
                    batch = rows.slice(start, step).collect()
                    yield [without_extension(batch[name]) for name in wanted]


def without_extension(column: pl.Series) -> pl.Series:
    """pandas stores a period as a count, under a type of its own."""
    dtype: Any = column.dtype
    if not hasattr(dtype, "ext_name") or dtype.ext_name() != "pandas.period":
        return column
    import pandas as pd

    frequency = json.loads(dtype.ext_metadata())["freq"]
    texts = [n if n is None else str(pd.Period(ordinal=n, freq=frequency)) for n in column]
    return pl.Series(column.name, texts, pl.String)


def parquet_parts(folder: Path) -> list[Path]:
    """A data set's files, with part.2 before part.10."""
    files = (path for path in folder.rglob("*") if path.suffix.lower() in (".parquet", ".pq"))
    visible = (
        path
        for path in files
        if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    )
    return sorted(visible, key=in_natural_order)


def _partition(part: Path, root: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in part.relative_to(root).parts[:-1] if "=" in name)
    return {unquote(k): None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}
