"""How long, and how much memory, `blindfit fit` takes to refuse a table past each limit.

python benchmarks/limits.py
"""

import gzip
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter
from peak_memory import measured

from blindfit.tables import limits

WIDTH, MEBIBYTE = limits.MAX_COLUMNS + 1, 2**20


def wide_csv(path):
    path.write_text(",".join(f"x{i}" for i in range(WIDTH)) + "\n" + ("1," * WIDTH + "\n") * 200)


def wide_parquet(path):
    pl.DataFrame(np.zeros((2, WIDTH), np.float32)).write_parquet(path)


def wide_array(path):
    with path.open("wb") as file:
        np.save(file, np.zeros((200, WIDTH), np.float32))


def long_cell(path):
    path.write_text("x,y\n1,2\n3," + "a" * (limits.MAX_CELL_CHARACTERS + 1) + "\n")


def unclosed_quotation_mark(path):
    path.write_text('x,y\n1,2\n3,"' + "4,5\n" * 10**7)


def gigabyte_line_in_gzip(path):
    path.write_bytes(gzip.compress(b"7" * MEBIBYTE) * 1024)


def workbook_that_unpacks_too_far(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet,
    ):
        for _ in range(limits.MAX_UNPACKED_BYTES // MEBIBYTE + 1):
            sheet.write(b" " * MEBIBYTE)


def workbook_with_a_cell_in_the_far_corner(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD1048576", 1)


CASES = (
    wide_csv,
    wide_parquet,
    wide_array,
    long_cell,
    unclosed_quotation_mark,
    gigabyte_line_in_gzip,
    workbook_that_unpacks_too_far,
    workbook_with_a_cell_in_the_far_corner,
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for write in CASES:
            path = Path(folder, write.__name__)
            write(path)
            run = measured("fit", path, "--target", "y", "-o", Path(folder, "m.blindfit"))
            message = run.message.replace(str(path), "FILE")
            print(f"{path.name}: exit {run.status}, {run.seconds:.2f} s, {run.megabytes:.0f} MB")
            print(f"    {message}")
            assert run.status == 2, "not refused as bad input"
