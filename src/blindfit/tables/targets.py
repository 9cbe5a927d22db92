"""Targets, weights and groups as arrays; the task that a target implies; and several targets."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.cells import CellError, as_level, as_number, is_missing, shown
from blindfit.tables.frames import as_frame, refuse_repeated_names, to_array
from blindfit.tables.schema import Schema

Task = Literal["classification", "regression", "tags"]
_MOST_NUMBERED_CLASSES = 20

MAX_TARGETS = 200


def guess_task(numbers: Sequence[float] | None, *, is_shown: bool) -> tuple[Task, str]:
    """The task and the reason for it, from the labels; None stands for labels that are text.

    A guess that `is_shown` to the user can be corrected, so it may be bold. A silent one keeps to
    simpler rules, and refuses where they leave a doubt.

    >>> guess_task([0, 1, 1, 2, 30], is_shown=True)
    ('regression', '4 different whole numbers in 5 rows')
    """
    if numbers is None:
        return "classification", "the labels are text"
    counts = Counter(numbers)
    count, rows = len(counts), len(numbers)
    if is_shown and count == 2:
        return "classification", "there are two values"
    if not all(float(number).is_integer() for number in counts):
        return "regression", "the values have fractions"
    few, reason = count <= _MOST_NUMBERED_CLASSES, f"{count:,} different whole numbers"
    if not is_shown:
        if few:
            return "classification", reason
        raise InputError(
            f"y holds {reason}, which could be classes or amounts. Give task='classification' or "
            "task='regression'."
        )
    numbered = min(counts) in (0, 1) and max(counts) - min(counts) + 1 == count
    even = max(counts.values()) <= 3.5 * rows / count
    # Among classes, -1 for "unlabelled" is refused. As an amount it would be learned.
    is_marked = min(counts) == -1 and 2 * counts[-1] > rows
    are_classes = is_marked or (rows >= 3 * count and (few or (numbered and even)))
    return "classification" if are_classes else "regression", f"{reason} in {rows:,} rows"


def as_vector(values: Any, name: str) -> Array:
    """One value a row, unconverted: integers beside missing values stay integers."""
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is a sparse matrix. Give one value for each row.")
    if isinstance(values, list | tuple):
        array = np.array(values, dtype=object)
    elif hasattr(values, "to_list") and not isinstance(values.dtype, np.dtype):
        array = np.array(values.to_list(), dtype=object)
    elif isinstance(values, np.ma.MaskedArray):
        array = np.ma.filled(values.astype(object), np.nan)
    else:
        array = to_array(values) if hasattr(values, "requires_grad") else np.asarray(values)
    if name == "y" and array.ndim == 2 and array.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        array = array[:, 0]
    if name == "y" and array.ndim == 2 and array.shape[1] > 1:
        raise InputError(
            f"y should be a 1d array here, but it has {array.shape[1]:,} columns. Give one, or "
            "fit them all with BlindfitClassifier or BlindfitRegressor."
        )
    if array.ndim != 1:
        raise InputError(
            f"{name} should be a 1d array with one value for each row, but its shape is "
            f"{array.shape}."
        )
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported in {name}. Give real numbers.")
    return array


def present(values: Array) -> Array:
    """The mask of values that are not None, NaN, NA or blank."""
    if values.dtype.kind in "biufmM":
        return np.asarray(~np.isnan(values))
    return np.array([not is_missing(value) for value in values.tolist()], dtype=bool)


def as_floats(values: Array, name: str, remedy: str) -> Array:
    """Float64, NaN where missing. Words and infinity are refused."""
    if values.dtype.kind not in "biuf":
        numbers = [as_number(value) for value in values.tolist()]
        if None in numbers:
            row = numbers.index(None)
            raise CellError(name, row, f"{shown(values[row])} is not a number. {remedy}")
        values = np.array(numbers)
    values = values.astype(np.float64)
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        raise CellError(name, row, "infinity is not a usable value. Replace or remove it.")
    return values


def encode_labels(y: Any, classes: Array | None) -> Array:
    """Labels of validation rows as codes into `classes`; as float64 where `classes` is None."""
    labels = as_vector(y, "y")
    if classes is None:
        labels = as_floats(labels, "y", "Correct it or remove the row.")
    known = present(labels)
    if not known.all():
        raise CellError("y", int(known.argmin()), "the label is missing. Remove the row.")
    if classes is None:
        return labels
    codes: dict[Any, int] = {as_level(label): i for i, label in enumerate(classes.tolist())}
    codes |= {label: i for i, label in enumerate(classes.tolist())}
    found = [codes.get(label, codes.get(as_level(label))) for label in labels.tolist()]
    if None in found:
        row = found.index(None)
        problem = f"{shown(labels[row])} is not a training class. Correct it or remove the row."
        raise CellError("y", row, problem)
    return np.array(found, dtype=np.int64)


def checked_weights(sample_weight: Any, labelled: Array) -> Array:
    """The labelled rows' weights."""
    if sample_weight is None:
        return np.ones(int(labelled.sum()))
    weights = as_floats(aligned(sample_weight, "sample_weight", len(labelled)), "sample_weight", "")
    bad = labelled & ~(weights >= 0)
    if bad.any():
        problem = "the weight is missing or negative. Give each labelled row 0 or more."
        raise CellError("sample_weight", int(bad.argmax()), problem)
    if not weights[labelled].any():
        raise InputError("Every labelled row's weight is zero. Give some rows a positive weight.")
    return np.asarray(weights[labelled])


def group_codes(groups: Any, labelled: Array) -> Array | None:
    """The labelled rows' groups, numbered in order of appearance."""
    if groups is None:
        return None
    values = aligned(groups, "groups", len(labelled))
    bad = labelled & ~present(values)
    if bad.any():
        problem = "the group is missing. Give each labelled row a group, its own if need be."
        raise CellError("groups", int(bad.argmax()), problem)
    codes: dict[Any, int] = {}
    return np.array([codes.setdefault(v, len(codes)) for v in values[labelled].tolist()], np.int64)


def aligned(values: Any, name: str, n_rows: int) -> Array:
    vector = as_vector(values, name)
    if len(vector) != n_rows:
        raise InputError(
            f"X and {name} have inconsistent numbers of samples: {n_rows:,} rows and "
            f"{len(vector):,} values. Give one value for each row of X."
        )
    return vector


def random_mask(at_random: Any, labelled: Array) -> Array | None:
    """For each labelled row, whether it was drawn at random. True or False holds for all."""
    if at_random is None:
        return None
    if isinstance(at_random, bool | np.bool_):
        return np.full(np.count_nonzero(labelled), at_random)
    values = aligned(at_random, "at_random", len(labelled))[labelled]
    if not present(values).all() or not all(value in (0, 1) for value in set(values.tolist())):
        raise InputError("at_random must be True, or else True or False for each row of X.")
    return np.asarray(values, bool)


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
