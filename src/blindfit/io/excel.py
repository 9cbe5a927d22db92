"""Workbooks."""

import zipfile
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import iterparse

import fastexcel
import numpy as np
import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol

from blindfit.errors import InputError
from blindfit.io.choosing import choose
from blindfit.io.grid import Grid
from blindfit.io.layout import GridTable
from blindfit.io.table import Request, Table
from blindfit.tables.cells import name_key
from blindfit.tables.limits import MAX_UNPACKED_BYTES, check_memory


def read_workbook(path: Path, request: Request) -> Table:
    """The sheet asked for, or else the only one that can be the table."""
    if zipfile.is_zipfile(path):
        _check_size(path, request.name)
    book, wanted = fastexcel.read_excel(path.read_bytes()), set(map(name_key, request.expected))
    titles = book.sheet_names
    titles = titles if request.options.sheet is None else [choose(titles, "sheet", request)]
    grids = {title: _read_sheet(book, title, request.name) for title in titles}
    for fits in (
        lambda grid: len(grid) > 1,
        lambda grid: any(wanted & set(map(name_key, grid.row(i))) for i in range(len(grid[:50]))),
        lambda grid: grid.widths.max(initial=0) > 1,
    ):
        grids = {title: grid for title, grid in grids.items() if fits(grid)} or grids
    title = choose(list(grids), "sheet", request) if len(grids) != 1 else next(iter(grids))
    return GridTable(grids[title], request)


def check_unpacked(size: int, name: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to {size:,} bytes and the limit is {MAX_UNPACKED_BYTES:,}. "
            "Save the table as Parquet or CSV."
        )


def _check_size(path: Path, name: str) -> None:
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(entry.file_size for entry in archive.infolist()), name)
        # A sheet is read as a full rectangle, however few of its cells are filled.
        for sheet in (n for n in archive.namelist() if "/worksheets/" in n and n.endswith(".xml")):
            for _, element in islice(iterparse(archive.open(sheet), ["start"]), 10):
                if element.tag.endswith("dimension"):
                    corner = element.get("ref", "A1").rpartition(":")[2]
                    row, column = xl_cell_to_rowcol(corner)
                    what = f"{name}, with a cell as far out as {corner},"
                    check_memory(100 * (row + 1) * (column + 1), what)


def _read_sheet(book: fastexcel.ExcelReader, title: str, name: str) -> Grid:
    def load(dtype: Literal["string", "float", "boolean", "duration"]) -> pl.DataFrame:
        return book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    # Read as text, a number is rounded (1.23e-12 becomes 0); read as a number, "01" becomes 1.
    # Only a cell that is stored as a number can be read as true or false, which tells them apart.
    columns, exact, spans = [], set(), None
    sheet = zip(load("string"), load("float"), load("boolean"), strict=True)
    for i, (text, number, truth) in enumerate(sheet):
        stored = truth.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
        digits = number.cast(pl.String).str.strip_suffix(".0")
        if digits.filter(stored).str.contains(".", literal=True).any():
            exact.add(i)
        # A time of day or a duration is stored as a date in the calendar's first year.
        years = text.str.extract(r"^(\d{4})-\d\d-\d\d ").drop_nulls()
        if len(years) and years.is_in(["1899", "1900", "1904"]).all():
            spans = load("duration") if spans is None else spans
            times = [None if span is None else str(span) for span in spans[:, i]]
            text = pl.Series(times, dtype=pl.String).fill_null(text)
        columns.append(digits.zip_with(stored, text))
    n_rows = len(columns[0]) if columns else 0
    order = np.arange(n_rows * len(columns)).reshape(len(columns), n_rows).T.ravel()
    cells = pl.concat([pl.Series(dtype=pl.String), *columns], rechunk=True).gather(order)
    shape = np.full(n_rows, len(columns)), np.arange(n_rows) + 1
    return replace(Grid.of(name, "row", [f"sheet {title!r}"], cells, *shape), exact=exact)
