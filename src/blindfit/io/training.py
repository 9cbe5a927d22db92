"""The files and roles of a command line, as the arguments of `fit`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io import targets
from blindfit.io.label_files import Address, join_labels, label_column, open_labels
from blindfit.io.matching import open_like
from blindfit.io.reading import open_table
from blindfit.io.roles import Columns, assign_roles
from blindfit.io.table import ReadOptions, Table, stacked
from blindfit.io.targets import Label, Task
from blindfit.tables.cells import CellError
from blindfit.tables.frames import Batches, Frame, as_frame, cells_of
from blindfit.tables.roles import Roles
from blindfit.tables.schema import missing_columns


@dataclass
class Training:
    """`X` holds the training files' rows, then any unlabelled rows that a label file labels."""

    X: Frame
    y: Array
    task: Task
    task_reason: str
    sample_weight: Array | None
    groups: Array | None
    columns: Columns
    text: set[str]  # the features that other files, too, give as they spell them
    tables: list[Table]  # the training files, then the unlabelled files
    n_training: int
    addresses: list[Address]  # of the rows of `X`
    other_tables: list[Table] = field(default_factory=list)
    own_notices: list[str] = field(default_factory=list)

    @property
    def notices(self) -> list[str]:
        tables = [*self.tables, *self.other_tables]
        return [*(notice for table in tables for notice in table.notices), *self.own_notices]

    @property
    def X_unlabeled(self) -> Any:
        taken = [(i - self.n_training, row) for i, row in self.addresses if i >= self.n_training]
        return self._rows(self.tables[self.n_training :], taken)

    def rows_of(self, sources: Sequence[str]) -> Any:
        """More files of unlabelled rows, as `fit` takes them."""
        tables = [_open_beside(self.tables[0], source, self.columns) for source in sources]
        self.other_tables += tables
        return self._rows(tables, [])

    def validation(self, source: str) -> tuple[pl.DataFrame, Array]:
        """The labelled rows of one more file."""
        table = _open_beside(self.tables[0], source, self.columns)
        self.other_tables.append(table)
        labels = targets.read_labels(table, table.find(str(self.columns.roles.target), "--target"))
        X = table.read(_available(table, self.columns.features), text=self.text)
        kept = [label is not None for label in labels]
        return X.filter(pl.Series(kept)), targets.as_target(labels, self.task)[kept]

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Restate errors about cells of `X` in terms of the files."""
        try:
            yield
        except CellError as error:
            index, row = self.addresses[error.row]
            roles = self.columns.roles
            names = {"sample_weight": roles.weight, "groups": roles.group, "y": roles.target}
            if error.column not in self.columns.features:
                error.column = names.get(error.column) or error.column
            raise error.at(self.tables[index].place(row)) from None

    def _rows(self, tables: list[Table], taken: list[Address]) -> Any:
        if not tables:
            return None
        features = self.columns.features
        if len(tables) == 1 and not taken and (matrix := tables[0].matrix(features)) is not None:
            return matrix
        keep = [np.ones(table.n_rows, bool) for table in tables]
        for index, row in taken:
            keep[index][row] = False

        def read() -> Iterator[pl.DataFrame]:
            for table, mask in zip(tables, keep, strict=True):
                start = 0
                for batch in table.batches(_available(table, features), text=self.text):
                    kept, start = mask[start : start + len(batch)], start + len(batch)
                    yield batch if kept.all() else batch.filter(pl.Series(kept))

        def place(row: int) -> str:
            for table, mask in zip(tables, keep, strict=True):
                if row < mask.sum():
                    return table.place(int(np.flatnonzero(mask)[row]))
                row -= int(mask.sum())
            return tables[-1].name

        return Batches(sum(int(mask.sum()) for mask in keep), read, place)


def load_training(
    sources: str | Sequence[str],
    options: ReadOptions,
    roles: Roles,
    *,
    categorical: Sequence[str] = (),
    unlabeled: Sequence[str] = (),
    label_files: Sequence[str] = (),
    task: Task | None = None,
) -> Training:
    """The first of `sources` sets the columns, and the rows of the others are stacked below."""
    first, *more = [sources] if isinstance(sources, str) else sources
    expected = [name for name in (roles.target, roles.id, roles.weight, roles.group) if name]
    train = open_table(first, options, expected)
    files = [open_labels(source, options, expected) for source in label_files]
    if not (roles.target or train.target or files):
        raise InputError(
            f"Nothing says what to predict. Name a column of {train.name} with --target, or give "
            "a file of labels with --labels."
        )
    file_columns = [label_column(file, roles.target, roles.id) for file in files]
    name = roles.target or train.target or (file_columns[0] if files[0].has_header else "label")
    name = (train.get(name) if files else train.find(name, "--target")) or name
    columns = assign_roles(train, structs.replace(roles, target=name), categorical)
    roles = columns.roles
    extras = list(dict.fromkeys(filter(None, [roles.weight, roles.group])))
    text = {*columns.categorical, *filter(None, [roles.group])}
    features = [] if train.is_sparse and not options.na else columns.features
    frames = [train.read([*features, *extras], text=text)] if features or extras else []
    text |= {c.name for frame in frames for c in frame if _holds_words(c)}
    columns = columns.with_habits_of(train)
    tables = [train, *(_open_beside(train, other, columns) for other in [*more, *unlabeled])]

    labels: dict[Address, Label] = {}
    for index, table in enumerate(training := tables[: 1 + len(more)]):
        column = table.get(name) if files else table.find(name, "--target")
        own = targets.read_labels(table, column) if column else []
        labels |= {(index, row): label for row, label in enumerate(own) if label}
    for file, column in zip(files, file_columns, strict=True):
        join_labels(labels, file, column, tables, len(training), roles.id)
    if not labels:
        places = " or ".join(table.name for table in [*training, *files])
        raise InputError(f"No row of {places} has a label in {name!r}. Label a few dozen rows.")
    rows = {index: np.arange(table.n_rows) for index, table in enumerate(training)}
    for index in sorted({index for index, _ in labels} - set(rows)):
        rows[index] = np.array(sorted(row for other, row in labels if other == index))
    for index in list(rows)[1:] if frames else ():
        frames += _picked(tables[index], rows[index], frames[0].columns, text)
    whole = (
        stacked(frames, " and ".join(tables[i].name for i in rows)) if frames else pl.DataFrame()
    )
    X = as_frame(whole[:, : len(features)] if features else _sparse(tables, rows, columns.features))
    X.names, X.named, X.roles = tuple(columns.features), train.has_header, columns.roles

    reason = "as asked"
    if task is None:
        task, reason = targets.choose_task(list(labels.values()))
    addresses = [(index, row) for index in rows for row in rows[index].tolist()]
    y = targets.as_target([labels.get(address) for address in addresses], task)
    weights, groups = (
        cells_of(whole[role]) if role else None for role in (roles.weight, roles.group)
    )
    notices = [*columns.notices, *targets.doubts_about_classes(y)]
    found = columns, text, tables, len(training), addresses, files, notices
    return Training(X, y, task, reason, weights, groups, *found)


def _open_beside(train: Table, source: str, columns: Columns) -> Table:
    options = replace(train.options, sheet=None, na=())
    table = open_like(source, options, columns.features, columns.roles, train.has_header)
    if not _available(table, columns.features):
        raise missing_columns(table.name, columns.features, table.advice(columns.features[0]))
    return table


def _available(table: Table, names: Sequence[str]) -> list[str]:
    present = set(table.names)
    return [name for name in names if name in present]


def _holds_words(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical) and bool(column.count())


def _picked(table: Table, rows: Array, names: list[str], text: set[str]) -> Iterator[pl.DataFrame]:
    if missing := sorted(set(names).difference(table.names), key=names.index):
        raise missing_columns(table.name, missing)
    for batch in table.batches(names, text=text):
        yield batch[rows[(rows >= 0) & (rows < len(batch))]]
        rows = rows - len(batch)


def _sparse(tables: list[Table], rows: dict[int, Array], features: list[str]) -> Any:
    from scipy.sparse import csr_array, vstack

    matrices = {index: tables[index].matrix(features) for index in rows}
    for index in (index for index, matrix in matrices.items() if matrix is None):
        raise InputError(f"{tables[index].name} is not sparse, as {tables[0].name} is. Save it so.")
    return vstack([csr_array(matrices[index])[rows[index]] for index in rows], "csr")
