"""The optimisers, with PyTorch's definitions. Each keeps two moments for every value."""

from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.runtime.backend import Backend
from blindfit.runtime.jit import compiled

BETAS = (0.9, 0.95)
_f = np.float32


def update(
    on: Backend, name: str, arrays: tuple[Any, ...], rate: float, decay: float, step: int
) -> None:
    """Take step number `step`, from 1. `arrays` are flat: values, gradient and both moments."""
    if name == "adam" and on.runs_loops:
        values, gradient, mean, square = map(np.asarray, arrays)
        _adam(values, gradient, mean, square, rate, decay, step)
        return
    xp, (values, gradient, mean, square) = on.xp, arrays
    if name == "adam":  # AdamW: the decay does not pass through the moments.
        values *= 1 - rate * decay
    elif decay:
        gradient = gradient + decay * values
    match name:
        case "adam":
            mean += (1 - BETAS[0]) * (gradient - mean)
            square += (1 - BETAS[1]) * (gradient * gradient - square)
            spread = xp.sqrt(square / (1 - BETAS[1] ** step)) + 1e-8
            change = mean / spread / (1 - BETAS[0] ** step)
        case "adamax":
            mean += 0.1 * (gradient - mean)
            square[...] = xp.maximum(0.999 * square, abs(gradient) + 1e-8)
            change = mean / square / (1 - 0.9**step)
        case "adagrad":
            square += gradient * gradient
            change = gradient / (xp.sqrt(square) + 1e-10)
        case "adadelta":  # Its first moment is the mean square of the changes.
            square += 0.1 * (gradient * gradient - square)
            change = gradient * xp.sqrt((mean + 1e-6) / (square + 1e-6))
            mean += 0.1 * (change * change - mean)
        case "rmsprop":
            square += 0.1 * (gradient * gradient - square)
            change = gradient / (xp.sqrt(square) + 1e-8)
        case "sgd":
            mean[...] = change = 0.9 * mean + gradient
    values -= rate * change


@compiled
def _adam(
    values: Array, gradient: Array, mean: Array, square: Array, rate: float, decay: float, step: int
) -> None:
    """AdamW in one pass over the arrays."""
    first, second = _f(BETAS[0]), _f(BETAS[1])
    correction = np.sqrt(1 - BETAS[1] ** float(step))
    size, floor = _f(rate * correction / (1 - BETAS[0] ** float(step))), _f(1e-8 * correction)
    shrinkage = _f(1 - rate * decay)
    for i in range(len(values)):
        # The moments of a dead unit would decay to subnormal numbers, which are very slow.
        by_value = gradient[i] if abs(gradient[i]) > _f(1e-15) else _f(1e-15)
        new_mean = first * mean[i] + (_f(1) - first) * by_value
        new_square = second * square[i] + (_f(1) - second) * by_value * by_value
        mean[i], square[i] = new_mean, new_square
        values[i] = shrinkage * values[i] - size * new_mean / (np.sqrt(new_square) + floor)
