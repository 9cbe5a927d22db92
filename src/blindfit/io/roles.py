"""Which of a file's columns are features, and which play another role."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from msgspec.structs import replace

from blindfit.errors import InputError
from blindfit.io.table import Table
from blindfit.tables.roles import Roles

_PANDAS_INDEX = ("Unnamed: 0", "__index_level_0__")


@dataclass(frozen=True)
class Columns:
    """Roles resolved to the file's own names."""

    roles: Roles
    features: list[str]
    categorical: list[str]

    @property
    def verbatim(self) -> list[str]:
        """The features to read as they are spelled, though they may look like numbers."""
        return [*self.categorical, *self.roles.text, *self.roles.image]


def assign_roles(table: Table, wanted: Roles, categorical: Sequence[str] = ()) -> Columns:
    """`wanted` holds names and patterns as typed. Its target need not be in the table."""
    wanted = table.adopt(wanted)
    text, image = _matching(table, wanted.text, "--text"), _matching(table, wanted.image, "--image")
    wanted = table.adopt(replace(wanted, text=text, image=image))
    asked = {role: getattr(wanted, role) for role in ("id", "weight", "group", "time")}
    found = {role: table.find(name, f"--{role}") for role, name in asked.items() if name}
    dropped = _matching(table, wanted.drop, "--drop")
    roles = replace(wanted, **found, drop=dropped, na=table.options.na, header=tuple(table.names))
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
    if roles.time and (role := aside.get(roles.time, "categorical" * (roles.time in declared))):
        raise InputError(
            f"Column {roles.time!r} is given to both --time and --{role}. The model learns from "
            f"the time column as a date or a number, so leave it out of --{role}."
        )
    kept = tuple(name for name in _matching(table, wanted.keep, "--keep") if name not in aside)
    index = {table.row_index, *_PANDAS_INDEX}.intersection(table.names)
    index -= {*aside, *kept, *text, *image, roles.time}
    features = [name for name in table.names if name not in aside and name not in index]
    if not features:
        raise InputError(
            f"{table.name} has no column left to learn from. Check --drop, and --separator if "
            "the file has more columns than were found."
        )
    table.notices += [
        f"Left out as the row names that pandas or R wrote: {name!r}. --keep uses such a column."
        for name in index
    ]
    return Columns(
        replace(roles, keep=kept), features, [name for name in features if name in declared]
    )


def _matching(table: Table, patterns: Sequence[str], flag: str) -> tuple[str, ...]:
    """The columns that names, globs and comma-separated lists of them stand for."""
    found: list[str] = []
    for pattern in patterns:
        for part in [pattern] if table.get(pattern) else map(str.strip, pattern.split(",")):
            glob = part.casefold()
            matches = [name for name in table.names if fnmatchcase(name.casefold(), glob)]
            found += matches if matches and not table.get(part) else [table.find(part, flag)]
    return tuple(dict.fromkeys(found))
