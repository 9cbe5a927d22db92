"""A file of rows for a fitted model, with whatever labels it has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from blindfit.arrays import Array
from blindfit.io.label_files import join_labels, label_column, open_labels
from blindfit.io.matching import model_batches, open_for
from blindfit.io.table import ReadOptions, Table
from blindfit.io.targets import Label, as_target, read_labels
from blindfit.tables.cells import CellError, as_level, as_number, shown
from blindfit.tables.frames import Batches, cells_of
from blindfit.tables.labels import checked_weights, group_codes
from blindfit.tables.schema import Schema


@dataclass(frozen=True)
class ScoringRows:
    table: Table
    schema: Schema
    labels: list[Label | None]  # those of the labelled rows, in order
    labelled: Array

    def batches(self, mask: Array | None = None) -> Batches:
        """The rows in `mask`, as the model's input."""
        kept = np.ones(self.table.n_rows, bool) if mask is None else mask

        def read() -> Iterator[Any]:
            for start, X, _ in model_batches(self.table, self.schema):
                yield X[np.flatnonzero(kept[start : start + X.shape[0]])]

        return Batches(int(kept.sum()), read)

    @contextmanager
    def locating(self, mask: Array) -> Iterator[None]:
        """Restate errors about cells of `batches(mask)` in terms of the file."""
        try:
            yield
        except CellError as error:
            raise error.at(self.table.place(int(np.flatnonzero(mask)[error.row]))) from None

    def codes(self, classes: Array | None) -> Array:
        """Targets, or positions in `classes`. A class new to the model comes after its own."""
        if classes is None:
            return as_target(self.labels, "regression")
        codes = {as_level(label): code for code, label in enumerate(classes.tolist())}
        # A spreadsheet turns "+1" and "01" into 1.
        numbers = {as_number(label): code for code, label in enumerate(classes.tolist())}
        numbers = numbers if len(numbers) == len(classes) and None not in numbers else {}
        found, n_classes = [], len(classes)
        for label in filter(None, self.labels):
            level = as_level(label.given)
            if level not in codes:
                codes[level] = numbers.get(label.number, n_classes)
                if codes[level] == n_classes:
                    n_classes += 1
                    self.table.notices += [
                        f"{label.table.place(label.row)}: the model has no class "
                        f"{shown(label.given)}, so it gets every such row wrong."
                    ] * (n_classes - len(classes) <= 3)
            found.append(codes[level])
        return np.array(found)

    def known_labels(self, classes: Array | None) -> Array | None:
        """One for each row, None where it is missing or new to the model; None if all are."""
        y = np.full(self.table.n_rows, None, object)
        codes = self.codes(classes)
        known = np.ones(len(codes), bool) if classes is None else codes < len(classes)
        if not known.any():
            return None
        y[np.flatnonzero(self.labelled)[known]] = (
            codes if classes is None else classes[codes[known]]
        )
        return y

    def weights_and_groups(self) -> tuple[Array, Array | None]:
        """Of the labelled rows, from the training columns where this file has them too."""
        weight, group = self.schema.roles.weight, self.schema.roles.group
        weights, groups = (
            cells_of(self.table.read([name], text=[group or ""])[:, 0])
            if name is not None and name in self.table.names
            else None
            for name in (weight, group)
        )
        with self.table.locating():
            return checked_weights(weights, self.labelled), group_codes(groups, self.labelled)


def open_scoring_rows(
    source: str,
    options: ReadOptions,
    schema: Schema,
    target: str | None,
    label_files: Sequence[str],
    id_column: str | None = None,
    *,
    strict: bool = True,
) -> ScoringRows:
    """Unless `strict`, labels for rows that are not in this file are passed over."""
    if target and not schema.roles.target:
        schema = replace(schema, roles=structs.replace(schema.roles, target=target))
    table = open_for(source, options, schema)
    id_column, name = id_column or schema.roles.id, target or schema.roles.target or table.target
    column = (
        table.find(target, "--target") if target and not label_files else name and table.get(name)
    )
    own = read_labels(table, column) if column else []
    labels = {(0, row): label for row, label in enumerate(own) if label}
    for label_file in label_files:
        expected = [key for key in (name, id_column) if key]
        file = open_labels(label_file, table.options, expected)
        join_labels(
            labels, file, label_column(file, name, id_column), [table], 1, id_column, strict
        )
    labelled = np.zeros(table.n_rows, bool)
    labelled[[row for _, row in labels]] = True
    return ScoringRows(table, schema, [labels[key] for key in sorted(labels)], labelled)
