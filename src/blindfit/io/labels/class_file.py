"""A file of classes: a name and a description on each line."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from blindfit.errors import InputError
from blindfit.io.labels.page_file import unescaped
from blindfit.io.reading import open_table
from blindfit.io.table import ReadOptions
from blindfit.io.writing import write_table

_COLUMNS = ["class", "description"]


def classes_path(labels: Path) -> Path:
    """Where the page keeps the classes of a labels file."""
    return labels.with_name(f"{labels.stem}-classes.csv")


def read_saved_classes(path: Path) -> dict[str, str]:
    """Nothing if there is no file. One that the page must not write over is refused."""
    if not path.exists() or path.read_bytes().strip() == ",".join(_COLUMNS).encode():
        return {}
    file = open_table(path, ReadOptions("csv", skip=0, header=True, units=False, footer=False))
    if file.names != _COLUMNS:
        raise InputError(
            f"The page keeps its classes in {path}, with the columns class and description. That "
            "file has others. Move it, or choose another name for -o."
        )
    rows = file.read(_COLUMNS, text=_COLUMNS).cast(pl.String).rows()
    return {unescaped(name): unescaped(text or "") for name, text in rows if name}


def write_classes(path: Path, classes: Mapping[str, str]) -> None:
    rows = [(name, text or None) for name, text in classes.items()]
    write_table([pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row")], path)
