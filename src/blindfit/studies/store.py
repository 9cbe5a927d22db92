"""Where a study's finished trials are kept: in memory, or in an Optuna journal file."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.storages.journal import BaseJournalBackend
from optuna.study import StudyDirection

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.problem.problem import Problem
from blindfit.runtime.atomic import replacing

FORMAT_VERSION = 2
_KEY = "blindfit"


class StudyStorage:
    """One Optuna study for each representation, each marked with what it was made from."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._name = None if path is None else repr(os.fspath(path))
        if path is None:
            self._storage: Any = optuna.storages.InMemoryStorage()
        elif not Path(path).resolve().parent.is_dir():
            raise InputError(f"The folder for the study {self._name} does not exist. Create it.")
        try:
            if path is not None:
                self._storage = optuna.storages.JournalStorage(_WholeFileJournal(Path(path)))
            studies = self._storage.get_all_studies()
            self._marks = [s.user_attrs[_KEY] for s in studies if _KEY in s.user_attrs]
            versions = {int(mark["format"]) for mark in self._marks}
            self.seed: int | None = int(self._marks[0]["seed"]) if self._marks else None
        except (
            ValueError,
            LookupError,
            TypeError,
            AssertionError,
            RecursionError,
            OSError,
        ) as error:
            raise InputError(
                f"{self._name} cannot be read as a stored study ({type(error).__name__}), and was "
                "left as it is. Give another path."
            ) from error
        self.version = max(versions, default=FORMAT_VERSION)
        if self.version > FORMAT_VERSION:
            raise InputError(f"The study {self._name} is from a newer blindfit. Upgrade blindfit.")

    def require(self, shared: dict[str, Any]) -> None:
        """Refuse a file whose studies were made from other data or settings than `shared`."""
        for mark in self._marks:
            self._compare(mark, shared)

    def study(self, name: str, direction: StudyDirection, mark: dict[str, Any]) -> optuna.Study:
        study = optuna.create_study(
            storage=self._storage, study_name=name, direction=direction, load_if_exists=True
        )
        if _KEY not in study.user_attrs and not study.trials:
            study.set_user_attr(_KEY, mark | {"format": self.version})
        self._compare(study.user_attrs.get(_KEY, {}), mark)
        return study

    def _compare(self, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
        for name, value in wanted.items():
            if stored.get(name) == value:
                continue
            is_data = name.endswith(("rows", "folds"))
            difference = (
                f"belongs to other data: its {name} differ"
                if is_data
                else f"was made with another {name}: {stored.get(name)!r}, not {value!r}"
            )
            raise InputError(
                f"The stored study {self._name} {difference}. Resume it with what it was made "
                "from, or give another path."
            )


class _WholeFileJournal(BaseJournalBackend):
    """Optuna's journal format, replaced whole, so that a kill leaves no lock and no torn line."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines = path.read_text("utf-8").splitlines() if path.exists() else []

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self._lines[log_number_from:]]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        lines = self._lines + [json.dumps(log, separators=(",", ":")) for log in logs]
        with replacing(self._path) as scratch:
            scratch.write_text("\n".join(lines) + "\n", "utf-8")
        self._lines = lines


def fingerprints(problem: Problem) -> dict[str, str]:
    return {
        "labelled rows": _digest(problem.X, problem.y, np.array(problem.schema.level_counts)),
        "unlabelled rows": _digest(problem.unlabeled),
        "folds": _digest(problem.folds.train, problem.folds.held_out),
    }


def _digest(*arrays: Array) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        for start in range(0, len(array), 1024):
            rows = array[start : start + 1024].astype("<f8") + 0.0
            digest.update(np.where(np.isnan(rows), np.inf, rows).tobytes())
    return digest.hexdigest()
