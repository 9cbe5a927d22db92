"""One column's frozen kind, and its cells as numbers."""

import math
import warnings
from collections import Counter
from collections.abc import Hashable
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import polars as pl
from msgspec import Struct

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning, InputError
from blindfit.tables.cells import CellError, CellTypeError, as_level, is_missing, level_key, shown
from blindfit.tables.encoders.encoder import Encoder
from blindfit.tables.frames import COMPLEX, cells_of
from blindfit.tables.hints import HintReader
from blindfit.tables.limits import MAX_LEVELS
from blindfit.tables.parsing import Notation, ParsedColumn, parse_columns
from blindfit.tables.roles import Roles

_NOT_A = {
    "number": "is not a number. Correct the cell, or empty it if the value is missing.",
    "date": "is not a date. Write it like 2024-01-31.",
    "list": "is not a list of numbers. Correct the cell, or empty it if the list is missing.",
}


class Column(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """An input column and the `width` encoded columns that it becomes.

    A number stays itself, a date becomes seconds since 1970, a category becomes its position in
    `levels`, a list becomes `length` numbers, and an ignored column becomes nothing. With an
    `encoder`, each cell is a text or a picture's path, which the encoder turns into its list.
    """

    name: str
    kind: Literal["number", "category", "date", "list", "ignored"] = "number"
    levels: tuple[str, ...] = ()
    length: int = 0
    # In version 1, letter case tells levels apart and a workbook's time of day is a date.
    version: Literal[1, 2] = 1
    encoder: Encoder | None = None
    # Training had levels below this share of its rows, too rare to be named. 0 if it had none.
    rare_share: float = 0.0
    is_hint: bool = False  # Its levels are the classes, however a cell spells them.

    def __post_init__(self) -> None:
        if not len(set(self.levels)) == len(self.levels) <= MAX_LEVELS:
            raise ValueError("a column's levels are repeated or too many")
        if bool(self.levels) != (self.kind == "category"):
            raise ValueError("a column's levels do not fit its kind")
        if self.is_hint and not self.levels:
            raise ValueError("a column of hints has no classes")
        if self.length < 0 or bool(self.length) != (self.kind == "list"):
            raise ValueError("a column's length does not fit its kind")
        if self.encoder and sum(self.encoder.widths) != self.length:
            raise ValueError("a column's length does not fit its encoder")

    @property
    def is_verbatim(self) -> bool:
        """Whether its cells count as they are spelled, though they may look like numbers."""
        return bool(self.levels or self.encoder)

    @property
    def is_text(self) -> bool:
        return self.encoder is not None and self.encoder.kind == "text"

    @property
    def width(self) -> int:
        return {"ignored": 0, "list": self.length}.get(self.kind, 1)

    def encode(
        self,
        cells: Array,
        text: ParsedColumn | None,
        unknown: Counter[tuple[str, str]] | None = None,
    ) -> Array:
        """Shape (n, width), NaN where missing or unknown. `text` is from `read_objects`."""
        if self.encoder:
            return self.encoder.encode(self.name, as_objects(cells))
        if text is not None:
            if text.doubt or len(text.words):
                raise text.doubt or self._refusal(cells, text.words[0])
            if not text.n_values:
                return np.full((len(cells), self.width), np.nan)
        values = cells if text is None else cells_of(text.values)
        if self.kind == "list":
            return self._expand(values)
        if values.ndim > 1 or (self.kind != "category" and holds_lists(values)):
            raise CellError(self.name, 0, "it holds a list, but held single values in training.")
        if self.kind == "category":
            return self._positions(as_objects(cells), unknown)[:, None]
        if self.kind == "date" and self.version == 1 and values.dtype.kind == "m":
            values = np.datetime64("1899-12-31") + values
        is_date = values.dtype.kind == "M"
        values = values - np.datetime64(0, "s") if is_date else values
        values = values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values
        values = values.astype(float) if values.dtype == object else values
        if is_date != (self.kind == "date") and not np.isnan(values).all():
            raise self._refusal(cells, np.isnan(values).argmin())
        return values[:, None]

    def encode_plain(self, cell: object) -> float | None:
        """What `encode` gives for a Python number or a known level; None for any other cell."""
        if self.kind == "number":
            return cell if type(cell) is float or type(cell) is int else None
        level = as_level(cell) if type(cell) in (str, int, float) else None
        return None if level is None else self._codes[0].get(level)

    def _refusal(self, cells: Array, row: Any) -> CellError:
        return CellError(self.name, int(row), f"{shown(cells[row])} {_NOT_A[self.kind]}")

    @cached_property
    def _codes(self) -> tuple[dict[str, int], dict[str, int]]:
        """By each level itself, and by its key where only one level has that key."""
        keys = list(map(level_key, self.levels)) if self.version > 1 else []
        counts = Counter(keys)
        loose = {key: code for code, key in enumerate(keys) if counts[key] == 1}
        return {level: code for code, level in enumerate(self.levels)}, loose

    @cached_property
    def _read_hint(self) -> HintReader:
        return HintReader(self.levels)

    def _code(self, level: str) -> int | None:
        if self.is_hint:
            return self._read_hint(level)
        exact, loose = self._codes
        return exact.get(level, loose.get(level_key(level)))

    def _positions(self, values: list[Any], unknown: Counter[tuple[str, str]] | None) -> Array:
        meaning = dict[Any, float]()
        for value, count in counted(self.name, values).items():
            level = as_level(value)
            code = None if level is None else self._code(level)
            meaning[value] = math.nan if code is None else code
            if code is None and level is not None and unknown is not None:
                unknown[self.name, level] += count
        return np.fromiter(map(meaning.__getitem__, values), np.float64, len(values))

    def _expand(self, cells: Array) -> Array:
        if cells.shape[1:] == (self.length,) and cells.dtype.kind in "biuf":
            return cells
        matrix = np.full((len(cells), self.length), np.nan)
        for row, cell in enumerate(cells):
            if is_missing(cell):
                continue
            if not is_list(cell) or len(cell) != self.length:
                found = f"a list of {len(cell)}" if is_list(cell) else shown(cell)
                problem = f"it holds {found} where other rows hold {self.length} numbers."
                raise CellError(self.name, row, f"{problem} Give every row the same length.")
            try:
                matrix[row] = cell
            except (TypeError, ValueError):
                problem = "its list holds something other than numbers. Drop the column."
                raise CellError(self.name, row, problem) from None
        return matrix


def read_objects(
    columns: dict[str, Array], roles: Roles, notation: Notation | None = None
) -> dict[str, ParsedColumn]:
    """Read the columns that hold text, or Python's dates and times, as a file's would be read."""
    notation, texts = notation or Notation(usual=roles.habits), []
    for name, cells in columns.items():
        if cells.dtype != object or cells.ndim > 1 or holds_lists(cells):
            continue
        values = cells.tolist()
        types = set(map(type, values)) - {type(None)}
        if all(issubclass(kind, Real | Decimal | np.bool_) for kind in types):
            continue
        if any(issubclass(kind, complex | np.complexfloating) for kind in types):
            raise InputError(f"Column {name!r}: {COMPLEX}")
        if types != {str}:
            spelling = {v: None if is_missing(v) else str(v) for v in counted(name, values)}
            values = list(map(spelling.__getitem__, values))
        texts.append(pl.Series(name, values, pl.String))
    parsed_columns = {parsed.text.name: parsed for parsed in parse_columns(texts, notation)}
    for cell in notation.assumed:
        warnings.warn(str(cell), BlindfitWarning, stacklevel=2)
    return parsed_columns


def is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim > 0)


def holds_lists(cells: Array) -> bool:
    return cells.dtype == object and is_list(next((v for v in cells if not is_missing(v)), None))


def as_objects(cells: Array) -> list[Any]:
    if cells.dtype == np.float32:
        # Through text, so that 0.1 is the same level at either precision.
        cells = cells.astype(str).astype(np.float64)
    return list(cells) if cells.dtype.kind in "Mm" else list(cells.tolist())


def counted(name: str, values: list[Any]) -> Counter[Any]:
    try:
        return Counter(values)
    except TypeError:
        row = next(i for i, v in enumerate(values) if is_list(v) or not isinstance(v, Hashable))
        problem = (
            f"a cell argument must be a string or a number, not {type(values[row]).__name__!r}. "
            "Convert or drop the column."
        )
        raise CellTypeError(name, row, problem) from None
