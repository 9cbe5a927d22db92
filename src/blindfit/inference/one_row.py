"""One row through a net in one compiled call, since NumPy's calls take longer than its sums."""

import math
from dataclasses import dataclass, field

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Chain, Join
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, RowNorm, Softmax
from blindfit.runtime.jit import kernel

_COPY, _SELECT, _EQUALS, _FILL, _RESCALE, _CLIP, _AFFINE, _AFFINE_32, _NORM, _SOFTMAX = range(10)
_ABS, _SILU, _SIN, _SOFT_CLIP = range(10, 14)
_FUNCTIONS = {"abs": _ABS, "silu": _SILU, "sin": _SIN, "soft_clip": _SOFT_CLIP}
_STEPS = (Affine, Chain, Clip, Equals, Fill, Join, Rescale, RowNorm, Select, Softmax)
_MOST_WEIGHTS = 2**20  # They are copied, and beyond this the calls no longer matter.


@dataclass(frozen=True)
class Program:
    """An operation as steps that each read one stretch of a memory, and write the next free one.

    A step is its code, the start and the width of its input, the same of its output, and the start
    of its `numbers` and of its float32 `weights`. The last step's output is the result.
    """

    steps: Array
    numbers: Array
    weights: Array

    @classmethod
    def of(cls, operation: Operation, n_inputs: int) -> "Program | None":
        """None unless every part is one that a distilled copy may have."""
        parts = list(operation.walk())
        known = (type(p) in _STEPS or getattr(p, "function", "") in _FUNCTIONS for p in parts)
        if not all(known) or sum(p.weight.size for p in parts if type(p) is Affine) > _MOST_WEIGHTS:
            return None
        writer = _Writer(n_inputs)
        writer.add(Join((operation,)), 0, n_inputs)
        return cls(
            np.array(writer.steps, np.int64),
            np.concatenate([[], *writer.numbers], dtype=np.float64),
            np.concatenate([[], *writer.weights], dtype=np.float32),
        )

    def apply(self, x: Array) -> Array:
        """For one float64 row of the width that it was made for."""
        return _run(x[0], self.steps, self.numbers, self.weights)[None]


@dataclass
class _Writer:
    end: int  # of the memory that is in use
    steps: list[tuple[int, ...]] = field(default_factory=list)
    numbers: list[Array] = field(default_factory=list)
    weights: list[Array] = field(default_factory=list)

    def add(self, operation: Operation, start: int, width: int) -> tuple[int, int]:
        """The start and the width of the result. `width` checks what the kernel relies on."""
        if isinstance(operation, Chain):
            for part in operation.parts:
                start, width = self.add(part, start, width)
            return start, width
        if isinstance(operation, Join):
            results, first = [self.add(part, start, width) for part in operation.parts], self.end
            for at, count in results:
                self._step(_COPY, at, count, count, [])
            return first, self.end - first
        n_outputs = operation.width(width)
        code, numbers = _instruction(operation)
        self._step(code, start, width, n_outputs, numbers)
        if isinstance(operation, Affine):
            (self.weights if code == _AFFINE_32 else self.numbers).append(operation.weight.ravel())
        return self.end - n_outputs, n_outputs

    def _step(self, code: int, start: int, width: int, count: int, numbers: list[Array]) -> None:
        offsets = (sum(map(len, arrays)) for arrays in (self.numbers, self.weights))
        self.steps.append((code, start, width, self.end, count, *offsets))
        self.numbers += numbers
        self.end += count


def _instruction(operation: Operation) -> tuple[int, list[Array]]:
    match operation:
        case Affine():
            return _AFFINE_32 if operation.weight.dtype == np.float32 else _AFFINE, [operation.bias]
        case Rescale():
            return _RESCALE, [operation.shift, operation.scale]
        case Clip():
            return _CLIP, [np.array([operation.low, operation.high])]
        case Select():
            return _SELECT, [operation.columns]
        case Equals() | Fill():
            return _FILL if isinstance(operation, Fill) else _EQUALS, [operation.values]
        case Elementwise():
            return _FUNCTIONS[operation.function], []
    return _NORM if isinstance(operation, RowNorm) else _SOFTMAX, []


@kernel
def _run(row: Array, steps: Array, numbers: Array, weights: Array) -> Array:
    memory = np.empty(steps[-1, 3] + steps[-1, 4])
    for i in range(len(row)):
        memory[i] = row[i]
    for step in steps:
        code, width, count, own = step[0], step[2], step[4], numbers[step[5] :]
        x, y = memory[step[1] : step[1] + width], memory[step[3] : step[3] + count]
        for j in range(count):
            if code in (_AFFINE, _AFFINE_32):
                y[j] = own[j]
                continue
            cell = x[int(own[j])] if code == _SELECT else x[j]
            if code == _EQUALS:
                cell = 1.0 if cell == own[j] or (math.isnan(cell) and math.isnan(own[j])) else 0.0
            elif code == _FILL:
                cell = own[j] if math.isnan(cell) else cell
            elif code == _RESCALE:
                cell = (cell - own[j]) * own[count + j]
            elif code == _CLIP:
                cell = own[0] if cell < own[0] else own[1] if cell > own[1] else cell
            elif code == _ABS:
                cell = abs(cell)
            elif code == _SILU:
                cell = cell / (1 + math.exp(-cell))
            elif code == _SIN:
                cell = math.sin(cell)
            elif code == _SOFT_CLIP:
                cell = cell / math.sqrt(1 + cell * cell / 9)
            y[j] = cell
        if code == _AFFINE_32:
            for i in range(width):
                cell, singles = x[i], weights[step[6] + i * count :]
                for j in range(count):
                    y[j] += cell * singles[j]
        elif code == _AFFINE:
            for i in range(width):
                cell, doubles = x[i], own[(i + 1) * count :]
                for j in range(count):
                    y[j] += cell * doubles[j]
        elif code in (_NORM, _SOFTMAX):
            top, total = -np.inf, 0.0
            for j in range(count):
                top = max(top, y[j])
            for j in range(count):
                y[j] = y[j] if code == _NORM else math.exp(y[j] - top)
                total += y[j] * y[j] if code == _NORM else y[j]
            for j in range(count):
                y[j] /= math.sqrt(total + 1e-8) if code == _NORM else total
    return memory[steps[-1, 3] :]
