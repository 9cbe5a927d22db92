"""L-BFGS on float32 arrays of NumPy or PyTorch. SciPy's takes only float64, on a CPU."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

HISTORY = 20
_TRIALS = 25
_DECREASE, _CURVATURE = 1e-4, 0.9

Function = Callable[[Any], tuple[float, Any]]
"""From a flat array to the value and the gradient."""


def descend(function: Function, x: Any, first_step: float) -> Iterator[None]:
    """Lower `function` from `x`, yielding after each iteration, until no step helps.

    The first step that is tried moves the variables by `first_step` on average.
    """
    value, gradient = function(x)
    history: deque[tuple[Any, Any, float]] = deque(maxlen=HISTORY)
    scale = first_step / (float(abs(gradient).mean()) or 1)
    while found := _line_search(function, x, value, gradient, _direction(gradient, history, scale)):
        step, value, new_gradient = found
        change = new_gradient - gradient
        x, gradient = x + step, new_gradient
        if (curvature := float(step @ change)) > 1e-10:
            history.append((step, change, curvature))
            scale = curvature / float(change @ change)
        yield


def _direction(gradient: Any, history: deque[tuple[Any, Any, float]], scale: float) -> Any:
    """The two-loop recursion (Nocedal, 1980)."""
    direction, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(float(step @ direction) / curvature)
        direction -= shares[-1] * change
    direction *= scale
    for step, change, curvature in history:
        direction += (shares.pop() - float(change @ direction) / curvature) * step
    return direction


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
