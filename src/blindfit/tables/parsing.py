"""Columns of text as numbers, dates, times or lists, whether they come from a file or a frame."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.tables.cells import MISSING_SPELLINGS, TRUTH, CellError, shown

_GROUP_CELLS = 2**20
_LONG = 1000
_GROUPED = r"^[-+]?[1-9]\d?\d?\.\d{3}$"  # Its point may mark thousands.
# The ways in which a cell can be read, for each kind of value.
_WAYS = {"number": (".", ","), "date": ("dmy", "mdy"), "time": ("time", "time")}
_DTYPES = {"date": pl.Datetime("us"), "time": pl.Duration("us")}
# [1, 2], [1 2], {1,2} or (1, 2), perhaps as NumPy or PyTorch shows it. (1,200) is an amount.
_VECTOR = r"(?s)^\s*(?:(?:array\(|tensor\()?\[(.*)\](?:[^\[\]]*\))?|\{(.*)\}|\((.*, .*)\))\s*$"

# The cells' values in each way of reading them, null where that way fails.
_Ways = dict[str, pl.Series]

_AFFIX = r"^([-+]?)[$€£¥] ?| ?[$€£¥%]$"
_DAY = r"^(\d{4}\W+\w+\W+\d+|\w+\W+\w+\W+\d{4})$"
# 1.2.10 and 3-4-12 are more often versions and codes than dates.
_SHORT_YEAR = r"^(\d\d?/\d\d?|\d\d\.\d\d|\d\d?\W+[a-z]+|[a-z]+\W+\d\d?)\W+\d\d$"
_COMPACT = r"t(\d\d)(\d\d)(\d\d)"
_CLEAR_DAYS = ("%Y %m %d", "%Y %B %d", "%d %B %Y", "%B %d %Y")
_CLOCKS = ("%T%.f", "%R", "%T%.f%#z", "%R%#z", "%I:%M:%S%.f%p", "%I:%M%p")
_SPAN = r"^(-?\d+ days?(,? \+?\d\d?:\d\d:[\d.]+)?|-?\d+:[0-5]\d:[\d.]+|-?pt?\d[\d.tdhm]*[dhms])$"


@dataclass
class Notation:
    """How a table writes numbers and dates: a decimal mark for "number", an order for "date"."""

    known: dict[str, str | None] = field(default_factory=dict)  # given, or shown by its columns
    usual: dict[str, str | None] = field(default_factory=dict)  # in training
    points_are_decimal: bool = True  # as they are beside commas, and in a frame
    exact: set[str] = field(default_factory=set)  # columns that a workbook stored as numbers
    assumed: list[CellError] = field(default_factory=list)  # cells that were read as in training


@dataclass
class ParsedColumn:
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


def parse_columns(columns: Sequence[pl.Series], notation: Notation) -> list[ParsedColumn]:
    """Read columns of one table together, since one can show the notation of another."""
    parsed_columns, undecided = [], []
    seen: dict[str, set[str]] = {kind: set() for kind in _WAYS}
    plain = _plain_numbers(columns)
    others = _read_cells([text for i, text in enumerate(columns) if i not in plain])
    for position, text in enumerate(columns):
        if position in plain:
            numbers, shows_point = plain[position]
            no_words = np.empty(0, int)
            parsed_columns.append(ParsedColumn(text, "number", numbers, no_words, numbers.count()))
            seen["number"] |= {"."} if shows_point and text.name not in notation.exact else set()
            continue
        cells = next(others)
        counts = {way: np.count_nonzero(values == values) for way, values in cells.items()}
        kind = max(_WAYS, key=lambda kind: max(counts[way] for way in _WAYS[kind]))
        way, other = sorted(_WAYS[kind], key=lambda way: -counts[way])
        words = np.flatnonzero(np.isnan(cells[way]) & np.isnan(cells["missing"]))
        parsed = ParsedColumn(text, kind, _typed(cells[way], kind), words, int(counts[way]))
        if len(words) and text.gather(words[:3]).str.contains(_VECTOR).any():
            parsed = _read_vectors(text, np.isnan(cells["missing"])) or parsed
        parsed_columns.append(parsed)
        if parsed.kind == "list" or counts[way] <= len(words) or text.name in notation.exact:
            continue
        if counts[way] > counts[other]:
            seen[kind].add(way)
        elif (differs := (cells[way] < cells[other]) | (cells[way] > cells[other])).any():
            undecided.append((parsed, int(differs.argmax()), {k: cells[k] for k in _WAYS[kind]}))
    for kind, ways in seen.items():
        if len(ways) == 1 and not notation.known.get(kind):
            notation.known[kind] = ways.pop()
    for parsed, row, both in undecided:
        chosen = notation.known.get(parsed.kind) or _assume(parsed, row, both, notation)
        parsed.values = _typed(both[chosen], parsed.kind) if chosen else parsed.values
    return parsed_columns


def _assume(
    parsed: ParsedColumn, row: int, both: dict[str, Array], notation: Notation
) -> str | None:
    """The way to read a column that nothing in its table settles. Otherwise, note the doubt."""
    name, cell, usual = parsed.text.name, parsed.text[row], notation.usual.get(parsed.kind)
    if parsed.kind == "date":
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
    parsed.doubt = CellError(name, row, problem)
    return None


def _typed(values: Array, kind: str) -> pl.Series:
    series = pl.Series(values.copy(), nan_to_null=True)
    return series.cast(pl.Int64).cast(_DTYPES[kind]) if kind in _DTYPES else series


def _plain_numbers(columns: Sequence[pl.Series]) -> dict[int, tuple[pl.Series, bool]]:
    """By position, the long columns that have only one reading, and whether they show a point."""
    long = {str(i): text for i, text in enumerate(columns) if len(text) >= _LONG}
    found = {}
    for cast in pl.DataFrame(long).cast(pl.Float64, strict=False).fill_nan(None):
        text = long[cast.name]
        unread = text.filter(cast.is_null()).drop_nulls().unique() if cast.count() else None
        if unread is None or not unread.str.to_lowercase().is_in(MISSING_SPELLINGS).all():
            continue
        start = text[:_LONG].filter(cast[:_LONG].is_not_null())
        shows_point = (start.str.contains(".", literal=True) & ~start.str.contains(_GROUPED)).any()
        if shows_point or not text.str.contains(".", literal=True).any():
            found[int(cast.name)] = cast.alias(""), bool(shows_point)
    return found


def _read_cells(columns: Sequence[pl.Series]) -> Iterator[dict[str, Array]]:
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
        for way, values in read_spellings(distinct):
            found = ~np.isnan(values[at])
            cells[way][rows[found]] = values[at[found]]
        split = {way: values.reshape(len(group), -1) for way, values in cells.items()}
        for i in range(len(group)):
            yield {way: values[i] for way, values in split.items()}


def _read_vectors(text: pl.Series, present: Array) -> ParsedColumn | None:
    """Nothing, unless most of the cells are lists of equally many numbers."""
    inside = text.zip_with(text.str.contains(_VECTOR).fill_null(False), text.clear(len(text)))
    inside = inside.str.replace(_VECTOR, "${1}${2}${3}").str.replace_all("None|null", "nan")
    items = inside.str.replace_all(r"np\.\w+\(|\)", "").str.extract_all(r"[^\s,\[\]]+")
    if len(cut := inside.str.contains(r"[\d.],?\s+\.\.\.,?\s+-?\d").arg_true()):
        problem = (
            f"{shown(text[cut[0]])} is a vector that NumPy shortened with '...', so most of its "
            "numbers are lost. Save it again as a list (with .tolist()), or in Parquet."
        )
        return ParsedColumn(
            text, "list", items, np.empty(0), 0, CellError(text.name, cut[0], problem)
        )
    values = items.cast(pl.List(pl.Float64), strict=False)
    is_whole = (values.list.drop_nulls().list.len() == items.list.len()).fill_null(False)
    values = values.zip_with(is_whole, values.clear(len(values)))
    lengths = values.list.len().drop_nulls().to_numpy()
    if 2 * np.bincount(lengths)[1:].max(initial=0) <= present.sum():
        return None
    words = np.flatnonzero(present & values.is_null().to_numpy())
    return ParsedColumn(text, "list", values, words, len(lengths))


def read_spellings(text: pl.Series) -> Iterator[tuple[str, Array]]:
    """A way of reading the cells, and their values in it or NaN. A way may come several times."""
    text = text.str.strip_chars().str.to_lowercase()
    unread = (text.str.len_bytes() < 80).to_numpy(writable=True)
    for pattern, reader in (
        (r"^\D*$|#div", _words),
        (r"^\d{4}-\d\d-\d\d([ t][\d:]{8})?$", _iso_dates),
        (r"^[^:/]*(\d|inf)[^:/]*$", _numbers),
        (r"^\d\d?:\d\d", lambda cells: {"time": _time_of_day(cells)}),
        (_SPAN, _durations),
        (r"^\w+[-/., ]+\w.*\d|^\d{4}q[1-4]$", _dates),
    ):
        rows = np.flatnonzero(unread.any() and unread & text.str.contains(pattern).to_numpy())
        for way, found in reader(text.gather(rows)).items() if len(rows) else ():
            values = np.full(len(text), np.nan)
            values[rows] = found
            unread &= np.isnan(values)
            yield way, values


def _words(text: pl.Series) -> _Ways:
    truth = text.replace_strict(TRUTH, default=None, return_dtype=pl.Float64)
    missing = np.where(text.is_in(MISSING_SPELLINGS), 1.0, np.nan)
    return {".": truth, ",": truth, "missing": pl.Series(missing)}


def _numbers(text: pl.Series) -> _Ways:
    """With each decimal mark, and any thousands marks, currency or percent sign."""
    text = text.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    # Through the exponent, so that 12.3% is exactly 0.123.
    text = text.str.replace(r"(\d) ?%$", "${1}e-2").str.replace_all(_AFFIX, "${1}")
    ways = {}
    for mark, cells in {".": text, ",": text.str.replace_many([",", "."], [".", ","])}.items():
        grouped = cells.str.contains(r"^[-+]?[1-9]\d?\d?([, '\u2019]\d{3})+(\.\d*)?(e-2)?$")
        cells = cells.str.replace_all("[, '\u2019]", "").zip_with(grouped, cells)
        ways[mark] = cells.cast(pl.Float64, strict=False)
    return ways


def _iso_dates(text: pl.Series) -> _Ways:
    """The commonest kind, without the many steps of `_dates`."""
    return dict.fromkeys(["dmy", "mdy"], _parsed(text, ["%F", "%F %T", "%Ft%T"]))


def _dates(text: pl.Series) -> _Ways:
    """Microseconds since 1970 in UTC, with the day first and with the month first."""
    # A quarter, a month or a week is its first day.
    text = text.str.replace_many(["q1", "q2", "q3", "q4"], ["-01", "-04", "-07", "-10"])
    text = text.str.replace(r"^((19|20)\d\d-\d\d)$", "${1}-01").str.replace(r"/\d{4}(-..){2}$", "")
    # ISO 8601 may leave out the minutes, or the colons.
    text = text.str.replace(r"t(\d\d)$", "t${1}:00").str.replace(_COMPACT, "t${1}:${2}:${3}")
    at_clock = text.str.replace(r",?[ t]+(\d\d?:\d\d)", "@${1}")
    day, clock = at_clock.str.splitn("@", 2).struct.unnest()
    distinct, time = day.unique(), _time_of_day(clock.fill_null("0:00"))
    at = day.cast(pl.Enum(distinct)).to_physical()
    return {order: days.gather(at) + time for order, days in _days(distinct).items()}


def _days(day: pl.Series) -> _Ways:
    in_full = day.str.replace(r"(69|[7-9]\d)$", "19${1}").str.replace(r"\b(\d\d)$", "20${1}")
    day = in_full.zip_with(day.str.contains(_SHORT_YEAR), day).str.extract(_DAY)
    spaced = day.str.replace_all(r"[-/., ]+", " ").str.replace(r"sept\b", "sep")
    day_first = _parsed(spaced, [*_CLEAR_DAYS, "%d %m %Y"])
    month_first = _parsed(spaced, [*_CLEAR_DAYS, "%m %d %Y"])
    return {"dmy": day_first, "mdy": day_first.zip_with(day.str.contains(r"^\d+\."), month_first)}


def _durations(text: pl.Series) -> _Ways:
    """Microseconds, from the forms of pandas, Python and ISO 8601."""
    import pandas as pd

    seconds = pd.to_timedelta(text.str.to_uppercase().to_list(), errors="coerce").total_seconds()
    return {"time": pl.Series(seconds.to_numpy() * 1e6).round()}


def _time_of_day(clock: pl.Series) -> pl.Series:
    """Microseconds since midnight."""
    clock = clock.str.replace_many([" ", ",", "z", "utc"], ["", ".", "Z", "Z"])
    return _parsed("1970-01-01 " + clock, (f"%F {form}" for form in _CLOCKS))


def _parsed(text: pl.Series, forms: Iterable[str]) -> pl.Series:
    values = text.clear(len(text)).cast(pl.Float64)
    for form in forms:
        if len(rows := (values.is_null() & text.is_not_null()).arg_true()):
            found = text.gather(rows).str.to_datetime(form, time_unit="us", strict=False)
            values.scatter(rows, found.to_physical().cast(pl.Float64))
    return values
