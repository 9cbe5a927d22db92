"""What a full fit was made from, so that the page can say when it is out of date."""

import hashlib
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from blindfit.io.reading import split_sheet
from blindfit.labelling.labels import Labels

_CHANGES = {
    "labels": "The labels have changed since this fit.",
    "table": "The table has changed since this fit.",
    "options": "The command's columns or encoders have changed since this fit.",
}
_OUTPUTS = (".csv", ".html", ".blindfit")  # The page's own files may lie in the table's folder.
_PATIENCE = 20  # times as long as a look at the files took, until the next


class Provenance:
    def __init__(self, labels: Labels) -> None:
        self._labels, self._next_look, self._table = labels, 0.0, ""

    def changes(self, made_from: dict[str, str]) -> list[str]:
        return [
            _CHANGES[part] for part, now in self.digests().items() if made_from.get(part) != now
        ]

    def digests(self, afresh: bool = False) -> dict[str, str]:
        source, start = self._labels.source, time.monotonic()
        if afresh or start >= self._next_look:
            self._table = _digest(self._files())
            self._next_look = start + _PATIENCE * (time.monotonic() - start)
        roles = source.roles
        columns = (roles.id, roles.drop, roles.keep, roles.text, roles.image, roles.encoder)
        return {
            "labels": _digest(sorted(self._labels.by_row.items())),
            "table": self._table,
            "options": _digest((columns, list(source.inputs.categorical))),
        }

    def _files(self) -> list[object]:
        """A file by its content. Pictures are too many for that, so their times stand in."""
        source = self._labels.source
        named = [split_sheet(name)[0] for name in (source.inputs.file, *source.inputs.label_files)]
        found: list[object] = []
        if named[0].is_dir():
            inside = named.pop(0).resolve().rglob("[!.]*")
            others = sorted(path for path in inside if path.suffix.lower() not in _OUTPUTS)
        else:
            rows = range(source.cells.height if source.table.pictures else 0)
            others = [path for row in rows for path in source.pictures(row) if path]
        for path in named:
            with suppress(OSError):
                found.append(_remembered_digest(path.resolve(), _stamp(path)))
        for path in others:
            with suppress(OSError):
                if path.is_file():
                    found.append((path.parent.name, path.name, _stamp(path)))
        return found


@lru_cache(maxsize=16)
def _remembered_digest(path: Path, _: tuple[int, int]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
