"""Reading another file with the training file's columns and roles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from blindfit.errors import InputError
from blindfit.io.reading import open_table
from blindfit.io.table import ReadOptions, Table
from blindfit.tables.roles import Roles
from blindfit.tables.schema import Schema, match_names


def open_like(
    source: str | Path, options: ReadOptions, features: Sequence[str], roles: Roles, named: bool
) -> Table:
    """Open a file, and give its columns the names that they had in training."""
    options = replace(options, na=(*roles.na, *options.na), usual=roles.habits)
    known = list(roles.header) or [*features, *filter(None, [*roles.all_targets, roles.id])]
    table = open_table(source, options, known if named else ())
    table.adopt(roles)
    found = match_names(known, table.names)
    if table.has_header and (named or all(name in table.names for name in features)):
        for name, position in zip(known, found, strict=True):
            if position is not None:
                table.rename(position, name)
        return table
    # A model that was fitted on a bare array knows no names, but --target may give one.
    target = table.target or (roles.target if table.has_header else None)
    aside = {table.row_index, *(() if roles.header else (target, *roles.targets))}
    positions = [i for i, name in enumerate(table.names) if name not in aside]
    unlabelled = [name for name in roles.header if name not in roles.all_targets]
    described = [name for name in unlabelled if name not in (roles.weight, roles.group)]
    for names in (features, roles.header, unlabelled, described):
        if len(names) == len(positions):
            for position, name in zip(positions, names, strict=True):
                table.rename(position, name)
            return table
    raise InputError(
        f"{table.name} has {len(positions):,} columns and training had {len(features):,} features. "
        "Without a header in both, columns are matched by position: give the same ones, in order."
    )


def open_for(source: str | Path, options: ReadOptions, schema: Schema) -> Table:
    """Open a file of rows for a fitted model, and check that it has the model's columns."""
    names = [column.name for column in schema.columns]
    table = open_like(source, options, names, schema.roles, schema.named)
    # A sparse matrix has no names by which to leave columns out.
    table.is_sparse &= all(column.width for column in schema.columns)
    table.require(model_columns(schema)[0])
    return table


def model_columns(schema: Schema) -> tuple[list[str], set[str]]:
    """The columns that a model uses, and those of them that it needs as they are spelled."""
    used = [column.name for column in schema.columns if column.width]
    return used, {column.name for column in schema.columns if column.is_verbatim}


def model_batches(
    table: Table, schema: Schema, id_column: str | None
) -> Iterator[tuple[Any, pl.Series | None]]:
    """Each batch's input for the model, and its ids."""
    used, text = model_columns(schema)
    if id_column is None or id_column in used or table.is_sparse:
        ids = table.read([id_column], id_column=id_column)[id_column] if id_column else None
        frames = map(table.with_paths, table.batches(used, text=text))
        for X in [table.matrix(used)] if table.is_sparse else frames:
            yield X, ids if ids is None else ids[: X.shape[0]]
            ids = ids if ids is None else ids[X.shape[0] :]
    else:
        for batch in table.batches([*used, id_column], text=text, id_column=id_column):
            yield table.with_paths(batch[:, :-1]), batch[id_column]


def find_id(table: Table, asked: str | None, roles: Roles) -> str | None:
    """The id column asked for, or else the training file's if this file has it too."""
    if asked is not None:
        return table.find(asked, "--id")
    if roles.id in table.names:
        return roles.id
    if table.id or roles.id is None:
        return table.id
    table.notices.append(f"{table.name} has no id column {roles.id!r}, so no ids are written.")
    return None
