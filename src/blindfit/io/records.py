"""Formats that name their own columns, and that a library reads whole."""

import json
import re
from pathlib import Path
from typing import IO

import arff
import polars as pl

from blindfit.io.parquet import without_extension
from blindfit.io.table import FrameTable, Request, Table

_DECLARATION = re.compile(r"""(?im)^[ \t]*(@\w+)[ \t]+('.*?'|".*?"|[^\s{]+)[ \t]*(date\b.*)?""")


def read_feather(path: Path, request: Request) -> Table:
    content = path.read_bytes()
    columns = (pl.read_ipc if content.startswith(b"ARROW") else pl.read_ipc_stream)(content)
    return FrameTable(request, list(map(without_extension, columns)), "Feather")


def read_json(text: IO[str], request: Request) -> Table:
    """An object for each row: one on each line, or all in a list."""
    content = text.read().strip()
    if not content.startswith("["):
        content = "[" + re.sub(r"\}(?=\s*\n\s*\{)", "},", content) + "]"
    # Python writes NaN, which polars' own readers refuse.
    frame = pl.json_normalize(json.loads(content), infer_schema_length=None, strict=False)
    return FrameTable(request, frame.get_columns(), "JSON")


def read_arff(text: IO[str], request: Request) -> Table:
    # SciPy's reader takes neither strings, accents nor sparse rows. This one lacks dates, and
    # wants single spaces.
    content = _DECLARATION.sub(lambda m: f"{m[1]} {m[2]} {'string' * bool(m[3])}", text.read())
    found = arff.loads(content)
    columns = []
    for i, (name, kind) in enumerate(found["attributes"]):
        dtype = pl.Categorical if isinstance(kind, list) else None
        columns.append(pl.Series(name, [row[i] for row in found["data"]], dtype))
    return FrameTable(request, columns, "ARFF")
