"""A file of rows for a fitted model, with whatever labels it has."""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.matching import model_columns, open_for
from blindfit.io.rows import Rows
from blindfit.io.table import ReadOptions, Table
from blindfit.labelling.label_files import gather_labels, open_labels
from blindfit.labelling.targets import as_target
from blindfit.tables.cells import as_level, as_number, shown
from blindfit.tables.labels import checked_weights, group_codes
from blindfit.tables.schema import Schema


class ScoringRows:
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
        roles = structs.replace(schema.roles, target=schema.roles.target or target)
        self.schema = replace(schema, roles=roles)
        self.table = table = open_for(source, options, self.schema)
        if target and not label_files:
            table.find(target, "--target")
        id_column, target = id_column or roles.id, target or roles.target or table.target
        expected = [name for name in (target, *roles.targets, id_column) if name]
        self._files = [open_labels(file, table.options, expected) for file in label_files]
        self._id_column, self._strict = id_column, strict
        if roles.targets:
            require_named_targets(self._files, [*roles.targets, *filter(None, [target])])
        self._gather(target)

    def of_target(self, name: str) -> Self:
        """These rows, with the labels of one of the model's several targets."""
        rows = copy.copy(self)
        rows._gather(name)
        return rows

    def _gather(self, target: str | None) -> None:
        own, files = [self.table], self._files
        if self.schema.roles.targets:
            files = [file for file in files if target and file.get(target)]
        self.labels = gather_labels(
            own, own, files, target, self._id_column, self._strict, self.schema.roles.targets
        )
        self.labelled = np.fromiter(map(bool, self.labels), bool)
        for file in files:  # Commands show the table's notices.
            self.table.notices += file.notices
            file.notices = []

    def batches(self, mask: Array | None = None) -> Any:
        """The rows in `mask`, as the model's input."""
        return Rows([self.table], mask).streamed(*model_columns(self.schema))

    def locating(self, mask: Array | None) -> AbstractContextManager[None]:
        return Rows([self.table], mask).locating(self.schema.roles)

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
        return Rows([self.table]).column(name or None, as_text=True)

    def weights_and_groups(self) -> tuple[Array, Array | None]:
        """Of the labelled rows, from the training columns where this file has them too."""
        rows, roles = Rows([self.table]), self.schema.roles
        weight, group = (name and self.table.get(name) for name in (roles.weight, roles.group))
        with rows.locating(roles):
            weights = checked_weights(rows.column(weight), self.labelled)
            return weights, group_codes(rows.column(group, as_text=True), self.labelled)


def require_named_targets(files: Sequence[Table], targets: Sequence[str]) -> None:
    """With several targets, only a column's name tells which one it labels."""
    for file in files:
        if not any(map(file.get, targets)):
            raise InputError(
                f"{file.name} has no column named like a target, such as {targets[0]!r}. Give each "
                "column of labels the name of its target."
            )
