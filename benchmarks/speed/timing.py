"""Clocks, and the yardstick of this machine's speed."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor


def best_time(function, repeats=3):
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def product_rate(size=2048):
    """Floating-point operations a second in one large float32 matrix product.

    PyTorch and NumPy use different libraries for it, and the quicker one counts.
    """
    import torch

    matrix = torch.randn(size, size)
    times = [best_time(lambda m=m: m @ m, repeats=8) for m in (matrix, matrix.numpy())]
    return 2 * size**3 / min(times)


def in_new_process(function, *arguments):
    """`function(*arguments)` and the peak memory, in megabytes, of the process that ran it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(with_peak, function, *arguments).result()


def with_peak(function, *arguments):
    result = function(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak * (1 if sys.platform == "darwin" else 1024) / 1e6
