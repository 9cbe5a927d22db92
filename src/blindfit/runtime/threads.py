"""How many threads a fit may use, and holding every library to that."""

import importlib
import numbers
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from blindfit.errors import InputError

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def thread_count(n_jobs: int | None = None) -> int:
    """The threads meant by `n_jobs`, within every limit that is set on this process.

    None and -1 mean all that are allowed, -2 all but one, and so on.
    """
    allowed: int = _limit.get() or _allowed_threads()
    if n_jobs is None:
        return allowed
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}.")
    return int(min(n_jobs, allowed) if n_jobs > 0 else max(1, allowed + 1 + n_jobs))


def _allowed_threads() -> int:
    """The least of the container's quota, OpenMP's limit and a share of a parallel loop."""
    import joblib

    limits = [joblib.cpu_count(), *_threads_now(_pools(), "openmp")]
    # OpenMP reads its variable only as it loads. A local Dask cluster leaves one behind that is
    # meant for its workers.
    variable = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if variable.isdecimal() and int(variable) and "distributed" not in sys.modules:
        limits.append(int(variable))
    # joblib sets the variable for its processes, and tells its other workers nothing.
    if not variable and joblib.parallel.get_active_backend()[0].nesting_level:
        limits.append(1)
    return int(min(limits))


def _pools() -> ThreadpoolController:
    """Finding the loaded libraries takes 10 ms, and only an import loads another."""
    return _pools_among(len(sys.modules))


@lru_cache(1)
def _pools_among(n_modules: int) -> ThreadpoolController:
    return ThreadpoolController()


def _threads_now(pools: ThreadpoolController, api: str) -> list[int]:
    """The most threads that a loaded library of this kind would use; empty if there is none."""
    counts = (pool["num_threads"] for pool in pools.select(user_api=api).info())
    return sorted(filter(None, counts))[-1:]


@contextmanager
def limited(threads: int) -> Iterator[None]:
    """Hold BLAS, OpenMP and PyTorch (if it is imported) to `threads`, then restore them."""
    torch = _imported_torch()
    before = torch.get_num_threads() if torch else 0
    pools = _pools()
    blas = min([threads, *_threads_now(pools, "blas")])  # The user may have held it lower.
    token = _limit.set(threads)
    try:
        with pools.limit(limits={"openmp": threads, "blas": blas}):
            if torch:
                torch.set_num_threads(threads)
            yield
    finally:
        _limit.reset(token)
        if torch := _imported_torch():
            torch.set_num_threads(before or _torch_default())


def limit_torch() -> None:
    """Hold PyTorch to the limit in force, which may have been set before it was imported."""
    _torch_default()
    if threads := _limit.get():
        _imported_torch().set_num_threads(threads)


def _imported_torch() -> Any:
    """PyTorch, or None if nothing has needed it. Another thread may still be importing it."""
    return sys.modules.get("torch") and importlib.import_module("torch")


@cache
def _torch_default() -> int:
    return int(importlib.import_module("torch").get_num_threads())


def limit_this_thread(threads: int) -> None:
    """Hold one of a pool's threads to `threads`. OpenMP keeps its limit for each thread."""
    _limit.set(threads)
    _pools().limit(limits=threads, user_api="openmp")
