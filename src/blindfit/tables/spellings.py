"""Numbers, dates and times as people write them. Each reader gives null for any other text."""

from collections.abc import Iterable

import polars as pl

_AFFIX = r"^([-+]?)[$€£¥] ?| ?[$€£¥%]$"
_DAY = r"^\w+[-/., ]+\w+[-/., ]+\d+$"
# 1.2.10 and 3-4-12 are more often versions and codes than dates.
_SHORT_YEAR = r"^(\d\d?/\d\d?|\d\d\.\d\d|\d\d?\W+[a-z]+|[a-z]+\W+\d\d?)\W+\d\d$"
_COMPACT = r"t(\d\d)(\d\d)(\d\d)"
_CLEAR_DAYS = ("%Y %m %d", "%Y %B %d", "%d %B %Y", "%B %d %Y")
_CLOCKS = ("%T%.f", "%R", "%T%.f%#z", "%R%#z", "%I:%M:%S%.f%p", "%I:%M%p")
_SPAN = r"^(-?\d+ days?(,? \+?\d\d?:\d\d:[\d.]+)?|-?\d+:[0-5]\d:[\d.]+|-?PT?\d[\d.TDHM]*[DHMS])$"


def numbers(text: pl.Series, mark: str) -> pl.Series:
    """With this decimal mark, and any thousands marks, currency or percent sign."""
    text = text.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    # Through the exponent, so that 12.3% is exactly 0.123.
    text = text.str.replace(r"(\d) ?%$", "${1}e-2").str.replace_all(_AFFIX, "${1}")
    thousands = f"[{'.' if mark == ',' else ','} '\u2019]"
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{mark}]\d*)?(e-2)?$")
    text = text.str.replace_all(thousands, "").zip_with(grouped, text)
    if mark == ",":
        text = text.str.replace_many([",", "."], [".", ","])
    return text.cast(pl.Float64, strict=False)


def dates(text: pl.Series) -> dict[str, pl.Series]:
    """Microseconds since 1970 in UTC, with the day first and with the month first."""
    text = text.str.to_lowercase().str.replace(r"^((19|20)\d\d-\d\d)$", "${1}-01")
    # ISO 8601 may leave out the minutes, or the colons.
    text = text.str.replace(r"t(\d\d)$", "t${1}:00").str.replace(_COMPACT, "t${1}:${2}:${3}")
    at_clock = text.str.replace(r",?[ t]+(\d\d?:\d\d)", "@${1}")
    day, clock = at_clock.str.splitn("@", 2).struct.unnest()
    distinct, time = day.drop_nulls().unique(), _time_of_day(clock.fill_null("0:00"))
    at = day.cast(pl.Enum(distinct)).to_physical()
    return {order: days.gather(at) + time for order, days in _days(distinct).items()}


def _days(day: pl.Series) -> dict[str, pl.Series]:
    in_full = day.str.replace(r"(69|[7-9]\d)$", "19${1}").str.replace(r"\b(\d\d)$", "20${1}")
    day = in_full.zip_with(day.str.contains(_SHORT_YEAR), day)
    day = only(day, day.str.contains(_DAY) & day.str.contains(r"^\d{4}|\d{4}$"))
    spaced = day.str.replace_all(r"[-/., ]+", " ").str.replace(r"sept\b", "sep")
    day_first = _parsed(spaced, [*_CLEAR_DAYS, "%d %m %Y"])
    month_first = _parsed(spaced, [*_CLEAR_DAYS, "%m %d %Y"])
    month_first = day_first.zip_with(day.str.contains(r"^\d+\."), month_first)
    return {"dmy": day_first, "mdy": month_first}


def times(text: pl.Series) -> pl.Series:
    """Microseconds since midnight, or in a duration as pandas, Python and ISO 8601 write it."""
    values = _time_of_day(only(text, text.str.contains(r"^\d\d?:\d\d")))
    spans = (values.is_null() & text.str.contains(_SPAN)).arg_true()
    if len(spans):
        import pandas as pd

        lengths = pd.to_timedelta(text.gather(spans).to_list(), errors="coerce").total_seconds()
        values.scatter(spans, pl.Series(lengths.to_numpy() * 1e6, nan_to_null=True).round())
    return values


def vectors(text: pl.Series) -> pl.Series:
    """The items of [0.1, -2] or [0.1 -2], still as text."""
    text = text.str.replace_all(r"np\.\w+\(([^)]*)\)", "${1}")
    return only(text, text.str.contains(r"(?s)^\[.*\]$")).str.extract_all(r"[^\s,\[\]]+")


def only(values: pl.Series, kept: pl.Series) -> pl.Series:
    """Null elsewhere. The text under a mere mask would still be searched."""
    rows = kept.arg_true()
    return values.clear(len(values)).scatter(rows, values.gather(rows))


def _time_of_day(clock: pl.Series) -> pl.Series:
    clock = clock.str.replace_many([" ", ",", "z"], ["", ".", "Z"])
    return _parsed("1970-01-01 " + clock, (f"%F {form}" for form in _CLOCKS))


def _parsed(text: pl.Series, forms: Iterable[str]) -> pl.Series:
    values = text.clear(len(text)).cast(pl.Float64)
    for form in forms:
        if values.count() < text.count():
            rest = only(text, values.is_null()).str.to_datetime(form, time_unit="us", strict=False)
            values = values.fill_null(rest.to_physical().cast(pl.Float64))
    return values
