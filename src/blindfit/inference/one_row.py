"""One row through a model in one compiled call, since NumPy's calls take longer than its sums."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Chain, Join, Mean
from blindfit.inference.knots import Knots
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances, RowNorm, Softmax
from blindfit.inference.trees import Trees
from blindfit.runtime.jit import compiled

_STEPS = (
    *(Affine, Chain, Clip, Distances, Elementwise, Equals, Fill, Join, Knots, Mean, Rescale),
    *(RowNorm, Select, Softmax, Trees),
)
_MOST_BYTES = 2**27  # The arrays are copied, and beyond this the calls no longer matter.

AFFINE, AFFINE_32, DISTANCES, DISTANCES_32, TREES, NORM, SOFTMAX, KNOTS = range(8)
COPY, SELECT, EQUALS, FILL, RESCALE, CLIP, SCALE, ADD = range(8, 16)
ABS, EXP, LAPLACE, LOG, MATERN, RELU, SIGMOID, SILU, SIN, SOFT_ABS, SOFT_CLIP = range(16, 27)
SQRT, SQUARE, TANH = range(27, 30)
_u: Any = np.uint64


@dataclass(frozen=True)
class Program:
    """An operation as steps that each read one stretch of a memory, and write another.

    A step is its code, the start and the width of its input, the same of its output, and the start
    of its float64 `numbers` and of its `words`, which are int32 or the bits of a float32.
    """

    steps: Array
    numbers: Array
    words: Array
    n_cells: int
    most_trees: int
    result: slice

    @classmethod
    def of(cls, operation: Operation, n_inputs: int) -> "Program | None":
        """None for a vote, a user's own part, or a very large model."""
        parts = list(operation.walk())
        size = sum(getattr(value, "nbytes", 0) for part in parts for value in vars(part).values())
        if size > _MOST_BYTES or any(type(part) not in _STEPS for part in parts):
            return None
        operation.width(n_inputs)  # The kernel checks no bounds.
        writer = _Writer(n_inputs)
        start, width = writer.add(operation, 0, n_inputs)
        return cls(
            np.array(writer.steps, np.uint64).reshape(-1, 7),
            np.concatenate([np.empty(0), *writer.numbers], axis=None, dtype=np.float64),
            np.concatenate([np.empty(0, np.int32), *writer.words], axis=None, dtype=np.int32),
            max([n_inputs, *(step[3] + step[4] for step in writer.steps)]),
            max((len(part.roots) for part in parts if isinstance(part, Trees)), default=0),
            slice(start, start + width),
        )

    def apply(self, x: Array) -> Array:
        """For one float64 row of the width that it was made for."""
        memory, lanes = np.empty(self.n_cells), np.empty(2 * self.most_trees, np.int32)
        memory[: x.size] = x
        singles = self.words.view(np.float32)
        run_steps(self.steps, self.numbers, singles, self.words, memory, lanes)
        return memory[None, self.result].copy()


@dataclass
class _Writer:
    end: int  # of the memory that is in use
    steps: list[tuple[int, ...]] = field(default_factory=list)
    numbers: list[Any] = field(default_factory=list)
    words: list[Array] = field(default_factory=list)
    n_numbers: int = 0
    n_words: int = 0

    def add(self, operation: Operation, start: int, width: int) -> tuple[int, int]:
        """The start and the width of the result."""
        if isinstance(operation, Chain):
            for part in operation.parts:
                start, width = self.add(part, start, width)
            return start, width
        if isinstance(operation, Join):
            results, first = [self.add(part, start, width) for part in operation.parts], self.end
            for at, count in results:
                self._step(at, count, count, COPY)
            return first, self.end - first
        if isinstance(operation, Mean):
            at, count = self.add(operation.parts[0], start, width)
            total = self._step(at, count, count, SCALE, [operation.weights[0]])
            for weight, part in zip(operation.weights[1:], operation.parts[1:], strict=True):
                at, _ = self.add(part, start, width)
                self.end = total  # It adds to the total, and frees what the part has used.
                self._step(at, count, count, ADD, [weight])
            return total, count
        count = operation.width(width)
        return self._step(start, width, count, *_instruction(operation)), count

    def _step(
        self,
        start: int,
        width: int,
        count: int,
        code: int,
        numbers: Sequence[Any] = (),
        words: Sequence[Array] = (),
    ) -> int:
        self.steps.append((code, start, width, self.end, count, self.n_numbers, self.n_words))
        self.numbers += numbers
        self.words += [a.view(np.int32) if a.dtype == np.float32 else a for a in words]
        self.n_numbers += sum(map(np.size, numbers))
        self.n_words += sum(map(np.size, words))
        self.end += count
        return self.end - count


def _instruction(operation: Operation) -> tuple[int, list[Any], list[Array]]:
    """The step's code, numbers and words."""
    match operation:
        case Affine() if operation.weight.dtype == np.float32:
            return AFFINE_32, [operation.bias], [operation.weight.T]
        case Affine():
            return AFFINE, [operation.bias, operation.weight.T], []
        case Distances() if operation.rows.dtype == np.float32:
            return DISTANCES_32, [], [operation.rows]
        case Distances():
            return DISTANCES, [operation.rows], []
        case Trees():
            return _trees(operation)
        case Knots():
            return KNOTS, [operation.knots, operation.values], [operation.starts]
        case Rescale():
            return RESCALE, [operation.shift, operation.scale], []
        case Clip():
            return CLIP, [operation.low, operation.high], []
        case Select():
            return SELECT, [operation.columns], []
        case Equals() | Fill():
            code = FILL if isinstance(operation, Fill) else EQUALS
            return code, [operation.values], []
        case Elementwise():
            return globals()[operation.function.upper()], [], []
    return NORM if isinstance(operation, RowNorm) else SOFTMAX, [], []


def _trees(trees: Trees) -> tuple[int, list[Any], list[Array]]:
    """A split's four words lie together, so that one read from memory brings them all."""
    column, threshold = 2 * trees.feature + trees.missing_left, trees.threshold.view(np.int32)
    splits = np.column_stack([column, threshold, trees.left, trees.right])
    sizes = [len(trees.roots), trees.values.shape[1], 2 * len(trees.roots) + splits.size]
    return TREES, sizes, [trees.roots, trees.offsets, splits, trees.values]


@compiled
def run_steps(
    steps: Array, numbers: Array, singles: Array, words: Array, memory: Array, lanes: Array
) -> None:
    """`words` is `singles`, read as integers. `lanes` has room for two numbers a tree.

    It indexes flat arrays, since slices would double the time to compile it. Unsigned positions
    spare Numba its test for negative ones.
    """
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


@compiled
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
