"""L-BFGS on float32 arrays of NumPy or PyTorch. SciPy's takes only float64, on a CPU."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from blindfit.arrays import Array

HISTORY = 20
_TRIALS = 25
_DECREASE, _CURVATURE = 1e-4, 0.9

Function = Callable[[Any], tuple[float, Any]]
"""From a flat array to the value and the gradient."""


def descend(function: Function, x: Any, first_step: float, xp: Any = np) -> Iterator[None]:
    """Lower `function` from `x`, yielding after each iteration, until no step helps.

    The first step that is tried moves the variables by `first_step` on average. `xp` is the
    namespace of the arrays.
    """
    value, gradient = function(x)
    history, scale = _History(x, xp), first_step / (float(abs(gradient).mean()) or 1)
    while found := _line_search(function, x, value, gradient, history.direction(gradient, scale)):
        step, value, new_gradient = found
        change = new_gradient - gradient
        x, gradient = x + step, new_gradient
        if (curvature := float(step @ change)) > 1e-10:
            history.add(step, change)
            scale = curvature / float(change @ change)
        yield


class _History:
    """The latest steps and changes of the gradient, in the compact form of Byrd et al. (1994).

    That needs a few matrix products, which use all threads, where the two-loop recursion does not.
    """

    def __init__(self, x: Any, xp: Any) -> None:
        self._like = {"dtype": x.dtype, "device": x.device}
        self._xp, self._pairs = xp, xp.empty((2 * HISTORY, len(x)), **self._like)
        self._slots: list[int] = []  # from the oldest pair on
        self._with_steps, self._with_changes = np.zeros((2, HISTORY, HISTORY))

    def add(self, step: Any, change: Any) -> None:
        slots = self._slots
        slots.append(slot := len(slots) if len(slots) < HISTORY else slots.pop(0))
        self._pairs[2 * slot], self._pairs[2 * slot + 1] = step, change
        self._with_steps[slots, slot], with_changes = self._products(change)
        self._with_changes[slots, slot] = self._with_changes[slot, slots] = with_changes

    def direction(self, gradient: Any, scale: float) -> Any:
        if not self._slots:
            return -scale * gradient
        at, (on_steps, on_changes) = np.ix_(self._slots, self._slots), self._products(gradient)
        upper = np.triu(self._with_steps[at])
        shares = solve_triangular(upper, on_steps, check_finite=False)
        rest = upper.diagonal() * shares + scale * (self._with_changes[at] @ shares - on_changes)
        mixture = np.c_[-solve_triangular(upper, rest, "T", check_finite=False), scale * shares]
        weights = self._xp.asarray(mixture[np.argsort(self._slots)].ravel(), **self._like)
        return weights @ self._pairs[: len(weights)] - scale * gradient

    def _products(self, vector: Any) -> Array:
        """With each step, and with each change, the oldest first."""
        found = (self._pairs[: 2 * len(self._slots)] @ vector).tolist()
        return np.reshape(found, (-1, 2))[self._slots].T


def _line_search(
    function: Function, x: Any, value: float, gradient: Any, direction: Any
) -> tuple[Any, float, Any] | None:
    """A step that meets the weak Wolfe conditions, which suit a function with kinks.

    It comes with the value and the gradient at its end. None means that no step was found.
    """
    slope, length, short, long = float(gradient @ direction), 1.0, 0.0, math.inf
    for _ in range(_TRIALS):
        if not -slope * length > 1e-9 * abs(value):  # Rounding would hide the gain.
            break
        step = length * direction
        new_value, new_gradient = function(x + step)
        if not new_value <= value + _DECREASE * length * slope:
            long = length
        elif float(new_gradient @ direction) < _CURVATURE * slope:
            short = length
        else:
            return step, new_value, new_gradient
        length = 4 * short if long == math.inf else (short + long) / 2
    return None
