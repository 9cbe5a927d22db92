"""Numbers, dates and times as people write them."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.tables.cells import MISSING_SPELLINGS, TRUTH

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


def read(text: pl.Series) -> Iterator[tuple[str, Array]]:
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
