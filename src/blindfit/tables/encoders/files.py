"""An encoder's files: where they are, what may be downloaded, and their fingerprint."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from blindfit.errors import InputError
from blindfit.runtime import progress
from blindfit.runtime.extras import require_extra

Kind = Literal["text", "image"]
Format = Literal["safetensors", "onnx"]
# How its weights are used: as they are, rounded to 8 bits, or as the graph that was published.
Form = Literal["float", "int8", "onnx"]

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
FINGERPRINTS = {
    "intfloat/e5-small-v2": "097bb7d6c810a2a187f359103b754cbd22a20bc733b19aa170c55e7972fe0b86",
    MULTILINGUAL: "b8f7171433f5efbc4156f3cf0dcddc0b3d2665dd3e9c1381149777a9cde2a2e9",
    "facebook/dinov2-small": "8d4d9d1cf66a09b8bfb39b355df8d20cc183f2f3d71348669bb791e9e49885b1",
}
# Stored fingerprints cover these files, so the lists cannot change.
_WEIGHTS: dict[Format, list[str]] = {
    "safetensors": ["model.safetensors", "model-*-of-*.safetensors"],
    "onnx": ["onnx/model.onnx", "model.onnx", "onnx/model.onnx_data", "model.onnx_data"],
}
_DENSE = ["*_Dense/config.json", "*_Dense/model.safetensors"]
_PROCESSOR = "processor_config.json"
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
# No fingerprint covers these, since release 0.1 did not download them.
_ADVICE = ["modules.json", "config_sentence_transformers.json"]
_LARGEST_BERT = 2 * 10**9  # bytes, which is all that an ONNX file holds
_ALIASES: dict[str, Path] = {}  # Also here, in case they cannot be written down.


def named_folder(name: str, formats: Sequence[Format]) -> tuple[Path, Format]:
    """The files of an encoder that the user named, downloaded if they are not here.

    Its weights are in the first of `formats` that it has. A BERT is quickest from safetensors.
    """
    folder = Path(name).expanduser()
    if is_on_hub := not folder.is_dir():
        folder = _completed(name)
    for format in sorted(formats, key="onnx".__eq__) if is_bert(folder) else formats:
        if format == "safetensors" and settings(folder, "config.json") and not is_bert(folder):
            require_extra("encoders", f"The encoder {name!r}")
        if is_on_hub and not _is_whole(folder, format):
            folder = _download(name, _WEIGHTS[format], folder)
        if _is_whole(folder, format):
            return folder, format
    raise InputError(
        f"The encoder {name!r} lacks config.json or "
        f"{' or '.join(_WEIGHTS[format][0] for format in formats)}. Weights in other formats can "
        "run code as they load, so they are not read. Choose another encoder."
    )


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


def stored_folder(name: str, format: Format, is_right: Callable[[Path], bool]) -> Path | None:
    """The files of an encoder that a model file names, if they are here or are a default's."""
    if name in _COMMITS:
        folder = _cached(name)
        is_here = folder and _is_whole(folder, format) and is_right(folder)
        return folder if is_here else _download(name, _WEIGHTS[format], _completed(name))
    if name.replace("\\", "/").startswith(("//", "/??/")):  # Windows would call another machine.
        return None
    with suppress(OSError, ValueError):
        if code := re.search("#([0-9a-f]{16})$", name):
            folder = _ALIASES.get(name) or Path(os.fsdecode(_alias_note(code[1]).read_bytes()))
        elif Path(name).is_absolute():  # Released files hold a folder's full path.
            folder = Path(name)
        elif (folder := _cached(name)) and _is_whole(folder, format) and not is_right(folder):
            folder = _completed(name)
        return folder if folder and _is_whole(folder, format) else None
    return None


def fingerprint(folder: Path, format: Format = "safetensors", version: int = 2) -> str:
    """A SHA-256 of the weights, and of the settings that shape the vectors."""
    patterns = [*_WEIGHTS[format], *_SETTINGS, *(_DENSE if version > 1 else [])]
    if picture_settings(folder) and not settings(folder, "preprocessor_config.json"):
        patterns.append(_PROCESSOR)
    # Every prediction checks it, and a glob takes far longer than a look at one file.
    found = (folder.glob(each) if "*" in each else [folder / each] for each in patterns)
    lines = []
    for path in filter(Path.is_file, chain.from_iterable(found)):
        status = path.stat()
        digest = _digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        lines.append(f"{digest}  {path.relative_to(folder).as_posix()}\n")
    return hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()


def settings(folder: Path, name: str) -> Any:
    """One of the encoder's JSON files; empty if it has none."""
    try:
        return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}
    except ValueError:
        raise InputError(
            f"The encoder's file {folder / name} is damaged. Copy it again, or delete it if it "
            "was downloaded."
        ) from None


def picture_settings(folder: Path) -> Any:
    """transformers 5 moved them into the processor's file."""
    own = settings(folder, "preprocessor_config.json")
    return own or settings(folder, _PROCESSOR).get("image_processor")


def weight_files(folder: Path, format: Format) -> list[Path]:
    return [path for pattern in _WEIGHTS[format] for path in sorted(folder.glob(pattern))]


def needs_code(folder: Path) -> bool:
    own = {"auto_map", "quantization_config"} & set(settings(folder, "config.json"))
    return bool(own) or (folder / "adapter_config.json").exists()


def is_bert(folder: Path) -> bool:
    """Whether `bert_graph` can build it."""
    config = settings(folder, "config.json")
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    return (
        config.get("model_type") == "bert"
        and all(config.get(name, value) == value for name, value in usual.items())
        and not needs_code(folder)
        and sum(path.stat().st_size for path in weight_files(folder, "safetensors")) < _LARGEST_BERT
    )


@lru_cache(maxsize=256)
def _digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_whole(folder: Path, format: Format) -> bool:
    if format == "onnx":
        has_graph = any(path.suffix == ".onnx" for path in weight_files(folder, format))
        return has_graph and (folder / "config.json").is_file()
    allowed = _WEIGHTS[format]
    try:
        parts = set(settings(folder, _INDEX).get("weight_map", {}).values()) or allowed[:1]
    except (ValueError, TypeError, AttributeError):
        return False
    named = all(
        Path(part).name == part and any(map(Path(part).match, allowed)) for part in map(str, parts)
    )
    return named and all((folder / name).is_file() for name in ["config.json", *parts])


def _cached(name: str) -> Path | None:
    """Its folder in the hub's cache, where another program may have left just a part of it."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # It is not a hub's name.
        config = try_to_load_from_cache(name, "config.json", revision=_COMMITS.get(name))
        if isinstance(config, str):
            return Path(config).parent
    return None


def _completed(name: str) -> Path:
    """Its folder in the hub's cache, with all but the weights. Only a default is known by heart."""
    folder = _cached(name)
    if folder and name in FINGERPRINTS and fingerprint(folder) == FINGERPRINTS[name]:
        return folder
    return _download(name, [*_SETTINGS, *_DENSE, _PROCESSOR, *_ADVICE], folder)


def _download(name: str, patterns: list[str], cached: Path | None) -> Path:
    """A cached encoder stays at its commit, and serves as it is when the hub is out of reach."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class NoBar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call, unused-ignore]

    revision = _COMMITS.get(name) or (cached.name if cached else None)
    is_usable = cached and any(_is_whole(cached, format) for format in _WEIGHTS)
    if not is_usable:
        progress.report(f"downloading {name}", 0)
    try:
        return Path(
            snapshot_download(
                name,
                revision=revision,
                allow_patterns=["config.json", *patterns],  # The client warns if none matches.
                tqdm_class=NoBar if is_usable else None,
            )
        )
    except Exception as error:  # Each version of the client has its own, and its transport's.
        if cached and is_usable:
            return cached
        reason = str(error).strip().partition("\n")[0].rstrip(".")[:200]
        raise InputError(
            f"The encoder {name!r} is not a folder, and could not be downloaded from Hugging Face "
            f"({reason}). Check its name and the connection, or give a folder that holds it."
        ) from None
