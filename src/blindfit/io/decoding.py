"""A file's bytes as text."""

import io
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import chardet

from blindfit.errors import InputError

_WINDOWS = (*(f"cp125{n}" for n in range(7)), "cp874", "cp932", "cp949", "gb18030", "big5")
_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", *_WINDOWS, "koi8-r", "euc-jp")
_SAMPLE = 2**26  # bytes


@contextmanager
def decoded(file: IO[bytes], name: str, encoding: str | None) -> Iterator[IO[str]]:
    """A byte that the encoding does not have is refused, with its line."""
    encoding = encoding or _encoding_of(file.read(_SAMPLE))
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding)
    except LookupError:
        raise InputError(
            f"There is no encoding {encoding!r}. Give --encoding a name such as utf-8 or cp1251."
        ) from None
    try:
        yield text
    except UnicodeError:
        file.seek(0)
        lines = enumerate(again := io.TextIOWrapper(file, encoding, "replace"), 1)
        line = next((number for number, line in lines if "\ufffd" in line), 1)
        again.close()
        binary = " or its --format. Save an old or password-protected workbook again as .xlsx"
        raise InputError(
            f"{name}, line {line} is not {encoding.removesuffix('-sig')} text. Correct that "
            f"line, or give the file's --encoding{binary * (line == 1)}."
        ) from None


def _encoding_of(sample: bytes) -> str:
    if b"\0" not in sample:
        if sample.isascii():
            return "utf-8-sig"
        # Only lines outside ASCII tell encodings apart, and the others would drown them.
        sample = b"\n".join(line for line in sample.splitlines() if not line.isascii())
        beyond_ascii = len(sample) - len(sample.decode("ascii", "ignore"))
        # UTF-8 with a stray byte is still UTF-8, and would be garbled as anything else.
        strays = sample.decode(errors="replace").count("\ufffd")
        # In GBK, about every second byte is a stray.
        if sample.startswith(BOM_UTF8) or beyond_ascii >= strays * (2 if strays < 3 else 3):
            return "utf-8-sig"
    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    return max(found, key=_likelihood)["encoding"] or "utf-8"


def _likelihood(guess: Any) -> float:
    """A few signs such as £ fit any code page, so Western Europe's is preferred in a close call."""
    confidence = float(guess["confidence"])
    return 2 * confidence + 0.005 if guess["encoding"] == "Windows-1252" else confidence
