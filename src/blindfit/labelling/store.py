"""Keeping the page's labels on disk: one writer, and a whole file at every moment."""

import glob
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from blindfit.errors import InputError
from blindfit.findings.labelling import CountChart, Statement
from blindfit.io.labels.conflicts import marks_of
from blindfit.io.labels.page_file import (
    KEY,
    open_saved_labels,
    read_lines,
    target_column,
    was_saved_by_page,
    with_seen,
    write_lines,
)
from blindfit.io.labels.page_history import Revision, Revisions
from blindfit.io.labels.row_keys import KeyedRows, Line
from blindfit.labelling.source import Source
from blindfit.runtime.atomic import FileInUseError, replacing
from blindfit.tables.targets import Task


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """One process may take it again. The system frees it when that ends, however it ends."""
    path = path.resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another `blindfit label` is writing {path}. Go on in its page, or stop it first."
        ) from None
    try:
        if lock.lock_counter == 1:
            for scratch in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
                scratch.unlink()
        yield
    finally:
        lock.release()


class LabelStore:
    """The lines of the labels file, each joined to its row of the source.

    Attributes:
        lines: By row, the oldest first.
        strays: Lines whose row has changed or gone. They stay in the file, and are not used.
    """

    def __init__(self, path: Path, source: Source) -> None:
        self.path, self.source = path, source
        self.lines: dict[int, Line] = {}
        self.strays: list[Line] = []
        self.task: Task | None = source.task
        self.rows = KeyedRows([source.table], source.target, source.cells)
        self._stamp: tuple[int, ...] | None = None
        self._revisions = Revisions(path, source.target)
        if not path.exists():
            self._revisions.forget()
        self.reread(is_start=True)

    @property
    def has_changed(self) -> bool:
        return self._stamp_now() != self._stamp

    def reread(self, is_start: bool = False) -> bool:
        """Take in what another program changed, if one saved the file.

        While the page runs, a line that is missing comes back: the save may not be complete yet.
        """
        stamp = self._stamp_now()
        if stamp == self._stamp:
            return False
        saved = read_saved(self.path, self.source.target)
        if saved.task and self.task and (saved.task == "regression") != (self.task == "regression"):
            option = "tags" if saved.task == "tags" else f"task {saved.task}"
            raise InputError(
                f"{self.path} holds labels for {saved.task}, and this is {self.task}. Start with "
                f"--{option}, or choose another name for -o."
            )
        merged = self._revisions.merged(saved, self.rows, keeps_missing=not is_start)
        pairs = list(zip(self.rows.locate(merged), merged, strict=True))
        lines = {row: self._at(row, line) for row, line in pairs if row is not None}
        strays = [line for row, line in pairs if row is None]
        # One class is a list of one tag, so classes can become tags.
        tasks = [*filter(None, (self.task, saved.task or self._revisions.task))]
        task: Task | None = "tags" if "tags" in tasks else next(iter(tasks), None)
        self._revisions.record_merge(saved, Revision.new([*strays, *lines.values()], task))
        self.lines, self.strays, self.task, self._stamp = lines, strays, task, stamp
        now = [line if row is None else lines[row] for row, line in pairs]
        if [(k.key, k.label) for k in now] != [(k.key, k.label) for k in saved.lines]:
            with suppress(InputError):  # The history has it all until the file is closed.
                self.save(lines)
        return True

    def line(self, row: int, label: str | None) -> Line:
        """What to save for a row, with any notes that the user put beside its earlier label."""
        return self.lines_for({row: label})[row]

    def lines_for(self, labels: Mapping[int, str | None], settles: bool = False) -> dict[int, Line]:
        """`line` for many rows, whose keys are much quicker to make together.

        Unless it `settles`, a line leaves a conflict open: renaming a class decides none.
        """
        keys = self.rows.keys(list(labels)) if labels else []
        return {
            row: with_seen(
                self._line(row, key, label, self.lines.get(row)),
                marks_of(self.source.given.get(row), settles),
            )
            for key, (row, label) in zip(keys, labels.items(), strict=True)
        }

    def save(
        self,
        lines: Mapping[int, Line],
        strays: list[Line] | None = None,
        renamed: tuple[str, str] | None = None,
    ) -> None:
        """Nothing changes in memory unless all of it is on disk.

        `renamed` holds a class's old and new name, if that is the change.
        """
        strays = self.strays if strays is None else strays
        lines = {row: k if k.row == row else replace(k, row=row) for row, k in lines.items()}
        revision = Revision.new([*strays, *lines.values()], self.task)
        try:
            write_lines(self.path, revision, self.source.target, self.source.roles.id)
        except FileInUseError as error:
            raise InputError(f"Not saved to {self.path}: {error.strerror}.") from None
        stamp = self._stamp_now()
        self._revisions.record(revision, renamed)
        self.lines, self.strays, self._stamp = lines, strays, stamp

    def _line(self, row: int, key: str, label: str | None, earlier: Line | None) -> Line:
        others = {**(earlier.others if earlier else {}), **self.source.named(row)}
        others |= self.rows.picture_cells(row)
        return Line(key, row, label, self.source.display.excerpts[row], others)

    def _at(self, row: int, line: Line) -> Line:
        """With its row's present place, and the present names of its pictures."""
        if self.source.table.pictures:
            return self._line(row, self.rows.keys([row])[0], line.label, line)
        return replace(line, row=row)

    def _stamp_now(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino


def check_labels_path(path: Path) -> None:
    if path.suffix.lower() != ".csv" or (path.exists() and not path.is_file()):
        raise InputError(f"{path}: the labels go in a CSV file. Name one that ends in .csv.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} for the labels. Make it first.")


def saved_target(path: Path) -> str | None:
    """The name of the labels' column, if the page has saved any there."""
    has_lines = was_saved_by_page(path) and len(path.read_bytes().strip().splitlines()) > 1
    return target_column(open_saved_labels(path), None) if has_lines else None


def read_saved(path: Path, target: str) -> Revision:
    """Nothing if there is no file yet. A file that the page must not write over is refused."""
    if not path.exists() or not (content := path.read_bytes().strip()):
        return Revision("", [], None)
    if not was_saved_by_page(path):
        raise InputError(
            f"{path} was not written by `blindfit label`: it has no column {KEY!r}. Choose another "
            "name for -o. To start from its labels, give it as --labels."
        )
    if len(content.splitlines()) < 2:
        return Revision("", [], None)
    file = open_saved_labels(path)
    if (column := file.get(target)) is None:
        raise InputError(
            f"{path} holds labels for {file.names[1]!r}, not for {target!r}. Change --target, or "
            "choose another name for -o."
        )
    return read_lines(file, column)


class FitOutcome(Struct):
    """Of a full fit. `made_from` holds digests, which show any later change."""

    n_labels: int
    notices: list[str]
    made_from: dict[str, str] = {}
    score: Statement | None = None
    counts: CountChart | None = None
    is_measured: bool = False


class Notes(Struct):
    keys: dict[str, str] = {}  # by class
    declared: dict[str, str | None] = {}  # what became of each name in --classes
    described: dict[str, str] = {}  # the descriptions that --classes last gave
    result: FitOutcome | None = None
    seed: int | None = None  # of the random order
    n_rows: int | None = None  # in the table from which the random rows were drawn


class Memory:
    """What the page remembers over a restart, in a hidden file that holds no label."""

    def __init__(self, labels_path: Path) -> None:
        labels_path = labels_path.resolve()
        self._path, self._lock = labels_path.with_name(f".{labels_path.name}.page.json"), Lock()
        self.notes = Notes()
        with suppress(OSError, ValueError, msgspec.DecodeError):
            self.notes = msgspec.json.decode(self._path.read_bytes(), type=Notes)

    def note(self, **fields: Any) -> None:
        with self._lock:
            earlier, self.notes = self.notes, msgspec.structs.replace(self.notes, **fields)
            if self.notes != earlier:
                with suppress(OSError, UnicodeError), replacing(self._path) as scratch:
                    scratch.write_bytes(msgspec.json.encode(self.notes))
