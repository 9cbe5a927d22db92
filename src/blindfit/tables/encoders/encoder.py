"""An encoder as a model file knows it, and a column's cells as its unit vectors."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.runtime import progress
from blindfit.runtime.device import local_device
from blindfit.runtime.extras import has_extra, require_extra
from blindfit.tables.cells import CellError, is_missing, shown
from blindfit.tables.encoders import files
from blindfit.tables.encoders.cache import Cache
from blindfit.tables.encoders.files import Form, Format, Kind
from blindfit.tables.encoders.on_onnx import OnnxNetwork
from blindfit.tables.encoders.on_torch import TorchNetwork
from blindfit.tables.encoders.pictures import PictureNetwork, read_picture
from blindfit.tables.encoders.pooling import own_prompt
from blindfit.tables.encoders.texts import WORDS, TextNetwork, read_text
from blindfit.tables.encoders.vocabulary import Vocabulary, vocabulary

_READERS = {"text": read_text, "image": read_picture}
_CACHES = {"text": "text", "image": "picture"}
_NOUNS = {"text": "texts", "image": "pictures"}
_MACHINE: ContextVar[tuple[str, int | None]] = ContextVar("machine", default=("auto", None))
_LONGEST_PROMPT = 1000
_LOADING = Lock()


@contextmanager
def encoders_on(device: str, n_jobs: int | None = None) -> Iterator[None]:
    """The device and the threads for whatever is encoded inside."""
    token = _MACHINE.set((device, n_jobs))
    try:
        yield
    finally:
        _MACHINE.reset(token)


class Wish(NamedTuple):
    """An encoder as a user asks for it. None leaves the choice to us."""

    kind: Kind
    name: "str | os.PathLike[str] | Encoder | None" = None
    prompt: str | None = None
    int8: bool | None = None
    views: bool | None = None


class Encoder(Struct, frozen=True, forbid_unknown_fields=True):
    """`name` is a hub's name or a folder's alias, and `length` that of the vectors.

    With `views`, a text's vector is followed by two views from a middle layer, if that has a
    `middle_length`, and by its hashed words. One that was fitted with `device="cpu"` is `cpu_only`.
    """

    kind: Kind
    name: Annotated[str, Meta(max_length=4096)]
    fingerprint: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    length: Annotated[int, Meta(gt=0)]
    # Version 1 leaves out a text encoder's later layers, and some of its poolings.
    version: Literal[1, 2] = 1
    prompt: Annotated[str, Meta(max_length=_LONGEST_PROMPT)] = ""
    form: Form = "float"
    middle_length: Annotated[int, Meta(ge=0)] = 0
    views: bool = False
    cpu_only: bool = False

    @classmethod
    def named(cls, wish: Wish) -> "Encoder":
        """The one that the user asked for, or the default. It is downloaded if need be.

        One from a model file stays as it is, so that the file cannot ask for a download.
        """
        if not isinstance(wish.views, bool | None):
            raise InputError(f"views must be True, False or None; got {shown(wish.views)}.")
        views = wish.kind == "text" and bool(wish.views)
        cpu_only = _MACHINE.get()[0] == "cpu"
        if isinstance(stored := wish.name, Encoder):
            stored = replace(stored, views=views, cpu_only=cpu_only)
            is_path = Path(stored.name).is_absolute()
            return replace(stored, name=files.alias(stored.folder)) if is_path else stored
        encoder = replace(_wished(wish), cpu_only=cpu_only)
        # The cache keeps the vector of a blank, so that a later run need not load the network.
        if len(found := encoder.cache.read([b"", b"views"])) < 2:
            blank = encoder.network()[1]
            found = {b"": blank[0], b"views": np.concatenate(blank)}
            for key, vector in found.items():
                encoder.cache.write([key], vector[None])
        length = len(found[b""])
        middle_length = (len(found[b"views"]) - length) // 2
        return replace(encoder, length=length, middle_length=middle_length, views=views)

    @property
    def widths(self) -> list[int]:
        """Of the vector, and of each further view."""
        further = [self.middle_length, self.middle_length, WORDS] if self.views else []
        return [self.length, *filter(None, further)]

    @property
    def device(self) -> str:
        return "cpu" if self.cpu_only else _MACHINE.get()[0]

    @property
    def format(self) -> Format:
        return "onnx" if self.form == "onnx" else "safetensors"

    @property
    def cache(self) -> Cache:
        """Whenever the same bytes come to give another vector, their cache needs a new name."""
        if self.version == 1:
            return Cache(f"{_CACHES[self.kind]}-{self.fingerprint}")
        prompt = hashlib.sha256(self.prompt.encode()).hexdigest()[:16]
        return Cache(f"text-{self.fingerprint}-{self.form}-{prompt}-views")

    def network(self) -> tuple[Any, list[Array]]:
        """The network, and its vectors for a blank input, which shows that it works."""
        folder = self.folder
        on_onnx = self.form != "float" or (self._suits_onnx(folder) and not _has_gpu(self.device))
        with _LOADING:
            return _network(replace(self, length=1, middle_length=0, views=False), folder, on_onnx)

    def _suits_onnx(self, folder: Path) -> bool:
        return self.kind == "text" and has_extra("text") and files.is_bert(folder)

    @property
    def vocabulary(self) -> Vocabulary | None:
        folder = self.folder
        return vocabulary(folder, self.fingerprint) if self.kind == "text" else None

    def encode(self, column: str, cells: Sequence[Any]) -> Array:
        """Float32 rows, in which each of `widths` has length 1. An empty cell gets NaN."""
        known = self.vocabulary  # This checks the files, even if every cell is in the cache.
        rows, contents = dict[bytes, list[int]](), dict[bytes, Any]()
        for row, cell in enumerate(cells):
            if not is_missing(cell):
                with _blaming(column, row):
                    key, contents[key] = _READERS[self.kind](_single(cell))
                rows.setdefault(key, []).append(row)
        matrix = np.full((len(cells), sum(self.widths)), np.nan, np.float32)
        reader = self.network()[0] if self.views and rows else None
        for key, found in self._vectors(column, rows, contents):
            vector, middle = found[: self.length], found[self.length :]
            vector = known.mark(vector, key, contents[key]) if known else vector
            if reader:
                words = reader.words(contents[key]) + 0 * vector[0]  # NaN if the text is empty.
                vector = np.concatenate([vector, middle, words])
            matrix[rows[key]] = vector
        return matrix

    def _vectors(
        self, column: str, rows: dict[bytes, list[int]], contents: dict[bytes, Any]
    ) -> Iterator[tuple[bytes, Array]]:
        """Those in the cache, and then the others. The middle layer's follow, wanted or not."""
        cache, rows, width = self.cache, dict(rows), self.length + 2 * self.middle_length
        for key, vector in cache.read(list(rows)).items():
            if len(vector) == width:
                del rows[key]
                yield key, vector
        if not rows:
            return
        stage = f"encoding {len(rows):,} {_NOUNS[self.kind]} of {column!r}"
        progress.report(stage, 0)
        network, blank = self.network()
        if (len(blank[0]), sum(map(len, blank))) != (self.length, width):
            raise InputError("The model is damaged: its encoder's vectors have another length.")
        # Texts of one length share a batch.
        new = sorted(rows, key=lambda key: len(contents[key]) if self.kind == "text" else 0)
        for start in range(0, len(new), network.step):
            keys, inputs = new[start : start + network.step], []
            for key in keys:
                with _blaming(column, rows[key][0]):
                    inputs.append(network.prepare(contents[key]))
            vectors = np.hstack(_unit_vectors(network, inputs, self.device))
            cache.write(keys, vectors)
            yield from zip(keys, vectors, strict=True)
            progress.report(stage, (start + len(keys)) / len(new))

    @property
    def folder(self) -> Path:
        """Its files, which must be those that the model was fitted with."""
        _require_extra(self.kind, self.form)
        folder = files.stored_folder(self.name, self.format, self.is_in)
        naming = "with --encoder, or with load(path, encoder=...)"
        if folder is None:
            raise InputError(
                f"This model needs the encoder {self.name!r}, which is not on this machine. Only "
                f"the default encoders are downloaded unasked. Name it or its folder {naming}."
            )
        if not self.is_in(folder):
            raise InputError(
                f"The encoder {self.name!r} has different weights or settings from those that the "
                f"model was fitted with. Name a folder that holds the original {naming}, or fit "
                "again."
            )
        if self.form == "float" and not self._suits_onnx(folder):
            require_extra("encoders", f"The encoder {self.name!r}")
        return folder

    def is_in(self, folder: Path) -> bool:
        return files.fingerprint(folder, self.format, self.version) == self.fingerprint


def locate(kind: Kind, name: Any, formats: Sequence[Format]) -> tuple[str, Path, Format]:
    """For an encoder that the user named: the name for a model file to hold, and its files."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise InputError(f"An encoder is a hub's name or a folder; got {name!r}.")
    _require_extra(kind, "float")
    name = os.fspath(name)
    folder, format = files.named_folder(name, formats)
    is_local = folder == Path(name).expanduser()
    return files.alias(folder.resolve()) if is_local else name, folder, format


def _wished(wish: Wish) -> Encoder:
    """All of it but its length."""
    kind, prompt, int8 = wish.kind, wish.prompt, wish.int8
    if not isinstance(prompt, str | None) or len(prompt or "") > _LONGEST_PROMPT:
        raise InputError(f"prompt must be a short text or None; got {shown(prompt)}.")
    name = files.DEFAULTS[kind] if wish.name is None else wish.name
    formats: list[Format] = ["safetensors"]
    on_cpu = kind == "text" and not _has_gpu(_MACHINE.get()[0])
    if kind == "text" and has_extra("text") and str(name) not in files.FINGERPRINTS:
        formats.insert(0 if on_cpu else 1, "onnx")
    name, folder, format = locate(kind, name, formats)
    fingerprint = files.fingerprint(folder, format, 2 if kind == "text" else 1)
    if kind == "image":
        return Encoder(kind, name, fingerprint, 1)
    if int8 is None:  # Its accuracy has been measured for these alone.
        int8 = on_cpu and has_extra("text") and fingerprint in files.FINGERPRINTS.values()
    if int8 and (format == "onnx" or not files.is_bert(folder)):
        raise InputError(f"int8 needs a BERT with safetensors weights, which {name!r} is not.")
    form: Form = "onnx" if format == "onnx" else "int8" if int8 else "float"
    prompt = own_prompt(name, folder) if prompt is None else prompt
    return Encoder(kind, name, fingerprint, 1, 2, prompt, form)


def _require_extra(kind: Kind, form: Form) -> None:
    if kind == "image":
        require_extra("encoders", "A column of pictures")
    elif form != "float" or not has_extra("encoders"):
        require_extra("text", "A column of texts")


def _has_gpu(device: str) -> bool:
    return has_extra("encoders") and local_device(device) != "cpu"


@lru_cache(maxsize=4)
def _network(encoder: Encoder, folder: Path, on_onnx: bool) -> tuple[Any, list[Array]]:
    try:
        network: Any
        if encoder.kind == "image":
            network = PictureNetwork(folder)
        else:
            weights = _weights(folder, encoder.fingerprint, encoder.form, on_onnx)
            network = TextNetwork(
                folder, encoder.fingerprint, weights, encoder.prompt, encoder.version
            )
        return network, [
            part[0] for part in _unit_vectors(network, [network.blank], encoder.device)
        ]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each architecture fails in its own way.
        reason = str(error).strip().partition("\n")[0].rstrip(".")[:200]
        default = files.DEFAULTS[encoder.kind]
        advice = f" Choose another encoder, such as {default}." * (encoder.name != default)
        raise InputError(
            f"{encoder.name!r} cannot encode {_NOUNS[encoder.kind]}: {reason}.{advice}"
        ) from None


@lru_cache(maxsize=4)
def _weights(folder: Path, fingerprint: str, form: Form, on_onnx: bool) -> Any:
    """Encoders that differ only in their prompt share them."""
    return OnnxNetwork(folder, fingerprint, form) if on_onnx else TorchNetwork(folder)


def _unit_vectors(network: Any, inputs: list[Any], device: str) -> list[Array]:
    from blindfit.runtime.threads import thread_count

    parts = network.vectors(inputs, device, thread_count(_MACHINE.get()[1]))
    return [part / np.linalg.norm(part, axis=1, keepdims=True).clip(1e-12) for part in parts]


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
