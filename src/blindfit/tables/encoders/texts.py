"""A cell as a text, and texts as vectors."""

import hashlib
import unicodedata
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.tables.cells import as_level
from blindfit.tables.encoders.files import settings
from blindfit.tables.encoders.on_torch import TorchNetwork
from blindfit.tables.encoders.pooling import POOLINGS, later_layers, pooling_of
from blindfit.tables.encoders.vocabulary import tokenizer_of
from blindfit.tables.limits import MAX_CELL_CHARACTERS

_LONGEST_PASSAGE, WORDS = 512, 1024
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json")


def read_text(cell: Any) -> tuple[bytes, str]:
    """The content's digest, and the text as it is however its file was saved."""
    text = cell if isinstance(cell, str) else as_level(cell) or ""
    if len(text) > MAX_CELL_CHARACTERS:
        raise ValueError(
            f"the text has {len(text):,} characters and the limit is {MAX_CELL_CHARACTERS:,}. "
            "Shorten it, or split it over several rows."
        )
    text = unicodedata.normalize("NFC", text.strip()).replace("\r\n", "\n")
    content = text.encode(errors="replace")
    return hashlib.sha256(content).digest(), content.decode()


class TextNetwork:
    """A text that is too long for the encoder is read in passages, whose vectors are averaged.

    Each passage is `head`, at most `room` of the text's tokens, and `tail`. The head ends with the
    prompt. `export/texts.py` does the same in ONNX.
    """

    step = 128  # texts between two saves

    def __init__(self, folder: Path, fingerprint: str, network: Any, prompt: str, version: int):
        if not any((folder / name).is_file() for name in _VOCABULARIES):
            raise ValueError("it has no tokenizer")
        self.network, config = network, settings(folder, "config.json")
        if "vision_config" in config:
            raise ValueError("it is a model of pictures and their captions")
        limit = settings(folder, "tokenizer_config.json").get("model_max_length")
        if isinstance(network, TorchNetwork):
            loaded, config = network.tokenizer(), network.config.to_dict()
            self.tokenizer, limit = loaded.backend_tokenizer, loaded.model_max_length
            self.tokenizer.no_padding()
            self.tokenizer.no_truncation()
        else:
            self.tokenizer = tokenizer_of(folder, fingerprint)
        trained = settings(folder, "sentence_bert_config.json")
        self.lowers = version > 1 and bool(trained.get("do_lower_case"))
        self.pooling = pooling_of(folder, as_released=version == 1)
        self.later = later_layers(folder) if version > 1 else []
        # The last layer keeps a text's topic and drops its form, which one at 5/6 of the depth has.
        depth = config.get("num_hidden_layers") or config.get("n_layers") or 0
        depth = depth if isinstance(network, TorchNetwork) else len(network.layers)
        self.middle = [depth * 5 // 6 - 1] * (version > 1 and depth > 1)

        # Some tokenizers join a space to the word after it.
        self.space = " " * prompt.endswith(" ")
        wrapped = self.tokenizer.encode("a")
        self.n_leading = wrapped.sequence_ids.index(0)
        self.head = wrapped.ids[: self.n_leading] + self._ids(prompt.removesuffix(" "))
        self.tail = wrapped.ids[self.n_leading + wrapped.sequence_ids.count(0) :]
        pools_prompt = settings(folder, "1_Pooling/config.json").get("include_prompt", True)
        self.unpooled = len(self.head) if prompt and not pools_prompt else 0
        # RoBERTa keeps two of its positions for itself.
        positions = (config.get("max_position_embeddings") or _LONGEST_PASSAGE + 2) - 2
        limits = trained.get("max_seq_length") or _LONGEST_PASSAGE, limit or positions, positions
        self.room = int(min(limits)) - len(self.head) - len(self.tail)
        if self.room < 1:
            raise ValueError("the prompt leaves no room for a text")
        self.blank = self.prepare("a")

    def _ids(self, text: str) -> list[int]:
        text = text.lower() if self.lowers else text
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def prepare(self, text: str) -> list[list[int]]:
        """The tokens of each passage. They are about equally long, so that none is a stub."""
        ids = self._ids(self.space + text)
        size = ceil(len(ids) / ceil(len(ids) / self.room)) if ids else 1
        return [self.head + ids[at : at + size] + self.tail for at in range(0, len(ids), size)]

    def vectors(self, texts: Sequence[list[list[int]]], device: str, threads: int) -> list[Array]:
        """The vectors; then any `middle` layer at the text's first token, and its mean.

        A text without tokens, such as an invisible one, is empty and gets NaN.
        """
        passages = [passage for text in texts for passage in text]
        pool, pooled, layers = POOLINGS[self.pooling], {}, [-1, *self.middle]
        for at, found in self.network.states(passages or self.blank, layers, device, threads):
            pooled[at] = [pool(found[0][self.unpooled :])]
            for states in found[1:]:
                pooled[at] += [states[len(self.head)].copy(), states.mean(axis=0)]
        parts = [np.full((len(texts), len(part)), np.nan, np.float32) for part in pooled[0]]
        start = 0
        for row, text in enumerate(texts):
            for k, part in enumerate(parts if text else ()):
                part[row] = np.mean([pooled[start + at][k] for at in range(len(text))], axis=0)
            start += len(text)
        for layer in self.later:
            parts[0] = layer(parts[0])
        return parts

    def words(self, text: str) -> Array:
        """Its tokens, counted in `WORDS` columns. Each column is shared by dozens of tokens.

        Half of them count as -1, so that they do not pass for each other on average.
        """
        ids = np.array(self._ids(self.space + text), int)
        plus, minus = np.bincount(ids % (2 * WORDS), minlength=2 * WORDS).reshape(2, -1)
        counts = plus - minus
        return np.asarray(np.sign(counts) * np.sqrt(abs(counts) / max(abs(counts).sum(), 1)))
