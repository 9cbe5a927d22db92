"""Which of a file's columns are features, and which play another role."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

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


def assign_roles(table: Table, wanted: Roles, categorical: Sequence[str] = ()) -> Columns:
    """`wanted` holds names and patterns as typed. Its target need not be in the table."""
    id_column, weight, group, time = (
        None if name is None else table.find(name, flag)
        for name, flag in (
            (wanted.id, "--id"),
            (wanted.weight, "--weight"),
            (wanted.group, "--group"),
            (wanted.time, "--time"),
        )
    )
    if wanted.target is not None and wanted.target in (id_column, weight):
        raise InputError(f"Column {wanted.target!r} is the target, and cannot be --id or --weight.")
    dropped = _matching(table, wanted.drop, "--drop")
    taken = {wanted.target, id_column, weight, group, *dropped}
    declared = set(_matching(table, categorical, "--categorical"))
    others = {"--target": [wanted.target], "--id": [id_column], "--weight": [weight]}
    others |= {"--group": [group], "--drop": [*dropped], "--categorical": [*declared]}
    for flag in (flag for flag, names in others.items() if time is not None and time in names):
        raise InputError(
            f"Column {time!r} is given to both --time and {flag}. The model learns from the time "
            f"column as a date or a number, so leave it out of {flag}."
        )
    kept = [name for name in _matching(table, wanted.keep, "--keep") if name not in taken]
    index = {table.row_index, *_PANDAS_INDEX}.intersection(table.names) - taken - {*kept, time}
    taken.update(index)
    features = [name for name in table.names if name not in taken]
    if not features:
        raise InputError(
            f"{table.name} has no column left to learn from. Check --drop, and --separator if "
            "the file has more columns than were found."
        )
    header, na = tuple(table.names), table.options.na
    roles = Roles(
        wanted.target,
        id_column,
        weight,
        group,
        tuple(dropped),
        na,
        header,
        keep=(*kept,),
        time=time,
    )
    table.notices += [
        f"Left out as the row names that pandas or R wrote: {name!r}. --keep uses such a column."
        for name in index
    ]
    return Columns(roles, features, [name for name in features if name in declared])


def _matching(table: Table, patterns: Sequence[str], flag: str) -> list[str]:
    """The columns that names, globs and comma-separated lists of them stand for."""
    found: list[str] = []
    for pattern in patterns:
        for part in [pattern] if table.get(pattern) else map(str.strip, pattern.split(",")):
            glob = part.casefold()
            matches = [name for name in table.names if fnmatchcase(name.casefold(), glob)]
            found += matches if matches and not table.get(part) else [table.find(part, flag)]
    return list(dict.fromkeys(found))
