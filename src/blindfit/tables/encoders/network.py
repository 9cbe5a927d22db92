"""Loading an encoder's network as data: safetensors, and no code but transformers' own."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Settings by which transformers would fetch kernels, or read weights from another file.
_UNSAFE = ("_", "attn_implementation", "experts_implementation", "transformers_weights")


def load_network(folder: Path) -> tuple[Any, bool]:
    """The network, and whether its pooling layer is trained."""
    from transformers import AutoConfig, AutoModel

    config = json.loads((folder / "config.json").read_text("utf-8"), object_hook=_safe)
    if {"auto_map", "quantization_config"} & set(config) or any(folder.glob("adapter_config.json")):
        raise ValueError("it needs code or parts from elsewhere, which blindfit never runs")
    with quietly():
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
def quietly() -> Iterator[None]:
    """Without transformers' own bars, or its report of the layers that an encoder does not need."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def _safe(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if not name.startswith(_UNSAFE)}
