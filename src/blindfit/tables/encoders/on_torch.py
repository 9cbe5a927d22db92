"""An encoder's network on PyTorch: for pictures, for other architectures, and on a GPU."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from blindfit.arrays import Array
from blindfit.runtime.device import with_cpu_fallback
from blindfit.tables.encoders.files import needs_code

Result = TypeVar("Result")

_BATCH_TOKENS = 2048
# Settings by which transformers would fetch kernels, or read weights from another file.
_UNSAFE = ("_", "attn_implementation", "experts_implementation", "transformers_weights")
_LOADING, _RUNNING = Lock(), Lock()  # Both set and restore what the whole process shares.


class TorchNetwork:
    """Each device has its own copy, since none can be fetched back from a GPU that has failed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        network, self.pools = load_network(folder)
        self.config, self._copies = network.config, {"cpu": network}

    def run(self, work: Callable[[Any, str], Result], device: str, threads: int) -> Result:
        """`work` of the network and of the device that it is on."""
        import torch

        from blindfit.runtime.threads import limited

        def on(device: str) -> Result:
            if device not in self._copies:
                self._copies[device] = load_network(self.folder)[0].to(device)
            return work(self._copies[device], device)

        with _RUNNING, limited(threads), torch.no_grad():
            return with_cpu_fallback(on, device)

    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with _quietly():
            return AutoTokenizer.from_pretrained(
                self.folder, config=self.config, trust_remote_code=False, local_files_only=True
            )

    def states(
        self, passages: Sequence[list[int]], layers: Sequence[int], device: str, threads: int
    ) -> Iterator[tuple[int, list[Array]]]:
        """Each passage's position, and for each of `layers` a row for each of its tokens."""
        import torch

        def of_batch(network: Any, device: str) -> list[Array]:
            network = network.get_encoder() if self.config.is_encoder_decoder else network
            padding = [getattr(self.config, "pad_token_id", None) or 0]
            ids = [passages[at] + padding * (longest - len(passages[at])) for at in batch]
            mask = [[int(i < len(passages[at])) for i in range(longest)] for at in batch]
            found = network(
                input_ids=torch.tensor(ids, device=device),
                attention_mask=torch.tensor(mask, device=device),
                output_hidden_states=True,
            )
            each = [*found.hidden_states[1:-1], found.last_hidden_state]
            return [each[layer].cpu().numpy() for layer in layers]

        waiting = sorted(range(len(passages)), key=lambda at: len(passages[at]))
        while waiting:
            longest = len(passages[waiting[-1]])
            # Padding costs as much as text, so a batch holds passages of nearly one length.
            last = waiting[-max(1, _BATCH_TOKENS // longest) :]
            batch = [at for at in last if len(passages[at]) >= 0.85 * longest]
            del waiting[-len(batch) :]
            found = self.run(of_batch, device, threads)
            for row, at in enumerate(batch):
                yield at, [layer[row, : len(passages[at])] for layer in found]


def load_network(folder: Path) -> tuple[Any, bool]:
    """The network, and whether its pooling layer is trained.

    It is loaded as data: safetensors, and no code but transformers' own.
    """
    from transformers import AutoConfig, AutoModel

    if needs_code(folder):
        raise ValueError("it needs code or parts from elsewhere, which blindfit never runs")
    config = json.loads((folder / "config.json").read_text("utf-8"), object_hook=_safe)
    with _quietly():
        network, found = AutoModel.from_pretrained(
            folder,
            config=AutoConfig.for_model(**config),
            use_safetensors=True,
            trust_remote_code=False,
            use_kernels=False,  # They are code from the hub.
            local_files_only=True,
            output_loading_info=True,
        )
    missing = sorted(found["missing_keys"])
    if untrained := [name for name in missing if "pooler." not in name]:
        raise ValueError(f"its weights lack {untrained[0]}")
    return network.float().eval(), not missing


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' own bars, or its report of the layers that an encoder does not need."""
    from transformers.utils import logging

    with _LOADING:
        level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(level)
            if bars:
                logging.enable_progress_bar()


def _safe(config: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in config.items() if not name.startswith(_UNSAFE)}
