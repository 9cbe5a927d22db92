"""A table's encoded columns as plain numbers: categories become indicators."""

from collections.abc import Sequence

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Equals, Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.operation import Operation
from blindfit.tables.limits import MAX_INDICATORS
from blindfit.tables.schema import Schema


def vector_columns(schema: Schema) -> tuple[range, ...]:
    """Where each encoder's vector is after `indicator_encoding`, which puts categories last."""
    spans = (at for _, at in schema.vector_spans)
    moves = ((at, np.count_nonzero(schema.level_counts[: at.start])) for at in spans)
    return tuple(range(at.start - move, at.stop - move) for at, move in moves)


def indicator_encoding(rows: Array, level_counts: Sequence[int]) -> Operation:
    """Keep the numbers, NaN included, and add a 0/1 column for each common level of a category.

    A missing or unknown category sets none of its indicators. A number that is one value or blank
    gets an indicator of the blanks, since filling them would leave a constant. A text's further
    views are left out.
    """
    categorical, numeric = np.asarray(level_counts) > 0, np.asarray(level_counts) == 0
    columns: list[int] = []
    levels: list[float] = []
    for column in np.flatnonzero(categorical).tolist():
        codes = rows[:, column]
        counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=level_counts[column])
        common = np.sort(np.argsort(-counts, kind="stable")[:MAX_INDICATORS])
        columns += [column] * len(common)
        levels += common.tolist()
    if len(rows):
        constant = numeric & (np.fmin.reduce(rows) == np.fmax.reduce(rows))
        flags = np.flatnonzero(constant)[np.isnan(rows[:, constant]).any(axis=0)]
        columns += flags.tolist()
        levels += [np.nan] * len(flags)
    if not columns:
        return chain() if numeric.all() else chain(Select(np.flatnonzero(numeric)))
    indicators = chain(Select(np.array(columns)), Equals(np.array(levels, float)))
    if not numeric.any():
        return indicators
    return Join((Select(np.flatnonzero(numeric)), indicators))
