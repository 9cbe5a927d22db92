"""The loop that takes one row through a `Program`'s steps.

It indexes flat arrays, since slices would double the time to compile it. Unsigned positions spare
Numba its test for negative ones.
"""

import math
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.runtime.jit import kernel

AFFINE, AFFINE_32, DISTANCES, DISTANCES_32, TREES, NORM, SOFTMAX, KNOTS = range(8)
COPY, SELECT, EQUALS, FILL, RESCALE, CLIP, SCALE, ADD = range(8, 16)
ABS, EXP, LAPLACE, LOG, MATERN, RELU, SIGMOID, SILU, SIN, SOFT_ABS, SOFT_CLIP = range(16, 27)
SQRT, SQUARE, TANH = range(27, 30)
_u: Any = np.uint64


@kernel
def run_steps(
    steps: Array, numbers: Array, singles: Array, words: Array, memory: Array, lanes: Array
) -> None:
    """`words` is `singles`, read as integers. `lanes` has room for two numbers a tree."""
    for step in range(len(steps)):
        code, x, width = np.int64(steps[step, 0]), steps[step, 1], steps[step, 2]
        y, count, own, at = steps[step, 3], steps[step, 4], steps[step, 5], steps[step, 6]
        if code <= DISTANCES_32:
            for j in range(count):
                total = 0.0
                if code == AFFINE_32:
                    for i in range(width):
                        total += memory[x + i] * singles[at + j * width + i]
                elif code == DISTANCES_32:
                    for i in range(width):
                        gap = memory[x + i] - singles[at + j * width + i]
                        total += gap * gap
                elif code == AFFINE:
                    for i in range(width):
                        total += memory[x + i] * numbers[own + count + j * width + i]
                else:
                    for i in range(width):
                        gap = memory[x + i] - numbers[own + j * width + i]
                        total += gap * gap
                memory[y + j] = total + numbers[own + j] if code <= AFFINE_32 else total
        elif code == TREES:
            # Each tree's root and offset, then four words for each split, then the leaves. The
            # trees advance together and without a branch, so that their reads overlap.
            n_trees, n_values = _u(numbers[own]), _u(numbers[own + _u(1)])
            splits, leaves, n_walking = at + _u(2) * n_trees, at + _u(numbers[own + _u(2)]), _u(0)
            for tree in range(n_trees):
                lanes[tree], lanes[n_trees + n_walking] = words[at + tree], tree
                n_walking += _u(words[at + tree] >= 0)
            while n_walking:
                n_before, n_walking = n_walking, _u(0)
                for lane in range(n_before):
                    tree = _u(lanes[n_trees + lane])
                    split = splits + _u(4) * _u(lanes[tree])
                    single = np.float32(memory[x + _u(words[split] >> 1)])
                    missing_left = math.isnan(single) & (words[split] & 1 == 1)
                    goes_left = (single <= singles[split + _u(1)]) | missing_left
                    child = words[split + _u(3) - _u(goes_left)]
                    lanes[tree], lanes[n_trees + n_walking] = child, tree
                    n_walking += _u(child >= 0)
            for j in range(count):
                memory[y + j] = 0
            for tree in range(n_trees):
                first, leaf = y + _u(words[at + n_trees + tree]), _u(~lanes[tree]) * n_values
                for j in range(n_values):
                    memory[first + j] += singles[leaves + leaf + j]
        elif code <= SOFTMAX:
            top, total = -math.inf, 0.0
            for j in range(count):
                top = memory[x + j] if memory[x + j] > top else top
            for j in range(count):
                cell = memory[x + j] if code == NORM else math.exp(memory[x + j] - top)
                memory[y + j] = cell
                total += cell * cell if code == NORM else cell
            total = math.sqrt(total + 1e-8) if code == NORM else total
            for j in range(count):
                memory[y + j] /= total
        else:
            for j in range(count):
                cell = memory[x + (_u(numbers[own + j]) if code == SELECT else j)]
                if code >= ABS:
                    cell = _function(code, cell)
                elif code == RESCALE:
                    cell = (cell - numbers[own + j]) * numbers[own + count + j]
                elif code == FILL:
                    cell = numbers[own + j] if math.isnan(cell) else cell
                elif code == CLIP:
                    low, high = numbers[own], numbers[own + _u(1)]
                    cell = low if cell < low else high if cell > high else cell
                elif code == EQUALS:
                    level = numbers[own + j]
                    cell = 1.0 if (cell == level) | (math.isnan(cell) & math.isnan(level)) else 0.0
                elif code == SCALE:
                    cell *= numbers[own]
                elif code == ADD:
                    cell = memory[y + j] + cell * numbers[own]
                elif code == KNOTS and not math.isnan(cell):
                    # The knots, then as many values. `words` has where each column's knots start.
                    left, right = own + _u(words[at + j]), own + _u(words[at + j + _u(1)] - 1)
                    while right - left > _u(1):
                        middle = (left + right) >> _u(1)
                        left, right = (middle, right) if numbers[middle] <= cell else (left, middle)
                    share = (cell - numbers[left]) / (numbers[right] - numbers[left])
                    n_knots = _u(words[at + count])
                    low, high = numbers[left + n_knots], numbers[right + n_knots]
                    cell = high if share >= 1 else low + share * (high - low) if share > 0 else low
                memory[y + j] = cell


@kernel
def _function(code: Any, x: float) -> float:
    if code in (SILU, SIGMOID):
        return (x if code == SILU else 1.0) / (1 + math.exp(-x))
    if code == MATERN:
        return (1 + math.sqrt(3 * x)) * math.exp(-math.sqrt(3 * x))
    if code == RELU:
        return 0.0 if x < 0 else x
    if code == ABS:
        return abs(x)
    if code == SOFT_CLIP:
        return x / math.sqrt(1 + x * x / 9)
    if code == SIN:
        return math.sin(x)
    if code == EXP:
        return math.exp(x)
    if code == LAPLACE:
        return math.exp(-math.sqrt(x))
    if code == LOG:
        return math.log(x)
    if code == SOFT_ABS:
        return math.sqrt(x * x + 1e-8)
    if code == SQRT:
        return math.sqrt(x)
    return x * x if code == SQUARE else math.tanh(x)
