"""Whether work runs on a GPU, and what happens if that fails."""

import ctypes
import os
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from blindfit.errors import BlindfitWarning, InputError
from blindfit.runtime.cluster import current_client
from blindfit.runtime.extras import require_extra

Result = TypeVar("Result")


def resolve_device(device: str) -> str:
    """Turn "auto" into "cuda" or "cpu", and refuse a device that is not there.

    While a Dask client is open the name stays as it is, since each worker has its own devices.
    `with_cpu_fallback` settles it where the work runs.
    """
    if not isinstance(device, str) or not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N'; got {device!r}.")
    return device if current_client() is not None else local_device(device)


def local_device(device: str) -> str:
    """What `device` means on this machine. A GPU that fails a trial gives way to the CPU."""
    if device == "cpu" or (device == "auto" and "torch" not in sys.modules and not _has_driver()):
        return "cpu"  # Without importing PyTorch, which takes seconds.
    if not has_pytorch() and (device == "auto" or current_client() is not None):
        return "cpu"
    require_extra("gpu", f"device={device!r}")
    import torch

    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    elif int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        if current_client() is not None:  # The GPU that was asked for is on the workers.
            return "cpu"
        raise InputError(
            f"device={device!r} was asked for, but PyTorch sees {torch.cuda.device_count()} CUDA "
            "devices. Use 'auto' or 'cpu', or install a CUDA build of PyTorch."
        )
    if device != "cpu":
        try:
            _multiply_on(device)
        except Exception as error:  # A driver, an old card and a busy one each raise another kind.
            _warn(f"PyTorch sees a GPU but cannot use it ({_cause(error)}), so the CPU is used.")
            return "cpu"
    return device


def has_pytorch() -> bool:
    """Whether it can be imported. A broken installation counts as none."""
    try:
        import torch  # noqa: F401
    except (ImportError, OSError):
        return False
    return True


def with_cpu_fallback(work: Callable[[str], Result], device: str) -> Result:
    """Run `work` on this machine's `device`, and again on the CPU if the GPU fails."""
    if (device := local_device(device)) == "cpu":
        return work(device)
    import torch

    try:
        return work(device)
    except RuntimeError as error:  # cuBLAS and cuSOLVER report a lack of memory as this too.
        full = isinstance(error, torch.OutOfMemoryError)
        fault = "ran out of memory" if full else f"failed ({_cause(error)})"
    with suppress(RuntimeError):  # After some faults, every call to the GPU raises.
        torch.cuda.empty_cache()
    _warn(f"The GPU {fault}; this step ran on the CPU.")
    return work("cpu")


@cache
def _has_driver() -> bool:
    """Whether this machine has NVIDIA's driver, or AMD's, which PyTorch also calls CUDA."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return any(map(os.path.exists, ("/dev/kfd", "/dev/dxg")))
    return True


def _multiply_on(device: str) -> None:
    import torch

    square = torch.ones(2, 2, device=device)
    (square @ square).sum().item()


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _warn(problem: str) -> None:
    warnings.warn(f"{problem} Set device to 'cpu' to leave the GPU out.", BlindfitWarning, 3)
