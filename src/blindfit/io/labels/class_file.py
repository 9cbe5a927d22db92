"""A file of classes: a name and a description on each line."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from blindfit.errors import InputError
from blindfit.io.labels.page_file import unescaped
from blindfit.io.reading import open_table
from blindfit.io.table import ReadOptions
from blindfit.io.writing import write_table
from blindfit.tables.cells import name_key

_COLUMNS = ["class", "description"]
_HEADS = (
    {"class", "classes", "name", "label", "category", "topic", "tag"},
    {"description", "definition", "guideline", "meaning"},
)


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


def read_classes(source: str) -> dict[str, str]:
    """From a user's file: a column of names, and perhaps one of descriptions.

    Of more columns, or if there is a header, they are those that are named so.
    """
    options = ReadOptions(skip=0, header=False, units=False, footer=False)
    file = open_table(source, options)
    rows = file.read(file.names, text=file.names).cast(pl.String).rows()
    if file.has_header:  # The format has names of its own.
        rows = [tuple(file.names), *rows]
    first = [name_key(cell or "") for cell in rows[0]] if rows else []
    name, text = (
        next((at for at, key in enumerate(first) if key in keys), None) for keys in _HEADS
    )
    if name is None and len(first) > 2:
        raise InputError(
            f"{file.name} has {len(first)} columns. Head two of them class and description, or "
            "put a description that holds a comma in quotes."
        )
    if name is not None or text is not None or file.has_header:
        rows = rows[1:]
    name = int(text == 0) if name is None else name
    text = 1 - name if text is None and len(first) == 2 else text
    classes: dict[str, str] = {}
    for row in rows:
        if label := unescaped((row[name] or "").strip()):
            if label in classes:
                raise InputError(f"{file.name} names the class {label!r} twice. Keep one line.")
            classes[label] = "" if text is None else unescaped((row[text] or "").strip())
    if not classes:
        raise InputError(
            f"{file.name} names no class. Give each a line: its name, and a description."
        )
    return classes


def write_classes(path: Path, classes: Mapping[str, str]) -> None:
    rows = [(name, text or None) for name, text in classes.items()]
    write_table([pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row")], path)
