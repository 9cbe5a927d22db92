"""The model file: a zip of a JSON manifest, a safetensors file and their checksums.

Reading runs no code from the file and writes nothing.
"""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import safetensors.numpy
from safetensors import SafetensorError

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference import limits
from blindfit.runtime.atomic import replacing
from blindfit.runtime.memory import require_memory

FORMAT = "blindfit"
FORMAT_VERSION = 3
MANIFEST, ARRAYS, CHECKSUMS = "manifest.json", "arrays.safetensors", "SHA256SUMS"

_ZIP_START = b"PK\x03\x04"
_ZIP_END = b"PK\x05\x06"
_NOT_A_MODEL = "is not a blindfit model. Give a file written by `blindfit fit` or `save`."
_TRUNCATED = "is truncated: its end is missing. Copy or download it again."
# What the zip, JSON and safetensors readers raise for bytes that they cannot make sense of.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    SafetensorError,
    EOFError,
    KeyError,
    OSError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
)


class _Refusal(Exception):
    """The rest of a sentence that begins with the file's name."""


def write_archive(
    path: str | os.PathLike[str], manifest: dict[str, Any], arrays: dict[str, Array]
) -> None:
    """Write atomically. The same content gives the same bytes."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    text = json.dumps(header | manifest, allow_nan=False, separators=(",", ":"))
    members = {MANIFEST: text.encode(), ARRAYS: safetensors.numpy.save(arrays)}
    _require_sizes(len(members[MANIFEST]), sum(map(len, members.values())))
    members[CHECKSUMS] = checksums(members)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def checksums(members: dict[str, bytes]) -> bytes:
    """The text that `sha256sum manifest.json arrays.safetensors` prints."""
    lines = (f"{hashlib.sha256(members[n]).hexdigest()}  {n}\n" for n in (MANIFEST, ARRAYS))
    return "".join(lines).encode()


@contextmanager
def read_archive(
    path: str | os.PathLike[str],
) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Yield the manifest and arrays. A fault that the block finds in them is blamed on the file."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(
            f"Cannot open the model {path}: {error.strerror}. Check the path."
        ) from None
    try:
        with file:
            content = _read(file)
        yield content
    except _Refusal as refusal:
        raise InputError(f"{path} {refusal}") from None
    except limits.LimitError as error:
        raise InputError(f"{path} is refused: {error} No real model needs that much.") from None
    except _UNREADABLE as error:
        cause = str(error)[:300].rstrip(".")
        raise InputError(
            f"{path} is damaged or was altered after it was saved ({cause}). "
            "Get a fresh copy, or fit the model again."
        ) from error


def _read(file: BinaryIO) -> tuple[dict[str, Any], dict[str, Array]]:
    with _open_zip(file) as archive:
        if MANIFEST not in archive.namelist():
            raise _Refusal(_NOT_A_MODEL)
        unpacked = sum(entry.file_size for entry in archive.infolist())
        _require_sizes(archive.getinfo(MANIFEST).file_size, unpacked)
        members = {MANIFEST: _member(archive, MANIFEST)}
        manifest = _manifest(members[MANIFEST])
        try:
            require_memory(3 * unpacked, "Opening it", "Use a machine with more memory.")
        except InputError as error:
            raise _Refusal(f"is too large. {error}") from None
        members[ARRAYS] = _member(archive, ARRAYS)
        if _member(archive, CHECKSUMS) != checksums(members):
            raise InputError("its checksums do not match")
    return manifest, safetensors.numpy.load(members[ARRAYS])


def _open_zip(file: BinaryIO) -> zipfile.ZipFile:
    start = file.read(30 + len(MANIFEST))
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 2**16 - 22, 0))
    tail = file.read()
    end_record = tail[tail.rfind(_ZIP_END) :] if _ZIP_END in tail else b""
    if len(end_record) < 22:
        # A zip's first entry has its name at byte 30.
        ours = _ZIP_START.startswith(start[:4]) and MANIFEST.encode().startswith(start[30:])
        raise _Refusal(_TRUNCATED if ours else _NOT_A_MODEL)
    # The reader would build an object for every entry of the directory, however many.
    directory_bytes = int.from_bytes(end_record[12:16], "little")
    if directory_bytes > 2**16 and start[30:] != MANIFEST.encode():
        raise _Refusal(_NOT_A_MODEL)
    if directory_bytes > 2**16:
        raise InputError("its list of entries is too long")
    return zipfile.ZipFile(file)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name} has an unknown compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size)  # Without a count, a false size would not bound it.


def _manifest(text: bytes) -> dict[str, Any]:
    limits.require(text.count(b'"op":'), limits.OPERATIONS, "operations")
    # Each three bytes of "[]," would become a Python object twenty times that size.
    limits.require(text.count(b"[") + text.count(b"{"), limits.MANIFEST_BRACKETS, "JSON brackets")
    try:
        manifest = json.loads(text, parse_int=_whole_number)
    except RecursionError:
        raise limits.LimitError(
            f"it is nested deeper than the limit of {limits.NESTING}."
        ) from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise _Refusal(_NOT_A_MODEL)
    version = manifest.get("format_version")
    if type(version) is not int or version < 1:
        raise InputError("it has no format version")
    if version > FORMAT_VERSION:
        raise _Refusal(
            f"has a newer format (version {version}) than this blindfit reads (version "
            f"{FORMAT_VERSION}). Upgrade blindfit."
        )
    return manifest


def _whole_number(digits: str) -> int:
    if abs(number := int(digits)) >= limits.WHOLE_NUMBER:
        raise InputError("a number in its manifest is too large")
    return number


def _require_sizes(manifest_bytes: int, unpacked_bytes: int) -> None:
    limits.require(manifest_bytes, limits.MANIFEST_BYTES, "bytes in its manifest")
    limits.require(unpacked_bytes, limits.UNPACKED_BYTES, "bytes when unpacked")
