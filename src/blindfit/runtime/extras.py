"""The optional parts of an installation, and the error that names a missing one."""

from importlib.util import find_spec

from blindfit.errors import InputError

# What each extra in pyproject.toml lets us import.
MODULES = {
    "text": ("huggingface_hub", "onnx", "onnxruntime", "platformdirs", "tokenizers"),
    "encoders": ("huggingface_hub", "PIL", "platformdirs", "torch", "transformers"),
    "gpu": ("torch",),
    "onnx": ("onnx",),
    "spss": ("pyreadstat",),
    "dask": ("distributed",),
}


def has_extra(extra: str) -> bool:
    """Whether it is installed. Nothing is imported, so ask before any long work starts."""
    try:
        return all(map(find_spec, MODULES[extra]))
    except ImportError:  # An import hook forbids it.
        return False


def require_extra(extra: str, job: str) -> None:
    """Refuse `job`, which starts the message, unless the extra is installed."""
    if not has_extra(extra):
        raise InputError(
            f"{job} needs the extra '{extra}'. Install it: pip install \"blindfit[{extra}]\""
        )
