"""Activations and their slopes: for any arrays, and the common ones as compiled loops too."""

from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.runtime.backend import Backend
from blindfit.runtime.jit import compiled

_COMPILED = ("silu", "relu", "abs")
# Numba widens a float32 that meets a Python number, which halves the speed of a loop.
_f = np.float32


def activate(on: Backend, name: str, units: Any, bias: Any, mask: Any, slopes: Any) -> None:
    """Turn products into activations, in place, and note their slopes for the backward pass."""
    if on.runs_loops and name in _COMPILED:
        _activate(_COMPILED.index(name), *map(np.asarray, (units, bias, mask, slopes)))
    else:
        value, slope = _value_and_slope(on.xp, name, units + bias)
        mask = on.put(mask)
        units[...], slopes[...] = value * mask, slope * mask


def through_slopes(on: Backend, errors: Any, slopes: Any, by_bias: Any) -> None:
    """Carry `errors` back through an activation, in place, and sum them over the rows."""
    if on.runs_loops:
        _through_slopes(*map(np.asarray, (errors, slopes, by_bias)))
    else:
        errors *= slopes
        by_bias[:, 0] = errors.sum(axis=1)


def _value_and_slope(xp: Any, name: str, z: Any) -> tuple[Any, Any]:
    if name in ("relu", "abs"):
        slope = xp.sign(z) if name == "abs" else xp.astype(z > 0, z.dtype)
        return z * slope, slope
    if name == "tanh":
        value = xp.tanh(z)
        return value, 1 - value * value
    gate = 0.5 + 0.5 * xp.tanh(0.5 * z)
    if name == "sigmoid":
        return gate, gate * (1 - gate)
    return z * gate, gate * (1 + z * (1 - gate))


@compiled
def _activate(kind: int, units: Array, bias: Array, mask: Array, slopes: Array) -> None:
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


@compiled
def _through_slopes(errors: Array, slopes: Array, by_bias: Array) -> None:
    for fold in range(errors.shape[0]):
        for j in range(errors.shape[2]):
            by_bias[fold, 0, j] = 0
        for i in range(errors.shape[1]):
            for j in range(errors.shape[2]):
                error = errors[fold, i, j] * slopes[fold, i, j]
                errors[fold, i, j] = error
                by_bias[fold, 0, j] += error
