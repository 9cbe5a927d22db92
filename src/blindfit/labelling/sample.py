"""The rows drawn at random: the first ones of one fixed random order of the whole table."""

from collections.abc import Collection, Container, Iterator
from itertools import filterfalse, islice, takewhile

from blindfit.model.suggestion import random_order


class RandomSample:
    """The sample ends before the first row of the order that is neither labelled nor skipped.

    So a row that was labelled for another reason joins it for free when its turn comes, and a row
    that is passed over holds it up: what comes after that row would be a sample of the easy ones.

    Args:
        drawn: Rows that were drawn earlier, perhaps from another order. They come first.
        left_out: Rows that cannot be labelled. More may be found later.
    """

    def __init__(
        self, n_rows: int, seed: int, drawn: Collection[int] = (), left_out: Container[int] = ()
    ) -> None:
        rows: list[int] = random_order(n_rows, seed).tolist()
        self._all, self._left_out = sorted(rows, key=lambda row: row not in drawn), left_out

    @property
    def _order(self) -> Iterator[int]:
        return filterfalse(self._left_out.__contains__, self._all)

    def rows(self, seen: Container[int]) -> list[int]:
        """The sample, where `seen` holds the labelled and the skipped rows."""
        return list(takewhile(seen.__contains__, self._order))

    def upcoming(self, seen: Container[int], count: int | None = None) -> Iterator[int]:
        """The rows to draw next."""
        return islice((row for row in self._order if row not in seen), count)
