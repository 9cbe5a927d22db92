"""Time and peak memory on large files, and on those past a limit."""

import gzip
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter

from benchmarks.speed import publish_ratios
from benchmarks.timing import best_time, measured
from blindfit.io.reading import open_table

MEBIBYTE, MILLION = 2**20, 10**6
# Each is just past its limit in docs/reference/limits.md.
WIDTH, CELL_CHARACTERS, UNPACKED_MEBIBYTES = 100_001, 100_001, 2049


def wide_csv(path):
    path.write_text(",".join(f"x{i}" for i in range(WIDTH)) + "\n" + ("1," * WIDTH + "\n") * 200)


def wide_parquet(path):
    pl.DataFrame(np.zeros((2, WIDTH), np.float32)).write_parquet(path)


def wide_array(path):
    with path.open("wb") as file:
        np.save(file, np.zeros((200, WIDTH), np.float32))


def long_cell(path):
    path.write_text("x,y\n1,2\n3," + "a" * CELL_CHARACTERS + "\n")


def unclosed_quotation_mark(path):
    path.write_text('x,y\n1,2\n3,"' + "4,5\n" * 10**7)


def gigabyte_line_in_gzip(path):
    path.write_bytes(gzip.compress(b"7" * MEBIBYTE) * 1024)


def workbook_that_unpacks_too_far(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet,
    ):
        for _ in range(UNPACKED_MEBIBYTES):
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


def limits(run):
    """How long, and how much memory, `blindfit fit` takes to refuse a file past each limit."""
    with tempfile.TemporaryDirectory() as folder:
        for write in CASES:
            path = Path(folder, write.__name__)
            write(path)
            done = measured("fit", path, "--target", "y", "-o", Path(folder, "m.blindfit"))
            message = done.message.replace(str(path), "FILE")
            print(f"{path.name}: exit {done.status}, {done.seconds:.2f} s, {done.megabytes:.0f} MB")
            print(f"    {message}")
            assert done.status == 2, "not refused as bad input"


def rows(n, seed):
    X = np.random.default_rng(seed).standard_normal((n, 10), dtype=np.float32)
    return pl.DataFrame(X).with_row_index("id", seed * n)


def peak(*arguments):
    done = measured(*arguments)
    assert done.status == 0, done.message
    return done.megabytes


def streaming(run):
    """Peak memory of `predict` and `transform` on 10 million Parquet rows against 1 million."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train, model, small, large = (folder / n for n in ("train.csv", "model", "small", "large"))
        rows(300, 0).with_columns(y=pl.col("column_0") > pl.col("column_1")).write_csv(train)
        peak("fit", train, "--target", "y", "--id", "id", "--candidates", "linear", "-o", model)
        rows(MILLION, 0).write_parquet(small)
        pl.concat(rows(MILLION, seed) for seed in range(10)).write_parquet(large)
        for before, after, output in (
            (["predict", model], [], "out.parquet"),
            (["predict", model], [], "out.csv"),
            (["transform"], ["--id", "id"], "out.parquet"),
        ):
            one, ten = (peak(*before, f, *after, "-o", folder / output) for f in (small, large))
            print(f"{before[0]} to {output}: {one:.0f} MB, {ten:.0f} MB, ratio {ten / one:.2f}")


def csv_reading(run):
    """From a file of 100,000 x 50 numbers to typed columns, against `polars.read_csv`."""

    def read(path):
        table = open_table(path)
        return table.read(table.names)

    numbers, lines = pl.DataFrame(np.random.default_rng(0).normal(size=(100_000, 50))), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "numbers.csv")
        for digits in (4, 16):
            numbers.write_csv(path, float_precision=digits)
            ours, theirs = (best_time(lambda f=f: f(path), repeats=5) for f in (read, pl.read_csv))
            what = f"100,000 x 50 numbers of {digits} decimals ({ours:.2f} s): time"
            lines.append((what, ours / theirs, "`polars.read_csv`"))
    publish_ratios(run, "csv_reading", lines)
