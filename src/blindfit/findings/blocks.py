"""The two shapes that findings take, and how their numbers are written."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from blindfit.findings.estimate import Estimate

_NO_VALUE = "\N{EN DASH}"


@dataclass(frozen=True)
class Section:
    """Sentences under a title. One that `warns` is drawn so as to be noticed.

    Lines that `are_commands` are never wrapped, so that they can be copied.
    """

    title: str
    lines: Sequence[str]
    warns: bool = False
    are_commands: bool = False


@dataclass(frozen=True)
class Grid:
    """A table of text. `numeric` holds the positions of the columns that are set to the right."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    remarks: Sequence[str] = ()


Block = Section | Grid


def figure(value: float, digits: int = 4) -> str:
    """With this many significant digits, or all of those before the point."""
    if not math.isfinite(value):
        return _NO_VALUE
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".")


def interval(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{figure(low)} to {figure(high)}"


def percent(share: float) -> str:
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}"


def rate(found: Estimate | None) -> str:
    """A share in per cent, with its interval in brackets."""
    if found is None or math.isnan(found.value):
        return _NO_VALUE
    return f"{found.value:.0%} ({100 * found.low:.0f}\N{EN DASH}{100 * found.high:.0f})"


def listed(items: Sequence[str], most: int = 3) -> str:
    """The first few, and how many more there are.

    >>> listed(["a", "b", "c"], 2)
    'a, b and 1 more'
    """
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def file_argument(path: object) -> str:
    """A file's name, as it must stand in a command that is to be copied.

    >>> print(file_argument("a.csv"), file_argument("my $rows.csv"), file_argument("-o.csv"))
    a.csv 'my $rows.csv' ./-o.csv
    """
    name = str(path)
    return shlex.quote(f"./{name}" if name.startswith("-") and name != "-" else name)
