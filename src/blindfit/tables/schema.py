"""The columns that a model was fitted on, and how any later table is encoded to match."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import msgspec
import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.cells import CellError, name_key
from blindfit.tables.columns import Column, read_objects
from blindfit.tables.encoders.choice import relocated
from blindfit.tables.frames import Batches, Frame, SomeRows, as_frame
from blindfit.tables.limits import MAX_COLUMNS
from blindfit.tables.roles import Roles

VIEW = -1  # In `level_counts`.
_ABSENT = -1
_CHUNK_CELLS = 2**22
_SPILL_BYTES = 2**28
_INFINITE = "infinity is not a usable value. Replace it, or make it missing."


@dataclass(frozen=True)
class Schema:
    """Every input column in training order, ignored ones too.

    Where `named` is true, a frame's columns are matched by name; otherwise, and for an array,
    by position. Hints are encoded last, and a table may lack them.
    """

    columns: tuple[Column, ...]
    named: bool
    roles: Roles = field(default_factory=Roles)

    def __post_init__(self) -> None:
        if len(set(self._names)) < len(self.columns):
            raise ValueError("two columns have one name")
        if not 0 < sum(column.width for column in self.columns) <= MAX_COLUMNS:
            raise ValueError("its width is out of range")

    @property
    def n_input_columns(self) -> int:
        return len(self.columns)

    @cached_property
    def feature_names(self) -> list[str]:
        """One name for each encoded column."""
        return [
            f"{column.name}[{i}]" if column.kind == "list" else column.name
            for column in self.used
            for i in range(column.width)
        ]

    @cached_property
    def level_counts(self) -> tuple[int, ...]:
        """For each encoded column, its number of levels; 0 for a number.

        A text's further views get `VIEW`. They are left out of every representation.
        """
        counts = [len(column.levels) for column in self.used for _ in range(column.width)]
        for column, span in self.vector_spans:
            counts[span.stop : span.start + column.width] = [VIEW] * (column.width - len(span))
        return tuple(counts)

    @cached_property
    def vector_spans(self) -> list[tuple[Column, range]]:
        """Each text or image column, and where its vector is among the encoded columns."""
        starts = accumulate((column.width for column in self.used), initial=0)
        pairs = zip(self.used, starts, strict=False)
        return [(c, range(start, start + c.encoder.length)) for c, start in pairs if c.encoder]

    @cached_property
    def view_spans(self) -> list[list[range]]:
        """For each text or image column: where its vector is, and then its further views."""
        return [
            [range(*ends) for ends in pairwise(accumulate(c.encoder.widths, initial=span.start))]
            for c, span in self.vector_spans
            if c.encoder
        ]

    @cached_property
    def in_vector(self) -> Array:
        """For each encoded column, whether an encoder made it. Alone, it then means nothing."""
        made = [column.encoder is not None for column in self.used]
        return np.repeat(made, [column.width for column in self.used])

    @cached_property
    def n_hints(self) -> int:
        return sum(column.is_hint for column in self.columns)

    def without_hints(self, rows: Array) -> Array:
        """Of encoded rows. A row is the same one whatever its hints say."""
        return rows[:, : -self.n_hints] if self.n_hints else rows

    @property
    def n_features(self) -> int:
        """As a user counts them: a text or a picture is one."""
        return sum(1 if column.encoder else column.width for column in self.columns)

    def with_encoders(self, names: Any) -> "Schema":
        """With its encoders found under these names, or in these folders."""
        moved = relocated([column.encoder for column in self.columns if column.encoder], names)
        columns = (
            msgspec.structs.replace(c, encoder=moved[c.encoder]) if c.encoder in moved else c
            for c in self.columns
        )
        return replace(self, columns=tuple(columns))

    def encode(self, X: Any, unknown: Counter[tuple[str, str]] | None = None) -> Array:
        """The table as a float matrix of shape (n, len(feature_names)).

        A float32 or float64 array of plain numbers is returned as it is, so do not write to the
        result. Other tables become float32 where that loses nothing, and float64 otherwise.
        `unknown` counts the cells of each column and level that training did not have.
        """
        if isinstance(X, Batches):
            return self._encode_batches(X)
        if type(X) is np.ndarray and (plain := self._encode_plain(X)) is not None:
            return plain
        if getattr(X, "ndim", 2) == 1 and hasattr(X, "iloc") and self._used_names[0] in X.index:
            X = [X.to_dict()]  # One row of a pandas frame.
        frame = as_frame(X)
        positions = self._locate(frame)
        if self._all_numbers and all(map(frame.is_numeric, positions)):
            matrix = frame.numbers(positions)
            if not (isinstance(X, np.ndarray) and X.dtype in (np.float32, np.float64)):
                matrix = _narrowed(matrix)
        else:
            matrix = self._encode_columns(frame, positions, unknown)
        self._refuse_infinity(matrix)
        return matrix

    def encode_rows(self, X: Any, rows: Array) -> Array:
        """`encode(X)[rows]`, for sorted `rows`, without the work of encoding the others."""
        parts, start = [np.empty((0, len(self.feature_names)), np.float32)], 0
        for frame in map(as_frame, X.read() if isinstance(X, Batches) else [X]):
            own = rows[(rows >= start) & (rows < start + len(frame))]
            try:
                parts.append(self.encode(SomeRows(frame, own - start)))
            except CellError as error:
                moved = type(error)(error.column, int(own[error.row]), error.problem)
                raise moved.at(X.place(moved.row)) if isinstance(X, Batches) else moved from None
            start += len(frame)
        return np.concatenate(parts)

    def encode_sparse(self, X: Any) -> Any:
        """The values of `encode`, for a sparse `X`, as a CSR array that may share its memory."""
        from scipy import sparse

        frame = as_frame(X)
        positions = self._locate(frame)
        if not self._all_numbers:
            return sparse.csr_array(self.encode(X))
        matrix = sparse.csr_array(frame.data)
        if len(positions) < frame.shape[1]:
            matrix = matrix[:, positions]
        if matrix.dtype not in (np.float32, np.float64):
            matrix = matrix.astype(_narrowed(matrix.data).dtype)
        for at in np.flatnonzero(np.isinf(matrix.data))[:1]:
            row = int(np.searchsorted(matrix.indptr, at, "right")) - 1
            raise CellError(self.feature_names[matrix.indices[at]], row, _INFINITE)
        return matrix

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`."""
        return dict(msgspec.to_builtins(self))

    @classmethod
    def from_json(cls, data: Any) -> "Schema":
        """The inverse of `to_json`. Trusts nothing in `data`."""
        try:
            return msgspec.convert(data, cls)
        except msgspec.ValidationError as error:
            problem = f"The model's description of its columns is damaged: {error}."
            raise InputError(problem) from None

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def used(self) -> tuple[Column, ...]:
        """The columns that are encoded, in that order."""
        return tuple(self.columns[position] for position in self._used_positions)

    @cached_property
    def _all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.used)

    @cached_property
    def _used_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.used)

    @cached_property
    def _used_positions(self) -> Array:
        positions = [at for at, column in enumerate(self.columns) if column.width]
        return np.array(sorted(positions, key=lambda at: self.columns[at].is_hint))

    def _encode_plain(self, X: Array) -> Array | None:
        """A short cut for an array that needs no reading, since one row is a common call."""
        if X.shape[1:] != (len(self.columns),) or X.dtype not in (np.float64, np.float32, object):
            return None
        if self._all_numbers and X.dtype != object:
            matrix = X if len(self.used) == X.shape[1] else X[:, self._used_positions]
        elif len(X) == 1:
            cells = list(map(Column.encode_plain, self.used, X[0, self._used_positions].tolist()))
            if None in cells:
                return None
            matrix = np.array([cells], float)
        else:
            return None
        self._refuse_infinity(matrix)
        return matrix

    def _locate(self, frame: Frame) -> Sequence[int]:
        """Where each used column is in the frame: `_ABSENT` for hints that it lacks."""
        names, used, no_hints = frame.names, self._used_names, [_ABSENT] * self.n_hints
        n_needed = len(used) - self.n_hints
        if names == used:
            return range(len(used))
        if names == used[:n_needed] or (frame.is_bare and n_needed <= 1):
            return [*range(n_needed), *no_hints]
        if self.named and names is not None and names != self._names:
            found = match_names(used, names)
            missing = [name for name, i in zip(used[:n_needed], found, strict=False) if i is None]
            if not missing:
                return [_ABSENT if i is None else i for i in found]
            # pandas numbers the columns of a bare array, which names nothing.
            if len(missing) < n_needed or names != tuple(map(str, range(len(names)))):
                raise missing_columns("The table", missing)
        if no_hints and frame.shape[1] == len(self.columns) - self.n_hints:
            widths = [column.width for column in self.columns if not column.is_hint]
            return [*np.flatnonzero(widths).tolist(), *no_hints]
        if frame.shape[1] != len(self.columns):
            raise InputError(
                f"X has {frame.shape[1]} features, but blindfit is expecting {len(self.columns)} "
                "features as input. Give the training columns, in the same order."
            )
        return list(self._used_positions.tolist())

    def _encode_columns(
        self, frame: Frame, positions: Sequence[int], unknown: Counter[tuple[str, str]] | None
    ) -> Array:
        used, starts = self.used, np.cumsum([0] + [column.width for column in self.used])
        numeric = [position != _ABSENT and frame.is_numeric(position) for position in positions]
        plain = [k for k, column in enumerate(used) if column.kind == "number" and numeric[k]]
        others = sorted(set(range(len(used))).difference(plain))
        parts: list[tuple[Any, Array]] = []
        if plain:
            parts.append((starts[plain], frame.numbers([positions[k] for k in plain])))
        blank = np.full(len(frame) * bool(self.n_hints), None)
        cells = {
            used[k].name: blank if positions[k] == _ABSENT else frame.cells(positions[k])
            for k in others
        }
        valued = {c.name: cells[c.name] for c in used if c.name in cells and not c.is_verbatim}
        parsed_columns = read_objects(valued, self.roles)
        for k in others:
            name, parsed = used[k].name, parsed_columns.get(used[k].name)
            if parsed and self.vector_spans and used[k].kind != "list":
                # Beside a text or a picture, a word such as "Suppl 1" is not worth a refusal.
                if unknown is not None:
                    unknown.update((name, word) for word in parsed.text.gather(parsed.words))
                parsed = replace(parsed, words=parsed.words[:0])
            values = used[k].encode(cells[name], parsed, unknown)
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
            if np.count_nonzero(infinite):
                row, column = np.argwhere(infinite)[0]
                raise CellError(self.feature_names[column], start + int(row), _INFINITE)


def missing_columns(place: str, missing: Sequence[str], hint: str = "") -> InputError:
    more = f" and {len(missing) - 3:,} more" if len(missing) > 3 else ""
    return InputError(
        f"{place} lacks training column {', '.join(map(repr, missing[:3]))}{more}. "
        + (hint.strip() or "Add each one, with empty cells where its values are unknown.")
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
