"""Checks on the value of an option. Each message states the rule and the value received."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from blindfit.errors import InputError


def whole_number(name: str, value: Any, minimum: int = 1) -> int:
    if not _is_whole(value) or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")
    return int(value)


def number_between(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """`value`, if it lies strictly between `low` and `high`."""
    if not isinstance(value, Real) or not low < float(value) < high:
        below = f" and below {high:g}" if high < math.inf else ""
        raise InputError(f"{name} must be a number above {low:g}{below}; got {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def layer_sizes(name: str, value: Any, *, allow_none: bool = False) -> tuple[int, ...]:
    """One size, or a sequence of them, as a tuple. `allow_none` accepts an empty sequence."""
    sizes = tuple(value) if isinstance(value, tuple | list | np.ndarray) else (value,)
    if not all(_is_whole(size) and size > 0 for size in sizes) or not (sizes or allow_none):
        empty = ", or () for no layer" if allow_none else ""
        raise InputError(
            f"{name} must be positive whole numbers, one a layer, such as (100, 50){empty}; "
            f"got {value!r}."
        )
    return tuple(int(size) for size in sizes)


def draw_seed(random_state: Any) -> int:
    """A seed from scikit-learn's `random_state`. None leaves NumPy's global state alone."""
    from sklearn.utils import check_random_state

    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise InputError(
            "random_state must be None, a whole number from 0 to 2**32 - 1 or a RandomState; "
            f"got {random_state!r}."
        ) from error


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
