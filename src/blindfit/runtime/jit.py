"""Compile a loop with Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile `function` as a serial loop that releases the GIL and still sees NaN."""
    loop = numba.njit(
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "arcp", "nsz"},
        no_cfunc_wrapper=True,
    )(function)
    with suppress(RuntimeError):  # A read-only install has nowhere to keep a cache.
        loop.enable_caching()
    return cast(Function, loop)
