"""Workbooks."""

import zipfile
from dataclasses import replace
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import iterparse

from python_calamine import CalamineSheet, CalamineWorkbook

from blindfit.io.formats.grid import JOINT, CellGrid
from blindfit.io.formats.layout import GridTable
from blindfit.io.table import FileTable, Request
from blindfit.tables.cells import name_key
from blindfit.tables.limits import check_memory, check_unpacked


def read_workbook(path: Path, request: Request) -> FileTable:
    """The sheet asked for, or else the only one that can be the table."""
    if zipfile.is_zipfile(path):
        _check_size(path, request.name)
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    titles, wanted = book.sheet_names, set(map(name_key, request.expected))
    titles = titles if request.options.sheet is None else [request.choose(titles, "sheet")]
    sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
    grids = {sheet.name: _read_sheet(sheet, request.name) for sheet in sheets}
    for fits in (
        lambda grid: len(grid) > 1,
        lambda grid: any(wanted & set(map(name_key, grid.row(i))) for i in range(len(grid[:50]))),
        lambda grid: grid.widths.max(initial=0) > 1,
    ):
        grids = {title: grid for title, grid in grids.items() if fits(grid)} or grids
    title = request.choose(list(grids), "sheet") if len(grids) != 1 else next(iter(grids))
    return GridTable(grids[title], request)


def _check_size(path: Path, name: str) -> None:
    from xlsxwriter.utility import xl_cell_to_rowcol

    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(entry.file_size for entry in archive.infolist()), name)
        # A sheet is read as a full rectangle, however few of its cells are filled.
        for sheet in (n for n in archive.namelist() if "/worksheets/" in n and n.endswith(".xml")):
            with archive.open(sheet) as part:
                tags = (tag for _, tag in islice(iterparse(part, ["start"]), 10))
                extent = next((t.get("ref", "A1") for t in tags if "dimension" in t.tag), "A1")
            row, column = xl_cell_to_rowcol(corner := extent.rpartition(":")[2])
            check_memory(100 * (row + 1) * (column + 1), f"{name}, with a cell as far as {corner},")


def _read_sheet(sheet: CalamineSheet, name: str) -> CellGrid:
    cells, first = sheet.to_python(), sheet.start[0] + 1 if sheet.start else 1
    rows = {line: JOINT.join(map(_written, row)) for line, row in enumerate(cells, first)}
    exact = {i for row in cells for i, cell in enumerate(row) if type(cell) is float and cell % 1}
    return replace(CellGrid.of(name, "row", [f"sheet {sheet.name!r}"], rows), exact=exact)


def _written(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace(JOINT, " ").replace("\0", " ")
    # Hours past 24 in a time's format are stored as a moment in the calendar's first month.
    if isinstance(cell, datetime) and (cell.year, cell.month) == (1900, 1):
        cell = cell - datetime(1899, 12, 31)
    return f"{cell} 00:00:00" if type(cell) is date else str(cell).lower().removesuffix(".0")
