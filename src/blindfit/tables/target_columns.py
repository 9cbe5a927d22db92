"""A `y` that has several columns."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.frames import as_frame, refuse_repeated_names
from blindfit.tables.labels import as_vector
from blindfit.tables.schema import Schema

MAX_TARGETS = 200


class TargetColumn(NamedTuple):
    name: str
    values: Array
    is_category: bool = False


def count_targets(y: Any) -> int:
    shape = np.array(y, object).shape if isinstance(y, list | tuple) else getattr(y, "shape", ())
    return int(shape[1]) if len(shape) == 2 else 1


def target_columns(y: Any, order: Collection[str] = ()) -> list[TargetColumn]:
    """The columns of a frame, an array, a sparse matrix or a list of rows.

    If their names are those in `order`, they come in that order.
    """
    if (count := count_targets(y)) > MAX_TARGETS:
        raise InputError(
            f"There are {count:,} targets, and a model takes at most {MAX_TARGETS}. Fit several "
            "models, or check that y has a row for each row of X."
        )
    if not hasattr(y, "columns"):
        y = np.array(y, object) if isinstance(y, list | tuple) else y
        y = y.toarray() if hasattr(y, "toarray") else y
        return [TargetColumn(f"target_{k}", as_vector(y[:, k], "y")) for k in range(count)]
    refuse_repeated_names([str(name) for name in getattr(y, "column_names", y.columns)], "y")
    frame = as_frame(y)
    table = getattr(frame.data, "iloc", frame.data)
    found = {
        name: TargetColumn(name, as_vector(table[:, k], "y"), frame.is_declared_category(k))
        for k, name in enumerate(frame.names or ())
    }
    return [found[name] for name in (order if set(order) == set(found) else found)]


def schema_of(schema: Schema, target: str) -> Schema:
    """The schema of one of several targets."""
    return replace(schema, roles=structs.replace(schema.roles, target=target))
