"""The labels as the page has them: the table's own, under those in the labels file."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from blindfit.errors import InputError
from blindfit.findings.labelling import TABLE_HAS_GROWN
from blindfit.io.labels.class_file import classes_path, read_saved_classes, write_classes
from blindfit.io.labels.page_file import (
    is_from_grid,
    turn_of,
    was_drawn,
    with_draw,
    with_grid,
    with_turn,
)
from blindfit.io.labels.row_keys import Line
from blindfit.labelling.conflicts import open_conflicts
from blindfit.labelling.sample import RandomSample
from blindfit.labelling.source import classes_in, label_text
from blindfit.labelling.store import LabelStore, Memory
from blindfit.tables.cells import as_level, as_number, shown
from blindfit.tables.tags import joined, tags_in
from blindfit.tables.targets import Task

_LONGEST_NAME, _MOST_CLASSES, _FEWEST_NUMBERS = 200, 1000, 4
_GROWTH = 1.01  # A sample of a table does not speak for one that is larger by more than this.
_KEYS = list("1234567890")

_PLAIN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# Groups of three digits, or of two as in India; a decimal mark must be another mark.
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([ ',.])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?")
_LOOKALIKES = str.maketrans("\u2212\u2019", "-'")


@dataclass(frozen=True)
class _Renaming:
    """It applies to the changes that were made from version `since` to just before `until`."""

    name: str
    to: str
    is_merge: bool
    since: int
    until: int


@dataclass(frozen=True)
class Change:
    """Enough to undo it. `rows` holds each row's line before and after, or None for no line."""

    what: str
    version: int  # that it led to
    rows: dict[int, tuple[Line | None, Line | None]]
    strays: tuple[list[Line], list[Line]]
    row: int | None  # the one to show again
    declared: Mapping[str, str | None] = field(default_factory=dict)  # those that it changed
    renaming: _Renaming | None = None


class Labels:
    """Every change is on disk when its method returns. `classes` may map names to descriptions.

    Attributes:
        by_row: The oldest first.
        keys: The digit of each class that has one. A class that has gone may come back to it.
        seen: The rows that are labelled or skipped.
        answered: Those of them that were seen alone, and not only confirmed in a grid.
        drawn: Those of these that are the random sample.
        conflicts: The differing labels of each row that is still to be settled.
        seed: That of the file's first run, so that the random order outlasts a restart.
        version: Grows with every change.
    """

    def __init__(self, store: LabelStore, classes: Collection[str] = (), seed: int = 0) -> None:
        self.store, self.source, self.version = store, store.source, 0
        self._classes_path, is_number = classes_path(store.path), store.task == "regression"
        self._saved = {} if is_number else read_saved_classes(self._classes_path)
        self._has_task = bool(store.task or classes or self._saved)
        store.task = store.task or "classification"
        # A table is often sorted by class, and the estimate's curve needs a fair order.
        own = list(self.source.labels.items())
        self._own = dict(own[i] for i in np.random.default_rng(0).permutation(len(own)))
        self.memory = Memory(store.path)
        self.keys, self._fates = dict(self.memory.notes.keys), self.memory.notes.declared
        self._declared = {name: self._fates.get(name, name) for name in map(_class_name, classes)}
        self._resume_descriptions(classes if isinstance(classes, Mapping) else {})
        self._order = [*filter(None, self._declared.values()), *sorted(self._counted(self._own))]
        self._renamings: list[_Renaming] = []
        self._resume_sample(seed)
        self._count()

    @property
    def task(self) -> Task:
        return self.store.task or "classification"

    @property
    def is_task_open(self) -> bool:
        """Whether nothing has yet said if a typed number is an amount or a class."""
        return not (self.by_row or self._has_task)

    @property
    def descriptions(self) -> dict[str, str]:
        """Of the classes that have one. In a merge, the class that stays keeps its own."""
        now = {given: self._declared.get(given) for given in self._described}
        last = sorted(now, key=lambda given: now[given] == given)
        texts = {name: self._described[given] for given in last if (name := now[given])}
        return {name: text for name, text in texts.items() if text}

    @property
    def n_declared(self) -> int:
        """How many classes were named, and not just met among the labels."""
        return len({*self._declared.values()} - {None})

    def every_class(self) -> dict[str, str]:
        """Each with its description, which may be empty."""
        descriptions = self.descriptions
        return {name: descriptions.get(name, "") for name in self.classes}

    @property
    def n_changed(self) -> int:
        """How many labels in the file are for rows that have changed or gone."""
        return sum(line.label is not None for line in self.store.strays)

    def reread(self) -> bool:
        if has_changed := self.store.reread():
            self._count()
        return has_changed

    def declare(self, name: str) -> str | None:
        """Offer a class that may have no label yet. Returns its name now, or None if it is gone."""
        name = _class_name(name)
        now = self._declared.setdefault(name, self._fates.get(name, name))
        self._order += [now] if now and now not in self._order else []
        self._has_task = True
        self._count()
        return now

    def describe(self, texts: Mapping[str, str]) -> None:
        """Give these classes their descriptions. Any that is new is put on offer."""
        every = self.every_class() | {name: " ".join(text.split()) for name, text in texts.items()}
        write_classes(self._classes_path, every)
        self._saved, self._has_task = every, True
        self._declared |= {name: name for name in every}
        self._described |= every
        self._order += every
        self._count()

    def set_task(self, task: Task) -> None:
        """Classes can become tags at any time."""
        self.source.check_task(task)
        is_settled = self.by_row or self._own or any(line.label for line in self.store.strays)
        if is_settled and (task != "tags" or self.task == "regression"):
            raise InputError("There are labels already, so the kind of target is settled.")
        self.store.task, self._has_task = task, True
        if is_settled:
            self.store.save(self.store.lines)
        self._declared = {} if task == "regression" else self._declared
        self._count()

    def checked(self, text: str, is_new: bool = True) -> str:
        """The label that `text` means. A tab that is behind must not bring back a renamed class."""
        if self.task == "regression":
            return typed_amount(text, self.by_row.values())
        names = [self.checked_name(name, is_new) for name in classes_in(text, self.task)]
        return joined(names) if self.task == "tags" else names[0]

    def checked_name(self, text: str, is_new: bool = True) -> str:
        """Likewise, the one class that it means."""
        if known := next((name for name in self.classes if as_level(name) == as_level(text)), None):
            return known
        if not is_new:
            raise InputError(f"There is no class {shown(text)} any more. Choose again.")
        if len(self.classes) >= _MOST_CLASSES:
            raise InputError(f"The page takes {_MOST_CLASSES:,} classes at most. Merge some.")
        return _class_name(text)

    def class_names(self, texts: Sequence[str | None]) -> list[str | None]:
        """`checked` for many, which may name new classes."""
        names = {as_level(name): name for name in self.classes}
        for text in filter(None, dict.fromkeys(texts)):
            names.setdefault(as_level(text), _class_name(text))
        if len(names) > max(_MOST_CLASSES, len(self.classes)):
            raise InputError(f"There may be {_MOST_CLASSES:,} classes at most. Merge some.")
        return [text and names[as_level(text)] for text in texts]

    def require_enough(self) -> None:
        """For a full fit."""
        if self.task == "regression" and len(self.by_row) < _FEWEST_NUMBERS:
            raise InputError(f"Label at least {_FEWEST_NUMBERS} rows first.")
        if self.task == "tags" and (len(self.by_row) < _FEWEST_NUMBERS or len(self.classes) < 2):
            raise InputError(f"Label at least {_FEWEST_NUMBERS} rows first, and use two tags.")
        if len(set(self.by_row.values())) < 2:
            raise InputError("The model needs two labels that differ. Label more rows first.")

    def give(
        self, labels: Mapping[int, str | None], turns: Mapping[int, tuple[str, int]] | None = None
    ) -> Change:
        """None skips a row. `turns` has, for rows offered in a search, the class and the turn."""
        lines = {row: line for row, line in self.store.lines.items() if row not in labels}
        for row, line in self.store.lines_for(labels, settles=True).items():
            if turns and row in turns and row not in self.by_row:
                line = with_turn(line, *turns[row])
            line = with_grid(line, False)
            lines[row] = line if row in self.by_row else with_draw(line, False)
        *_, (row, label) = labels.items()
        what = f"Skipped {_row(row)}" if label is None else f"Saved {label} for {_row(row)}"
        return self._save(what, lines, row=row)

    def confirm(self, labels: Mapping[int, str]) -> Change:
        """From a grid, for rows that have no label. The random sample asks for them again."""
        new = self.store.lines_for(labels, settles=True)
        new = {row: with_grid(with_draw(line, False), True) for row, line in new.items()}
        names = set(labels.values())
        what = f"Confirmed {len(new):,} row{'s' * (len(new) != 1)}"
        what += f" as {names.pop()}" if len(names) == 1 else ""
        return self._save(what, self.store.lines | new)

    def turns(self, name: str) -> dict[int, int]:
        """The rows that were offered in the search for that class, with their turns, in order."""
        turns = ((turn_of(line, name), row) for row, line in self.store.lines.items())
        return {row: turn for turn, row in sorted((t, row) for t, row in turns if t is not None)}

    def unlabel(self, row: int) -> Change:
        what = f"Removed the label {self.by_row[row]} from {_row(row)}"
        return self._save(what, self._without([row]), row=row)

    def remove(self, name: str) -> Change:
        rows = self.rows_of(name)
        what, lines = f"Removed the class {name} and its {_labels(len(rows))}", self._without(rows)
        if self.task == "tags":  # The rows keep their other tags.
            rest = {row: joined({*tags_in(self.by_row[row])} - {name}) for row in rows}
            what, lines = f"Removed the tag {name}", self.store.lines | self.store.lines_for(rest)
        return self._redeclare(self._save(what, lines), name, None)

    def rename(self, name: str, to: str) -> Change:
        """Into an existing class, it is a merge."""
        is_merge, keys = to in self.classes, self.keys
        what = f"Merged {name} into {to}" if is_merge else f"Renamed {name} to {to}"
        store = self.store

        def renamed(line: Line) -> Line:
            label = self._renamed(line.label, name, to)
            return line if label == line.label else replace(line, label=label)

        own = store.lines_for(
            {r: self.by_row[r] for r in self.rows_of(name) if r not in store.lines}
        )
        lines = {row: renamed(line) for row, line in (own | store.lines).items()}
        for row, turn in () if is_merge else self.turns(name).items():
            lines[row] = with_turn(lines[row], to, turn)
        strays = list(map(renamed, store.strays))
        change = self._save(what, lines, strays, renamed=(name, to))
        if not is_merge:  # It keeps its key and its place.
            self.keys = {to if n == name else n: key for n, key in keys.items() if n != to}
            self._order = [to if n == name else n for n in self._order if n != to]
        self._renamings.append(renaming := _Renaming(name, to, is_merge, 0, change.version))
        return replace(self._redeclare(change, name, to), renaming=renaming)

    def rows_of(self, name: str | None) -> list[int]:
        having = {text for text in {*self.by_row.values()} if name in classes_in(text, self.task)}
        return [row for row, label in self.by_row.items() if label in having]

    def reopen_skipped(self) -> Change:
        """A skip that cleared one of the table's own labels stays, or that label would return."""
        lines = self.store.lines.items()
        kept = {r: k for r, k in lines if k.label is not None or r in self._own}
        return self._save("Brought back the skipped rows", kept)

    def changed(self) -> list[tuple[Line, int | None]]:
        """Each label whose row has changed or gone, with the row that is most like it, if any."""
        display, id_column = self.source.display, self.source.roles.id
        lost = [line for line in self.store.strays if line.label is not None]
        free = [row for row in range(display.cells.height) if row not in self.store.lines]
        by_excerpt: dict[str, list[int]] = {}
        by_id: dict[str, list[int]] = {}
        for row, excerpt in zip(free, display.excerpts.gather(free), strict=True):
            by_excerpt.setdefault(excerpt.lstrip("'"), []).append(row)
        for row, name in zip(
            free, () if display.ids is None else display.ids.gather(free), strict=False
        ):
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
        strays = [k for k in store.strays if id(k) not in gone]
        return self._save(f"Moved {_labels(len(moved))}", lines | store.lines, strays)

    def undo(self, change: Change) -> int:
        """The number of rows that were left alone, since something else has changed them since."""
        renaming = change.renaming
        if renaming and not renaming.is_merge:
            if self._now_called(renaming.to, change) != renaming.to:
                return len(change.rows) or 1
            if renaming.name not in self.classes:
                # The labels that it was given in the meantime go back with it.
                self.rename(renaming.to, renaming.name)
                self._renamings[-1] = replace(self._renamings[-1], since=change.version)
                self._renamings.remove(renaming)
                return 0
        lines, left = dict(self.store.lines), 0
        for row, pair in change.rows.items():
            before, after = (line and self._brought_up(line, change) for line in pair)
            own = self._now_called(self._own.get(row), change)
            if _said(lines.get(row)) != _said(after):
                left += 1
            elif before or own != self._own.get(row):
                lines[row] = before or self.store.line(row, own)
            else:
                del lines[row]
        earlier, later = ([self._brought_up(k, change) for k in part] for part in change.strays)
        self._save("", lines, earlier if self.store.strays == later else None)
        self._declared.update(change.declared)
        self._renamings = [other for other in self._renamings if other is not renaming]
        self._count()
        return left

    def _now_called(self, name: str | None, change: Change) -> str | None:
        for renaming in self._renamings:
            if renaming.since <= change.version < renaming.until:
                name = self._renamed(name, renaming.name, renaming.to)
        return name

    def _renamed(self, label: str | None, name: str, to: str) -> str | None:
        if label is None or name not in (names := classes_in(label, self.task)):
            return label
        return joined({*names} - {name} | {to}) if self.task == "tags" else to

    def _counted(self, labels: Mapping[int, str]) -> Counter[str]:
        """The rows of each class."""
        counts = Counter[str]()
        for text, n in Counter(labels.values() if self.task != "regression" else ()).items():
            counts.update(dict.fromkeys(classes_in(text, self.task), n))
        return counts

    def _brought_up(self, line: Line, change: Change) -> Line:
        return replace(line, label=self._now_called(line.label, change))

    def _without(self, rows: list[int]) -> dict[int, Line]:
        """Only a line with no label can overrule the table's own."""
        gone = set(rows)
        kept = {row: line for row, line in self.store.lines.items() if row not in gone}
        return kept | {row: self.store.line(row, None) for row in rows if row in self._own}

    def _redeclare(self, change: Change, name: str, to: str | None) -> Change:
        before = {given: now for given, now in self._declared.items() if now == name}
        self._declared |= dict.fromkeys(before, to)
        self._count()
        return replace(change, declared=before)

    def _save(
        self,
        what: str,
        lines: dict[int, Line],
        strays: list[Line] | None = None,
        row: int | None = None,
        renamed: tuple[str, str] | None = None,
    ) -> Change:
        old, old_strays = self.store.lines, self.store.strays
        self.store.save(self._marked(lines), strays, renamed)
        self.memory.note(n_rows=self._sampled_rows)
        self._count()
        pairs = {
            r: (old.get(r), lines.get(r)) for r in old | lines if old.get(r) is not lines.get(r)
        }
        return Change(what, self.version, pairs, (old_strays, self.store.strays), row)

    def _resume_descriptions(self, given: Mapping[str, str]) -> None:
        """Those that were edited in the page last until the given ones change."""
        given = {_class_name(name): text for name, text in given.items() if text}
        saved = {_class_name(name): text for name, text in self._saved.items()}
        self._declared |= {name: name for name in saved}
        self._described = given | saved
        for name, text in given.items():
            if text != self.memory.notes.described.get(name) and (now := self._declared[name]):
                self._described[now if now in saved else name] = text
        self.memory.note(described=self.memory.notes.described | given)

    def _resume_sample(self, seed: int) -> None:
        notes, source, lines = self.memory.notes, self.source, self.store.lines
        n_rows = len(source.points)
        self.seed = seed if notes.seed is None or not lines else notes.seed
        self.memory.note(seed=self.seed)
        drawn = {row for row, line in lines.items() if was_drawn(line)}
        self._sampled_rows = (notes.n_rows or n_rows) if drawn else n_rows
        if n_rows > _GROWTH * self._sampled_rows:
            drawn, self._sampled_rows = set(), n_rows
            source.table.notices.append(TABLE_HAS_GROWN)
        self.sample = RandomSample(n_rows, self.seed, drawn | source.drawn, source.damaged_rows)

    def _marked(self, lines: dict[int, Line]) -> dict[int, Line]:
        """A line that says nothing of how its row was picked stays so, unless it is drawn."""
        drawn = set(self.sample.rows(self._answered(lines)))
        return {
            row: with_draw(line, row in drawn) if row in drawn or was_drawn(line) else line
            for row, line in lines.items()
        }

    def _answered(self, lines: dict[int, Line]) -> set[int]:
        in_grid = {row for row, line in lines.items() if is_from_grid(line)}
        return (self._own.keys() | lines.keys()) - in_grid

    def _count(self) -> None:
        lines = self.store.lines
        self.by_row = {row: label for row, label in self._own.items() if row not in lines}
        self.by_row |= {row: line.label for row, line in lines.items() if line.label is not None}
        self.skipped = {row for row, line in lines.items() if line.label is None}
        self.conflicts = open_conflicts(self.store)
        self.seen = self.by_row.keys() | self.skipped
        self.answered = self._answered(lines)
        self.drawn = self.sample.rows(self.answered)
        counts = self._counted(self.by_row)
        self._order = list(dict.fromkeys([*self._order, *counts]))
        declared = set(self._declared.values())
        self.classes = {n: counts[n] for n in self._order if counts[n] or n in declared}
        self.keys = _with_keys(self.keys, self.classes)
        self.memory.note(keys=self.keys, declared=dict(self._declared))
        if self._classes_path.exists() and self._saved != (every := self.every_class()):
            with suppress(OSError):  # The labels are saved, and the next change tries again.
                write_classes(self._classes_path, every)
                self._saved = every
        self.version += 1


def _with_keys(keys: dict[str, str], classes: Collection[str]) -> dict[str, str]:
    """A class keeps its key, unless another is named by that very digit."""
    keys = {name: key for name, key in keys.items() if key not in classes and name not in _KEYS}
    keys |= {name: name for name in classes if name in _KEYS}
    # A longer number is typed, and "4 stars" is best given the 4.
    wanting = [name for name in classes if name not in keys and not _is_number(name)]
    for name in sorted(wanting, key=lambda name: name[0] not in _KEYS):
        owners = {key: owner for owner, key in keys.items()}
        if free := [key for key in _KEYS if owners.get(key) not in classes]:
            key = name[0] if name[0] in free else min(free, key=owners.__contains__)
            keys.pop(owners.get(key, ""), None)
            keys[name] = key
    return keys


def _is_number(name: str) -> bool:
    return name[-1].isdecimal() and as_number(name.replace(",", ".")) is not None


def _row(row: int) -> str:
    return f"row {row + 1:,}"


def _labels(count: int) -> str:
    return f"{count:,} label{'s' * (count != 1)}"


def _said(line: Line | None) -> tuple[str | None] | None:
    return (line.label,) if line else None


def _class_name(text: str) -> str:
    name = unicodedata.normalize("NFC", text.strip())
    if not 0 < len(name) <= _LONGEST_NAME or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise InputError(f"A class's name is one line of 1 to {_LONGEST_NAME} characters.")
    return name


class TwoMeaningsError(InputError):
    """`readings` holds each meaning, with a spelling that has no other."""

    def __init__(self, text: str, numbers: list[float]) -> None:
        super().__init__(f"{shown(text)} has two meanings.")
        self.readings = [(label_text(number), f"{number:.4f}") for number in numbers]


def typed_amount(text: str, others: Iterable[str]) -> str:
    """The label that `text` means. The other labels' sizes may tell 23.900 from 23,900.

    >>> typed_amount("1,234.5", []), typed_amount("23.900", ["18000", "41500"])
    ('1234.5', '23900')
    """
    typed = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).strip()
    numbers = [float(typed.replace(",", "."))] if _PLAIN.fullmatch(typed) else []
    if grouped := _GROUPED.fullmatch(typed):
        numbers.append(float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"))
    if not numbers or abs(numbers[-1]) > 1e100:
        raise InputError(f"{shown(text.strip())} is not a number.")
    if len(numbers) == 1:
        return label_text(numbers[0])
    sizes = [_magnitude(number) for number in map(float, others) if number]
    if sizes:
        low, high = min(sizes), max(sizes)
        (near, number), (far, _) = sorted(
            (max(low - _magnitude(number), _magnitude(number) - high, 0), number)
            for number in numbers
        )
        if near <= 1 <= far - near:
            return label_text(number)
    raise TwoMeaningsError(typed, numbers)


def _magnitude(number: float) -> float:
    return math.log10(abs(number))
