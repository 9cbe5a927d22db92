"""The encoder that suits a column's texts, where the user named none."""

import re
from collections import Counter
from collections.abc import Iterable
from heapq import nsmallest
from typing import Any

from blindfit.arrays import Array
from blindfit.tables.encoders import files
from blindfit.tables.encoders.encoder import Encoder, locate
from blindfit.tables.encoders.files import Kind
from blindfit.tables.encoders.legibility import UNREADABLE, Vocabulary, vocabulary
from blindfit.tables.encoders.texts import read_text

_TEXTS, _CHARACTERS = 3000, 1000  # that are judged
_MOST_UNREADABLE, _MOST_FOREIGN = 0.02, 0.25
_WORD = re.compile(r"(?<![\w@#/.])[^\W\d_]+\b")
# Jargon is cut into fragments too, but these stand between its words.
_ENGLISH = re.compile(r"\b(the|of|and|for|with|this|that|from|you|not|are|it|after|among)\b", re.I)


def encoder_for(
    kind: Kind, name: Any, column: str, cells: Iterable[Array]
) -> tuple[Encoder, list[str]]:
    """The encoder and notices about it. `cells` holds the column, in any number of parts."""
    texts, notices = _sample(cells) if kind == "text" else [], []
    if name is None and texts:
        folder = locate(files.DEFAULTS["text"])[1]
        english = vocabulary(folder, files.fingerprint(folder))
        if english and not _suffices(english, texts):
            name = files.MULTILINGUAL
            notices.append(
                f"Column {column!r} has texts that the English encoder would not read, so it goes "
                f"through the multilingual one, {name}."
            )
    encoder = Encoder.named(kind, name)
    if (known := encoder.vocabulary) and (
        count := sum(known.lost(text, known.tokens(text)) >= UNREADABLE for text in texts)
    ):
        notices.append(
            f"The encoder {encoder.name!r} cannot read {count:,} of the {len(texts):,} texts "
            f"checked in column {column!r}. Such texts teach it little, and count as unfamiliar. "
            "To read them, name an encoder of their language: --encoder, or TextEncoder(name)."
        )
    return encoder, notices


def _sample(parts: Iterable[Array]) -> list[str]:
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
