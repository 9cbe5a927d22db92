"""What every operation is: a frozen record of arrays that maps rows to rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from blindfit.arrays import Array
from blindfit.errors import InputError


class Operation(ABC):
    """A function from a matrix to a matrix that treats each row on its own.

    Subclasses are frozen dataclasses whose fields are arrays, strings, numbers or tuples of
    operations; the model file stores exactly those. `apply` computes in its input's precision
    and never writes to its input.
    """

    @abstractmethod
    def apply(self, x: Array) -> Array: ...

    @abstractmethod
    def width(self, n_inputs: int) -> int:
        """The number of output columns. Raises `InputError` if the fields are inconsistent."""

    def walk(self) -> Iterator["Operation"]:
        """This operation and all that it contains."""
        yield self
        for part in getattr(self, "parts", ()):
            yield from part.walk()

    def cast_like(self, field: str, like: Array) -> Array:
        """A field in the precision of `like`. The copy is kept, since one row is a common call."""
        array: Array = getattr(self, field)
        if array.dtype == like.dtype:
            return array
        copies: dict[str, Array] = self.__dict__.setdefault("_copies", {})
        if field not in copies:
            copies[field] = array.astype(like.dtype)
        return copies[field]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if not name.startswith("_")}

    def _require(self, condition: object, rule: str) -> None:
        if not condition:
            raise InputError(f"{type(self).__name__} operation: {rule}.")
