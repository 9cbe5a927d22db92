"""What every opened file offers, whatever its format; and some rows of several as one table."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.io.writing import Marks
from blindfit.tables.cells import CellError
from blindfit.tables.encoders.pictures import picture_path
from blindfit.tables.frames import Batches, cells_of
from blindfit.tables.limits import check_memory, check_width
from blindfit.tables.parsing import Notation, ParsedColumn, parse_columns
from blindfit.tables.roles import Roles
from blindfit.tables.schema import match_names, missing_columns

TRANSPOSE = " If each column is a sample, give --transpose."
PANDAS_INDEX = "__index_level_0__"  # the column of row names, which are left out
_BATCH_CELLS = 2**22
_BATCH_ROWS = 2**16


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. None means that the file decides."""

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    skip: int | None = None
    header: bool | None = None
    units: bool | None = None
    footer: bool | None = None
    transpose: bool = False
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    na: tuple[str, ...] = ()
    tags: str | None = None  # the labels are tags, with this separator; if empty, with any
    usual: dict[str, str | None] = field(default_factory=dict)  # the training file's notation


@dataclass(frozen=True)
class Request:
    """A file's name for messages, and the column names that help to find its header and sheet."""

    name: str
    options: ReadOptions
    expected: Sequence[str]

    def choose(self, titles: Sequence[str], noun: str) -> str:
        """The sheet, array or table asked for by name or number, or else the only one."""
        name, asked, listed = self.name, self.options.sheet, ", ".join(map(repr, titles[:20]))
        if not titles:
            raise InputError(f"{name} holds no {noun}. Check that it was saved in full.")
        if asked is None and len(titles) > 1:
            raise InputError(
                f"{name} has several {noun}s that could be the table: {listed}. Choose one with "
                f"--sheet, or write the file as {name}#NAME."
            )
        numbers = [str(i + 1) for i in range(len(titles))]
        for names in (titles, [PurePath(title).stem for title in titles], numbers):
            at = 0 if asked is None else match_names([asked], names)[0]
            if at is not None and names.count(names[at]) == 1:
                return titles[at]
        raise InputError(f"{name} has no {noun} {asked!r}. Choose one of {listed}.")


def in_natural_order(path: Path) -> tuple[str, str]:
    """A key for sorting that puts part.2 before part.10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.as_posix()), str(path)


def numbered_names(n_columns: int) -> list[str]:
    return [f"column{i + 1}" for i in range(n_columns)]


def batch_rows(width: int) -> int:
    return max(1, min(_BATCH_ROWS, _BATCH_CELLS // max(width, 1)))


class FileTable:
    """An opened file. A reader gives its cells as they are stored, and `tables` types them."""

    is_sparse = can_transpose = False
    has_header = True
    is_correction = False  # whether its labels overrule those of other files
    row_index: str | None = None  # the column of row names that pandas or R wrote
    target: str | None = None  # where the format says which column it is
    id: str | None = None  # likewise
    tag_separator: str | None = None  # once its labels have been read as tags
    separator: str | None = None  # of a text file with several columns
    folder = Path()  # where the paths in its cells start
    pictures: Collection[str] = ()  # the columns that hold such paths

    def __init__(self, request: Request, names: list[str], n_rows: int, *details: str) -> None:
        self.name, self.options = request.name, request.options
        self.names, self.n_rows, self.details = names, n_rows, details
        self.notices: list[str] = []
        given = {"number": self.options.decimal, "date": self.options.date_order}
        self.notation = Notation(given, self.options.usual)
        check_width(len(names), self.name)
        if self.options.transpose and not self.can_transpose:
            raise InputError(f"{self.name} has typed columns, so --transpose does not apply to it.")
        if not n_rows:
            raise InputError(f"{self.name} has no rows of data. Check that it was saved in full.")

    @property
    def marks(self) -> Marks:
        """How to write CSV like this file. Its decimal mark shows once numbers have been read."""
        decimal = self.notation.known["number"] or "."
        return Marks(self.separator if self.separator != " " else None, decimal)

    def _batches(self, positions: list[int]) -> Iterator[Sequence[pl.Series]]:
        raise NotImplementedError

    def adopt(self, roles: Roles) -> Roles:
        """Take note of the roles, and return them with any that the format itself implies."""
        self.pictures = roles.image
        return structs.replace(roles, id=roles.id or self.id)

    def picture(self, cell: str) -> Path:
        """The file that a cell of an image column names."""
        return picture_path(cell, self.folder)

    def with_paths(self, batch: pl.DataFrame) -> pl.DataFrame:
        """For a model: with paths to pictures that hold wherever the command runs."""
        for name in self.pictures:
            if name in batch and batch[name].dtype in (pl.String, pl.Categorical, pl.Enum):
                paths = [str(self.picture(c)) if c and c.strip() else None for c in batch[name]]
                batch = batch.with_columns(pl.Series(name, paths, pl.String))
        return batch

    def matrix(self, columns: Sequence[str]) -> Any:
        """The columns as a sparse matrix or a mapped array, if the file is one."""
        return None

    def batches(
        self, columns: Sequence[str], *, text: Collection[str] = (), id_column: str | None = None
    ) -> Iterator[pl.DataFrame]:
        """The columns, typed. Those in `text` keep their spelling; the id is left untouched."""
        start, verbatim = 0, {*text, id_column}
        for stored in self._batches(self.positions(columns)):
            batch = {
                n: self._blanked(c, n == id_column) for n, c in zip(columns, stored, strict=True)
            }
            texts = [
                c.alias(n) for n, c in batch.items() if c.dtype == pl.String and n not in verbatim
            ]
            for parsed in self.typed(texts, start):
                if parsed.is_clean:
                    batch[parsed.text.name] = self._blanked(parsed.values)
            yield pl.DataFrame(batch)
            start += len(stored[0])

    def typed(self, texts: Sequence[pl.Series], start: int = 0) -> list[ParsedColumn]:
        """Columns of text, read in this file's notation. What it leaves open is refused."""
        parsed_columns = parse_columns(texts, self.notation)
        for doubt in filter(None, (parsed.doubt for parsed in parsed_columns)):
            raise doubt.at(self.place(start + doubt.row))
        while self.notation.assumed:
            cell = self.notation.assumed.pop()
            self.notices.append(str(cell.at(self.place(start + cell.row))))
        return parsed_columns

    def read(
        self, columns: Sequence[str], *, text: Collection[str] = (), id_column: str | None = None
    ) -> pl.DataFrame:
        return stacked(list(self.batches(columns, text=text, id_column=id_column)), self.name)

    def require(self, columns: Sequence[str]) -> None:
        present = set(self.names)
        if missing := [name for name in columns if name not in present]:
            raise missing_columns(self.name, missing, self.advice(missing[0]))

    def with_habits(self, roles: Roles) -> Roles:
        """With how the columns that have been read wrote numbers and dates."""
        known = self.notation.known
        return structs.replace(roles, decimal=known["number"], date_order=known["date"])

    def positions(self, columns: Sequence[str]) -> list[int]:
        position = {name: i for i, name in enumerate(self.names)}
        return [position[name] for name in columns]

    def rename(self, position: int, name: str) -> None:
        if self.names[position] == self.id:
            self.id = name
        if self.names[position] == self.row_index:
            self.row_index = name
        if self.names[position] in self.notation.exact:
            self.notation.exact.add(name)
        self.names[position] = name

    def filled_rows(self) -> Array:
        """For each row of the file, whether it is among `n_rows`: an empty one may be skipped."""
        return np.ones(self.n_rows, bool)

    def keep_empty_rows(self) -> None:
        """Put back any that were skipped, for an output that must line up with the file."""

    def place(self, row: int) -> str:
        """Where a user finds this row."""
        return f"{self.name}, row {row + 1}"

    @contextmanager
    def locating(self, first_row: int = 0) -> Iterator[None]:
        """Restate errors about a batch's cells in terms of the file."""
        try:
            yield
        except CellError as error:
            raise error.at(self.place(first_row + error.row)) from None

    def get(self, name: str) -> str | None:
        """The column that `name` means, whatever its letter case."""
        position = match_names([name], self.names)[0]
        if position is None and not self.has_header and name.isdecimal():
            position = int(name) - 1 if 0 < int(name) <= len(self.names) else None
        return None if position is None else self.names[position]

    def find(self, name: str, flag: str) -> str:
        if (found := self.get(name)) is not None:
            return found
        close = get_close_matches(name, self.names[:5000], n=1)
        listed = ", ".join(map(repr, self.names[:8])) + (", ..." if len(self.names) > 8 else "")
        hint = f" Did you mean {close[0]!r}?" if close else f" Choose one of {listed}."
        if not self.has_header:
            hint = (
                f" It has no header: give {flag} a column's number (1 to {len(self.names)}), or "
                "give --header if the first row holds the names."
            )
        raise InputError(f"{self.name} has no column {name!r} ({flag}).{self.advice(name, hint)}")

    def advice(self, name: str, usual: str = "") -> str:
        """What to say, after a full stop, where the column `name` was not found."""
        return usual

    def describe(self) -> str:
        details = [*self.details, *([] if self.has_header else ["no header"])]
        details += ["decimal comma"] if self.notation.known["number"] == "," else []
        columns = f"{len(self.names):,} column{'s' * (len(self.names) > 1)}"
        rows = f"{self.n_rows:,} row{'s' * (self.n_rows > 1)}"
        return f"{self.name}: {rows}, {columns} ({', '.join(details)})"

    def _blanked(self, column: pl.Series, is_id: bool = False) -> pl.Series:
        """With null for what --na declares missing."""
        is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
        if is_id or not self.options.na or not (is_text or column.dtype.is_numeric()):
            return column
        values = column.cast(pl.String) if is_text else column
        dtype = column.dtype if column.dtype.is_float() else pl.Float64
        numbers = pl.Series(self.options.na).str.replace(",", ".").cast(dtype, strict=False)
        declared = values.cast(dtype, strict=False).is_in(numbers.drop_nulls().to_list())
        declared = declared | values.is_in(self.options.na) if is_text else declared
        return values.set(declared.fill_null(False), None).cast(column.dtype)


class FrameTable(FileTable):
    """A file that a library reads whole."""

    def __init__(self, request: Request, columns: list[pl.Series], *details: str) -> None:
        n_rows = len(columns[0]) if columns else 0
        super().__init__(request, [column.name for column in columns], n_rows, *details)
        self.columns = columns

    def _batches(self, positions: list[int]) -> Iterator[Sequence[pl.Series]]:
        yield [self.columns[i] for i in positions]


def stacked(frames: list[pl.DataFrame], place: str) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    # An empty column takes the type that it has in the other frames.
    frames = [f.cast({c.name: pl.Null for c in f if not c.count()}, strict=False) for f in frames]
    try:
        return pl.concat(frames, how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"A column has different types in {place} ({str(error).splitlines()[0]}). "
            "Save all the rows in one format."
        ) from None


class RowSelection:
    """Rows of several files. `mask` runs on from each to the next; without one, all are taken."""

    def __init__(self, tables: Sequence[FileTable], mask: Array | None = None) -> None:
        ends = np.cumsum([table.n_rows for table in tables])
        masks = np.split(np.ones(ends[-1], bool) if mask is None else mask, ends[:-1])
        self.parts = [(table, own) for table, own in zip(tables, masks, strict=True) if own.any()]
        self.name = " and ".join(table.name for table, _ in self.parts)
        self.is_sparse = all(table.is_sparse for table, _ in self.parts)
        self.n_rows = sum(int(own.sum()) for own in masks)

    def place(self, row: int) -> str:
        for table, mask in self.parts:
            if row < mask.sum():
                return table.place(int(np.flatnonzero(mask)[row]))
            row -= int(mask.sum())
        return "The end of the rows"

    @contextmanager
    def locating(self, roles: Roles) -> Iterator[None]:
        """Restate errors about these rows' cells in terms of the files."""
        try:
            yield
        except CellError as error:
            arguments = {"sample_weight": roles.weight, "groups": roles.group, "y": roles.target}
            if error.column not in roles.header:
                error.column = arguments.get(error.column) or error.column
            raise error.at(self.place(error.row)) from None

    def read(self, columns: Sequence[str], text: Collection[str]) -> Any:
        """A frame, or a sparse matrix if the files are sparse."""
        for table, _ in self.parts:
            table.require(columns)
        check_memory(8 * self.n_rows * len(columns) * (not self.is_sparse), f"Reading {self.name}")
        if self.is_sparse:
            from scipy.sparse import vstack

            return vstack([table.matrix(columns)[mask] for table, mask in self.parts], "csr")
        return stacked(list(self._frames(columns, text)), self.name)

    def streamed(self, columns: Sequence[str], text: Collection[str]) -> Any:
        """As `fit` and `predict` take them, without holding them all."""
        if not self.parts:
            return None
        (first, mask), *others = self.parts
        if self.is_sparse:
            return self.read(columns, text)
        if not others and mask.all() and (matrix := first.matrix(columns)) is not None:
            return matrix
        return Batches(self.n_rows, lambda: self._frames(columns, text), self.place)

    def column(self, name: str | None, as_text: bool = False) -> Array | None:
        if name is None:
            return None
        for table, _ in self.parts:
            table.require([name])
        frames = [batch for _, batch in self._batches([name], [name] * as_text)]
        return cells_of(stacked(frames, self.name)[name])

    def _frames(self, columns: Sequence[str], text: Collection[str]) -> Iterator[pl.DataFrame]:
        return (table.with_paths(batch) for table, batch in self._batches(columns, text))

    def _batches(
        self, columns: Sequence[str], text: Collection[str]
    ) -> Iterator[tuple[FileTable, pl.DataFrame]]:
        for table, mask in self.parts:
            present, start = set(table.names), 0
            for batch in table.batches([name for name in columns if name in present], text=text):
                kept, start = mask[start : start + len(batch)], start + len(batch)
                yield table, batch if kept.all() else batch.filter(pl.Series(kept))
