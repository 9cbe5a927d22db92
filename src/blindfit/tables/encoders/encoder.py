"""An encoder as a model file knows it, and a column's cells as its unit vectors."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.runtime import progress
from blindfit.tables.cells import CellError, is_missing, shown
from blindfit.tables.encoders import files
from blindfit.tables.encoders.cache import Cache
from blindfit.tables.encoders.files import Kind
from blindfit.tables.encoders.pictures import PictureNetwork, read_picture
from blindfit.tables.encoders.texts import TextNetwork, read_text
from blindfit.tables.encoders.vocabulary import Vocabulary, vocabulary

_READERS = {"text": read_text, "image": read_picture}
_NETWORKS: dict[Kind, Any] = {"text": TextNetwork, "image": PictureNetwork}
# Whenever the same bytes come to give another vector, their cache needs a new name.
_CACHES = {"text": "text", "image": "picture"}
_NOUNS = {"text": "texts", "image": "pictures"}
_MACHINE: ContextVar[tuple[str, int | None]] = ContextVar("machine", default=("auto", None))
_ONE_AT_A_TIME = Lock()  # Threads share a network, which moves between devices.


@contextmanager
def encoders_on(device: str, n_jobs: int | None = None) -> Iterator[None]:
    """The device and the threads for whatever is encoded inside."""
    token = _MACHINE.set((device, n_jobs))
    try:
        yield
    finally:
        _MACHINE.reset(token)


class Encoder(Struct, frozen=True, forbid_unknown_fields=True):
    """`name` is a hub's name or a folder's alias, and `length` that of the vectors."""

    kind: Kind
    name: Annotated[str, Meta(max_length=4096)]
    fingerprint: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    length: Annotated[int, Meta(gt=0)]

    @classmethod
    def named(cls, kind: Kind, name: "str | os.PathLike[str] | Encoder | None" = None) -> "Encoder":
        """The one that the user asked for, or the default. It is downloaded if need be.

        One from a model file stays as it is, so that the file cannot ask for a download.
        """
        if isinstance(name, Encoder):
            is_path = Path(name.name).is_absolute()
            return replace(name, name=files.alias(name.folder)) if is_path else name
        name, folder = locate(files.DEFAULTS[kind] if name is None else name)
        fingerprint = files.fingerprint(folder)
        # The cache keeps the vector of a blank, so that a later run need not load the network.
        cache = Cache(f"{_CACHES[kind]}-{fingerprint}")
        if (blank := cache.read([b""]).get(b"")) is None:
            blank = _network(kind, name, folder, fingerprint)[1]
            cache.write([b""], blank[None])
        return cls(kind, name, fingerprint, len(blank))

    @property
    def vocabulary(self) -> Vocabulary | None:
        return vocabulary(self.folder, self.fingerprint) if self.kind == "text" else None

    def encode(self, column: str, cells: Sequence[Any]) -> Array:
        """Float32 rows of length 1, and of NaN for an empty cell."""
        folder = self.folder
        rows, contents = dict[bytes, list[int]](), dict[bytes, Any]()
        for row, cell in enumerate(cells):
            if not is_missing(cell):
                with _blaming(column, row):
                    key, contents[key] = _READERS[self.kind](_single(cell))
                rows.setdefault(key, []).append(row)
        matrix = np.full((len(cells), self.length), np.nan, np.float32)
        known = self.vocabulary
        for key, vector in self._vectors(folder, column, rows, contents):
            matrix[rows[key]] = known.mark(vector, key, contents[key]) if known else vector
        return matrix

    def _vectors(
        self, folder: Path, column: str, rows: dict[bytes, list[int]], contents: dict[bytes, Any]
    ) -> Iterator[tuple[bytes, Array]]:
        """Those in the cache, and then the others."""
        cache, rows = Cache(f"{_CACHES[self.kind]}-{self.fingerprint}"), dict(rows)
        for key, vector in cache.read(list(rows)).items():
            if len(vector) == self.length:
                del rows[key]
                yield key, vector
        if not rows:
            return
        stage = f"encoding {len(rows):,} {_NOUNS[self.kind]} of {column!r}"
        progress.report(stage, 0)
        network, blank = _network(self.kind, self.name, folder, self.fingerprint)
        if len(blank) != self.length:
            raise InputError("The model is damaged: its encoder's vectors have another length.")
        # Texts of one length share a batch.
        new = sorted(rows, key=lambda key: len(contents[key]) if self.kind == "text" else 0)
        for start in range(0, len(new), network.step):
            keys, inputs = new[start : start + network.step], []
            for key in keys:
                with _blaming(column, rows[key][0]):
                    inputs.append(network.prepare(contents[key]))
            vectors = _unit_vectors(network, inputs)
            cache.write(keys, vectors)
            yield from zip(keys, vectors, strict=True)
            progress.report(stage, (start + len(keys)) / len(new))

    @property
    def folder(self) -> Path:
        """Its files, which must be those that the model was fitted with."""
        folder = files.stored_folder(self.name)
        naming = "with --encoder, or with load(path, encoder=...)"
        if folder is None:
            raise InputError(
                f"This model needs the encoder {self.name!r}, which is not on this machine. Only "
                f"the default encoders are downloaded unasked. Name it or its folder {naming}."
            )
        if files.fingerprint(folder) != self.fingerprint:
            raise InputError(
                f"The encoder {self.name!r} has different weights or settings from those that the "
                f"model was fitted with. Name a folder that holds the original {naming}, or fit "
                "again."
            )
        return folder


def locate(name: str | os.PathLike[str]) -> tuple[str, Path]:
    """For an encoder that the user named: the name for a model file to hold, and its files."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise InputError(f"An encoder is a hub's name or a folder; got {name!r}.")
    name = os.fspath(name)
    folder = files.named_folder(name)
    return (files.alias(folder.resolve()) if folder == Path(name).expanduser() else name), folder


@lru_cache(maxsize=4)
def _network(kind: Kind, name: str, folder: Path, fingerprint: str) -> tuple[Any, Array]:
    """The network, and its vector for a blank input, which shows that it works."""
    try:
        network = _NETWORKS[kind](folder)
        return network, _unit_vectors(network, [network.blank])[0]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each architecture fails in its own way.
        reason = str(error).strip().partition("\n")[0].rstrip(".")[:200]
        raise InputError(
            f"{name!r} cannot encode {_NOUNS[kind]}: {reason}. Choose another encoder, such as "
            f"{files.DEFAULTS[kind]}."
        ) from None


def _unit_vectors(network: Any, inputs: list[Any]) -> Array:
    import torch

    from blindfit.runtime.device import with_cpu_fallback
    from blindfit.runtime.threads import limited, thread_count

    device, n_jobs = _MACHINE.get()
    with _ONE_AT_A_TIME, limited(thread_count(n_jobs)), torch.no_grad():
        vectors: Array = with_cpu_fallback(partial(network.vectors, inputs), device)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))


def _single(cell: Any) -> Any:
    if isinstance(cell, list | tuple | dict | set | np.ndarray):
        raise ValueError(f"{shown(cell)} holds several values. Give one text or path a row.")
    return cell


@contextmanager
def _blaming(column: str, row: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise CellError(column, row, str(error)) from None
