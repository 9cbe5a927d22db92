"""The columns that a model was fitted on, and how any later table is encoded to match."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, get_args

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.cells import CellError, name_key
from blindfit.tables.columns import Column, Kind
from blindfit.tables.frames import Batches, Frame, as_frame
from blindfit.tables.limits import MAX_COLUMNS, MAX_LEVELS

_CHUNK_CELLS = 2**22
_SPILL_BYTES = 2**28
_INFINITE = "infinity is not a usable value. Replace it, or make it missing."


@dataclass(frozen=True)
class Roles:
    """What the command line was told about the training file's columns."""

    target: str | None = None
    id: str | None = None
    weight: str | None = None
    group: str | None = None
    drop: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    header: tuple[str, ...] = ()  # all its columns, to name those of a later file that has none
    # How the training file wrote numbers and dates, to settle a later file that is ambiguous.
    decimal: str | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class Schema:
    """Every input column in training order, ignored ones too.

    Where `named` is true, a frame's columns are matched by name; otherwise, and for an array,
    by position.
    """

    columns: tuple[Column, ...]
    named: bool
    roles: Roles = field(default_factory=Roles)

    @property
    def n_input_columns(self) -> int:
        return len(self.columns)

    @cached_property
    def feature_names(self) -> list[str]:
        """One name for each encoded column."""
        return [
            f"{column.name}[{i}]" if column.kind == "list" else column.name
            for column in self.columns
            for i in range(column.width)
        ]

    @cached_property
    def level_counts(self) -> tuple[int, ...]:
        """For each encoded column, its number of levels; 0 for a number."""
        return tuple(len(column.levels) for column in self.columns for _ in range(column.width))

    def encode(self, X: Any) -> Array:
        """The table as a float matrix of shape (n, len(feature_names)).

        A float32 or float64 array of plain numbers is returned as it is, so do not write to the
        result. Anything else becomes float32 where that loses nothing, and float64 otherwise.
        """
        if isinstance(X, Batches):
            return self._encode_batches(X)
        frame = as_frame(X)
        positions = self._locate(frame)
        matrix = frame.numbers(positions) if self._all_numbers else None
        if matrix is None:
            matrix = self._encode_columns(frame, positions)
        elif not (isinstance(X, np.ndarray) and X.dtype in (np.float32, np.float64)):
            matrix = _narrowed(matrix)
        self._refuse_infinity(matrix)
        return matrix

    def encode_sparse(self, X: Any) -> Any:
        """The values of `encode`, for a sparse `X`, as a CSR array that may share its memory."""
        from scipy import sparse

        positions = self._locate(as_frame(X))
        if not self._all_numbers:
            return sparse.csr_array(self.encode(X))
        matrix = sparse.csr_array(X)
        if len(positions) < X.shape[1]:
            matrix = matrix[:, positions]
        if matrix.dtype not in (np.float32, np.float64):
            matrix = matrix.astype(_narrowed(matrix.data).dtype)
        for at in np.flatnonzero(np.isinf(matrix.data))[:1]:
            row = int(np.searchsorted(matrix.indptr, at, "right")) - 1
            raise CellError(self.feature_names[matrix.indices[at]], row, _INFINITE)
        return matrix

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`."""
        roles = {k: list(v) if isinstance(v, tuple) else v for k, v in vars(self.roles).items()}
        columns = [
            {"name": c.name, "kind": c.kind, "levels": list(c.levels), "length": c.length}
            for c in self.columns
        ]
        return {"columns": columns, "named": self.named, "roles": roles}

    @classmethod
    def from_json(cls, data: Any) -> "Schema":
        """The inverse of `to_json`. Trusts nothing in `data`."""
        _require(_has_keys(data, "columns", "named", "roles"), "its fields are wrong")
        _require(isinstance(data["named"], bool), "'named' is not true or false")
        _require(isinstance(data["columns"], list), "'columns' is not a list")
        _require(len(data["columns"]) <= MAX_COLUMNS, "it has too many columns")
        columns = tuple(map(_column_from_json, data["columns"]))
        _require(len({c.name for c in columns}) == len(columns), "two columns have one name")
        _require(0 < sum(c.width for c in columns) <= MAX_COLUMNS, "its width is out of range")
        return cls(columns, data["named"], _roles_from_json(data["roles"]))

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def _used(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.width)

    @cached_property
    def _all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self._used)

    def _locate(self, frame: Frame) -> Sequence[int]:
        """Where each used column is in the frame."""
        names = frame.names
        if self.named and names is not None and names != self._names:
            found = match_names([column.name for column in self._used], names)
            missing = [c.name for c, i in zip(self._used, found, strict=True) if i is None]
            if not missing:
                return [i for i in found if i is not None]
            # pandas numbers the columns of a bare array, which names nothing.
            if len(missing) < len(found) or names != tuple(map(str, range(len(names)))):
                raise missing_columns("The table", missing)
        if frame.shape[1] != len(self.columns):
            raise InputError(
                f"X has {frame.shape[1]} features, but blindfit is expecting {len(self.columns)} "
                "features as input. Give the training columns, in the same order."
            )
        if len(self._used) == len(self.columns):
            return range(len(self.columns))
        return [i for i, column in enumerate(self.columns) if column.width]

    def _encode_columns(self, frame: Frame, positions: Sequence[int]) -> Array:
        starts = np.cumsum([0] + [column.width for column in self._used])
        plain = [k for k, column in enumerate(self._used) if column.kind == "number"]
        block = frame.numbers([positions[k] for k in plain]) if plain else None
        parts: list[tuple[Any, Array]] = [] if block is None else [(starts[plain], block)]
        for k, column in enumerate(self._used):
            if block is None or column.kind != "number":
                values = column.encode(frame.cells(positions[k]))
                parts.append((slice(starts[k], starts[k + 1]), values))
        parts = [(place, _narrowed(values)) for place, values in parts]
        dtype = np.result_type(*{values.dtype for _, values in parts})
        matrix = np.empty((frame.shape[0], starts[-1]), dtype)
        for place, values in parts:
            matrix[:, place] = values
        return matrix

    def _encode_batches(self, batches: Batches) -> Array:
        matrix = _allocate((batches.n_rows, len(self.feature_names)), np.float32)
        start = 0
        for batch in batches.read():
            try:
                values = self.encode(batch)
            except CellError as error:
                raise error.at(batches.place(start + error.row)) from None
            except InputError as error:
                raise InputError(f"{batches.place(start)}: {error}") from None
            if values.itemsize > matrix.itemsize:
                narrow, matrix = matrix, _allocate(matrix.shape, np.float64)
                matrix[:start] = narrow[:start]
            matrix[start : start + len(values)] = values
            start += len(values)
        return matrix[:start]

    def _refuse_infinity(self, matrix: Array) -> None:
        step = max(1, _CHUNK_CELLS // matrix.shape[1])
        for start in range(0, len(matrix), step):
            infinite = np.isinf(matrix[start : start + step])
            if infinite.any():
                row, column = np.argwhere(infinite)[0]
                raise CellError(self.feature_names[column], start + int(row), _INFINITE)


def missing_columns(place: str, missing: Sequence[str]) -> InputError:
    more = f" and {len(missing) - 3:,} more" if len(missing) > 3 else ""
    return InputError(
        f"{place} lacks training column {', '.join(map(repr, missing[:3]))}{more}. "
        "Add each missing column, with empty cells where its values are unknown."
    )


def match_names(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Each wanted name's position in `names`: the same name, else its only other spelling."""
    exact = {name: i for i, name in enumerate(names)}
    found = [exact.get(name) for name in wanted]
    if None not in found:
        return found
    loose: dict[str, int | None] = {}
    for i in set(range(len(names))).difference(found):
        key = name_key(names[i])
        loose[key] = None if key in loose else i
    return [
        loose.pop(name_key(name), None) if i is None else i
        for name, i in zip(wanted, found, strict=True)
    ]


def _narrowed(matrix: Array) -> Array:
    if np.can_cast(matrix.dtype, np.float32):
        return matrix.astype(np.float32, copy=False)
    with np.errstate(over="ignore"):
        # The first rows nearly always settle it, without a pass over the rest.
        for part in (matrix[:8], matrix):
            narrow = part.astype(np.float32)
            if not np.array_equal(narrow, part, equal_nan=True):
                return matrix.astype(np.float64, copy=False)
    return narrow


def _allocate(shape: tuple[int, ...], dtype: type) -> Array:
    """Large matrices live in a temporary file, which the system pages in and out."""
    if shape[0] * shape[1] * np.dtype(dtype).itemsize < _SPILL_BYTES:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype=dtype, mode="w+", shape=shape)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise InputError(f"The model's description of its columns is damaged: {problem}.")


def _has_keys(data: Any, *keys: str) -> bool:
    return isinstance(data, dict) and set(data) == set(keys)


def _is_texts(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(item, str) for item in data)


def _column_from_json(data: Any) -> Column:
    _require(_has_keys(data, "name", "kind", "levels", "length"), "a column's fields are wrong")
    name, kind, levels, length = data["name"], data["kind"], data["levels"], data["length"]
    _require(isinstance(name, str), "a column's name is not text")
    _require(kind in get_args(Kind), "a column's kind is unknown")
    _require(_is_texts(levels) and len(set(levels)) == len(levels), "a column's levels are wrong")
    _require(len(levels) <= MAX_LEVELS, "a column has too many levels")
    _require(bool(levels) == (kind == "category"), "a column's levels do not fit its kind")
    _require(type(length) is int and length >= 0, "a column's length is not a count")
    _require(bool(length) == (kind == "list"), "a column's length does not fit its kind")
    return Column(name, kind, tuple(levels), length)


def _roles_from_json(data: Any) -> Roles:
    _require(_has_keys(data, *(f.name for f in fields(Roles))), "its roles' fields are wrong")
    lists = {key: data[key] for key in ("drop", "na", "header")}
    texts = {key: value for key, value in data.items() if key not in lists}
    _require(all(map(_is_texts, lists.values())), "a role is not a list of text")
    _require(all(v is None or isinstance(v, str) for v in texts.values()), "a role is not text")
    _require(texts["decimal"] in (None, ".", ","), "its decimal mark is unknown")
    _require(texts["date_order"] in (None, "dmy", "mdy"), "its date order is unknown")
    values: dict[str, Any] = texts | {key: tuple(value) for key, value in lists.items()}
    return Roles(**values)
