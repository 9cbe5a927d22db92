"""Columns of text as numbers, dates, times or lists, whether they come from a file or a frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.tables import spellings
from blindfit.tables.cells import CellError, shown

_GROUP_CELLS = 2**20
# The ways in which a cell can be read, for each kind of value.
_WAYS = {"number": (".", ","), "date": ("dmy", "mdy"), "time": ("time", "time")}
_DTYPES = {"date": pl.Datetime("us"), "time": pl.Duration("us")}
# [1, 2], [1 2], {1,2} or (1, 2), perhaps as NumPy or PyTorch shows it. (1,200) is an amount.
_VECTOR = r"(?s)^\s*(?:(?:array\(|tensor\()?\[(.*)\](?:[^\[\]]*\))?|\{(.*)\}|\((.*, .*)\))\s*$"


@dataclass
class Notation:
    """How a table writes numbers and dates: a decimal mark for "number", an order for "date"."""

    known: dict[str, str | None] = field(default_factory=dict)  # given, or shown by its columns
    usual: dict[str, str | None] = field(default_factory=dict)  # in training
    points_are_decimal: bool = True  # as they are beside commas, and in a frame
    exact: set[str] = field(default_factory=set)  # columns that a workbook stored as numbers
    assumed: list[CellError] = field(default_factory=list)  # cells that were read as in training


@dataclass
class Reading:
    """A column of text as the kind of value that most of its cells can be."""

    text: pl.Series
    kind: str
    values: pl.Series  # null where the cell is missing or a word
    words: Array  # the rows that are neither missing nor of that kind
    n_values: int
    doubt: CellError | None = None  # a cell that has two meanings

    @property
    def is_clean(self) -> bool:
        # Beside no value at all, "none" and "-" are words.
        return not (len(self.words) or self.doubt) and bool(self.n_values or not self.text.count())


def read_text(columns: Sequence[pl.Series], notation: Notation) -> list[Reading]:
    """Read columns of one table together, since one can show the notation of another."""
    readings, undecided = [], []
    seen: dict[str, set[str]] = {kind: set() for kind in _WAYS}
    for text, cells in _read_cells(columns):
        counts = {way: np.count_nonzero(values == values) for way, values in cells.items()}
        kind = max(_WAYS, key=lambda kind: max(counts[way] for way in _WAYS[kind]))
        way, other = sorted(_WAYS[kind], key=lambda way: -counts[way])
        words = np.flatnonzero(np.isnan(cells[way]) & np.isnan(cells["missing"]))
        reading = Reading(text, kind, _typed(cells[way], kind), words, int(counts[way]))
        if len(words) and text.gather(words[:3]).str.contains(_VECTOR).any():
            reading = _read_vectors(text, np.isnan(cells["missing"])) or reading
        readings.append(reading)
        if reading.kind == "list" or counts[way] <= len(words) or text.name in notation.exact:
            continue
        if counts[way] > counts[other]:
            seen[kind].add(way)
        elif (differs := (cells[way] < cells[other]) | (cells[way] > cells[other])).any():
            undecided.append((reading, int(differs.argmax()), {k: cells[k] for k in _WAYS[kind]}))
    for kind, ways in seen.items():
        if len(ways) == 1 and not notation.known.get(kind):
            notation.known[kind] = ways.pop()
    for reading, row, both in undecided:
        chosen = notation.known.get(reading.kind) or _assume(reading, row, both, notation)
        reading.values = _typed(both[chosen], reading.kind) if chosen else reading.values
    return readings


def _assume(reading: Reading, row: int, both: dict[str, Array], notation: Notation) -> str | None:
    """The way to read a column that nothing in its table settles. Otherwise, note the doubt."""
    name, cell, usual = reading.text.name, reading.text[row], notation.usual.get(reading.kind)
    if reading.kind == "date":
        problem = f"{cell!r} could have the day or the month first."
        if usual:
            problem += f" It is read as in training (--date-order {usual})."
            notation.assumed.append(CellError(name, row, problem))
            return usual
        problem += " Give --date-order dmy or --date-order mdy, or write it like 2024-01-31."
    elif "," not in cell and (usual != "," or notation.points_are_decimal):
        return "."
    elif "," in cell and (usual == "," or (usual and notation.points_are_decimal)):
        return usual
    else:
        problem = (
            f"{cell!r} could be {both['.'][row]:.12g} or {both[','][row]:.12g}. "
            "Give --decimal point or --decimal comma, or write it with no thousands mark."
        )
    reading.doubt = CellError(name, row, problem)
    return None


def _typed(values: Array, kind: str) -> pl.Series:
    series = pl.Series(values.copy(), nan_to_null=True)
    return series.cast(pl.Int64).cast(_DTYPES[kind]) if kind in _DTYPES else series


def _read_cells(columns: Sequence[pl.Series]) -> Iterator[tuple[pl.Series, dict[str, Array]]]:
    """Each column in every way, NaN where a way fails. Short columns are read many at a time."""
    step = _GROUP_CELLS // (len(columns[0]) + 1) + 1 if columns else 1
    for start in range(0, len(columns), step):
        group = columns[start : start + step]
        text = pl.concat(group, rechunk=True)
        point = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
        decimals = text.str.len_bytes() - text.str.find(".", literal=True) - 1
        cells = {".": point, ",": np.where(decimals.is_null(), point, np.nan)}
        cells |= {way: np.full(len(text), np.nan) for way in ("dmy", "mdy", "time", "missing")}
        # The slow readers see each other spelling once. 1.234 may be over a thousand.
        rows = np.flatnonzero(
            np.isnan(point) | ((decimals.to_numpy() == 3) & (abs(point) >= 1) & (abs(point) < 1000))
        )
        odd = text.gather(rows).fill_null("")
        distinct = odd.unique()
        at = odd.cast(pl.Enum(distinct)).to_physical().to_numpy()
        for way, values in spellings.read(distinct):
            found = ~np.isnan(values[at])
            cells[way][rows[found]] = values[at[found]]
        split = {way: values.reshape(len(group), -1) for way, values in cells.items()}
        for i, column in enumerate(group):
            yield column, {way: values[i] for way, values in split.items()}


def _read_vectors(text: pl.Series, present: Array) -> Reading | None:
    """Nothing, unless most of the cells are lists of equally many numbers."""
    inside = text.zip_with(text.str.contains(_VECTOR).fill_null(False), text.clear(len(text)))
    inside = inside.str.replace(_VECTOR, "${1}${2}${3}").str.replace_all("None|null", "nan")
    items = inside.str.replace_all(r"np\.\w+\(|\)", "").str.extract_all(r"[^\s,\[\]]+")
    if len(cut := inside.str.contains(r"[\d.],?\s+\.\.\.,?\s+-?\d").arg_true()):
        problem = (
            f"{shown(text[cut[0]])} is a vector that NumPy shortened with '...', so most of its "
            "numbers are lost. Save it again as a list (with .tolist()), or in Parquet."
        )
        return Reading(text, "list", items, np.empty(0), 0, CellError(text.name, cut[0], problem))
    values = items.cast(pl.List(pl.Float64), strict=False)
    is_whole = (values.list.drop_nulls().list.len() == items.list.len()).fill_null(False)
    values = values.zip_with(is_whole, values.clear(len(values)))
    lengths = values.list.len().drop_nulls().to_numpy()
    if 2 * np.bincount(lengths)[1:].max(initial=0) <= present.sum():
        return None
    words = np.flatnonzero(present & values.is_null().to_numpy())
    return Reading(text, "list", values, words, len(lengths))
