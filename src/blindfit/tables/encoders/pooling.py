"""What a text encoder asks for around its network: a prompt, a pooling and later layers."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from blindfit.arrays import Array
from blindfit.tables.encoders.files import DEFAULTS, FINGERPRINTS, fingerprint, settings

# From a passage's states, a row for each token. `export/texts.py` has each in ONNX.
POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda states: states.mean(axis=0),
    "max": lambda states: states.max(axis=0),
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
}
E5_PROMPT = "query: "  # Its card asks for it, but none of its files does.


class Dense(NamedTuple):
    weight: Array
    bias: Array
    tanh: bool

    def __call__(self, x: Array) -> Array:
        x = np.einsum("ri,io->ro", x, self.weight) + self.bias  # BLAS would round by the batch.
        return np.asarray(np.tanh(x) if self.tanh else x)


def own_prompt(name: str, folder: Path) -> str:
    """What goes before a text to be classified. It suits a class's description too."""
    found = settings(folder, "config_sentence_transformers.json")
    given = {key.lower(): text for key, text in (found.get("prompts") or {}).items() if text}
    if not given and (
        re.search(r"\be5-(small|base|large)(?!-instruct)", name)
        or fingerprint(folder) == FINGERPRINTS.get(DEFAULTS["text"])
    ):
        return E5_PROMPT
    default = (found.get("default_prompt_name") or "").lower()
    return str(given.get(default) or given.get("classification") or given.get("query", ""))


def pooling_of(folder: Path, *, as_released: bool) -> str:
    """Release 0.1 took the mean in place of any pooling but by one token."""
    found = settings(folder, "1_Pooling/config.json")
    flags = [key for key, value in found.items() if key.startswith("pooling_mode_") and value]
    modes = found.get("pooling_mode") or [re.sub("pooling_mode_|_tokens?$", "", f) for f in flags]
    modes = [modes] if isinstance(modes, str) else modes or ["mean"]
    if as_released:
        return next((mode for mode in ("cls", "lasttoken") if mode in modes), "mean")
    if len(modes) > 1 or modes[0] not in POOLINGS:
        raise ValueError(f"blindfit does not have its pooling, {' and '.join(modes)}")
    return str(modes[0])


def later_layers(folder: Path) -> list[Dense]:
    """Those after the pooling, but for a last one that normalises, which every vector gets."""
    modules = settings(folder, "modules.json") or []
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    layers = []
    for at, (kind, module) in enumerate(zip(kinds, modules, strict=True)):
        place = at, kind, module["path"]
        if place in ((0, "Transformer", ""), (1, "Pooling", "1_Pooling")):
            continue
        if place[1:] == ("Dense", f"{at}_Dense"):
            layers.append(_dense(folder / module["path"]))
        elif place[:2] != (len(modules) - 1, "Normalize"):
            raise ValueError(f"blindfit does not have its layer {kind}")
    return layers


def _dense(folder: Path) -> Dense:
    activation = settings(folder, "config.json").get("activation_function", "Tanh")
    if not activation.endswith(("Tanh", "Identity")):
        raise ValueError(f"blindfit does not have its activation {activation}")
    if not (folder / "model.safetensors").is_file():
        raise ValueError(f"its layer {folder.name} has no model.safetensors")
    weights = load_file(folder / "model.safetensors")
    weight = weights["linear.weight"].T.astype(np.float32)
    bias = weights.get("linear.bias", np.zeros(weight.shape[1])).astype(np.float32)
    return Dense(weight, bias, activation.endswith("Tanh"))
