"""Comparing the labellers of a table: each pair's agreement, and a sheet of their conflicts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.findings.agreement import FEWEST_ROWS, Agreement, Conflict, GivenLabel, Pair
from blindfit.io.labels.conflicts import disputed, levels, marks_of, overrules, standing
from blindfit.io.labels.sheet import KEY, labelling_sheet
from blindfit.io.labels.target_column import OVERRULES, LabelCell, seen_text
from blindfit.io.table import FileTable
from blindfit.tables.cells import as_level
from blindfit.tables.targets import Task, guess_task

_Labels = Sequence[LabelCell | None]
_PLACES = "blindfit_places"


def agreement_of(
    labels: _Labels,
    tables: Sequence[FileTable],
    target: str | None,
    id_column: str | None,
    task: Task | None = None,
) -> Agreement:
    """`labels` are those of the rows of `tables`."""
    shared = [label for label in labels if label and label.versions]
    of_numbers = bool(shared) and _are_numbers(labels, task)
    pairs = [_pair(*files, cells, of_numbers) for files, cells in _by_pair(shared)]
    conflicts = []
    for table, rows in _disputed_rows(labels, tables):
        column = id_column and table.get(id_column)
        ids = table.read([column], id_column=column)[column].cast(pl.String) if column else None
        for row, label in rows.items():
            name = None if ids is None else ids[row]
            conflicts.append(
                Conflict(table.place(row), name, given_labels(disputed(label)), _text(label))
            )
    overruled = Counter(file for label in shared for file in _overruling(label))
    return Agreement(target, of_numbers, pairs, conflicts, dict(sorted(overruled.items())))


def given_labels(cells: Sequence[LabelCell]) -> list[GivenLabel]:
    cells = sorted(cells, key=lambda cell: (cell.table.name, cell.row))
    return [GivenLabel(_text(cell), cell.table.name, cell.table.place(cell.row)) for cell in cells]


def conflicts_sheet(
    labels: _Labels, tables: Sequence[FileTable], target: str, id_column: str | None
) -> pl.DataFrame:
    """A sheet to fill in, which shows each file's label beside the empty column."""
    sheets, lines = [], list[dict[str, str]]()
    for table, rows in _disputed_rows(labels, tables):
        unlabelled = [None] * table.n_rows
        column = id_column if all(id_column in each.names for each in tables) else None
        sheets.append(labelling_sheet(table, np.array([*rows]), column, target, None, unlabelled))
        lines += map(_line, rows.values())
    sheet = pl.concat(sheets, how="diagonal_relaxed")
    added = pl.DataFrame(lines, infer_schema_length=None)
    files = sorted(set(added.columns) - {_PLACES, OVERRULES})
    after = sheet.columns.index(target) + 1
    order = [*sheet.columns[:after], *files, *sheet.columns[after:-1], _PLACES, OVERRULES, KEY]
    return sheet.with_columns(added).select(*dict.fromkeys(order))


def _line(label: LabelCell) -> dict[str, str]:
    given, by_file = given_labels(disputed(label)), defaultdict(list)
    for each in given:
        by_file[f"in {each.file}"].append(each.label)
    return {title: " | ".join(own) for title, own in by_file.items()} | {
        _PLACES: "; ".join(each.place for each in given),
        OVERRULES: seen_text(marks_of(label)),
    }


def _disputed_rows(
    labels: _Labels, tables: Sequence[FileTable]
) -> Iterator[tuple[FileTable, dict[int, LabelCell]]]:
    found, start = {r: k for r, k in enumerate(labels) if k and disputed(k)}, 0
    for table in tables:
        if own := {r - start: k for r, k in found.items() if 0 <= r - start < table.n_rows}:
            yield table, own
        start += table.n_rows


def _are_numbers(labels: _Labels, task: Task | None) -> bool:
    cells = [cell for label in filter(None, labels) for cell in label.versions or [label]]
    numbers = [cell.number for cell in cells if cell.given is not None]
    if None in numbers or not np.isfinite(np.array(numbers, float)).all():
        return False
    task = task or next((cell.task for cell in cells if cell.task), None)
    return (task or guess_task(np.array(numbers).tolist(), is_shown=True)[0]) == "regression"


def _by_pair(labels: Iterable[LabelCell]) -> list[tuple[tuple[str, str], list[list[LabelCell]]]]:
    """The labels that two files gave to the same rows, neither in sight of another.

    Two lines that label all rows of an id count once.
    """
    pairs = defaultdict[tuple[str, str], dict[tuple[int, int], list[LabelCell]]](dict)
    dependent = set()
    for label in labels:
        by_file = {cell.table.name: cell for cell in reversed(label.versions)}
        for two in combinations((by_file[name] for name in sorted(by_file)), 2):
            files = (two[0].table.name, two[1].table.name)
            if overrules(*two) or overrules(*reversed(two)):
                dependent.add(files)
            elif not any(c.seen or c.given is None or c.table.is_correction for c in two):
                pairs[files][two[0].row, two[1].row] = list(two)
    return [(files, [*pairs[files].values()]) for files in sorted(pairs.keys() - dependent)]


def _pair(first: str, second: str, rows: list[list[LabelCell]], of_numbers: bool) -> Pair:
    names = np.array([levels(two) for two in rows], object)
    pair = Pair(first, second, len(rows), float(np.mean(names[:, 0] == names[:, 1])))
    is_defined = len(rows) >= FEWEST_ROWS and len(set(names.flat)) > 1
    if of_numbers:
        a, b = np.array([[cell.number for cell in two] for two in rows], float).T
        return replace(
            pair,
            concordance=_concordance(a, b) if is_defined else None,
            mean_absolute_difference=float(np.abs(a - b).mean()),
        )
    return replace(pair, kappa=_kappa(names)) if is_defined else pair


def _kappa(names: Array) -> float:
    from sklearn.metrics import cohen_kappa_score

    # Each row twice gives the same kappa, and no warning that so many classes look like amounts.
    return float(cohen_kappa_score(*np.tile(names.T, 2)))


def _concordance(a: Array, b: Array) -> float:
    """Lin's coefficient. On a rating scale it equals kappa with quadratic weights."""
    by_chance = a.var() + b.var() + (a.mean() - b.mean()) ** 2
    return float(1 - np.mean((a - b) ** 2) / by_chance)


def _overruling(label: LabelCell) -> set[str]:
    """The files whose label took the place of a different one."""
    return {
        cell.table.name
        for cell in standing(label.versions)
        for other in label.versions
        if other.given is not None and overrules(cell, other) and len({*levels([cell, other])}) > 1
    }


def _text(cell: LabelCell) -> str:
    return as_level(cell.given) or ""
