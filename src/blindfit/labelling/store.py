"""Keeping the page's labels on disk: one writer, and a whole file at every moment."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from blindfit.errors import InputError
from blindfit.labelling import saved_labels
from blindfit.labelling.saved_labels import KEY, Line
from blindfit.labelling.source import Source
from blindfit.tables.tasks import Task


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however it ends."""
    path = path.resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another `blindfit label` is writing {path}. Go on in its page, or stop it first."
        ) from None
    try:
        for scratch in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
            scratch.unlink()
        yield
    finally:
        lock.release()


class Store:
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
        self._stamp: tuple[int, ...] | None = None
        self.reread()

    def reread(self) -> bool:
        """Take in what another program saved, if one did.

        A spreadsheet saves the lines that it opened, so later ones are kept though it lacks them.
        """
        stamp = self._stamp_now()
        if stamp == self._stamp:
            return False
        lines, task = read_saved(self.path, self.source.target)
        if task and self.task and task != self.task:
            raise InputError(
                f"{self.path} holds labels for {task}, and this is {self.task}. Start with "
                f"--task {task}, or choose another name for -o."
            )
        rows = saved_labels.locate(lines, self.source.keys, self.source.picture_mark)
        found = {row: line for row, line in zip(rows, lines, strict=True) if row is not None}
        strays = [line for row, line in zip(rows, lines, strict=True) if row is None]
        seen = {line.key for line in strays}
        unsaved = [line for line in self.strays if line.key not in seen]
        if unsaved or self.lines.keys() - found.keys():
            self.save(self.lines | found, strays + unsaved)
        else:
            self.lines, self.strays, self._stamp = found, strays, stamp
        self.task = self.task or task
        return True

    def line(self, row: int, label: str | None) -> Line:
        """What to save for a row, with any notes that the user put beside its earlier label."""
        source, earlier = self.source, self.lines.get(row)
        others = {**(earlier.others if earlier else {}), **source.named(row)}
        return Line(source.key(row), row, label, source.view.excerpts[row], others)

    def save(self, lines: Mapping[int, Line], strays: list[Line] | None = None) -> None:
        """Nothing changes in memory unless all of it is on disk."""
        strays = self.strays if strays is None else strays
        lines = {row: k if k.row == row else replace(k, row=row) for row, k in lines.items()}
        roles = self.source.roles
        saved_labels.write_lines(
            self.path, [*strays, *lines.values()], self.source.target, roles.id, self.task
        )
        _flush_folder(self.path.resolve().parent)
        self.lines, self.strays, self._stamp = dict(lines), strays, self._stamp_now()

    def _stamp_now(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino


def read_saved(path: Path, target: str) -> tuple[list[Line], Task | None]:
    """Nothing if there is no file yet. A file that the page must not write over is refused."""
    if not path.exists() or not (content := path.read_bytes().strip()):
        return [], None
    if not saved_labels.was_saved_by_page(path):
        raise InputError(
            f"{path} was not written by `blindfit label`: it has no column {KEY!r}. Choose another "
            "name for -o. To start from its labels, give it as --labels."
        )
    if len(content.splitlines()) < 2:
        return [], None
    file = saved_labels.open_saved_labels(path)
    if (column := file.get(target)) is None:
        raise InputError(
            f"{path} holds labels for {file.names[1]!r}, not for {target!r}. Change --target, or "
            "choose another name for -o."
        )
    return saved_labels.read_lines(file, column)


def _flush_folder(folder: Path) -> None:
    """A file's new name outlasts a power cut only once its folder is on disk too."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
