"""An encoder's files: where they are, what may be downloaded, their fingerprint and loading."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from blindfit.errors import InputError
from blindfit.runtime import progress

Kind = Literal["text", "image"]

DEFAULTS: dict[Kind, str] = {
    "text": "intfloat/e5-small-v2",
    "image": "facebook/dinov2-small",
}
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The only encoders that a model file can have downloaded. Stored models rely on these commits,
# so a former default stays here.
_COMMITS = {
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
# Stored fingerprints cover these files, so the lists cannot change.
_WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors"]
_INDEX = "model.safetensors.index.json"
_SETTINGS = [
    "config.json",
    "preprocessor_config.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    _INDEX,
]
_ALIASES: dict[str, Path] = {}  # Also here, in case they cannot be written down.

# Settings by which transformers would fetch kernels, or read weights from another file.
_UNSAFE = ("_", "attn_implementation", "experts_implementation", "transformers_weights")


def require_extra() -> None:
    if not all(map(find_spec, ("transformers", "huggingface_hub", "PIL", "platformdirs"))):
        raise InputError(
            "Text and image columns need more packages. Install them: "
            "pip install 'blindfit[encoders]'"
        )


def named_folder(name: str) -> Path:
    """The files of an encoder that the user named, downloaded if they are not here."""
    require_extra()
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _downloaded(name) or _download(name)
    if not _is_whole(folder):
        raise InputError(
            f"The encoder {name!r} lacks config.json or model.safetensors. Weights in other "
            "formats can run code as they load, so they are not read. Choose another encoder."
        )
    return folder


def alias(folder: Path) -> str:
    """What a model file calls a folder. Its path, which may name people, stays on this machine."""
    code = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    name = f"{folder.name}#{code}"
    _ALIASES[name] = folder
    with suppress(OSError):
        if not (note := _alias_note(code)).is_file():
            note.parent.mkdir(0o700, parents=True, exist_ok=True)
            note.write_bytes(os.fsencode(folder))
    return name


def _alias_note(code: str) -> Path:
    from platformdirs import user_data_path

    return user_data_path("blindfit", False) / "encoders" / code


def stored_folder(name: str) -> Path | None:
    """The files of an encoder that a model file names, if they are here or are a default's."""
    require_extra()
    if name in _COMMITS:
        return _downloaded(name) or _download(name)
    if name.replace("\\", "/").startswith(("//", "/??/")):  # Windows would call another machine.
        return None
    with suppress(OSError, ValueError):
        folder: Path | None
        if code := re.search("#([0-9a-f]{16})$", name):
            folder = _ALIASES.get(name) or Path(os.fsdecode(_alias_note(code[1]).read_bytes()))
        else:  # Released files hold a folder's full path.
            folder = Path(name) if Path(name).is_absolute() else _downloaded(name)
        return folder if folder and _is_whole(folder) else None
    return None


def fingerprint(folder: Path) -> str:
    """A SHA-256 of the weights, and of the settings that shape the vectors."""
    files = sorted(path for pattern in [*_WEIGHTS, *_SETTINGS] for path in folder.glob(pattern))
    lines = []
    for path in filter(Path.is_file, files):
        status = path.stat()
        digest = _digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        lines.append(f"{digest}  {path.relative_to(folder).as_posix()}\n")
    return hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()


def settings(folder: Path, name: str) -> dict[str, Any]:
    """One of the encoder's JSON files; empty if it has none."""
    path = folder / name
    return dict(json.loads(path.read_text("utf-8"))) if path.is_file() else {}


@lru_cache(maxsize=256)
def _digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_whole(folder: Path) -> bool:
    try:
        parts = set(settings(folder, _INDEX).get("weight_map", {}).values()) or _WEIGHTS[:1]
    except (ValueError, TypeError, AttributeError):
        return False
    named = all(
        Path(part).name == part and any(map(Path(part).match, _WEIGHTS)) for part in map(str, parts)
    )
    return named and all((folder / name).is_file() for name in ["config.json", *parts])


def _downloaded(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # It is not a hub's name.
        config = try_to_load_from_cache(name, "config.json", revision=_COMMITS.get(name))
        if isinstance(config, str) and _is_whole(Path(config).parent):
            return Path(config).parent
    return None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    progress.report(f"downloading {name}", 0)
    try:
        # The weights come last, so that a folder that has them is whole.
        for patterns in (_SETTINGS, _WEIGHTS):
            folder = snapshot_download(name, revision=_COMMITS.get(name), allow_patterns=patterns)
    except Exception as error:  # Each version of the client has its own, and its transport's.
        reason = str(error).strip().partition("\n")[0].rstrip(".")[:200]
        raise InputError(
            f"The encoder {name!r} is not a folder, and could not be downloaded from Hugging Face "
            f"({reason}). Check its name and the connection, or give a folder that holds it."
        ) from None
    return Path(folder)


def load_network(folder: Path) -> tuple[Any, bool]:
    """The network, and whether its pooling layer is trained.

    It is loaded as data: safetensors, and no code but transformers' own.
    """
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


def _safe(config: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in config.items() if not name.startswith(_UNSAFE)}
