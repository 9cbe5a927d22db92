"""The passes over memory in a step of the fold nets. Arrays are float32, (folds, rows, columns)."""

import numpy as np

from blindfit.arrays import Array
from blindfit.runtime.jit import kernel

# Numba widens a float32 that meets a Python number, which halves the speed of a loop.
_f = np.float32
ACTIVATIONS = ("silu", "relu", "abs")
BETAS = (0.9, 0.95)


@kernel
def gather(table: Array, rows: Array, shift: int, shares: Array, noise: Array, out: Array) -> None:
    """Each of `rows`, with its share of the row `shift` places on, plus noise."""
    for fold in range(out.shape[0]):
        for i in range(out.shape[1]):
            own, other, share = rows[fold, i], rows[fold, i - shift], shares[fold, i]
            for j in range(out.shape[2]):
                mixed = table[own, j] + share * (table[other, j] - table[own, j])
                out[fold, i, j] = mixed + noise[fold, i, j]


@kernel
def activate(kind: int, units: Array, bias: Array, mask: Array, slopes: Array) -> None:
    """Turn products into activations, in place, and note their slopes for the backward pass."""
    for fold in range(units.shape[0]):
        for i in range(units.shape[1]):
            if kind == 0:
                for j in range(units.shape[2]):
                    z = units[fold, i, j] + bias[fold, 0, j]
                    # Lambert's continued fraction for tanh(z / 2): within 1e-4, and it vectorises.
                    half = min(max(_f(0.5) * z, _f(-4.97)), _f(4.97))
                    square = half * half
                    above = _f(135135) + square * (_f(17325) + square * (_f(378) + square))
                    below = _f(135135) + square * (
                        _f(62370) + square * (_f(3150) + square * _f(28))
                    )
                    gate = _f(0.5) + _f(0.5) * half * above / below
                    kept = gate * mask[fold, i, j]
                    units[fold, i, j] = z * kept
                    slopes[fold, i, j] = kept * (_f(1) + z * (_f(1) - gate))
            else:
                below_zero = _f(0) if kind == 1 else _f(-1)
                for j in range(units.shape[2]):
                    z = units[fold, i, j] + bias[fold, 0, j]
                    slope = (_f(1) if z > 0 else below_zero) * mask[fold, i, j]
                    units[fold, i, j] = z * slope
                    slopes[fold, i, j] = slope


@kernel
def through_slopes(errors: Array, slopes: Array, by_bias: Array) -> None:
    """Carry `errors` back through an activation, in place, and sum them over the rows."""
    for fold in range(errors.shape[0]):
        for j in range(errors.shape[2]):
            by_bias[fold, 0, j] = 0
        for i in range(errors.shape[1]):
            for j in range(errors.shape[2]):
                error = errors[fold, i, j] * slopes[fold, i, j]
                errors[fold, i, j] = error
                by_bias[fold, 0, j] += error


@kernel
def adam(
    values: Array, gradient: Array, mean: Array, square: Array, rate: float, decay: float, step: int
) -> None:
    """Step number `step`, from 1, of AdamW on flat arrays."""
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
