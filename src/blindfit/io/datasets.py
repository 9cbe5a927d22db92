"""A command's files as the arguments of `fit`, or as rows and labels for a fitted model."""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.agreement import Agreement
from blindfit.findings.notices import labels_not_marked, unknown_tags
from blindfit.findings.tags import how_tags_were_read
from blindfit.io.columns import assign_roles, model_columns, open_for, open_like
from blindfit.io.labels.agreement import conflicts_sheet
from blindfit.io.labels.label_files import compared_labels, label_column, open_labels
from blindfit.io.labels.target_column import (
    LabelCell,
    as_target,
    choose_task,
    doubts_about_classes,
    random_labels,
    read_labels,
)
from blindfit.io.reading import open_table
from blindfit.io.table import FileTable, ReadOptions, RowSelection
from blindfit.tables.cells import as_level, as_number, shown
from blindfit.tables.frames import as_frame
from blindfit.tables.roles import Roles, TagFormat
from blindfit.tables.schema import Schema
from blindfit.tables.tags import (
    SEPARATOR,
    as_flag,
    flags_of,
    other_tags,
    refuse_tags,
    sure_separator,
    tags_in,
)
from blindfit.tables.targets import Task, checked_weights, group_codes


class TrainingFiles:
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
        at_random: bool = False,
        needs_labels: bool = True,
    ) -> None:
        """`at_random` says that labels which do not say are of rows drawn at random."""
        self._needs_labels = needs_labels
        expected = [*filter(None, (roles.target, roles.id, roles.weight, roles.group, roles.time))]
        expected += roles.targets[1:]
        if options.tags is not None and task == "regression":
            raise InputError("Tags are classes, so --tags does not apply to regression.")
        if are_flags := bool(roles.targets) and options.tags is not None:
            options, task = replace(options, tags=None), "classification"
        first = open_table(sources[0], options, expected)
        roles = first.adopt(roles)
        expected += [roles.id] if roles.id and roles.id not in expected else []
        files = [open_labels(source, options, expected) for source in label_files]
        if roles.targets:
            names = _several_targets(first, files, roles.targets)
            roles = structs.replace(roles, target=names[0], targets=names)
        target = _target(first, files, roles, needs_labels)
        self.columns = assign_roles(first, structs.replace(roles, target=target), categorical)
        features, self.tables = self.columns.features, [first, *files]
        # The first file shows which columns are words, and how numbers and dates are written.
        X = RowSelection([first]).read(features, self.columns.verbatim)
        words = [] if first.is_sparse else [c.name for c in X if c.dtype == pl.String]
        self.text = {*words, *self.columns.verbatim}
        self.roles = roles = first.with_habits(self.columns.roles)
        tables = [first, *map(self._open, [*sources[1:], *unlabeled])]
        own = tables[: len(sources)]
        compared = {n: self._labels(n, tables, own, files, task) for n in roles.all_targets}
        found = {name: labels for name, (labels, _) in compared.items()}
        self.agreements = [agreement for _, agreement in compared.values()]
        self._row_tables, self._found = tables, found
        taken = np.any([np.fromiter(map(bool, labels), bool) for labels in found.values()], axis=0)
        taken[: sum(table.n_rows for table in own)] = True
        self.rows = RowSelection(tables, taken)
        self.X = as_frame(self.rows.read(features, self.text) if len(self.rows.parts) > 1 else X)
        self.X.names, self.X.named, self.X.roles = tuple(features), first.has_header, roles
        if all(roles.id in table.names for table, _ in self.rows.parts):
            self.X.ids = self.rows.column(roles.id, as_text=True)
        self.X_unlabeled = RowSelection(tables, ~taken).streamed(features, self.text)
        self.sample_weight = self.rows.column(roles.weight)
        self.groups = self.rows.column(roles.group, as_text=True)
        # Each target's task, and the reason for it.
        self.tasks: dict[str, tuple[Task, str]] = {}
        columns, masks, n_unmarked = {}, [], 0
        for name, labels in found.items():
            is_asked = task and not any(label and label.task == "tags" for label in labels)
            self.tasks[name] = (task, "as asked") if task and is_asked else choose_task(labels)
            rows = [labels[row] for row in np.flatnonzero(taken)]
            columns[name] = as_target(rows, self.tasks[name][0])
            first.notices += doubts_about_classes(columns[name], self.tasks[name][0])
            masks.append(random_labels(rows, at_random or None))
            n_unmarked += sum(label.at_random is None for label in filter(None, rows))
        self.at_random = None  # One column for each target.
        if any(mask is not None for mask in masks):
            nobody = np.zeros(int(taken.sum()), bool)
            self.at_random = np.column_stack([nobody if m is None else m for m in masks])
            self.at_random = self.at_random if roles.targets else self.at_random[:, 0]
            first.notices += [labels_not_marked(n_unmarked)] * bool(n_unmarked and not at_random)
        has_numbers = any(own == "regression" for own, _ in self.tasks.values())
        self.task: Task = "regression" if has_numbers else "classification"
        self.y = _as_frame(columns) if roles.targets else columns[target]
        # For the estimator, which asks about labels that look like tags unless this says.
        self.tags: str | bool | None = are_flags or None
        if self.tasks[target][0] == "tags":
            marks = filter(None, (table.tag_separator for table in self.tables))
            style = TagFormat(target, next(marks, SEPARATOR))
            self.tags, self.X.roles = SEPARATOR, structs.replace(roles, tags=style)
        elif not are_flags and any(label and label.task for label in found[target]):
            self.tags = False

    @property
    def notices(self) -> list[str]:
        return [notice for table in self.tables for notice in table.notices]

    def describe(self) -> list[str]:
        """A line for each file, and one for each task and the reason for it."""
        alike: dict[tuple[str, str], list[str]] = {}
        for name, choice in self.tasks.items():
            alike.setdefault(choice, []).append(repr(name))
        lines = [table.describe() for table in self.tables]
        if self.tags == SEPARATOR:
            return [*lines, how_tags_were_read(str(self.roles.target), self.y.tolist())]
        for (task, reason), names in () if self.tags else alike.items():
            other = "regression" if task == "classification" else "classification"
            doubt = f"; --task {other} overrides this" if "whole" in reason else ""
            lines.append(f"{task.capitalize()} of {', '.join(names)} ({reason}{doubt})")
        return lines

    def refuse_tags(self, subject: str) -> None:
        """For what takes one class a row."""
        if self.tags:
            raise InputError(f"{subject} takes one class a row, and no tags. Use `blindfit fit`.")
        with self.locating():
            refuse_tags(self.y.tolist() if self.tags is None else ())

    def rows_of(self, sources: Sequence[str]) -> Any:
        """More files of unlabelled rows, as `fit` takes them."""
        return RowSelection(list(map(self._open, sources))).streamed(
            self.columns.features, self.text
        )

    def validation(self, source: str) -> tuple[Any, Array]:
        """The labelled rows of one more file."""
        table = self._open(source)
        labels = read_labels(table, table.find(str(self.roles.target), "--target"))
        kept = np.fromiter(map(bool, labels), bool)
        X = RowSelection([table], kept).streamed(self.columns.features, self.text)
        return X, as_target(labels, self.task)[kept]

    def conflicts_sheet(self) -> pl.DataFrame:
        """Of the first target."""
        target = str(self.roles.target)
        return conflicts_sheet(self._found[target], self._row_tables, target, self.roles.id)

    def locating(self) -> AbstractContextManager[None]:
        return self.rows.locating(self.roles)

    def _labels(
        self,
        target: str,
        tables: list[FileTable],
        own: list[FileTable],
        files: list[FileTable],
        task: Task | None,
    ) -> tuple[list[LabelCell | None], Agreement]:
        for table in own if self._needs_labels and not files else ():
            table.find(target, "--target")
        files = [file for file in files if not self.roles.targets or file.get(target)]
        roles = self.roles
        labels, agreement = compared_labels(
            tables, own, files, target, roles.id, all_targets=roles.targets, task=task
        )
        if self._needs_labels and not any(labels):
            places = " or ".join(table.name for table in [*own, *files])
            raise InputError(
                f"No row of {places} has a label in {target!r}. Label a few dozen rows."
            )
        return labels, agreement

    def _open(self, source: str) -> FileTable:
        first, features = self.tables[0], self.columns.features
        options = replace(first.options, sheet=None, na=())
        self.tables.append(open_like(source, options, features, self.roles, first.has_header))
        if set(features).isdisjoint(self.tables[-1].names):
            self.tables[-1].require(features)
        return self.tables[-1]


def _several_targets(
    table: FileTable, files: list[FileTable], asked: tuple[str, ...]
) -> tuple[str, ...]:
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


def _target(table: FileTable, files: list[FileTable], roles: Roles, needs_labels: bool) -> str:
    name = roles.target or table.target
    if not files and not needs_labels:
        return table.get(name := name or "label") or name
    if not files and name is None:
        raise InputError(
            f"Nothing says what to predict. Name a column of {table.name} with --target, or give "
            "a file of labels with --labels."
        )
    name = name or (label_column(files[0], None, roles.id) if files[0].has_header else "label")
    return (table.get(name) or name) if files else table.find(name, "--target")


class ScoringFile:
    """Rows for a fitted model, with the `labels` of one of its targets."""

    labels: list[LabelCell | None]
    _tagged: list[LabelCell | None]
    _flags: Array

    def __init__(
        self,
        source: str,
        options: ReadOptions,
        schema: Schema,
        target: str | None,
        label_files: Sequence[str],
        id_column: str | None = None,
        strict: bool = True,
    ) -> None:
        roles = schema.roles
        if roles.tags and target and target not in roles.targets:  # It names the column of tags.
            roles = structs.replace(roles, tags=structs.replace(roles.tags, column=target))
        elif options.tags is not None and not roles.tags:
            raise InputError("This is no model of tags. Leave out --tags, or fit it with them.")
        roles = structs.replace(roles, target=roles.target or target)
        self.schema, self._tag_column = (
            replace(schema, roles=roles),
            roles.tags and roles.tags.column,
        )
        self.table = table = open_for(source, _for_tags(options, roles), self.schema)
        if target and not label_files and not (self._tag_column and target in roles.targets):
            table.find(target, "--target")
        id_column, target = id_column or roles.id, target or roles.target or table.target
        expected = [name for name in (target, *roles.all_targets, id_column) if name]
        self._files = [open_labels(file, table.options, expected) for file in label_files]
        self._id_column, self._strict = id_column, strict
        self.agreements: dict[str | None, Agreement] = {}  # of each target that has been read
        if self._tag_column:
            self._read_tags(self._tag_column)
        elif roles.targets:
            require_named_targets(self._files, [*roles.targets, *filter(None, [target])])
        self.take_labels_of(target)

    def of_target(self, name: str) -> Self:
        """These rows, with the labels of one of the model's several targets."""
        rows = copy.copy(self)
        rows.take_labels_of(name)
        return rows

    def take_labels_of(self, target: str | None) -> None:
        roles = self.schema.roles
        if not self._tag_column:
            self._read(target)
        if roles.tags and target in roles.targets:
            if self._tag_column:
                cells, flags = self._tagged, self._flags[:, roles.targets.index(target)]
            else:
                cells, flags = self.labels, np.array(list(map(_as_flag, self.labels)))
            self.labels = [
                cell and replace(cell, given=bool(flag), number=flag)
                for cell, flag in zip(cells, flags.tolist(), strict=True)
            ]

    def _read_tags(self, column: str) -> None:
        self._read(column)
        rows = [tags_in(str(label.given)) if label else None for label in self.labels]
        self._tagged, self._flags = self.labels, flags_of(rows, self.schema.roles.targets)
        others = other_tags(rows, self.schema.roles.targets)
        self.table.notices += [unknown_tags(others)] * bool(others)

    def _read(self, target: str | None) -> None:
        own, files = [self.table], self._files
        if self.schema.roles.targets and not self._tag_column:
            files = [file for file in files if target and file.get(target)]
        self.labels, self.agreements[target] = compared_labels(
            own, own, files, target, self._id_column, self._strict, self.schema.roles.all_targets
        )
        self.labelled = np.fromiter(map(bool, self.labels), bool)
        for file in files:  # Commands show the table's notices.
            self.table.notices += file.notices
            file.notices = []

    def batches(self, mask: Array | None = None) -> Any:
        """The rows in `mask`, as the model's input."""
        return RowSelection([self.table], mask).streamed(*model_columns(self.schema, self.table))

    def locating(self, mask: Array | None) -> AbstractContextManager[None]:
        return RowSelection([self.table], mask).locating(self.schema.roles)

    def codes(self, classes: Array | None) -> Array:
        """Targets, or positions in `classes`. A class new to the model comes after its own."""
        if classes is None:
            return np.asarray(as_target(self.labels, "regression")[self.labelled])
        codes = {as_level(label): code for code, label in enumerate(classes.tolist())}
        # A spreadsheet turns "+1" and "01" into 1.
        numbers = {as_number(label): code for code, label in enumerate(classes.tolist())}
        numbers = numbers if len(numbers) == len(classes) and None not in numbers else {}
        found, n_classes = [], len(classes)
        for label in filter(None, self.labels):
            code = numbers.get(label.number, n_classes)
            found.append(codes.setdefault(as_level(label.given), code))
            if found[-1] == n_classes:
                n_classes += 1
                self.table.notices += [
                    f"{label.table.place(label.row)}: the model has no class "
                    f"{shown(label.given)}, so it gets every such row wrong."
                ] * (n_classes - len(classes) <= 3)
        return np.array(found, int)

    def new_classes(self, classes: Array | None) -> list[Any]:
        """The labels that are not among `classes`, in the order of their codes."""
        if classes is None:
            return []
        named = dict(zip(self.codes(classes).tolist(), filter(None, self.labels), strict=True))
        return [named[code].given for code in sorted(named) if code >= len(classes)]

    def known_labels(self, targets: dict[str | None, Array | None]) -> Array | None:
        """From each target's classes: its column, with None for a missing or an unknown label."""
        y = np.full((self.table.n_rows, len(targets)), None, object)
        for column, (name, classes) in zip(y.T, targets.items(), strict=True):
            own = self.of_target(name) if name and len(targets) > 1 else self
            found = own.codes(classes).tolist()
            column[own.labelled] = (
                found if classes is None else list(map(dict(enumerate(classes)).get, found))
            )
        if all(label is None for label in y.flat):
            return None
        return y if len(targets) > 1 else y[:, 0]

    def ids(self, id_column: str | None) -> Array | None:
        """From that column or the training file's, if this file has it."""
        roles = self.schema.roles
        name = (
            self.table.find(id_column, "--id")
            if id_column
            else roles.id and self.table.get(roles.id)
        )
        return RowSelection([self.table]).column(name or None, as_text=True)

    def weights_and_groups(self) -> tuple[Array, Array | None]:
        """Of the labelled rows, from the training columns where this file has them too."""
        rows, roles = RowSelection([self.table]), self.schema.roles
        weight, group = (name and self.table.get(name) for name in (roles.weight, roles.group))
        with rows.locating(roles):
            weights = checked_weights(rows.column(weight), self.labelled)
            return weights, group_codes(rows.column(group, as_text=True), self.labelled)


def _for_tags(options: ReadOptions, roles: Roles) -> ReadOptions:
    if not (roles.tags and roles.tags.column):
        return replace(options, tags=None)
    return replace(
        options, tags=options.tags or sure_separator(roles.targets, roles.tags.separator)
    )


def _as_flag(label: LabelCell | None) -> float:
    if label is None:
        return np.nan
    with label.table.locating():
        return as_flag(label.given, label.column, label.row)


def require_named_targets(files: Sequence[FileTable], targets: Sequence[str]) -> None:
    """With several targets, only a column's name tells which one it labels."""
    for file in files:
        if not any(map(file.get, targets)):
            raise InputError(
                f"{file.name} has no column named like a target, such as {targets[0]!r}. Give each "
                "column of labels the name of its target."
            )
