"""Opening a table, whatever its format."""

import atexit
import bz2
import gzip
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import chardet
import polars as pl
from numpy.lib.format import MAGIC_PREFIX

from blindfit.errors import InputError
from blindfit.io.decoding import decoded
from blindfit.io.formats import delimited, excel, json_tables, matrices, records
from blindfit.io.formats.folder import FolderTable
from blindfit.io.formats.parquet import ParquetTable, parquet_parts
from blindfit.io.table import FileTable, ReadOptions, Request
from blindfit.tables.limits import check_unpacked

_COMPRESSIONS: dict[str, Any] = {"gzip": gzip.open, "x-bzip2": bz2.open, "x-xz": lzma.open}
_TEXT_READERS: dict[str, Callable[[IO[str], Request], FileTable]] = {
    "csv": delimited.read_delimited,
    "fann": delimited.read_fann,
    "json": json_tables.read_json,
    "ris": records.read_ris,
    "arff": records.read_arff,
    "libsvm": matrices.read_libsvm,
}
_BINARY_READERS: dict[str, Callable[[Path, Request], FileTable]] = {
    "xlsx": excel.read_workbook,
    "parquet": ParquetTable,
    "feather": records.read_feather,
    "dta": records.read_stata,
    "sav": records.read_spss,
    "npy": matrices.read_npy,
    "mat": matrices.read_mat,
    "zip": lambda path, request: _read_zip(path, request),
}
# Other names of the formats: suffixes, and the last part of a media type.
_ALIASES = {"tsv": "csv", "jsonl": "json", "svm": "libsvm", "xls": "xlsx", "npz": "zip"}
_ALIASES |= {
    "stata": "dta",
    "spss": "sav",
    "zsav": "sav",
    "arrow": "feather",
    "vnd.apache.arrow.file": "feather",
    "vnd.apache.parquet": "parquet",
}
_SIGNATURES: dict[str, Any] = {
    "npy": MAGIC_PREFIX,
    "dta": b"<stata_dta>",
    "sav": (b"$FL2@", b"$FL3@"),
}
_OPENINGS: dict[str, Callable[[str], Any]] = {
    "json": re.compile(r'\s*((\[\s*)?\{\s*"|\[\s*(\[|"(\\.|[^"\\])*"\s*[],]))').match,
    "ris": re.compile(r"(.*\n){0,9}TY  - (.*\n)+?[A-Z]\w  -").match,
    "arff": re.compile(r"(?i)(\s*%.*\n)*\s*@relation\s").match,
    "libsvm": matrices.is_libsvm,
    "fann": delimited.is_fann,
}
_NOUNS = {
    "xlsx": "a workbook",
    "zip": "a workbook or a zip archive",
    "npy": "an array of a dtype other than object",
    "mat": "MATLAB 4 to 7",
    "dta": "Stata's data set",
    "sav": "SPSS's data set",
    "ris": "RIS",
    "fann": "FANN's training file",
}


def open_table(
    source: str | Path, options: ReadOptions | None = None, expected: Sequence[str] = ()
) -> FileTable:
    """Open a file, a folder of Parquet, pictures or texts, `book.xlsx#sheet`, or "-" for stdin."""
    options, name = options or ReadOptions(), str(source)
    path, sheet = split_sheet(name)
    if name == "-":
        name, path = "standard input", _spooled(sys.stdin.buffer, "input")
    elif not path.exists():
        raise InputError(f"There is no file {name}. Check its name and folder.")
    request = Request(name, replace(options, sheet=sheet or options.sheet), expected)
    folder = Path() if str(source) == "-" else path if path.is_dir() else path.parent
    try:
        if not (path.is_dir() or path.is_file()):
            with path.open("rb") as pipe:
                folder, path = Path(), _spooled(pipe, path.name)
        is_samples = path.is_dir() and not parquet_parts(path)
        table = FolderTable(path, request) if is_samples else _open(path, request)
        table.folder = folder.absolute()
        return table
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None


def split_sheet(source: str) -> tuple[Path, str | None]:
    book, mark, sheet = source.rpartition("#")
    if mark and not Path(source).exists() and Path(book).is_file():
        return Path(book), sheet
    return Path(source), None


def _open(path: Path, request: Request) -> FileTable:
    name, options = request.name, request.options
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{name} is empty. Check that it was saved in full.")
    kind, opener = ("parquet", open) if path.is_dir() else _format(path, options.format)
    if options.sheet is not None and kind not in ("xlsx", "zip", "mat"):
        raise InputError(f"{name} holds one table, so it has no sheet {options.sheet!r}.")
    try:
        if kind in _BINARY_READERS:
            return _BINARY_READERS[kind](path, request)
        with opener(path, "rb") as file, decoded(file, name, options.encoding) as text:
            kind = kind or _kind_of_text(text, name)
            return _TEXT_READERS[kind](text, request)
    except (InputError, MemoryError, PermissionError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # Each library has its own.
        fault = f"cannot be read as {_NOUNS.get(kind or '', kind)}"
        fault = fault if kind else f"is a damaged or cut-off {opener.__module__} file"
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{name} {fault} ({reason}). Save or copy it again.") from None


def _format(path: Path, asked: str | None) -> tuple[str | None, Any]:
    """The format, which text may leave open, and how to open it. Content outranks the suffix."""
    asked, formats = _ALIASES.get(asked or "", asked), [*_TEXT_READERS, *_BINARY_READERS]
    if asked not in (None, *formats):
        raise InputError(f"--format must be one of {', '.join(formats)}; got {asked!r}.")
    with path.open("rb") as file:
        start = file.read(4096)
    found = chardet.detect(start, include_encodings=("ascii", "utf-8", "utf-16", "cp1252"))
    media = str(found["mime_type"]).partition("/")[2]
    opener = _COMPRESSIONS.get(media, open)
    suffix = (path if opener is open else Path(path.stem)).suffix.lower()[1:]
    named, seen = (_ALIASES.get(word, word) for word in (suffix, media))
    seen = "xlsx" if "spreadsheet" in media else seen
    seen = next((kind for kind, mark in _SIGNATURES.items() if start.startswith(mark)), seen)
    if seen in _BINARY_READERS and (seen == "zip" or not asked):
        return seen, opener
    is_named = named in ("libsvm", "fann") or (media == "octet-stream" and named in _BINARY_READERS)
    return asked or (named if is_named else None), opener


def _kind_of_text(text: IO[str], name: str) -> str:
    opening = text.read(2**17)
    text.seek(0)
    kind = next((kind for kind, fits in _OPENINGS.items() if fits(opening)), "csv")
    if kind == "libsvm":
        raise InputError(
            f"{name} has cells like 3:0.5, as libsvm writes them. Give --format libsvm or name "
            "the file .svm; if they are text, give --format csv."
        )
    return kind


def _read_zip(path: Path, request: Request) -> FileTable:
    """One table in a zip archive, or one array in NumPy's .npz."""
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX)|/$", n)]
        if any(name.startswith("xl/") for name in names):
            return excel.read_workbook(path, request)
        if {"format.npy", "shape.npy", "data.npy"} <= set(names):
            return matrices.read_sparse_npz(path, request)
        notes = r"(?i)(^|/)(readme|licen[cs]e|index$)|\.(md|pdf|names)$"
        members = {n.removesuffix(".npy"): n for n in names if not re.search(notes, n)}
        title = request.choose(list(members), "table")
        check_unpacked(archive.getinfo(members[title]).file_size, request.name)
        with archive.open(members[title]) as member:
            inner = _spooled(member, "table" + "".join(Path(members[title]).suffixes[-2:]))
    if zipfile.is_zipfile(inner) and inner.suffix == ".zip":
        raise InputError(f"{request.name} holds another zip archive. Unpack it first.")
    # --format speaks of the table in the archive.
    asked = None if request.options.format in ("zip", "npz") else request.options.format
    options = replace(request.options, sheet=None, format=asked)
    return _open(inner, replace(request, options=options))


def _spooled(stream: IO[bytes], name: str) -> Path:
    """A stream's content as a file, since every format needs to be read more than once."""
    folder = tempfile.mkdtemp(prefix="blindfit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with Path(folder, name).open("wb") as file:
        shutil.copyfileobj(stream, file)
    return Path(folder, name)
