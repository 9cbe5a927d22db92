"""Whether an output may replace a file. Labels and studies cannot be made again, so they stay."""

import hashlib
import re
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

import polars as pl

from blindfit.io.labels.page_file import was_saved_by_page
from blindfit.io.writing import Marks, write_table
from blindfit.runtime.atomic import is_stream

_RESULT_SUFFIXES = (".blindfit", ".onnx", ".html")
# How a report, an ONNX graph and the settings from `tune` begin.
_RESULT = re.compile(rb'\s*<!doctype html|\x08.\x12\x08blindfit|\{\s*"blindfit_candidate"', re.S)
_STUDY = re.compile(rb'\{\s*"op_code"')
_NO_TABLE = re.compile(rb"[A-Za-z]{0,20}\s{0,20}")  # nothing, or a header without rows


# Tells whether a file is a sheet into which nothing was typed. Only `suggest` can.
IsUnfilled = Callable[[Path], bool]


def reason_to_keep(path: Path, is_unfilled: IsUnfilled | None = None) -> str | None:
    """Why the file must stay, in words that follow its name; None if it may be replaced."""
    if not path.exists() or is_stream(path):
        return None
    with path.open("rb") as file:
        start = file.read(4096)
    if _STUDY.match(start):
        return "holds a study"
    if _RESULT.match(start) or _NO_TABLE.fullmatch(start) or is_a_model(path):
        return None
    record = _record(path)
    if record.is_file() and record.read_bytes() == file_digest(path).encode():
        return None
    if was_saved_by_page(path):
        return "holds labels from the labelling page"
    if path.resolve().suffix.lower() in _RESULT_SUFFIXES or (is_unfilled and is_unfilled(path)):
        return None
    if record.is_file():
        return "has been edited since blindfit wrote it, and may hold someone's labels"
    return "is not known as an earlier output, and may hold someone's labels"


def write_output(
    batches: Iterable[pl.DataFrame],
    path: Path | None,
    *,
    escape_formulas: bool = True,
    marks: Marks | None = None,
) -> list[str]:
    """Write a table that can be made again, with its digest in a hidden file beside it.

    Predictions look just like labels, so only the digest shows that nobody has corrected them.
    """
    notices = write_table(batches, path, escape_formulas=escape_formulas, marks=marks)
    if path and not is_stream(path):
        with suppress(OSError):  # Without it the file is kept, which loses nothing.
            _record(path).write_text(file_digest(path))
    return notices


def spare_name(path: Path, ending: str = "") -> Path:
    """A name like `path` that no file has."""
    numbers = ("" if n == 1 else f"-{n}" for n in count(1))
    names = (path.with_stem(f"{path.stem}{ending}{number}") for number in numbers)
    return next(name for name in names if not name.exists() and not name.is_symlink())


def is_a_model(path: Path) -> bool:
    if not path.is_file() or not zipfile.is_zipfile(path):
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "manifest.json" in archive.namelist()
    return False


def _record(path: Path) -> Path:
    path = path.resolve()
    return path.with_name(f".{path.name[:200]}.sha256")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
