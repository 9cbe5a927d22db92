"""The history of the page's labels file, which tells a correction from a cell that is out of date.

A spreadsheet saves every line as it opened it. So each save of the page has a name, which stands in
the file, and a hidden file beside it records what each save changed.
"""

import math
import os
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import msgspec

from blindfit.io.labels.row_keys import KeyedRows, Line
from blindfit.tables.cells import as_number
from blindfit.tables.targets import Task

_Place = tuple[str, int | None]  # a line's key and row
_Lines = dict[_Place, Line]


@dataclass(frozen=True)
class Revision:
    """What the file holds at one time. The name is empty where the file gives none."""

    name: str
    lines: Sequence[Line]
    task: Task | None

    @classmethod
    def new(cls, lines: Sequence[Line], task: Task | None) -> Self:
        return cls(f"r{secrets.token_hex(4)}", lines, task)


class _Entry(msgspec.Struct, omit_defaults=True):
    """A line of the hidden file: a save of the page, or another program's save of a `copy`."""

    target: str
    revision: str
    task: Task | None
    changed: list[Line]
    removed: list[_Place]
    renamed: tuple[str, str] | None = None
    copy: bool = False

    def apply(self, lines: _Lines) -> None:
        for place in self.removed:
            lines.pop(place, None)
        for line in self.changed:
            if not self.renamed:  # The oldest stay first.
                lines.pop((line.key, line.row), None)
            lines[line.key, line.row] = line


class Revisions:
    """Only the holder of the labels file's lock may record."""

    def __init__(self, labels: Path, target: str) -> None:
        self._labels, self._target = labels.resolve(), target
        self._path = self._labels.with_name(f".{self._labels.name}.history")
        self._entries: list[_Entry] = []
        self._latest: _Lines = {}
        for text in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            with suppress(msgspec.DecodeError, UnicodeError):  # A kill may have cut it short.
                if (entry := msgspec.json.decode(text, type=_Entry)).target == target:
                    self._add(entry)

    @property
    def task(self) -> Task | None:
        """That of the latest labels, if there are any."""
        return self._entries[-1].task if any(k.label for k in self._latest.values()) else None

    def merged(self, saved: Revision, rows: KeyedRows, keeps_missing: bool = False) -> list[Line]:
        """The page's latest lines, with what was changed in `saved` since it was opened."""
        # A file without lines does not say where it comes from.
        opened = self._opened(saved.name) if saved.lines else {}
        if opened is None and not keeps_missing:
            return list(saved.lines)
        base, ours, theirs = (
            _by_row(lines, rows)
            for lines in (list((opened or {}).values()), list(self._latest.values()), saved.lines)
        )
        merged, classes = dict(ours), {line.label for line in ours.values()}
        for row, line in theirs.items():
            was, own = base.get(row), ours.get(row)
            if was is None or not _agree(was.label, line.label, saved.task):
                # A class that the page has renamed since is meant under its new name.
                if line.label not in classes and opened is not None:
                    name = self._renamed(line.label, saved.name)
                    line = replace(line, label=name) if name in classes else line
                merged[row] = line
            elif own and _notes(line) != _notes(was):
                merged[row] = replace(own, others=line.others)
        for row in () if keeps_missing else (base.keys() - theirs.keys()) & ours.keys():
            if ours[row].label == base[row].label:
                del merged[row]
        # Lines that neither side added or removed may have been sorted.
        return [merged[row] for row in (theirs if theirs.keys() == merged.keys() else merged)]

    def record(self, revision: Revision, renamed: tuple[str, str] | None = None) -> None:
        entry = self._difference(self._latest, revision)
        entry.renamed = renamed
        self._append([entry])

    def record_merge(self, saved: Revision, merged: Revision) -> None:
        """So that a second save of the same copy brings only what was changed since this one."""
        entries, latest = [], dict(self._latest)
        opened = self._opened(saved.name)
        if saved.lines and opened is None:
            entries.append(self._difference(latest, saved))
            entries[-1].apply(latest)
        elif saved.lines and opened is not None:
            entries.append(self._difference(opened, saved))
            entries[-1].copy = True
        entries.append(self._difference(latest, merged))
        self._append([e for e in entries if e.changed or e.removed or opened is None])

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
        self._entries, self._latest = [], {}

    def _opened(self, name: str) -> _Lines | None:
        """That revision as it was last seen; None if it is not one of this file's."""
        lines: _Lines = {}
        is_reached = False
        for entry in self._entries:
            if (entry.revision == name) if entry.copy else not is_reached:
                entry.apply(lines)
            is_reached |= entry.revision == name
        return lines if is_reached else None

    def _renamed(self, label: str | None, since: str) -> str | None:
        is_later = False
        for entry in self._entries:
            if is_later and entry.renamed and entry.renamed[0] == label:
                label = entry.renamed[1]
            is_later |= entry.revision == since
        return label

    def _difference(self, earlier: _Lines, revision: Revision) -> _Entry:
        lines = {(line.key, line.row): line for line in revision.lines}
        changed = [k for place, k in lines.items() if (e := earlier.get(place)) is not k and e != k]
        removed = list(earlier.keys() - lines.keys())
        return _Entry(self._target, revision.name, revision.task, changed, removed)

    def _append(self, entries: list[_Entry]) -> None:
        if not entries:
            return
        is_new = not self._path.exists()
        with self._path.open("ab") as file:
            if is_new and self._labels.exists():
                shutil.copymode(self._labels, self._path)
            file.write(b"".join(b"\n" + msgspec.json.encode(entry) for entry in entries))
            file.flush()
            os.fsync(file.fileno())
        for entry in entries:
            self._add(entry)

    def _add(self, entry: _Entry) -> None:
        self._entries.append(entry)
        if not entry.copy:
            entry.apply(self._latest)


def _by_row(lines: Sequence[Line], rows: KeyedRows) -> dict[object, Line]:
    """A line whose row has changed or gone stands under its own key and place."""
    pairs = zip(lines, rows.locate(lines), strict=True)
    return {(line.key, line.row) if row is None else row: line for line, row in pairs}


def _notes(line: Line) -> dict[str, str]:
    return {name: cell for name, cell in line.others.items() if cell}


def _agree(one: str | None, other: str | None, task: Task | None) -> bool:
    """A spreadsheet saves an amount with about ten digits."""
    if task != "regression" or None in (numbers := (as_number(one), as_number(other))):
        return one == other
    a, b = (number or 0.0 for number in numbers)
    return a == b if a.is_integer() else math.isclose(a, b, rel_tol=1e-8)
