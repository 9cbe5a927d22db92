"""The table that is being labelled. It is read once, and never written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.features.points import squared_distances
from blindfit.findings.agreement import KIND
from blindfit.findings.notices import kind_of
from blindfit.io.columns import assign_roles, encode_table
from blindfit.io.labels.conflicts import disputed
from blindfit.io.labels.label_files import compared_labels, open_labels
from blindfit.io.labels.row_keys import as_stored, pictures
from blindfit.io.labels.target_column import (
    LabelCell,
    as_target,
    choose_task,
    doubts_about_classes,
    random_labels,
)
from blindfit.io.reading import open_table, split_sheet
from blindfit.io.table import FileTable, ReadOptions, RowSelection
from blindfit.labelling.display import RowDisplay
from blindfit.model.suggestion import points_among
from blindfit.problem.encoding import vector_columns
from blindfit.problem.rows import Matrix
from blindfit.runtime import progress
from blindfit.tables.cells import CellError, as_level
from blindfit.tables.columns import Column
from blindfit.tables.encoders.pictures import open_picture
from blindfit.tables.frames import cells_of
from blindfit.tables.limits import MAX_CELL_CHARACTERS
from blindfit.tables.roles import Roles
from blindfit.tables.schema import Schema
from blindfit.tables.tags import joined, refuse_tags, tags_in
from blindfit.tables.targets import Task

T = TypeVar("T")
_LISTED = 50
_EXAMPLES = 50  # rows, to find their neighbours by


@dataclass(frozen=True)
class Damaged:
    """The pictures that cannot be read. Labelling goes on without them."""

    cells: tuple[str, ...] = ()
    rows: set[int] = field(default_factory=set)

    def as_empty(self, options: ReadOptions) -> ReadOptions:
        return replace(options, na=(*options.na, *self.cells))

    @property
    def notices(self) -> list[str]:
        count = len(self.cells)
        names = ", ".join(map(repr, self.cells[:_LISTED])) + ", and more" * (count > _LISTED)
        subject = "One picture is" if count == 1 else f"{count:,} pictures are"
        return [f"{subject} damaged or missing, and left out: {names}."] if count else []


def despite_damaged_pictures(opened: Callable[[], FileTable], work: Callable[[Damaged], T]) -> T:
    """The pictures are only searched for damage once `work` has failed, since that is slow."""
    try:
        return work(Damaged())
    except InputError:
        if not (damaged := _damaged(opened())).cells:
            raise
    return work(damaged)


def _damaged(table: FileTable) -> Damaged:
    """None if it is all of them: then the paths are wrong, and the first error says so."""
    columns = [name for name in table.names if name in table.pictures]
    rows = as_stored(table, columns).rows() if columns else []
    cells = dict.fromkeys(c for row in rows for c in row if isinstance(c, str) and c.strip())
    bad: dict[str, None] = {}
    for position, cell in enumerate(cells):
        progress.report("looking for damaged pictures", position / len(cells))
        try:
            if not (path := table.picture(cell)).is_file():
                raise ValueError
            open_picture(path, 8)
        except (ValueError, OSError):
            bad[cell] = None
    if len(bad) == len(cells):
        return Damaged()
    return Damaged(tuple(bad), {at for at, row in enumerate(rows) if bad.keys() & row})


@dataclass(frozen=True)
class Inputs:
    """What the command line says about the table. The full fit reads it by the same."""

    file: str
    options: ReadOptions
    roles: Roles
    categorical: Sequence[str] = ()
    label_files: Sequence[str] = ()
    task: Task | None = None
    at_random: bool = False  # of the labels that do not say


class Source:
    """Opening one checks the columns and reads the cells; `encode` does the slow part.

    Attributes:
        labels: By row, those that the table and its files of labels came with.
        given: The same, as their files have them.
        drawn: The rows of those that were drawn at random.
        disputed: The rows of those on which the files disagree.
        agreement: A sentence on each pair of those files.
        damaged_rows: Those with a picture that cannot be read.
        task: As asked, or as those labels imply; None if neither says.
        is_encoded: A mask of the rows whose texts and pictures have their vectors.
        points: As `map_rows` last made them, with NaN for the rows that were not yet encoded.
    """

    display: RowDisplay
    is_encoded: Array
    points: Array
    vectors: list[Array]  # of each column that an encoder read

    def __init__(self, table: FileTable, roles: Roles, cells: pl.DataFrame) -> None:
        self.table, self.roles, self.cells, self.target = table, roles, cells, str(roles.target)
        self.labels: dict[int, str] = {}
        self.given: dict[int, LabelCell] = {}
        self.drawn: set[int] = set()
        self.disputed: set[int] = set()
        self.agreement: list[str] = []
        self.damaged_rows: set[int] = set()
        self.task: Task | None = None

    def encode(self) -> None:
        raise NotImplementedError

    def check_task(self, task: Task | None) -> None:
        if self.roles.hints and task not in (None, "classification"):
            raise InputError("Hints are for one class a row. Leave them out for tags or amounts.")

    def map_rows(self) -> None:
        """Renew `points`. An earlier array is left as it is, for the models that rest on it."""
        rows, schema, is_whole = self._encoded, self.schema, self.is_encoded.all()
        rows = rows if is_whole else rows[self.is_encoded]
        mapped = points_among(rows, schema.level_counts, vector_columns(schema))
        points = np.full((len(self.is_encoded), mapped.shape[1]), np.nan, mapped.dtype)
        points[self.is_encoded] = mapped
        self.points = points
        if is_whole:
            del self._encoded

    def _take(self, schema: Schema, rows: Matrix, has_vectors: bool = True) -> None:
        """The rows, as the schema encodes them."""
        self.schema, self._encoded = schema, rows
        self.is_encoded = np.full(rows.shape[0], has_vectors or not schema.vector_spans)
        self.vectors = [rows[:, at.start : at.stop] for _, at in schema.vector_spans]
        if self.table.is_sparse:  # Its rows are shown by their numbers alone.
            schema, rows = Schema((Column(self.cells.columns[0]),), True), self.cells.to_numpy()
        self.display = RowDisplay(self.cells, replace(schema, roles=self.roles), rows)

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(self.table.notices))

    def nearest(self, examples: Sequence[int], among: Array, n: int) -> list[int]:
        """The `n` of the rows `among` that are nearest to any example, as far as it is known."""
        points = self.points
        distances = squared_distances(points[among], points[list(examples[-_EXAMPLES:])])
        distances = np.fmin.reduce(distances, axis=1, initial=np.inf)
        best = np.argsort(distances, kind="stable")[:n]
        return list(among[best[distances[best] < np.inf]].tolist())

    def pictures(self, row: int) -> list[Path | None]:
        return pictures(self.table, self.cells, row)

    def named(self, row: int) -> dict[str, str | None]:
        """The row's id under its column's name, if there is one."""
        return {} if (ids := self.display.ids) is None else {ids.name: ids[row]}


class FileSource(Source):
    def __init__(self, inputs: Inputs) -> None:
        path = split_sheet(inputs.file)[0]
        if inputs.file == "-" or (path.exists() and not (path.is_file() or path.is_dir())):
            raise InputError("Labelling reads the rows again later, so save them to a file first.")
        expected = [*filter(None, (inputs.roles.target, inputs.roles.id))]
        self.inputs, self.table = inputs, open_table(inputs.file, inputs.options, expected)
        table = self.table
        if inputs.options.tags is not None and inputs.task == "regression":
            raise InputError("Tags are classes, so --tags does not apply to regression.")
        if table.is_sparse:
            raise InputError(
                f"{table.name} is a sparse matrix, which shows nothing to label by. Give the "
                "texts that it was made from, with --text."
            )
        roles = table.adopt(inputs.roles)
        name = roles.target or table.target or "label"
        target = table.get(name) or name
        self.wanted = structs.replace(roles, target=target)
        roles = assign_roles(table, self.wanted, inputs.categorical).roles
        super().__init__(table, roles, as_stored(table, [n for n in table.names if n != target]))
        self.labels, self.task = self._own_labels(expected)
        self.check_task(self.task)
        if self.target not in table.names and (
            close := get_close_matches(name, table.names, 1, 0.8)
        ):
            table.notices.append(
                f"{name!r} is a new column. If you meant {close[0]!r}, change --target."
            )

    def encode(self) -> None:
        self.read()
        self.encode_rows(np.flatnonzero(~self.is_encoded))
        self.map_rows()

    def read(self) -> None:
        """All but the texts and pictures, which `encode_rows` fills in."""
        encoded = encode_table(self.table, self.wanted, self.inputs.categorical, with_vectors=False)
        self._take(*encoded, has_vectors=False)
        self._unencoded = self._texts_and_pictures()
        for name in self.roles.text:  # A text that is too long is refused now, and not in an hour.
            lengths = self._unencoded[name].cast(pl.String).str.len_chars()
            self.encode_rows((lengths > MAX_CELL_CHARACTERS).arg_true()[:1].to_numpy())

    def encode_rows(self, rows: Array) -> None:
        table = self.table

        def attempt(damaged: Damaged) -> None:
            if damaged.cells:
                table.options = damaged.as_empty(table.options)
                table.notices += damaged.notices
                self.damaged_rows |= damaged.rows
                self._unencoded = self._texts_and_pictures()
            try:
                for column, at in self.schema.vector_spans:
                    cells = cells_of(self._unencoded[column.name][rows])
                    values = column.encode(cells, None)
                    self._encoded[rows, at.start : at.start + column.width] = values
            except CellError as error:
                raise error.at(table.place(int(rows[error.row]))) from None

        if len(rows):
            despite_damaged_pictures(lambda: table, attempt)
            self.is_encoded[rows] = True

    def _texts_and_pictures(self) -> pl.DataFrame:
        names = [column.name for column, _ in self.schema.vector_spans]
        return RowSelection([self.table]).read(names, names) if names else pl.DataFrame()

    def _own_labels(self, expected: list[str]) -> tuple[dict[int, str], Task | None]:
        table, inputs = self.table, self.inputs
        files = [open_labels(file, inputs.options, expected) for file in inputs.label_files]
        found, agreement = compared_labels(
            [table], [table], files, self.target, self.roles.id, task=inputs.task
        )
        # The page has a list of its own for the conflicts.
        table.notices = [notice for notice in table.notices if kind_of(notice) != KIND]
        self.agreement = [pair.sentence() for pair in agreement.pairs]
        self.given = {row: label for row, label in enumerate(found) if label}
        mask = random_labels(found, inputs.at_random or None)
        self.drawn = set() if mask is None else set(mask.nonzero()[0].tolist())
        self.disputed = {row for row, label in self.given.items() if disputed(label)}
        has_tags = inputs.options.tags is not None or any(
            k.task == "tags" for k in self.given.values()
        )
        asked = "tags" if has_tags else inputs.task
        if not any(found):
            return {}, asked
        task = asked or choose_task(found)[0]
        y = as_target(found, task)
        with RowSelection([table]).locating(self.roles):
            refuse_tags(() if asked or any(k.task for k in self.given.values()) else y.tolist())
        table.notices += doubts_about_classes(y, task)
        return {row: label_text(y[row]) for row, label in enumerate(found) if label}, task


def label_text(value: object) -> str:
    """A class, a number or a list of tags, as the page writes it."""
    if isinstance(value, list):
        return joined(map(label_text, value))
    return value if isinstance(value, str) else as_level(value) or ""


def classes_in(label: str, task: Task) -> list[str]:
    return tags_in(label) if task == "tags" else [label]
