"""Files that hold a matrix, dense or sparse: NumPy's, MATLAB's and libsvm's."""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from blindfit.errors import InputError
from blindfit.io.table import FileTable, Request, batch_rows, numbered_names
from blindfit.tables.limits import check_width


class MatrixTable(FileTable):
    can_transpose, has_header = True, False

    def __init__(self, request: Request, array: Any, detail: str = "") -> None:
        if array.ndim not in (1, 2) or array.dtype.kind not in "biufUS" or 0 in array.shape:
            raise InputError(
                f"{request.name} holds {array.dtype} in shape {array.shape}. Save real numbers or "
                "text, with one row for each sample."
            )
        self.is_sparse = hasattr(array, "tocsr")
        array = (
            array[:, None] if array.ndim == 1 else array.T if request.options.transpose else array
        )
        self.array = array.tocsr() if self.is_sparse else array
        check_width(array.shape[1], request.name)
        detail = detail or f"{'sparse ' * self.is_sparse}{array.dtype.name} array"
        super().__init__(request, numbered_names(array.shape[1]), array.shape[0], detail)

    def matrix(self, columns: Sequence[str]) -> Any:
        if self.is_sparse:
            matrix = self.array[:, self.positions(columns)].astype(float)
            matrix.data = self._blanked(pl.Series(matrix.data)).to_numpy(writable=True)
            return matrix
        is_whole = isinstance(self.array, np.ndarray) and list(columns) == self.names
        return self.array if is_whole and not self.options.na else None

    def _batches(self, positions: list[int]) -> Iterator[Sequence[pl.Series]]:
        dtype = self.array.dtype.newbyteorder("=")
        dtype = np.dtype({"e": "f", "g": "d", "S": "U"}.get(dtype.char, dtype))
        step = batch_rows(len(positions))
        for start in range(0, self.n_rows, step):
            block = self.array[start : start + step, positions]
            block = (block if isinstance(block, np.ndarray) else block.toarray()).astype(
                dtype, copy=False
            )
            yield list(map(pl.Series, np.ascontiguousarray(block.T)))


def read_npy(path: Path, request: Request) -> FileTable:
    return MatrixTable(request, np.load(path, mmap_mode="r", allow_pickle=False))


def read_sparse_npz(path: Path, request: Request) -> FileTable:
    from scipy.sparse import load_npz

    matrix = load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return MatrixTable(request, matrix)


def read_mat(path: Path, request: Request) -> FileTable:
    from scipy.io import loadmat, whosmat

    name = request.choose([found[0] for found in whosmat(path, appendmat=False)], "array")
    return MatrixTable(request, loadmat(path, appendmat=False, variable_names=[name])[name])


def is_libsvm(opening: str) -> bool:
    """Whether each line's later cells are like 3:0.5, and are not all times of day."""
    lines = opening.split("\n")[:50]
    cells = " ".join([c for line in lines for c in line.partition("#")[0].split()[1:]][:1000]) + " "
    is_times = re.fullmatch(r"(\d\d?:[0-5]\d )+", cells)
    return not is_times and bool(re.fullmatch(r"((qid|\d+):[-+.\deE]+ )+", cells))


def read_libsvm(text: IO[str], request: Request) -> FileTable:
    """Its columns are "label", and each feature under its index."""
    from scipy import sparse
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(BytesIO(text.read().encode()), zero_based=True)
    # Features that are zero in every row of this file are not written in it.
    indices = [int(name) for name in request.expected if name.isdecimal()]
    first = 0 if 0 in indices or 0 in X.indices else 1
    width = max([X.shape[1] - 1, *indices]) + 1
    check_width(width - first, request.name)
    X.resize(len(y), width)
    table = MatrixTable(request, sparse.hstack([y[:, None], X[:, first:]], "csr"), "libsvm")
    table.names = ["label", *map(str, range(first, width))]
    table.has_header, table.target = True, "label"
    return table
