"""The array library that a training loop runs on. One code serves NumPy and PyTorch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.runtime.device import has_pytorch
from blindfit.runtime.threads import limit_torch


@dataclass(frozen=True)
class Backend:
    """Float32 arrays of the namespace `xp`, on `device`.

    Attributes:
        bfloat16: Whether the factors of matrix products are rounded to it.
        runs_loops: Whether compiled loops can reach the arrays.
    """

    xp: Any = np
    device: str = "cpu"
    bfloat16: bool = False
    runs_loops: bool = True

    def put(self, array: Array) -> Any:
        """The array on the device. On a CPU, a float32 array is shared, not copied."""
        return self.xp.asarray(array, dtype=self.xp.float32, device=self.device)

    def fetch(self, array: Any) -> Array:
        return np.asarray(self.xp.asarray(array, device="cpu"))

    def zeros(self, *shape: int) -> Any:
        return self.xp.zeros(shape, dtype=self.xp.float32, device=self.device)

    def factor(self, array: Any) -> Any:
        """The array as `product` takes it. Keep the result to round it only once."""
        return array.bfloat16() if self.bfloat16 else array

    def product(self, left: Any, right: Any, out: Any = None) -> Any:
        """The matrix product, in float32."""
        if self.bfloat16:
            product = self.factor(left) @ self.factor(right)
            return product.float() if out is None else out.copy_(product)
        # NumPy's matrix product is slow where the inner size is 1.
        multiply = self.xp.multiply if left.shape[-1] == 1 else self.xp.matmul
        return multiply(left, right, out=out)


def backend_for(device: str, *, is_large: bool = False) -> Backend:
    """NumPy, unless PyTorch has more to offer: a GPU, or bfloat16 for large products."""
    bfloat16 = is_large and has_native_bfloat16(device)
    return on_pytorch(device, bfloat16) if bfloat16 or device != "cpu" else Backend()


def on_pytorch(device: str, bfloat16: bool = False) -> Backend:
    from array_api_compat import torch

    limit_torch()
    return Backend(torch, device, bfloat16, runs_loops=device == "cpu")


def has_native_bfloat16(device: str) -> bool:
    """Whether PyTorch can do bfloat16 products in hardware. Emulated ones are slow."""
    if device == "cpu":
        from llvmlite.binding import get_host_cpu_features

        return bool(get_host_cpu_features().get("avx512bf16")) and has_pytorch()
    import torch

    return torch.cuda.get_device_capability(device)[0] >= 8
