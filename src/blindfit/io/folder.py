"""A folder of pictures as a table, with its subfolders as labels."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from blindfit.errors import InputError
from blindfit.io.table import FrameTable, Request
from blindfit.tables.encoders.pictures import SUFFIXES
from blindfit.tables.roles import Roles

_NO_LABEL = ("unlabeled", "unlabelled")


class FolderTable(FrameTable):
    """A row for each picture: its path in the folder, and the name of its subfolder."""

    def __init__(self, path: Path, request: Request) -> None:
        files = sorted(_visible_files(path), key=_in_natural_order)
        pictures = [file for file in files if file.suffix.lower() in SUFFIXES]
        if not pictures:
            raise InputError(
                f"{request.name} is a folder with no .parquet files, and no JPEG, PNG, GIF, BMP, "
                "TIFF or WebP pictures. Name a file in it."
            )
        self.paths = [picture.as_posix() for picture in pictures]
        for name in self.paths:
            if name != name.encode(errors="replace").decode():
                raise InputError(f"{request.name} holds {name!a}, a name not in UTF-8. Rename it.")
        labels = pl.Series("label", list(map(_label, pictures)), pl.String)
        super().__init__(request, [pl.Series("image", self.paths), labels], "a folder of pictures")
        self.id, self.target = self.names
        if others := [file for file in files if file.suffix.lower() not in SUFFIXES]:
            self.notices.append(
                f"Skipped {len(others):,} file(s) in {self.name} that are not JPEG, PNG, GIF, BMP, "
                f"TIFF or WebP pictures, such as {others[0].as_posix()!r}."
            )
        if deep := next((p for p in pictures if len(p.parts) > 2 and _label(p)), None):
            self.notices.append(
                f"A picture's label is its first subfolder in {self.name}, so that of "
                f"{deep.as_posix()!r} is {deep.parts[0]!r}."
            )

    def adopt(self, roles: Roles) -> Roles:
        """The two columns take whatever names the roles have for them."""
        if len(roles.image) == 1:
            self.rename(0, roles.image[0])
        if roles.target and roles.target != self.names[0]:
            self.rename(1, roles.target)
        self.id, self.target = self.names
        image = roles.image or (self.names[0],)
        return super().adopt(replace(roles, image=image, id=roles.id or self.id))

    def place(self, row: int) -> str:
        return f"{self.name}, row {row + 1} ({self.paths[row]})"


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


def _in_natural_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.as_posix()), str(path)


def _label(picture: Path) -> str | None:
    first, *rest = picture.parts
    return unicodedata.normalize("NFC", first) if rest and first.lower() not in _NO_LABEL else None
