"""What the page remembers over a restart, in a hidden file. It holds no label, and may be lost."""

from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
from msgspec import Struct

from blindfit.problem.estimate import Estimate
from blindfit.runtime.atomic import replacing


class Result(Struct):
    """Of a full fit. `made_from` holds digests, which show any later change."""

    estimate: Estimate | None
    n_labels: int
    notices: list[str]
    made_from: dict[str, str] = {}


class Notes(Struct):
    keys: dict[str, str] = {}  # by class
    declared: dict[str, str | None] = {}  # what became of each name in --classes
    result: Result | None = None


class Memory:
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
