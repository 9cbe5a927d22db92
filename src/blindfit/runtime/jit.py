"""Compile a loop with Numba, which takes most of a second to start even with its cache."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_microseconds_left = 300_000


def compiled(function: Function) -> Function:
    """Compile `function` as a serial loop that releases the GIL and still sees NaN."""
    return cast(Function, _compiled(function))


def quickest(function: Function, microseconds: int) -> Function:
    """`function` compiled, or as it is while Python's time stays below that of starting Numba.

    `microseconds` is about what the coming call would take in Python.
    """
    global _microseconds_left
    _microseconds_left -= microseconds
    if has_started() or _microseconds_left < 0:
        return compiled(function)
    return np.errstate(all="ignore")(function)


def has_started() -> bool:
    return "numba" in sys.modules


@cache
def _compiled(function: Callable[..., Any]) -> Any:
    import numba

    loop = numba.njit(
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "arcp", "nsz"},
        no_cfunc_wrapper=True,
    )(function)
    with suppress(RuntimeError):  # A read-only install has nowhere to keep a cache.
        loop.enable_caching()
    return loop
