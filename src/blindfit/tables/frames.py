"""One view over NumPy arrays, lists, sparse matrices, and pandas and polars frames."""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.limits import check_memory, check_width

_COMPLEX = "Complex data not supported: give the real and imaginary parts as two columns."


@dataclass(frozen=True)
class Batches:
    """A table too large to hold at once: `read()` yields its `n_rows` rows as frames."""

    n_rows: int
    read: Callable[[], Iterator[Any]]
    place: Callable[[int], str] = "Row {}".format  # where a user finds a row

    def __len__(self) -> int:
        return self.n_rows


class Frame(ABC):
    """Columns by position. `names` is None where the source has none."""

    names: tuple[str, ...] | None
    shape: tuple[int, int]

    @abstractmethod
    def numbers(self, positions: Sequence[int]) -> Array | None:
        """These columns as one numeric matrix, or None unless all have a numeric type."""

    @abstractmethod
    def cells(self, position: int) -> Array:
        """One column: numeric, datetime64, or objects. Fixed-length lists come as a matrix."""

    def is_declared_category(self, position: int) -> bool:
        return False


def as_frame(X: Any) -> Frame:
    # A library that has not been imported cannot have made X.
    pandas, polars, sparse = (sys.modules.get(n) for n in ("pandas", "polars", "scipy.sparse"))
    frame: Frame
    if isinstance(X, np.ndarray):
        frame = _ArrayFrame(X)
    elif pandas and isinstance(X, pandas.DataFrame):
        frame = _PandasFrame(X)
    elif polars and isinstance(X, polars.DataFrame | polars.LazyFrame):
        frame = _PolarsFrame(X.collect() if isinstance(X, polars.LazyFrame) else X)
    elif sparse and sparse.issparse(X):
        frame = SparseFrame(X)
    else:
        frame = _ArrayFrame(_to_array(X))
    if frame.shape[1] == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required. "
            "Give at least one column."
        )
    check_width(frame.shape[1], "X")
    return frame


def refuse_repeated_names(names: Sequence[str], place: str) -> None:
    if len(set(names)) < len(names):
        name = next(name for name, count in Counter(names).items() if count > 1)
        first, second = [i + 1 for i, other in enumerate(names) if other == name][:2]
        raise InputError(
            f"{place} has two columns named {name!r} (columns {first} and {second}). "
            "Rename or remove one."
        )


def _to_array(X: Any) -> Array:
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


def _is_everything(positions: Sequence[int], n_columns: int) -> bool:
    return isinstance(positions, range) and positions == range(n_columns)


class _ArrayFrame(Frame):
    def __init__(self, array: Array) -> None:
        if array.ndim != 2:
            raise InputError(
                f"X must be a table of rows and columns, but its shape is {array.shape}. Reshape "
                "your data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
            )
        if array.dtype.kind == "c":
            raise InputError(_COMPLEX)
        if isinstance(array, np.ma.MaskedArray):
            array = np.ma.filled(
                array.astype(float if array.dtype.kind in "biuf" else object), np.nan
            )
        self.array = np.asarray(array)
        self.names, self.shape = None, (array.shape[0], array.shape[1])

    def numbers(self, positions: Sequence[int]) -> Array | None:
        if self.array.dtype.kind not in "biuf":
            return None
        return self.array if _is_everything(positions, self.shape[1]) else self.array[:, positions]

    def cells(self, position: int) -> Array:
        return self.array[:, position]


class SparseFrame(Frame):
    def __init__(self, matrix: Any) -> None:
        if matrix.ndim != 2 or matrix.dtype.kind == "c":
            _ArrayFrame(np.empty((0,) * matrix.ndim, matrix.dtype))
        self.matrix, self.names, self.shape = matrix, None, matrix.shape

    def numbers(self, positions: Sequence[int]) -> Array:
        n_bytes = 2 * self.shape[0] * len(positions) * max(self.matrix.dtype.itemsize, 4)
        check_memory(n_bytes, f"A sparse matrix of shape {self.shape}, made dense,")
        return np.asarray(self.matrix.tocsr()[:, positions].toarray())

    def cells(self, position: int) -> Array:
        return self.numbers([position])[:, 0]


class _PandasFrame(Frame):
    def __init__(self, frame: Any) -> None:
        self.frame, self.shape = frame, frame.shape
        self.names = tuple(map(str, frame.columns.tolist()))
        refuse_repeated_names(self.names, "X")
        self.dtypes = frame.dtypes.tolist()

    def numbers(self, positions: Sequence[int]) -> Array | None:
        whole = _is_everything(positions, self.shape[1])
        dtypes = set(self.dtypes if whole else [self.dtypes[i] for i in positions])
        if any(dtype.kind not in "biuf" for dtype in dtypes):
            return None
        frame = self.frame if whole else self.frame.iloc[:, list(positions)]
        if all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return np.asarray(frame.to_numpy(dtype=np.result_type(np.float32, *dtypes)))
        return np.asarray(frame.to_numpy(dtype=np.float64, na_value=np.nan))

    def cells(self, position: int) -> Array:
        column, dtype = self.frame.iloc[:, position], self.dtypes[position]
        if dtype.kind == "c":
            raise InputError(f"Column {column.name!r}: {_COMPLEX}")
        if isinstance(dtype, np.dtype):
            return np.asarray(column.to_numpy())
        if dtype.kind == "f":
            return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
        return np.asarray(column.array.astype(object))

    def is_declared_category(self, position: int) -> bool:
        name = str(self.dtypes[position])
        return name == "category" or name.startswith("dictionary<")


class _PolarsFrame(Frame):
    def __init__(self, frame: Any) -> None:
        import polars as pl

        self.frame, self.shape = frame, frame.shape
        self.names = tuple(frame.columns)
        self.dtypes = frame.dtypes
        self.plain = {pl.Float32, pl.Float64, pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64}
        self.plain |= {pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}

    def numbers(self, positions: Sequence[int]) -> Array | None:
        import polars as pl

        whole = _is_everything(positions, self.shape[1])
        dtypes = set(map(type, self.dtypes if whole else [self.dtypes[i] for i in positions]))
        if not dtypes <= self.plain:
            return None
        frame = self.frame if whole else pl.DataFrame(map(self.frame.to_series, positions))
        if pl.Boolean in dtypes:
            frame = frame.cast({pl.Boolean: pl.Float32})
        return np.asarray(frame.to_numpy())

    def cells(self, position: int) -> Array:
        import polars as pl

        column = self.frame.to_series(position)
        if isinstance(column.dtype, pl.List | pl.Array) and not column.null_count():
            lengths = column.list.len() if column.dtype == pl.List else None
            if lengths is not None and lengths.n_unique() == 1 and lengths[0]:
                column = column.list.to_array(lengths[0])
        elif column.dtype == pl.Array:
            column = column.arr.to_list()
        elif column.dtype == pl.Struct or (column.dtype.is_integer() and column.null_count()):
            return np.fromiter(column.to_list(), dtype=object, count=len(column))
        return np.asarray(column.to_numpy())

    def is_declared_category(self, position: int) -> bool:
        return type(self.dtypes[position]).__name__ in ("Categorical", "Enum")
