"""One row through a model in one compiled call, since NumPy's calls take longer than its sums."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.inference import one_row_kernel as codes
from blindfit.inference.columns import Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Chain, Join, Mean
from blindfit.inference.knots import Knots
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances, RowNorm, Softmax
from blindfit.inference.trees import Trees

_STEPS = (
    *(Affine, Chain, Clip, Distances, Elementwise, Equals, Fill, Join, Knots, Mean, Rescale),
    *(RowNorm, Select, Softmax, Trees),
)
_MOST_BYTES = 2**27  # The arrays are copied, and beyond this the calls no longer matter.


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
        codes.run_steps(self.steps, self.numbers, singles, self.words, memory, lanes)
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
                self._step(at, count, count, codes.COPY)
            return first, self.end - first
        if isinstance(operation, Mean):
            at, count = self.add(operation.parts[0], start, width)
            total = self._step(at, count, count, codes.SCALE, [operation.weights[0]])
            for weight, part in zip(operation.weights[1:], operation.parts[1:], strict=True):
                at, _ = self.add(part, start, width)
                self.end = total  # It adds to the total, and frees what the part has used.
                self._step(at, count, count, codes.ADD, [weight])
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
            return codes.AFFINE_32, [operation.bias], [operation.weight.T]
        case Affine():
            return codes.AFFINE, [operation.bias, operation.weight.T], []
        case Distances() if operation.rows.dtype == np.float32:
            return codes.DISTANCES_32, [], [operation.rows]
        case Distances():
            return codes.DISTANCES, [operation.rows], []
        case Trees():
            return _trees(operation)
        case Knots():
            return codes.KNOTS, [operation.knots, operation.values], [operation.starts]
        case Rescale():
            return codes.RESCALE, [operation.shift, operation.scale], []
        case Clip():
            return codes.CLIP, [operation.low, operation.high], []
        case Select():
            return codes.SELECT, [operation.columns], []
        case Equals() | Fill():
            code = codes.FILL if isinstance(operation, Fill) else codes.EQUALS
            return code, [operation.values], []
        case Elementwise():
            return getattr(codes, operation.function.upper()), [], []
    return codes.NORM if isinstance(operation, RowNorm) else codes.SOFTMAX, [], []


def _trees(trees: Trees) -> tuple[int, list[Any], list[Array]]:
    """A split's four words lie together, so that one read from memory brings them all."""
    column, threshold = 2 * trees.feature + trees.missing_left, trees.threshold.view(np.int32)
    splits = np.column_stack([column, threshold, trees.left, trees.right])
    sizes = [len(trees.roots), trees.values.shape[1], 2 * len(trees.roots) + splits.size]
    return codes.TREES, sizes, [trees.roots, trees.offsets, splits, trees.values]
