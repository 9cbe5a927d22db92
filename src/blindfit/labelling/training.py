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
from blindfit.labelling.scoring import require_named_targets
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
        expected += roles.targets[1:]
        first = open_table(sources[0], options, expected)
        roles = first.adopt(roles)
        expected += [roles.id] if roles.id and roles.id not in expected else []
        files = [open_labels(source, options, expected) for source in label_files]
        if roles.targets:
            names = _several_targets(first, files, roles.targets)
            roles = structs.replace(roles, target=names[0], targets=names)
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
        found = {name: self._labels(name, tables, own, files) for name in roles.all_targets}
        taken = np.any([np.fromiter(map(bool, labels), bool) for labels in found.values()], axis=0)
        taken[: sum(table.n_rows for table in own)] = True
        self.rows = Rows(tables, taken)
        self.X = as_frame(self.rows.read(features, self.text) if len(self.rows.parts) > 1 else X)
        self.X.names, self.X.named, self.X.roles = tuple(features), first.has_header, roles
        if all(roles.id in table.names for table, _ in self.rows.parts):
            self.X.ids = self.rows.column(roles.id, as_text=True)
        self.X_unlabeled = Rows(tables, ~taken).streamed(features, self.text)
        self.sample_weight = self.rows.column(roles.weight)
        self.groups = self.rows.column(roles.group, as_text=True)
        # Each target's task, and the reason for it.
        self.tasks: dict[str, tuple[Task, str]] = {}
        columns = {}
        for name, labels in found.items():
            self.tasks[name] = (task, "as asked") if task else targets.choose_task(labels)
            rows = [labels[row] for row in np.flatnonzero(taken)]
            columns[name] = targets.as_target(rows, self.tasks[name][0])
            first.notices += targets.doubts_about_classes(columns[name])
        has_numbers = any(own == "regression" for own, _ in self.tasks.values())
        self.task: Task = "regression" if has_numbers else "classification"
        self.y = _as_frame(columns) if roles.targets else columns[target]

    @property
    def notices(self) -> list[str]:
        return [notice for table in self.tables for notice in table.notices]

    def describe(self) -> list[str]:
        """A line for each file, and one for each task and the reason for it."""
        alike: dict[tuple[str, str], list[str]] = {}
        for name, choice in self.tasks.items():
            alike.setdefault(choice, []).append(repr(name))
        lines = [table.describe() for table in self.tables]
        for (task, reason), names in alike.items():
            other = "regression" if task == "classification" else "classification"
            doubt = f"; --task {other} overrides this" if "whole" in reason else ""
            lines.append(f"{task.capitalize()} of {', '.join(names)} ({reason}{doubt})")
        return lines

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

    def _labels(
        self, target: str, tables: list[Table], own: list[Table], files: list[Table]
    ) -> list[targets.Label | None]:
        for table in () if files else own:
            table.find(target, "--target")
        files = [file for file in files if not self.roles.targets or file.get(target)]
        roles = self.roles
        labels = gather_labels(tables, own, files, target, roles.id, all_targets=roles.targets)
        if not any(labels):
            places = " or ".join(table.name for table in [*own, *files])
            raise InputError(
                f"No row of {places} has a label in {target!r}. Label a few dozen rows."
            )
        return labels

    def _open(self, source: str) -> Table:
        first, features = self.tables[0], self.columns.features
        options = replace(first.options, sheet=None, na=())
        self.tables.append(open_like(source, options, features, self.roles, first.has_header))
        if set(features).isdisjoint(self.tables[-1].names):
            self.tables[-1].require(features)
        return self.tables[-1]


def _several_targets(table: Table, files: list[Table], asked: tuple[str, ...]) -> tuple[str, ...]:
    require_named_targets(files, asked)
    names = [(table.get(name) or name) if files else table.find(name, "--target") for name in asked]
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"--target {name} is given twice. Remove one.")
    return tuple(names)


def _as_frame(columns: dict[str, Array]) -> Any:
    """Classes are marked as such, since they may be whole numbers."""
    import pandas as pd

    return pd.DataFrame(
        {name: pd.Categorical(y) if y.dtype == object else y for name, y in columns.items()}
    )


def _target(table: Table, files: list[Table], roles: Roles) -> str:
    name = roles.target or table.target
    if not files and name is None:
        raise InputError(
            f"Nothing says what to predict. Name a column of {table.name} with --target, or give "
            "a file of labels with --labels."
        )
    name = name or (label_column(files[0], None, roles.id) if files[0].has_header else "label")
    return (table.get(name) or name) if files else table.find(name, "--target")
