"""Which of a file's columns are features and which play another role, in training and later."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.labels.target_column import AT_RANDOM
from blindfit.io.reading import open_table
from blindfit.io.table import PANDAS_INDEX, FileTable, ReadOptions, RowSelection
from blindfit.tables.frames import as_frame
from blindfit.tables.kinds import infer_schema
from blindfit.tables.roles import Roles
from blindfit.tables.schema import Schema, match_names


@dataclass(frozen=True)
class FileColumns:
    """Roles resolved to the file's own names."""

    roles: Roles
    features: list[str]
    categorical: list[str]

    @property
    def verbatim(self) -> list[str]:
        """The features to read as they are spelled, though they may look like numbers."""
        return [*self.categorical, *self.roles.text, *self.roles.image, *self.roles.hints]


def assign_roles(table: FileTable, wanted: Roles, categorical: Sequence[str] = ()) -> FileColumns:
    """`wanted` holds names and patterns as typed. Its target need not be in the table."""
    wanted = table.adopt(wanted)
    text, image = _matching(table, wanted.text, "--text"), _matching(table, wanted.image, "--image")
    hints = _matching(table, wanted.hints, "--hint")
    wanted = table.adopt(structs.replace(wanted, text=text, image=image, hints=hints))
    asked = {role: getattr(wanted, role) for role in ("id", "weight", "group", "time")}
    found = {role: table.find(name, f"--{role}") for role, name in asked.items() if name}
    dropped = _matching(table, wanted.drop, "--drop")
    roles = structs.replace(
        wanted, **found, drop=dropped, na=table.options.na, header=tuple(table.names)
    )
    for name in {*roles.all_targets} & {roles.id, roles.weight}:
        raise InputError(f"Column {name!r} is the target, and cannot be --id or --weight.")
    declared = set(_matching(table, categorical, "--categorical"))
    aside = {getattr(roles, role): role for role in ("group", "weight", "id")}
    aside = dict.fromkeys(dropped, "drop") | aside | dict.fromkeys(roles.all_targets, "target")
    for flag, name in [*(("text", n) for n in text), *(("image", n) for n in image)]:
        if aside.get(name) in ("id", "group"):  # A path both names its row and shows it.
            del aside[name]
        if role := aside.get(name, "text" * (flag == "image" and name in text)):
            raise InputError(f"Column {name!r} is given to both --{flag} and --{role}. Choose one.")
    for name in hints:
        if role := aside.get(name, "text" * (name in text) or "image" * (name in image)):
            raise InputError(f"Column {name!r} is given to both --hint and --{role}. Choose one.")
    if roles.time and (role := aside.get(roles.time, "categorical" * (roles.time in declared))):
        raise InputError(
            f"Column {roles.time!r} is given to both --time and --{role}. The model learns from "
            f"the time column as a date or a number, so leave it out of --{role}."
        )
    kept = tuple(name for name in _matching(table, wanted.keep, "--keep") if name not in aside)
    index = {table.row_index, "Unnamed: 0", PANDAS_INDEX}.intersection(table.names)
    index -= {*aside, *kept, *text, *image, roles.time}
    others = {*aside, *index, AT_RANDOM}
    features = [name for name in table.names if name not in others]
    if set(features) <= set(hints):
        raise InputError(
            f"{table.name} has no column left to learn from. Check --drop, and --separator if "
            "the file has more columns than were found."
        )
    table.notices += [
        f"Left out as the row names that pandas or R wrote: {name!r}. --keep uses such a column."
        for name in index
    ]
    return FileColumns(
        structs.replace(roles, keep=kept), features, [name for name in features if name in declared]
    )


def _matching(table: FileTable, patterns: Sequence[str], flag: str) -> tuple[str, ...]:
    """The columns that names, globs and comma-separated lists of them stand for."""
    found: list[str] = []
    for pattern in patterns:
        for part in [pattern] if table.get(pattern) else map(str.strip, pattern.split(",")):
            glob = part.casefold()
            matches = [name for name in table.names if fnmatchcase(name.casefold(), glob)]
            found += matches if matches and not table.get(part) else [table.find(part, flag)]
    return tuple(dict.fromkeys(found))


def encode_table(
    table: FileTable, roles: Roles, categorical: Sequence[str] = (), with_vectors: bool = True
) -> tuple[Schema, Array]:
    """The columns are typed on all the rows. Notices go to `table.notices`.

    Unless `with_vectors`, texts and pictures are left as if their cells were empty.
    """
    columns, rows = assign_roles(table, roles, categorical), RowSelection([table])
    frame = as_frame(rows.read(columns.features, columns.verbatim))
    frame.names, frame.named = tuple(columns.features), table.has_header
    frame.roles = table.with_habits(columns.roles)
    with rows.locating(frame.roles):
        schema, notices = infer_schema(
            frame, np.ones(table.n_rows, bool), columns.categorical, fewest_rows=1
        )
        table.notices += notices
        for at, column in enumerate(schema.columns):
            if column.encoder and not with_vectors:
                frame.typed[at] = np.full(len(frame), None)
        return schema, schema.encode(frame)


def open_like(
    source: str | Path, options: ReadOptions, features: Sequence[str], roles: Roles, named: bool
) -> FileTable:
    """Open a file, and give its columns the names that they had in training."""
    options = replace(options, na=(*roles.na, *options.na), usual=roles.habits)
    known = list(roles.header) or [*features, *filter(None, [*roles.all_targets, roles.id])]
    table = open_table(source, options, known if named else ())
    table.adopt(roles)
    found = match_names(known, table.names)
    if table.has_header and (
        named or all(name in table.names + list(roles.hints) for name in features)
    ):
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
    layouts = [features, roles.header, unlabelled, described]
    layouts += [[name for name in names if name not in roles.hints] for names in layouts]
    for names in layouts:
        if len(names) == len(positions):
            for position, name in zip(positions, names, strict=True):
                table.rename(position, name)
            return table
    raise InputError(
        f"{table.name} has {len(positions):,} columns and training had {len(features):,} features. "
        "Without a header in both, columns are matched by position: give the same ones, in order."
    )


def open_for(source: str | Path, options: ReadOptions, schema: Schema) -> FileTable:
    """Open a file of rows for a fitted model, and check that it has the model's columns."""
    names = [column.name for column in schema.columns]
    table = open_like(source, options, names, schema.roles, schema.named)
    # A sparse matrix has no names by which to leave columns out.
    table.is_sparse &= all(column.width for column in schema.columns)
    table.require(model_columns(schema, table)[0])
    return table


def model_columns(schema: Schema, table: FileTable) -> tuple[list[str], set[str]]:
    """The columns that a model reads from `table`, and those that it needs as they are spelled."""
    used = [c.name for c in schema.used if not c.is_hint or c.name in table.names]
    return used, {column.name for column in schema.columns if column.is_verbatim}


def model_batches(
    table: FileTable, schema: Schema, id_column: str | None
) -> Iterator[tuple[Any, pl.Series | None]]:
    """Each batch's input for the model, and its ids."""
    used, text = model_columns(schema, table)
    if id_column is None or id_column in used or table.is_sparse:
        ids = table.read([id_column], id_column=id_column)[id_column] if id_column else None
        frames = map(table.with_paths, table.batches(used, text=text))
        for X in [table.matrix(used)] if table.is_sparse else frames:
            yield X, ids if ids is None else ids[: X.shape[0]]
            ids = ids if ids is None else ids[X.shape[0] :]
    else:
        for batch in table.batches([*used, id_column], text=text, id_column=id_column):
            yield table.with_paths(batch[:, :-1]), batch[id_column]


def find_id(table: FileTable, asked: str | None, roles: Roles) -> str | None:
    """The id column asked for, or else the training file's if this file has it too."""
    if asked is not None:
        return table.find(asked, "--id")
    if roles.id in table.names:
        return roles.id
    if table.id or roles.id is None:
        return table.id
    table.notices.append(f"{table.name} has no id column {roles.id!r}, so no ids are written.")
    return None
