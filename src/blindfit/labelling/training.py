"""The files and roles of a command line, as the arguments of `fit`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.matching import open_like
from blindfit.io.reading import open_table
from blindfit.io.roles import assign_roles
from blindfit.io.rows import Rows
from blindfit.io.table import ReadOptions, Table
from blindfit.labelling import targets
from blindfit.labelling.label_files import gather_labels, label_column, open_labels
from blindfit.tables.frames import as_frame
from blindfit.tables.roles import Roles
from blindfit.tables.tasks import Task


class Training:
    """`X` holds the rows of `sources`, then any unlabelled rows that a label file labels."""

    def __init__(
        self,
        sources: Sequence[str],
        options: ReadOptions,
        roles: Roles,
        *,
        categorical: Sequence[str] = (),
        unlabeled: Sequence[str] = (),
        label_files: Sequence[str] = (),
        task: Task | None = None,
    ) -> None:
        expected = [*filter(None, (roles.target, roles.id, roles.weight, roles.group, roles.time))]
        first = open_table(sources[0], options, expected)
        roles = first.adopt(roles)
        expected += [roles.id] if roles.id and roles.id not in expected else []
        files = [open_labels(source, options, expected) for source in label_files]
        target = _target(first, files, roles)
        self.columns = assign_roles(first, structs.replace(roles, target=target), categorical)
        features, self.tables = self.columns.features, [first, *files]
        # The first file shows which columns are words, and how numbers and dates are written.
        X = Rows([first]).read(features, self.columns.verbatim)
        words = [] if first.is_sparse else [c.name for c in X if c.dtype == pl.String]
        self.text = {*words, *self.columns.verbatim}
        self.roles = roles = first.with_habits(self.columns.roles)
        tables = [first, *map(self._open, [*sources[1:], *unlabeled])]
        own = tables[: len(sources)]
        for table in () if files else own:
            table.find(target, "--target")
        labels = gather_labels(tables, own, files, target, roles.id)
        if not any(labels):
            places = " or ".join(table.name for table in [*own, *files])
            raise InputError(
                f"No row of {places} has a label in {target!r}. Label a few dozen rows."
            )
        taken = np.fromiter(map(bool, labels), bool)
        taken[: sum(table.n_rows for table in own)] = True
        self.rows = Rows(tables, taken)
        self.X = as_frame(self.rows.read(features, self.text) if len(self.rows.parts) > 1 else X)
        self.X.names, self.X.named, self.X.roles = tuple(features), first.has_header, roles
        self.X_unlabeled = Rows(tables, ~taken).streamed(features, self.text)
        self.sample_weight = self.rows.column(roles.weight)
        self.groups = self.rows.column(roles.group, as_text=True)
        self.task, self.task_reason = (task, "as asked") if task else targets.choose_task(labels)
        self.y = targets.as_target([labels[row] for row in np.flatnonzero(taken)], self.task)
        first.notices += targets.doubts_about_classes(self.y)

    @property
    def notices(self) -> list[str]:
        return [notice for table in self.tables for notice in table.notices]

    def rows_of(self, sources: Sequence[str]) -> Any:
        """More files of unlabelled rows, as `fit` takes them."""
        return Rows(list(map(self._open, sources))).streamed(self.columns.features, self.text)

    def validation(self, source: str) -> tuple[Any, Array]:
        """The labelled rows of one more file."""
        table = self._open(source)
        labels = targets.read_labels(table, table.find(str(self.roles.target), "--target"))
        kept = np.fromiter(map(bool, labels), bool)
        X = Rows([table], kept).streamed(self.columns.features, self.text)
        return X, targets.as_target(labels, self.task)[kept]

    def locating(self) -> AbstractContextManager[None]:
        return self.rows.locating(self.roles)

    def _open(self, source: str) -> Table:
        first, features = self.tables[0], self.columns.features
        options = replace(first.options, sheet=None, na=())
        self.tables.append(open_like(source, options, features, self.roles, first.has_header))
        if set(features).isdisjoint(self.tables[-1].names):
            self.tables[-1].require(features)
        return self.tables[-1]


def _target(table: Table, files: list[Table], roles: Roles) -> str:
    name = roles.target or table.target
    if not files and name is None:
        raise InputError(
            f"Nothing says what to predict. Name a column of {table.name} with --target, or give "
            "a file of labels with --labels."
        )
    name = name or (label_column(files[0], None, roles.id) if files[0].has_header else "label")
    return (table.get(name) or name) if files else table.find(name, "--target")
