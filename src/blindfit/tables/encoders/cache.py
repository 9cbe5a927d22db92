"""Vectors on disk, by encoder and content. SQLite makes it safe for two processes and a kill."""

import os
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning

_KEYS_AT_ONCE = 500
_PATIENCE = 60  # seconds to wait for another process


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("BLINDFIT_CACHE") or user_cache_path("blindfit", False))


class Cache:
    """One that cannot be used gives a warning, and then holds nothing."""

    def __init__(self, name: str) -> None:
        self.path = cache_folder() / f"{name}.sqlite"
        self._works = True

    def read(self, keys: Sequence[bytes]) -> dict[bytes, Array]:
        found = {}
        with self._forgiving(), self._opened() as database:
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                query = (
                    f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(some))})"
                )
                for key, vector in database.execute(query, some):
                    found[key] = np.frombuffer(vector, "<f4")
        return found

    def write(self, keys: Sequence[bytes], vectors: Array) -> None:
        if self._works:
            rows = zip(keys, map(bytes, vectors.astype("<f4")), strict=True)
            with self._forgiving(), self._opened() as database:
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)  # Vectors reveal their texts.
        with closing(sqlite3.connect(self.path, timeout=_PATIENCE)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector)")
            yield database

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._works = False
            warnings.warn(
                f"The cache {self.path} cannot be used ({error}), so rows are encoded anew each "
                "time. Delete it, or set BLINDFIT_CACHE to another folder.",
                BlindfitWarning,
                stacklevel=2,
            )
