"""Operations made of other operations."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.operation import Operation


@dataclass(frozen=True, eq=False)
class Chain(Operation):
    """Each part applied to the output of the one before. With no parts, the identity."""

    parts: tuple[Operation, ...]

    def apply(self, x: Array) -> Array:
        for part in self.parts:
            x = part.apply(x)
        return x

    def width(self, n_inputs: int) -> int:
        for part in self.parts:
            n_inputs = part.width(n_inputs)
        return n_inputs


def chain(*parts: Operation) -> Chain:
    """A `Chain` of `parts`, with nested chains flattened."""
    return Chain(
        tuple(p for part in parts for p in (part.parts if type(part) is Chain else [part]))
    )


@dataclass(frozen=True, eq=False)
class Join(Operation):
    """The parts' outputs side by side."""

    parts: tuple[Operation, ...]

    def apply(self, x: Array) -> Array:
        return np.concatenate([part.apply(x) for part in self.parts], axis=1)

    def width(self, n_inputs: int) -> int:
        self._require(self.parts, "needs a part")
        return sum(part.width(n_inputs) for part in self.parts)


@dataclass(frozen=True, eq=False)
class Mean(Operation):
    """The sum of the parts' outputs, each times its entry in `weights`."""

    parts: tuple[Operation, ...]
    weights: Array

    def apply(self, x: Array) -> Array:
        weights = self.cast_like("weights", x)
        total: Array = weights[0] * self.parts[0].apply(x)
        for weight, part in zip(weights[1:], self.parts[1:], strict=True):
            total += weight * part.apply(x)
        return total

    def width(self, n_inputs: int) -> int:
        widths = {part.width(n_inputs) for part in self.parts}
        self._require(len(widths) == 1, "the parts must have one width")
        self._require(self.weights.shape == (len(self.parts),), "one weight a part")
        return widths.pop()


def mean(parts: "list[Operation] | tuple[Operation, ...]") -> Mean:
    """The plain mean of `parts`."""
    return Mean(tuple(parts), np.full(len(parts), 1 / len(parts)))


@dataclass(frozen=True, eq=False)
class Vote(Operation):
    """For each column, the share of the parts whose largest output it is (the first on ties)."""

    parts: tuple[Operation, ...]

    def apply(self, x: Array) -> Array:
        outputs = (part.apply(x) for part in self.parts)
        votes = sum(out.argmax(axis=1)[:, None] == np.arange(out.shape[1]) for out in outputs)
        return np.asarray(votes / len(self.parts), x.dtype)

    def width(self, n_inputs: int) -> int:
        widths = {part.width(n_inputs) for part in self.parts}
        self._require(len(widths) == 1 and 0 not in widths, "the parts must have one width")
        return widths.pop()


@dataclass(frozen=True, eq=False)
class Foreign(Operation):
    """A user's own fitted object. It predicts and pickles, but cannot be saved or exported.

    `kind` names the object's class, and `member` the candidate that it is a part of.
    """

    transformer: Any
    n_outputs: int
    kind: str
    takes_sparse: bool = False
    member: str = ""

    def apply(self, x: Array) -> Array:
        if not len(x):  # scikit-learn refuses a table without rows.
            return np.empty((0, self.n_outputs), x.dtype)
        result = self.transformer.transform(x.copy())
        return np.asarray(result.toarray() if hasattr(result, "toarray") else result, x.dtype)

    def width(self, n_inputs: int) -> int:
        return self.n_outputs


def of_member(operation: Operation, member: str) -> Chain:
    """`operation`, with its own foreign steps marked as parts of the candidate `member`."""
    steps = chain(operation).parts
    return chain(*(replace(s, member=member) if isinstance(s, Foreign) else s for s in steps))


def refuse_foreign(operation: Operation, action: str) -> None:
    """Raise, naming the members, if `operation` holds an object that is not blindfit's."""
    foreign = (part for part in operation.walk() if isinstance(part, Foreign))
    if named := list(dict.fromkeys(f"{part.member!r} ({part.kind})" for part in foreign)):
        raise InputError(
            f"This model cannot be {action}: only a pickle could store its member "
            f"{' and '.join(named)}. model.distill(X) gives a small copy that can be {action}; or "
            "pickle the model yourself."
        )
