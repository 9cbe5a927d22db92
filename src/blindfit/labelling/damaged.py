"""Going on without the pictures that cannot be read."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from blindfit.errors import InputError
from blindfit.io.table import ReadOptions, Table
from blindfit.labelling.row_keys import as_stored
from blindfit.runtime import progress
from blindfit.tables.encoders.pictures import open_picture

T = TypeVar("T")
_LISTED = 50


@dataclass(frozen=True)
class Damaged:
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


def despite_damaged_pictures(opened: Callable[[], Table], work: Callable[[Damaged], T]) -> T:
    """The pictures are only searched for damage once `work` has failed, since that is slow."""
    try:
        return work(Damaged())
    except InputError:
        if not (damaged := _damaged(opened())).cells:
            raise
    return work(damaged)


def _damaged(table: Table) -> Damaged:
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
