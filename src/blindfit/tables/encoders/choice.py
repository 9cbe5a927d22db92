"""Which columns go through which encoder, the default that suits them, and which lack one."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from heapq import nsmallest
from typing import Any

from msgspec.structs import replace

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.encoders import files
from blindfit.tables.encoders.encoder import Encoder, Wish, locate
from blindfit.tables.encoders.files import Kind
from blindfit.tables.encoders.pictures import SUFFIXES
from blindfit.tables.encoders.texts import read_text
from blindfit.tables.encoders.vocabulary import UNREADABLE, Vocabulary, vocabulary
from blindfit.tables.roles import Roles

_SAMPLE, _FEWEST_CELLS = 200, 6
_FEWEST_WORDS, _FEWEST_UNSPACED_LETTERS = 3, 8

_TEXTS, _CHARACTERS = 3000, 1000  # that are judged
_MOST_UNREADABLE, _MOST_FOREIGN = 0.02, 0.25
_WORD = re.compile(r"(?<![\w@#/.])[^\W\d_]+\b")
# Jargon is cut into fragments too, but these stand between its words.
_ENGLISH = re.compile(r"\b(the|of|and|for|with|this|that|from|you|not|are|it|after|among)\b", re.I)


def wishes(encoders: Any, roles: Roles) -> dict[Any, Wish]:
    """By column: from an estimator's `encoders`, and from a command's flags."""
    given = {} if encoders is None else encoders
    if not isinstance(given, Mapping) or not all(
        getattr(encoder, "kind", None) in files.DEFAULTS and not isinstance(encoder, type)
        for encoder in given.values()
    ):
        raise InputError(
            "encoders must give a TextEncoder() or an ImageEncoder() for each column, as in "
            f"{{'review': TextEncoder()}}; got {encoders!r}."
        )
    return flagged(roles) | {column: encoder.wish for column, encoder in given.items()}


def flagged(roles: Roles) -> dict[Any, Wish]:
    """`roles.encoder` holds NAME for all the columns, or COLUMN=NAME for one."""
    kinds: dict[str, Kind] = dict.fromkeys(roles.text, "text")
    kinds |= dict[str, Kind].fromkeys(roles.image, "image")
    if roles.encoder and not kinds:
        raise InputError("--encoder needs --text or --image, to say which column it reads.")
    own, shared = {}, []
    for option in roles.encoder:
        column = next((c for c in kinds if option.casefold().startswith(f"{c}=".casefold())), None)
        if column is None:
            shared.append(option)
        else:
            own[column] = option[len(column) + 1 :]
    if shared and (len(shared) > 1 or len({kinds[c] for c in kinds if c not in own}) != 1):
        raise InputError(
            f"Say which column the encoder {shared[-1]!r} is for, as in "
            f"--encoder {next(iter(kinds))}=NAME."
        )
    return {c: Wish(kind, own.get(c, shared[0] if shared else None)) for c, kind in kinds.items()}


def relocated(encoders: Sequence[Encoder], names: Any) -> dict[Encoder, Encoder]:
    """A model's encoders under the names that its user gives, which must have their weights."""
    moved: dict[Encoder, Encoder] = {}
    for given in [names] if isinstance(names, str | os.PathLike) else names:
        if not encoders:
            raise InputError("The model has no text or image column, so it takes no encoder.")
        formats = sorted({encoder.format for encoder in encoders})
        name, folder, _ = locate(encoders[0].kind, given, formats)
        same = {e: replace(e, name=name) for e in encoders if e.is_in(folder)}
        if not same:
            used = " and ".join(dict.fromkeys(repr(encoder.name) for encoder in encoders))
            raise InputError(
                f"The encoder {name!r} has different weights or settings from {used}, which the "
                "model was fitted with. Name the original, or fit again."
            )
        moved |= same
    return moved


def encoder_advice(name: str, cells: Array) -> str | None:
    """What to tell the user, if the cells are sentences or pictures and most of them differ."""
    sample = cells[:: len(cells) // _SAMPLE + 1]
    texts = [text for cell in sample if isinstance(cell, str) and (text := cell.strip())]
    if len(texts) < _FEWEST_CELLS or 2 * len(set(texts)) <= len(texts):
        return None
    if 2 * sum(text.lower().endswith(SUFFIXES) for text in texts) > len(texts):
        what, flag, encoder = "names pictures", "--image", "ImageEncoder"
    elif 2 * sum(map(_is_sentence, texts)) > len(texts):
        what, flag, encoder = "holds sentences", "--text", "TextEncoder"
    else:
        return None
    word = name if name.isidentifier() else f'"{name}"'
    return (
        f"Column {name!r} {what}. To learn from them, give {flag} {word}, or in Python "
        f"encoders={{{name!r}: {encoder}()}}."
    )


def _is_sentence(text: str) -> bool:
    start = text[:200]
    words = sum(any(map(str.isalpha, word)) for word in start.split())
    # Thai, Chinese and Japanese put no spaces between words.
    unspaced = sum("\u0e00" <= c <= "\u0e7f" or "\u3040" <= c <= "\u9fff" for c in start)
    return words >= _FEWEST_WORDS or unspaced >= _FEWEST_UNSPACED_LETTERS


def encoder_for(wish: Wish, column: str, cells: Iterable[Array]) -> tuple[Encoder, list[str]]:
    """The encoder and notices about it. `cells` holds the column, in any number of parts."""
    texts, notices = _sampled_texts(cells) if wish.kind == "text" else [], []
    if wish.name is None and texts:
        folder = locate("text", files.DEFAULTS["text"], ["safetensors"])[1]
        english = vocabulary(folder, files.fingerprint(folder))
        if english and not _suffices(english, texts):
            wish = wish._replace(name=files.MULTILINGUAL)
            notices.append(
                f"Column {column!r} has texts that the English encoder would not read, so it goes "
                f"through the multilingual one, {wish.name}."
            )
    encoder = Encoder.named(wish)
    if (known := encoder.vocabulary) and (
        count := sum(known.lost(text, known.tokens(text)) >= UNREADABLE for text in texts)
    ):
        notices.append(
            f"The encoder {encoder.name!r} cannot read {count:,} of the {len(texts):,} texts "
            f"checked in column {column!r}. Such texts teach it little, and count as unfamiliar. "
            "To read them, name an encoder of their language: --encoder, or TextEncoder(name)."
        )
    return encoder, notices


def _sampled_texts(parts: Iterable[Array]) -> list[str]:
    """By digest, so that the choice does not depend on the rows' order, or on which have labels."""
    kept: list[tuple[bytes, str]] = []
    for cells in parts:
        texts = (text for cell in cells if isinstance(cell, str) and (text := cell.strip()))
        kept = nsmallest(_TEXTS, {*kept, *(read_text(text[:_CHARACTERS]) for text in texts)})
    return [text for _, text in kept]


def _suffices(english: Vocabulary, texts: list[str]) -> bool:
    tokens = list(map(english.tokens, texts))
    alike = Counter(tuple(own.ids) for own in tokens)
    unreadable = foreign = 0
    for text, own in zip(texts, tokens, strict=True):
        lost = english.lost(text, own)
        unreadable += lost >= UNREADABLE or (lost > 0 and alike[tuple(own.ids)] > 1)
        foreign += lost >= UNREADABLE / 2 or _is_foreign(english, text)
    return unreadable < _MOST_UNREADABLE * len(texts) and foreign < _MOST_FOREIGN * len(texts)


def _is_foreign(english: Vocabulary, text: str) -> bool:
    """German or Spanish has known letters, but many of its words fall into short fragments."""
    if _ENGLISH.search(text):
        return False
    words = _WORD.findall(text)
    broken = (word for word in words if len(english.tokens(word)) > max(1, len(word) / 3.5))
    return sum(map(len, broken)) > 0.3 * sum(map(len, words))
