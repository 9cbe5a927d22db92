"""One of the sheets, arrays or tables inside a file."""

from collections.abc import Sequence
from pathlib import PurePath

from blindfit.errors import InputError
from blindfit.io.table import Request
from blindfit.tables.schema import match_names


def choose(titles: Sequence[str], noun: str, request: Request) -> str:
    """The one that was asked for by name or number, or else the only one."""
    name, asked, listed = request.name, request.options.sheet, ", ".join(map(repr, titles[:20]))
    if not titles:
        raise InputError(f"{name} holds no {noun}. Check that it was saved in full.")
    if asked is None:
        if len(titles) == 1:
            return titles[0]
        raise InputError(
            f"{name} has several {noun}s that could be the table: {listed}. Choose one with "
            f"--sheet, or write the file as {name}#NAME."
        )
    for spellings in (titles, [PurePath(title).stem for title in titles]):
        if spellings.count(asked) < 2 and (at := match_names([asked], spellings)[0]) is not None:
            return titles[at]
    if asked.isdecimal() and 0 < int(asked) <= len(titles):
        return titles[int(asked) - 1]
    raise InputError(f"{name} has no {noun} {asked!r}. Choose one of {listed}.")
