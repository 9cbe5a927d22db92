"""Frozen dataclasses to JSON data and back, with every type checked on the way in.

Arrays go to a separate store and leave their name behind. Operations are tagged with their kind.
A field that has a default may be absent, which is how files from before the field keep loading.
"""

import dataclasses
import math
import reprlib
from typing import Any, TypeVar

import msgspec
import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference import limits
from blindfit.inference.columns import Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Chain, Join, Mean, Vote, refuse_foreign
from blindfit.inference.knots import Knots
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances, RowNorm, Softmax
from blindfit.inference.trees import Trees

Record = TypeVar("Record")

# The operations by their names in a model file. A name's fields and meaning never change: a changed
# operation takes a new name, and a new name takes a new format version.
OPERATIONS: dict[str, type[Operation]] = {
    "affine": Affine,
    "chain": Chain,
    "clip": Clip,
    "distances": Distances,
    "elementwise": Elementwise,
    "equals": Equals,
    "fill": Fill,
    "join": Join,
    "knots": Knots,
    "mean": Mean,
    "rescale": Rescale,
    "row_norm": RowNorm,
    "select": Select,
    "softmax": Softmax,
    "trees": Trees,
    "vote": Vote,
}
_NAMES = {kind: name for name, kind in OPERATIONS.items()}
_DTYPES = {np.dtype(name) for name in ("bool", "int32", "int64", "float32", "float64")}


class Packer:
    """Turns values into JSON data, and gathers their arrays in `arrays`, each once."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self._seen: dict[int, tuple[str, Array]] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return self._store(value)
        if isinstance(value, Operation):
            if type(value) not in _NAMES:
                refuse_foreign(value, "saved")
                raise InputError(f"The model file has no {type(value).__name__} operation.")
            return {"op": _NAMES[type(value)], **self._fields(value)}
        if dataclasses.is_dataclass(value):
            return self._fields(value)
        if isinstance(value, tuple | list):
            return [self.pack(item) for item in value]
        if isinstance(value, dict):
            return {key: self.pack(item) for key, item in value.items()}
        if isinstance(value, np.generic):
            value = value.item()
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    def _fields(self, record: Any) -> dict[str, Any]:
        return {f.name: self.pack(getattr(record, f.name)) for f in dataclasses.fields(record)}

    def _store(self, array: Array) -> str:
        if id(array) not in self._seen:
            name = f"a{len(self.arrays)}"
            self._seen[id(array)] = name, array  # Held, so that its id is not used again.
            dtype = array.dtype
            if dtype not in _DTYPES:
                dtype = np.dtype(np.int64 if dtype.kind in "iu" else np.float64)
            self.arrays[name] = np.ascontiguousarray(array, dtype)
        return self._seen[id(array)][0]


class Unpacker:
    """Rebuilds what `Packer` packed. It trusts nothing, and raises `InputError`."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays
        self._depth = 0
        self._operations = 0
        self._bytes_used = 0

    def unpack(self, kind: type[Record], data: Any) -> Record:
        try:
            # Not strict, since JSON holds a number that is not finite as text.
            return msgspec.convert(data, kind, strict=False, dec_hook=self._array_or_operation)
        except msgspec.ValidationError as error:
            if isinstance(error.__cause__, InputError):
                raise error.__cause__ from None
            raise InputError(f"{kind.__name__}: {error}.") from None

    def _array_or_operation(self, kind: type, data: Any) -> Array | Operation:
        return self._operation(data) if issubclass(kind, Operation) else self._array(data)

    def _operation(self, data: Any) -> Operation:
        self._operations += 1
        self._depth += 1
        limits.require(self._depth, limits.NESTING, "levels of nested operations")
        limits.require(self._operations, limits.OPERATIONS, "operations")
        name = self.unpack(Tagged, data).op
        if name not in OPERATIONS:
            raise InputError(f"{reprlib.repr(name)} is not an operation.")
        operation = self.unpack(OPERATIONS[name], data)
        self._depth -= 1
        return operation

    def _array(self, name: Any) -> Array:
        array = self._arrays.get(name) if isinstance(name, str) else None
        if array is None or array.dtype not in _DTYPES or array.ndim not in (1, 2):
            raise ValueError(f"{reprlib.repr(name)} names no vector or matrix of numbers")
        # Counted at each use: one array named many times would cost time and memory each time.
        self._bytes_used += array.nbytes
        limits.require(self._bytes_used, limits.UNPACKED_BYTES, "bytes of arrays in use")
        return array


class Tagged(msgspec.Struct):
    """The one field that every stored operation has."""

    op: str
