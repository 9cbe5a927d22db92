"""Formats that name their own columns, and that a library reads whole."""

import re
from pathlib import Path
from typing import IO, Any

import arff
import polars as pl

from blindfit.io.formats.parquet import without_extension
from blindfit.io.table import FileTable, FrameTable, Request
from blindfit.runtime.extras import require_extra

_DECLARATION = re.compile(
    r"""(?im)^[ \t]*(@\w+)[ \t]+('.*?'|".*?"|[^\s{]+)[ \t]*(?:(date\b.*)|(integer\b))?"""
)
_RIS_SYNONYMS = {"primary_title": "title", "notes_abstract": "abstract"}


def read_feather(path: Path, request: Request) -> FileTable:
    content = path.read_bytes()
    columns = (pl.read_ipc if content.startswith(b"ARROW") else pl.read_ipc_stream)(content)
    return FrameTable(request, list(map(without_extension, columns)), "Feather")


def read_arff(text: IO[str], request: Request) -> FileTable:
    # SciPy's reader takes neither strings, accents nor sparse rows. This one lacks dates, cuts
    # the fractions off what is declared an integer, and wants single spaces.
    content = _DECLARATION.sub(
        lambda m: f"{m[1]} {m[2]} {'string' * bool(m[3])}{'numeric' * bool(m[4])}",
        whole := text.read(),
    )
    integers = {m[2].strip("'\"") for m in _DECLARATION.finditer(whole) if m[4]}
    found = arff.loads(content)
    columns = []
    for i, (name, kind) in enumerate(found["attributes"]):
        dtype = pl.Categorical if isinstance(kind, list) else None
        column = pl.Series(name, [row[i] for row in found["data"]], dtype)
        is_whole = name in integers and column.count() and (column % 1 == 0).all()
        columns.append(column.cast(pl.Int64) if is_whole else column)
    return FrameTable(request, columns, "ARFF")


def read_ris(text: IO[str], request: Request) -> FileTable:
    """A row for each reference. Several authors or keywords share a cell."""
    import rispy

    entries = rispy.loads(content := text.read())
    if len(entries) != len(re.findall(r"(?m)^TY  - ", content)):
        raise ValueError("a reference has no ER line at its end")
    rows = []
    for entry in entries:
        entry |= entry.pop("unknown_tag", {})
        for synonym, name in _RIS_SYNONYMS.items():
            if name not in entry and synonym in entry:
                entry[name] = entry.pop(synonym)
        rows.append({n: "; ".join(v) if isinstance(v, list) else v for n, v in entry.items()})
    return FrameTable(request, pl.DataFrame(rows, infer_schema_length=None).get_columns(), "RIS")


def read_stata(path: Path, request: Request) -> FileTable:
    import pandas as pd

    return FrameTable(request, _columns_of(pd.read_stata(path, compression=None)), "Stata")


def read_spss(path: Path, request: Request) -> FileTable:
    import pandas as pd

    require_extra("spss", f"Reading the SPSS file {request.name}")
    return FrameTable(request, _columns_of(pd.read_spss(path)), "SPSS")


def _columns_of(frame: Any) -> list[pl.Series]:
    """A pandas frame's, without the pyarrow that polars would need for them."""
    columns = []
    for name, cells in frame.items():
        if cells.dtype.kind in "biufM":
            columns.append(pl.Series(name, cells.to_numpy(), nan_to_null=True))
        else:
            # Where only some codes have a label, as 99 has among ages, the others stay numbers.
            values = cells.astype(object).where(cells.notna(), "")
            is_words = cells.dtype == "category" and all(isinstance(v, str) for v in values)
            text = pl.Series(name, [str(value) or None for value in values], pl.String)
            columns.append(text.cast(pl.Categorical) if is_words else text)
    return columns
