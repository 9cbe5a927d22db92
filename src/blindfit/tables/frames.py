"""One view over NumPy arrays, lists, tensors, sparse matrices and any kind of data frame."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.cells import is_missing
from blindfit.tables.limits import check_memory, check_width
from blindfit.tables.roles import Roles

COMPLEX = "Complex data not supported: give the real and imaginary parts as two columns."
# Types that become a matrix of numbers without loss, as polars and as NumPy name them.
_PLAIN: set[type] = {type(np.dtype(code)) for code in "fdbhilqBHI"} | {pl.Float32, pl.Float64}
_PLAIN |= {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32}


@dataclass(frozen=True)
class Batches:
    """A table too large to hold at once: `read()` yields its `n_rows` rows as frames."""

    n_rows: int
    read: Callable[[], Iterator[Any]]
    place: Callable[[int], str] = "Row {}".format  # where a user finds a row

    def __len__(self) -> int:
        return self.n_rows


class Frame:
    """An array's columns by position. `fit` takes a frame as `X`, and keeps what it says."""

    def __init__(self, data: Any, names: tuple[str, ...] | None = None) -> None:
        self.data, self.names, self.shape = data, names, tuple(data.shape)
        self.named = names is not None  # whether later tables are to be matched by these names
        self.is_bare = False  # texts that came as a list or a series, not as a table
        self.roles = Roles()
        self.ids: Array | None = None  # the cells of the column that `roles` names as the id
        self.version = 2  # of the rules that type it; a stored study keeps its own
        self.typed: dict[int, Array] = {}  # cells as `infer_schema` read them, to read them once

    def __len__(self) -> int:
        return int(self.shape[0])

    def is_numeric(self, position: int) -> bool:
        return self.data.dtype.kind in "biuf"

    def is_declared_category(self, position: int) -> bool:
        return False

    def numbers(self, positions: Sequence[int]) -> Array:
        """Columns that `is_numeric`, as one matrix."""
        whole = list(positions) == list(range(self.shape[1]))
        return np.asarray(self.data if whole else self.data[:, list(positions)])

    def cells(self, position: int) -> Array:
        """One column: numeric, datetime64, or objects. Fixed-length lists come as a matrix."""
        return self.typed[position] if position in self.typed else self._cells(position)

    def _cells(self, position: int) -> Array:
        return np.asarray(self.data[:, position])


class SomeRows(Frame):
    """Those of a frame at `rows`."""

    def __init__(self, whole: Frame, rows: Array) -> None:
        vars(self).update(vars(whole))
        self._whole, self._rows, self.shape = whole, rows, (len(rows), whole.shape[1])

    def is_numeric(self, position: int) -> bool:
        return self._whole.is_numeric(position)

    def numbers(self, positions: Sequence[int]) -> Array:
        return np.asarray(self._whole.numbers(positions)[self._rows])

    def cells(self, position: int) -> Array:
        return np.asarray(self._whole.cells(position)[self._rows])


class SparseFrame(Frame):
    @cached_property
    def matrix(self) -> Any:
        return self.data.tocsr()

    def numbers(self, positions: Sequence[int]) -> Array:
        n_bytes = 2 * self.shape[0] * len(positions) * max(self.data.dtype.itemsize, 4)
        check_memory(n_bytes, f"A sparse matrix of shape {self.shape}, made dense,")
        return np.asarray(self.matrix[:, positions].toarray())

    def _cells(self, position: int) -> Array:
        return self.numbers([position])[:, 0]


class _DataFrame(Frame):
    """Of pandas or polars, which are indexed alike. narwhals would triple the time for one row."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame, tuple(map(str, np.asarray(frame.columns, object))))
        refuse_repeated_names(self.names or (), "X")
        self.types, self.indexed = list(map(type, frame.dtypes)), getattr(frame, "iloc", frame)

    def is_numeric(self, position: int) -> bool:
        return self.types[position] in _PLAIN

    def is_declared_category(self, position: int) -> bool:
        return self.types[position].__name__ in ("Categorical", "CategoricalDtype", "Enum")

    def numbers(self, positions: Sequence[int]) -> Array:
        whole = list(positions) == list(range(self.shape[1]))
        return np.asarray((self.data if whole else self.indexed[:, list(positions)]).to_numpy())

    def _cells(self, position: int) -> Array:
        return cells_of(self.indexed[:, position])


def cells_of(series: Any) -> Array:
    """A pandas or polars series, as `Frame.cells` gives it."""
    if getattr(series.dtype, "kind", None) == "O":
        return np.asarray(series.to_numpy(object))
    if isinstance(series.dtype, pl.List | pl.Array):
        lists = series.cast(pl.List(series.dtype.inner))
        is_even = not lists.null_count() and lists.list.len().n_unique() == 1 and len(lists[0])
        return np.asarray((lists.list.to_array(len(lists[0])) if is_even else lists).to_numpy())
    column = nw.from_native(series, series_only=True)
    dtype = column.dtype
    # Beside a missing value, NumPy would round large whole numbers and lose booleans.
    is_whole = (dtype.is_integer() or dtype == nw.Boolean) and not column.null_count()
    is_whole = is_whole and dtype not in (nw.Int128, nw.UInt128)
    if is_whole or dtype.is_float() or dtype in (nw.Datetime, nw.Duration, nw.Date):
        return np.asarray(column.to_numpy())
    return np.fromiter(column.to_list(), object, len(column))


def as_frame(X: Any) -> Frame:
    if isinstance(X, Frame):
        return X
    frame: Frame
    if isinstance(X, Mapping) and not hasattr(X, "tocsr"):
        X = _of_records(X if all(map(_is_column, X.values())) else [X])
    elif isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        X = _of_records(X)
    if isinstance(X, pl.DataFrame) or nw.dependencies.is_pandas_dataframe(X):
        frame = _DataFrame(X)
    elif isinstance(other := nw.from_native(X, pass_through=True), nw.DataFrame | nw.LazyFrame):
        frame = _DataFrame(
            (other.collect() if isinstance(other, nw.LazyFrame) else other).to_polars()
        )
    elif hasattr(X, "tocsr"):
        frame = SparseFrame(_checked(X))
    else:
        array, name = to_array(X), getattr(X, "name", None)
        is_bare = array.ndim < 2 and array.dtype.kind in "OT" and _are_texts(array.ravel())
        names = (name,) if is_bare and name and isinstance(name, str) else None
        frame = Frame(array.astype(object).reshape(-1, 1) if is_bare else _checked(array), names)
        frame.is_bare = is_bare
    if frame.shape[1] == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required. "
            "Give at least one column."
        )
    check_width(frame.shape[1], "X")
    return frame


def _is_column(cells: Any) -> bool:
    return isinstance(cells, Sized) and not isinstance(cells, str | bytes)


def _of_records(X: Any) -> Any:
    import pandas as pd

    try:
        return pd.DataFrame(dict(X) if isinstance(X, Mapping) else list(X))
    except ValueError as error:
        raise InputError(f"X is not a table ({error}). Give each column one cell a row.") from None


def _are_texts(cells: Array) -> bool:
    return len(cells) > 0 and all(isinstance(c, str | PathLike) or is_missing(c) for c in cells)


def refuse_repeated_names(names: Sequence[str], place: str, hint: str = "") -> None:
    if len(set(names)) < len(names):
        name = next(name for name, count in Counter(names).items() if count > 1)
        first, second = [i + 1 for i, other in enumerate(names) if other == name][:2]
        raise InputError(
            f"{place} has two columns named {name!r} (columns {first} and {second}). "
            f"Rename or remove one.{hint}"
        )


def to_array(X: Any) -> Array:
    if hasattr(X, "requires_grad"):
        X = X.detach().cpu().to_dense()
        X = X.float() if X.is_floating_point() and X.element_size() < 4 else X
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    try:
        array = np.asarray(X)
    except ValueError:
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in X]
        row = next((i for i, length in enumerate(lengths) if length != lengths[0]), None)
        if row is None:
            raise InputError("X has lists inside its rows. Pass a data frame.") from None
        raise InputError(
            f"Row {row} of X has {lengths[row]} values and row 0 has {lengths[0]}. "
            "Give every row the same length, with NaN for a missing value."
        ) from None
    # NumPy would turn the numbers and NaNs that stand beside words into text.
    return np.asarray(X, dtype=object) if array.dtype.kind in "US" else array


def _checked(array: Any) -> Any:
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but its shape is {array.shape}. Reshape "
            "your data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    if array.dtype.kind == "c":
        raise InputError(COMPLEX)
    return array
