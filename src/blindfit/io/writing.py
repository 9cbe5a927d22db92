"""Writing a table as CSV, TSV, Parquet or xlsx, a batch at a time and atomically."""

import gzip
import io
import math
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import polars as pl

from blindfit.errors import InputError
from blindfit.runtime.atomic import replacing

_XLSX_ROWS = 1_048_576
_OTHER_FORMATS = {".xls", ".xlsm", ".ods", ".npy", ".npz", ".json", ".zip", ".feather", ".blindfit"}
_OTHER_FORMATS |= {".jsonl", ".arff", ".mat", ".svm", ".onnx", ".html", ".bz2", ".xz"}
_OTHER_FORMATS |= {".ris", ".dta", ".sav"}
_FORMULA = r"^\s*[-+=@]"
# A spreadsheet leaves these alone: signs with nothing after them, and numbers.
_HARMLESS = r"^([-+]+|[-+]/[-+]|[=@]|[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?%?)$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


class Marks(NamedTuple):
    """Without a separator, the file's name decides."""

    separator: str | None = None
    decimal: str = "."


def check_format(path: Path | None, n_rows: int = 0) -> None:
    """Refuse, before any work is done, an output that `write_table` could not write."""
    suffix = path.suffix.lower() if path else ""
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"{path}: a table cannot be written as {suffix}. Use .csv, .tsv, .parquet or .xlsx."
        )
    if suffix == ".xlsx" and n_rows >= _XLSX_ROWS:
        raise InputError(
            f"{path}: a worksheet holds {_XLSX_ROWS - 1:,} rows, not {n_rows:,}. "
            "Use .parquet or .csv."
        )


def write_table(
    batches: Iterable[pl.DataFrame],
    path: Path | None,
    *,
    escape_formulas: bool = True,
    marks: Marks | None = None,
) -> list[str]:
    """Write to `path` in the format that its name says, or as CSV to standard output.

    Returns notices for the user.
    """
    check_format(path)
    suffixes = ["", *(suffix.lower() for suffix in path.suffixes[-2:])] if path else []
    separator, decimal = marks or Marks()
    style = {
        "separator": "\t" if ".tsv" in suffixes else separator or ",",
        "decimal_comma": decimal == ",",
    }
    if path is None:
        sys.stdout.flush()
        return _write_csv(batches, sys.stdout.buffer, style, escape_formulas, sys.stdout.isatty())
    with replacing(path) as scratch:
        if suffixes[-1] in (".parquet", ".pq"):
            _write_parquet(batches, scratch)
        elif suffixes[-1] == ".xlsx":
            _write_xlsx(batches, scratch, path)
        else:
            with (gzip.open if suffixes[-1] == ".gz" else open)(scratch, "wb") as file:
                return _write_csv(batches, cast(IO[bytes], file), style, escape_formulas, False)
    return []


def _write_csv(
    batches: Iterable[pl.DataFrame], file: IO[bytes], style: Any, escape: bool, terminal: bool
) -> list[str]:
    escaped = 0

    def safe(column: pl.Series) -> pl.Series:
        nonlocal escaped
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return column
        text = column.cast(pl.String)
        if terminal:
            text = text.str.replace_all(_CONTROL, "\ufffd")
        if not escape:
            return text
        risky = (text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)).fill_null(False)
        escaped += int(risky.sum())
        return ("'" + text).zip_with(risky, text).alias(column.name)

    for index, batch in enumerate(batches):
        if not index:
            header = pl.DataFrame([safe(pl.Series(batch.columns)).to_list()], orient="row")
            file.write(header.write_csv(include_header=False, **style).encode())
        rows = pl.DataFrame([safe(column) for column in batch])
        file.write(rows.write_csv(include_header=False, **style).encode())
    file.flush()
    notice = (
        f"{escaped:,} cell(s) that a spreadsheet would run as a formula now start with an "
        "apostrophe. Give --no-escape-formulas to write them as they are."
    )
    return [notice] if escaped else []


def _write_parquet(batches: Iterable[pl.DataFrame], scratch: Path) -> None:
    # polars cannot append to Parquet, so the batches go to disk first and are then streamed.
    try:
        with tempfile.TemporaryDirectory(prefix=".blindfit-", dir=scratch.parent) as folder:
            parts = []
            for index, batch in enumerate(batches):
                parts.append(Path(folder, f"{index}.parquet"))
                batch.write_parquet(parts[-1], compression="lz4")
            pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(scratch)
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error).splitlines()[0]) from None


def _write_xlsx(batches: Iterable[pl.DataFrame], scratch: Path, path: Path) -> None:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, row = book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        for batch in batches:
            for values in [*([] if row else [batch.columns]), *batch.iter_rows()]:
                if any(_write_cell(sheet, row, i, value) for i, value in enumerate(values)):
                    raise InputError(
                        f"{path}, row {row + 1}: a worksheet holds {_XLSX_ROWS:,} rows, 16,384 "
                        "columns and 32,767 characters in a cell. Use .parquet or .csv."
                    )
                row += 1
    scratch.write_bytes(content.getvalue())


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> Any:
    """Nonzero if the cell does not fit."""
    if value is None or value != value:
        return 0
    # A spreadsheet keeps 15 digits, which would change a longer id.
    if isinstance(value, int | float) and abs(value) < (1e15 if type(value) is int else math.inf):
        return sheet.write(row, column, value)
    return sheet.write_string(row, column, str(value))
