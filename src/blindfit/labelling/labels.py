"""The labels as the page has them: the table's own, under those in the labels file."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from blindfit.errors import InputError
from blindfit.labelling.saved_labels import Line
from blindfit.labelling.source import label_text
from blindfit.labelling.store import Store
from blindfit.tables.cells import TRUTH, as_level, as_number, shown
from blindfit.tables.tasks import Task

_LONGEST_NAME, _MOST_CLASSES = 200, 1000


@dataclass(frozen=True)
class Change:
    """Enough to undo it. `rows` holds each row's line before and after, or None for no line."""

    rows: dict[int, tuple[Line | None, Line | None]]
    strays: tuple[list[Line], list[Line]]
    declared: list[str]
    row: int | None  # the one to show again


class Labels:
    """Every change is on disk when its method returns.

    Attributes:
        by_row: The oldest first.
        version: Grows with every change.
    """

    def __init__(self, store: Store, classes: Sequence[str] = ()) -> None:
        self.store, self.source, self.version = store, store.source, 0
        store.task = store.task or "classification"
        # A table is often sorted by class, and the estimate's curve needs a fair order.
        own = list(self.source.labels.items())
        self._own = dict(own[i] for i in np.random.default_rng(0).permutation(len(own)))
        self._declared = list(dict.fromkeys(map(_class_name, classes)))
        self._order = [*self._declared, *sorted(set(self._own.values()))]
        self._count()

    @property
    def task(self) -> Task:
        return self.store.task or "classification"

    def reread(self) -> None:
        if self.store.reread():
            self._count()

    def set_task(self, task: Task) -> None:
        if self.by_row or self._own or any(line.label for line in self.store.strays):
            raise InputError("There are labels already, so the kind of target is settled.")
        self.store.task, self._declared = task, []
        self._count()

    def checked(self, text: str, is_new: bool = True) -> str:
        """The label that `text` means. A tab that is behind must not bring back a renamed class."""
        if self.task == "regression":
            return _number(text)
        if known := next((name for name in self.classes if as_level(name) == as_level(text)), None):
            return known
        if not is_new:
            raise InputError(f"There is no class {shown(text)} any more. Choose again.")
        if len(self.classes) >= _MOST_CLASSES:
            raise InputError(f"The page takes {_MOST_CLASSES:,} classes at most. Merge some.")
        return _class_name(text)

    def give(self, row: int, label: str | None) -> Change:
        """None skips the row."""
        line = self.store.line(row, label)
        others = {other: kept for other, kept in self.store.lines.items() if other != row}
        return self._save(others | {row: line}, row=row)

    def rename(self, name: str, to: str) -> Change:
        """Into an existing class, it is a merge."""
        store, rows = self.store, [row for row, label in self.by_row.items() if label == name]
        own = {row: store.line(row, to) for row in rows if row not in store.lines}
        lines = {row: _renamed(line, name, to) for row, line in store.lines.items()}
        change = self._save(own | lines, [_renamed(line, name, to) for line in store.strays])
        if to not in self.classes or self.classes[to] == len(rows):  # It keeps its key.
            self._order = [other for other in self._order if other != to]
            self._order.insert(self._order.index(name), to)
        self._declared = [to if other == name else other for other in self._declared]
        self._count()
        return change

    def reopen_skipped(self) -> Change:
        """A skip that cleared one of the table's own labels stays, or that label would return."""
        lines = self.store.lines.items()
        return self._save({r: k for r, k in lines if k.label is not None or r in self._own})

    def changed(self) -> list[tuple[Line, int | None]]:
        """Each label whose row has changed or gone, with the row that is most like it, if any."""
        view, id_column = self.source.view, self.source.roles.id
        lost = [line for line in self.store.strays if line.label is not None]
        free = [row for row in range(view.cells.height) if row not in self.store.lines]
        by_excerpt: dict[str, list[int]] = {}
        by_id: dict[str, list[int]] = {}
        for row, excerpt in zip(free, view.excerpts.gather(free), strict=True):
            by_excerpt.setdefault(excerpt.lstrip("'"), []).append(row)
        for row, name in zip(free, () if view.ids is None else view.ids.gather(free), strict=False):
            by_id.setdefault((name or "").lstrip("'"), []).append(row)
        found, taken = [], set()
        for line in lost:
            alike = by_excerpt.get(line.excerpt.lstrip("'"), []) if line.excerpt else []
            name = line.others.get(id_column or "")
            named = by_id.get(name.lstrip("'"), []) if name else []
            likely = next((rows[0] for rows in (alike, named) if len(rows) == 1), None)
            found.append((line, None if likely in taken else likely))
            taken.add(likely)
        return found

    def move(self, pairs: Sequence[tuple[str, int]]) -> Change:
        """Give labels that `changed` lists, each named by its key, to the rows that it lists."""
        store, wanted = self.store, set(pairs)
        moved = {r: k for k, r in self.changed() if r is not None and (k.key, r) in wanted}
        lines = {}
        for row, old in moved.items():
            new = store.line(row, old.label)
            lines[row] = replace(new, others={**old.others, **new.others})
        gone = set(map(id, moved.values()))
        return self._save(lines | store.lines, [k for k in store.strays if id(k) not in gone])

    def undo(self, change: Change) -> int:
        """The number of rows that were left alone, since something else has changed them since."""
        lines, left = dict(self.store.lines), 0
        for row, (before, after) in change.rows.items():
            if _said(lines.get(row)) != _said(after):
                left += 1
            elif before is None:
                del lines[row]
            else:
                lines[row] = before
        earlier, later = change.strays
        self._save(lines, earlier if self.store.strays == later else None)
        self._declared = change.declared
        self._count()
        return left

    def _save(
        self, lines: dict[int, Line], strays: list[Line] | None = None, row: int | None = None
    ) -> Change:
        old, old_strays = self.store.lines, self.store.strays
        self.store.save(lines, strays)
        self._count()
        pairs = {
            r: (old.get(r), lines.get(r)) for r in old | lines if old.get(r) is not lines.get(r)
        }
        return Change(pairs, (old_strays, self.store.strays), self._declared, row)

    def _count(self) -> None:
        lines = self.store.lines
        self.by_row = {row: label for row, label in self._own.items() if row not in lines}
        self.by_row |= {row: line.label for row, line in lines.items() if line.label is not None}
        self.skipped = {row for row, line in lines.items() if line.label is None}
        counts = Counter(self.by_row.values() if self.task == "classification" else ())
        self._order = list(dict.fromkeys([*self._order, *counts]))
        self.classes = {n: counts[n] for n in self._order if counts[n] or n in self._declared}
        self.version += 1


def _said(line: Line | None) -> tuple[str | None] | None:
    return (line.label,) if line else None


def _renamed(line: Line, name: str, to: str) -> Line:
    return replace(line, label=to) if line.label == name else line


def _class_name(text: str) -> str:
    name = unicodedata.normalize("NFC", text.strip())
    if not 0 < len(name) <= _LONGEST_NAME or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise InputError(f"A class's name is one line of 1 to {_LONGEST_NAME} characters.")
    return name


def _number(text: str) -> str:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text := text.strip()):
        raise InputError(f"{shown(text)} has two meanings. Leave the comma out, or use a point.")
    number = None if text.lower() in TRUTH else as_number(text.replace(",", "."))
    if number is None or not math.isfinite(number) or abs(number) > 1e100:
        raise InputError(f"{shown(text)} is not a number.")
    return label_text(number)
