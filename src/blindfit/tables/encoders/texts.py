"""A cell as a text, and texts as vectors."""

import hashlib
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.tables.cells import as_level
from blindfit.tables.encoders.files import load_network, quietly, settings
from blindfit.tables.limits import MAX_CELL_CHARACTERS

_LONGEST_PASSAGE, _BATCH_TOKENS = 512, 2048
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
    """A text that is too long for the encoder is read in passages, whose vectors are averaged."""

    step = 128  # texts between two saves

    def __init__(self, folder: Path) -> None:
        from transformers import AutoTokenizer

        if not any((folder / name).is_file() for name in _VOCABULARIES):
            raise ValueError("it has no tokenizer")
        network, _ = load_network(folder)
        self.network = network.get_encoder() if network.config.is_encoder_decoder else network
        with quietly():
            loaded = AutoTokenizer.from_pretrained(
                folder, config=network.config, trust_remote_code=False, local_files_only=True
            )
        self.tokenizer, self.padding = loaded.backend_tokenizer, loaded.pad_token_id or 0
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        trained = settings(folder, "sentence_bert_config.json").get("max_seq_length")
        # RoBERTa keeps two of its positions for itself.
        positions = getattr(network.config, "max_position_embeddings", _LONGEST_PASSAGE + 2) - 2
        longest = min(trained or _LONGEST_PASSAGE, loaded.model_max_length, positions)
        self.room = longest - self.tokenizer.num_special_tokens_to_add(False)
        pooling = settings(folder, "1_Pooling/config.json")
        self.token = next(
            (
                position
                for mode, position in (("cls", 0), ("lasttoken", -1))
                if pooling.get("pooling_mode") == mode
                or pooling.get(f"pooling_mode_{mode}")
                or pooling.get(f"pooling_mode_{mode}_token")
            ),
            None,
        )
        self.blank = self.prepare("")

    def prepare(self, text: str) -> list[list[int]]:
        """The tokens of each passage. They are about equally long, so that none is a stub."""
        tokens = self.tokenizer.encode(text, add_special_tokens=False)
        if (count := -(-len(tokens) // self.room)) > 1:
            tokens.truncate(-(-len(tokens) // count))
        tokens = self.tokenizer.post_process(tokens)
        return [part.ids or [self.padding] for part in (tokens, *tokens.overflowing)]

    def vectors(self, texts: Sequence[list[list[int]]], device: str) -> Array:
        passages = [(tokens, row) for row, text in enumerate(texts) for tokens in text]
        passages.sort(key=lambda passage: len(passage[0]))
        rows, parts = [], []
        while passages:
            count = max(1, _BATCH_TOKENS // len(passages[-1][0]))
            # Padding costs as much as text, so a batch holds passages of nearly one length.
            batch = [p for p in passages[-count:] if len(p[0]) >= 0.85 * len(passages[-1][0])]
            del passages[-len(batch) :]
            rows += [row for _, row in batch]
            parts.append(self._pooled([tokens for tokens, _ in batch], device))
        sums = np.zeros((len(texts), parts[0].shape[1]), np.float32)
        np.add.at(sums, rows, np.concatenate(parts))
        return sums

    def _pooled(self, passages: list[list[int]], device: str) -> Array:
        import torch

        lengths = torch.tensor(list(map(len, passages)), device=device)
        longest = len(passages[-1])
        ids = [tokens + [self.padding] * (longest - len(tokens)) for tokens in passages]
        mask = torch.arange(longest, device=device) < lengths[:, None]
        states = self.network.to(device)(
            input_ids=torch.tensor(ids, device=device), attention_mask=mask.long()
        ).last_hidden_state
        if self.token is None:
            pooled = (states * mask[:, :, None]).sum(dim=1) / lengths[:, None]
        else:
            pooled = states[torch.arange(len(ids), device=device), self.token % lengths]
        return np.asarray(pooled.cpu().numpy())
