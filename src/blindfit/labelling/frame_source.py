"""A table in memory, to be labelled as a file is."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.table import FrameTable, ReadOptions, Request
from blindfit.labelling.source import Source
from blindfit.model.suggestion import encoded_rows
from blindfit.tables.cells import is_missing
from blindfit.tables.frames import Frame, SparseFrame, as_frame
from blindfit.tables.roles import Roles
from blindfit.tables.schema import match_names
from blindfit.tables.tags import other_tags, tags_in
from blindfit.tables.targets import Task

_REQUEST = Request("X", ReadOptions(), ())


class FrameSource(Source):
    """`target` is the name that the labels file has for its labels, if there is such a file."""

    def __init__(
        self, X: Any, encoders: Mapping[Any, Any] | None, target: str | None, hints: Any = None
    ) -> None:
        frame = as_frame(X)
        if not len(frame):
            raise InputError("X has no rows to label.")
        self.X, self.encoders = X, encoders
        self.values: dict[str, Any] = {}  # each class by its name, as the caller gave it
        self._schema, self._rows, notices = encoded_rows(frame, None, encoders, hints)
        names = [column.name for column in self._schema.columns]
        if target is not None and match_names([target], names)[0] is not None:
            raise InputError(
                f"The labels file holds labels for {target!r}, which is also a column of X. Leave "
                "that column out of X, and give its labels to `label`."
            )
        target = target or "label"
        while match_names([target], names)[0] is not None:
            target += "s"
        kinds = {c.name: c.encoder.kind for c in self._schema.columns if c.encoder}
        text, image = (tuple(n for n in kinds if kinds[n] == kind) for kind in ("text", "image"))
        table: FrameTable
        if isinstance(frame, SparseFrame):
            table = _SparseTable(frame)
        else:
            table = FrameTable(_REQUEST, _columns(frame, names))
        roles = table.adopt(
            Roles(target=target, text=text, image=image, hints=self._schema.roles.hints)
        )
        table.notices += notices
        super().__init__(table, roles, pl.DataFrame(table.columns))

    def encode(self) -> None:
        self._take(self._schema, self._rows)
        del self._rows
        self.map_rows()

    def y(self, labels: Mapping[int, str], task: Task) -> Array:
        """For `fit`: None, or among amounts NaN, where a row has no label."""
        if task == "tags":
            rows = [tags_in(labels[r]) if r in labels else None for r in range(self.table.n_rows)]
            tags = self.meant(other_tags(rows, ()))
            return np.fromiter((row and [tags[name] for name in row] for row in rows), object)
        is_number, texts = task == "regression", list(labels.values())
        meant = {t: float(t) for t in texts} if is_number else self.meant(list(set(texts)))
        y = np.full(self.table.n_rows, np.nan if is_number else None)
        y[list(labels)] = [meant[text] for text in texts]
        return y

    def meant(self, names: list[str]) -> dict[str, Any]:
        """Each class as the caller gives it. One that came from the file is of the same kind."""
        known = [self.values[name] for name in names if name in self.values]
        if len(known) == len(names) and len({isinstance(v, str) for v in known}) < 2:
            return dict(zip(names, known, strict=True))
        if not any(isinstance(value, str) for value in known):
            if set(names) <= {"true", "false"}:
                return {name: name == "true" for name in names}
            if all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names):
                return {name: int(name) for name in names}
        return {name: name for name in names}


class _SparseTable(FrameTable):
    """Its rows have nothing to show but their numbers."""

    is_sparse = True

    def __init__(self, frame: SparseFrame) -> None:
        super().__init__(_REQUEST, [pl.Series("number", np.arange(1, len(frame) + 1))])
        self._matrix = frame.matrix

    def matrix(self, columns: Sequence[str]) -> Any:
        return self._matrix


def _columns(frame: Frame, names: list[str]) -> list[pl.Series]:
    if isinstance(frame.data, pl.DataFrame):
        return frame.data.get_columns()
    frame.typed = {}  # A row's key comes from its cells as they were given.
    return [_series(name, frame.cells(at)) for at, name in enumerate(names)]


def _series(name: str, cells: Array) -> pl.Series:
    if cells.dtype.kind in "biuf":
        return pl.Series(name, cells.astype(np.float32) if cells.dtype == np.float16 else cells)
    if any(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        lists = [np.asarray(cell).tolist() if np.ndim(cell) else None for cell in cells]
        return pl.Series(name, lists, strict=False)
    if cells.dtype.kind == "M":
        return pl.Series(name, np.datetime_as_string(cells, "auto")).replace("NaT", None)
    return pl.Series(name, [None if is_missing(c) else str(c) for c in cells], pl.String)
