"""A folder of pictures or of text files as a table, with its subfolders as labels."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from blindfit.errors import InputError
from blindfit.io.decoding import decoded
from blindfit.io.table import FrameTable, Request, in_natural_order
from blindfit.tables.encoders.pictures import SUFFIXES
from blindfit.tables.limits import check_memory
from blindfit.tables.roles import Roles

_NO_LABEL = ("unlabeled", "unlabelled")
_NOTES = ("readme.txt", "license.txt", "licence.txt")
_PICTURES = "JPEG, PNG, GIF, BMP, TIFF or WebP pictures"


class FolderTable(FrameTable):
    """A row for each file: its path in the folder, any text, and the name of its subfolder."""

    def __init__(self, path: Path, request: Request) -> None:
        files = sorted(_visible_files(path), key=in_natural_order)
        pictures = [file for file in files if file.suffix.lower() in SUFFIXES]
        texts = [f for f in files if f.suffix.lower() == ".txt" and f.name.lower() not in _NOTES]
        # Pictures often come with a text file each, for a caption or for boxes.
        self.has_texts = len(texts) > 3 * len(pictures)
        samples, kind = (texts, ".txt files") if self.has_texts else (pictures, _PICTURES)
        if not samples:
            raise InputError(
                f"{request.name} is a folder with no .parquet or .txt files, and no {kind}. Name "
                "a file in it."
            )
        self.paths = [sample.as_posix() for sample in samples]
        for name in self.paths:
            if name != name.encode(errors="replace").decode():
                raise InputError(f"{request.name} holds {name!a}, a name not in UTF-8. Rename it.")
        columns = [pl.Series("path" if self.has_texts else "image", self.paths)]
        if self.has_texts:
            columns.append(_texts([path / text for text in texts], request))
        columns.append(pl.Series("label", list(map(_label, samples)), pl.String))
        noun = "text" if self.has_texts else "picture"
        super().__init__(request, columns, f"a folder of {noun}s")
        self.id, self.target = self.names[0], self.names[-1]
        if others := sorted(set(files).difference(samples), key=in_natural_order):
            self.notices.append(
                f"Skipped {len(others):,} file(s) in {self.name} that are not {kind}"
                f"{' to learn from' * self.has_texts}, such as {others[0].as_posix()!r}."
            )
        if deep := next((p for p in samples if len(p.parts) > 2 and _label(p)), None):
            self.notices.append(
                f"A {noun}'s label is its first subfolder in {self.name}, so that of "
                f"{deep.as_posix()!r} is {deep.parts[0]!r}."
            )

    def adopt(self, roles: Roles) -> Roles:
        """The samples and the labels take whatever names the roles have for them."""
        role = "text" if self.has_texts else "image"
        if len(given := getattr(roles, role)) == 1 and given[0] not in self.names:
            self.rename(-2, given[0])
        if roles.target and roles.target not in self.names:
            self.rename(-1, roles.target)
        self.id, self.target = self.names[0], self.names[-1]
        return super().adopt(replace(roles, **{role: given or (self.names[-2],)}))

    def place(self, row: int) -> str:
        return f"{self.name}, row {row + 1} ({self.paths[row]})"


def _texts(files: list[Path], request: Request) -> pl.Series:
    check_memory(4 * sum(file.stat().st_size for file in files), f"Reading {request.name}")
    texts = []
    for path in files:
        with path.open("rb") as file, decoded(file, str(path), request.options.encoding) as text:
            texts.append(text.read().removeprefix("\ufeff").strip() or None)
    return pl.Series("text", texts, pl.String)


def _visible_files(root: Path) -> Iterator[Path]:
    """Links are followed, but no folder is read twice."""
    seen = {root.resolve()}
    for folder, subfolders, names in os.walk(root, onerror=_fail, followlinks=True):
        for name in sorted(subfolders):
            real = Path(folder, name).resolve()
            if name.startswith((".", "__MACOSX", "@eaDir")) or real in seen:
                subfolders.remove(name)
            seen.add(real)
        inside = Path(folder).relative_to(root)
        for name in names:
            if not name.startswith(".") and name.lower() not in ("thumbs.db", "desktop.ini"):
                yield inside / name


def _fail(error: OSError) -> None:
    raise error


def _label(sample: Path) -> str | None:
    first, *rest = sample.parts
    return unicodedata.normalize("NFC", first) if rest and first.lower() not in _NO_LABEL else None
