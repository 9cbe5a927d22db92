"""How much of a text an encoder's tokenizer can read, and the trace of that in its vector."""

import unicodedata
from collections import Counter
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.tables.encoders.files import settings

UNREADABLE = 0.5  # of a text
# A vocabulary with fewer entries in a script only spells it, and its network never learned it.
_FEWEST_ENTRIES, _SMALLEST_SHARE, _SAMPLED_ENTRIES = 500, 0.02, 40_000
_NUDGE, _EXCESS = 1e-5, 6e-6  # Far above a float32's rounding, and far below any meaning.


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        name = getattr(tokenizer.model, "unk_token", None) or "<unk>"
        self.unknown = tokenizer.token_to_id(name)

    def tokens(self, text: str) -> Any:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def lost(self, text: str, tokens: Any) -> float:
        """The share of its letters and emoji that are unknown, or in a script that is."""
        if text.isascii() and self.unknown not in tokens.ids:
            return 0
        seen, lost = set[int](), set[int]()
        for token, (start, end) in zip(tokens.ids, tokens.offsets, strict=True):
            seen.update(range(start, end))
            if token == self.unknown or (end - start == 1 and self._only_spells(text[start])):
                lost.update(range(start, end))
        return sum(_weight(text[i]) for i in lost) / max(1, sum(_weight(text[i]) for i in seen))

    def mark(self, vector: Array, digest: bytes, text: str) -> Array:
        """Texts that differ only in unknown tokens share a vector, and would pass for copies.

        So each is moved by a hair of its own, and an unreadable one is left a hair too long.
        """
        tokens = self.tokens(text)
        lost = self.lost(text, tokens)
        if lost < UNREADABLE and self.unknown not in tokens.ids:
            return vector
        step = np.random.default_rng(int.from_bytes(digest)).standard_normal(len(vector))
        # In proportion, since a model magnifies a dimension that the encoder hardly uses.
        moved = vector * (1 + _NUDGE * step)
        return np.asarray(moved * (1 + _EXCESS * (lost >= UNREADABLE)) / np.linalg.norm(moved))

    def _only_spells(self, letter: str) -> bool:
        is_letter = not letter.isascii() and unicodedata.category(letter)[0] in "LM"
        return is_letter and _script(letter) not in self._scripts

    @cached_property
    def _scripts(self) -> set[str]:
        size = self._tokenizer.get_vocab_size()
        step = size // _SAMPLED_ENTRIES + 1
        entries = self._tokenizer.decode_batch([[i] for i in range(0, size, step)])
        counts = Counter(_script(entry[-1]) for entry in entries if entry)
        fewest = min(_FEWEST_ENTRIES, _SMALLEST_SHARE * size)
        return {script for script, count in counts.items() if count * step >= fewest}


@lru_cache(maxsize=4)
def tokenizer_of(folder: Path, fingerprint: str) -> Any:
    """It neither pads nor cuts. As in transformers, the settings decide on lower case."""
    from tokenizers import BertWordPieceTokenizer, Tokenizer, normalizers

    lowers = settings(folder, "tokenizer_config.json").get("do_lower_case")
    if (folder / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    else:
        tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(str(folder / "vocab.txt")).to_str())
    if lowers is not None and isinstance(tokenizer.normalizer, normalizers.BertNormalizer):
        tokenizer.normalizer.lowercase = lowers
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


@lru_cache(maxsize=4)
def vocabulary(folder: Path, fingerprint: str) -> Vocabulary | None:
    """None for one of bytes, which has no unknown token, or one that the network will refuse."""
    try:
        return Vocabulary(tokenizer_of(folder, fingerprint))
    except Exception:  # The library raises nothing narrower.
        return None


def is_unreadable(vectors: Array) -> Array:
    """For each row of an encoder's vectors, whether it bears the mark of an unreadable text."""
    return np.asarray(np.linalg.norm(vectors.astype(float), axis=1) > 1 + _EXCESS / 2)


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _weight(character: str) -> int:
    """An ideograph or an emoji says as much as a few letters. Digits and stops do not count."""
    if not unicodedata.category(character).startswith(("L", "M", "So", "Cn")):
        return 0
    return 3 if unicodedata.east_asian_width(character) == "W" else 1
