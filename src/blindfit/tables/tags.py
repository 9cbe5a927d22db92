"""Labels that hold any number of classes: as lists, as joined text or as flags."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.cells import (
    CellError,
    as_level,
    as_number,
    is_missing,
    is_spelled_missing,
    shown,
)
from blindfit.tables.roles import TagFormat
from blindfit.tables.targets import MAX_TARGETS, count_targets, target_columns

NO_TAG = "(none)"
"""The label of a row that has no tag. An empty cell is a row that has no label."""
SEPARATOR = ";"
_NO_TAG_SPELLINGS = {NO_TAG, "none", "no tag", "no tags", "-"}
# The last two also stand inside ordinary names.
_MARKS = (";", "|", "#", ",")
_FLAGS = {"0": 0.0, "false": 0.0, "no": 0.0, "n": 0.0, "1": 1.0, "true": 1.0, "yes": 1.0, "y": 1.0}
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_ESCAPED = re.compile(r"^'(?=[-+=@])")  # so that no spreadsheet runs it as a formula


def joined(tags: Iterable[Any], separator: str = SEPARATOR) -> str:
    """One cell that is read back as these tags.

    >>> joined(["b", "a"]), joined([]), joined(["a;b"])
    ('a;b', '(none)', '["a;b"]')
    """
    names = sorted(set(map(str, tags)))
    text = separator.join(names) or NO_TAG
    return text if tags_in(text, separator) == names else json.dumps(names, ensure_ascii=False)


def tags_in(text: str, separator: str = SEPARATOR) -> list[str]:
    """The inverse of `joined`."""
    return _names(_unpacked(text) or [], separator)


def read_tags(cells: Sequence[Any], separator: str | None) -> tuple[list[list[str] | None], str]:
    """Each cell's tags, or None for no label; and the separator, which is found if not given.

    Lists of 0 and 1 that all have one length are flags, and their tags are their positions.
    """
    items = list(map(_unpacked, cells))
    separator = separator or _separator({item for item in items if isinstance(item, str)})
    if _are_flags([item for item in items if item is not None]):
        items = [item and [k for k, on in enumerate(item) if as_number(on)] for item in items]
    return [None if item is None else _names(item, separator) for item in items], separator


def sure_separator(names: Iterable[str], separator: str) -> str:
    """Empty, so that it is found anew, unless a mark inside a known tag could be taken for it."""
    return separator * any(mark in name for name in names for mark in _MARKS)


def as_flag(cell: Any, column: str, row: int) -> float:
    """1, 0, or NaN for an empty cell."""
    if (flag := np.nan if is_spelled_missing(cell) else _flag(cell)) is None:
        raise CellError(column, row, f"{shown(cell)} is no flag. Give 1 or 0, or yes or no.")
    return flag


def flags_of(rows: Sequence[list[str] | None], names: Sequence[str]) -> Array:
    """(rows, names): 1 or 0, and NaN in a row without a label. Other tags are passed over."""
    places = _places({tag for row in rows for tag in row or ()}, names)
    flags = np.zeros((len(rows), len(names)))
    for own, row in zip(flags, rows, strict=True):
        if row is None:
            own[:] = np.nan
        else:
            own[[places[tag] for tag in row if tag in places]] = 1
    return flags


def other_tags(rows: Iterable[list[str] | None], names: Sequence[str]) -> list[str]:
    """Those that are not among `names`, in order."""
    found = {tag for row in rows for tag in row or ()}
    others = sorted(found - _places(found, names).keys())
    return sorted(others, key=int) if all(map(is_whole, others)) else others


@dataclass(frozen=True)
class Tagged:
    """A user's `y` as `flags` (rows, names). `left_out` are the tags past a model's limit."""

    names: tuple[str, ...]
    flags: Array
    format: TagFormat
    left_out: tuple[str, ...] = ()

    @property
    def values(self) -> list[Any]:
        """The tags, as they were given."""
        return [int(name) if self.format.are_numbers else name for name in self.names]


def tagged_labels(y: Any, tags: Any, named: Iterable[Any] | None = None) -> Tagged | None:
    """None unless `y` holds tags. `tags` is the estimator's option, and `named` its classes."""
    if not isinstance(tags, bool | str | None) or tags == "":
        raise InputError(f"tags must be True, False or a separator such as ';'; got {tags!r}.")
    if tags is False or y is None:
        return None
    given = [] if named is None else list(named)
    names = [as_level(name) or "" for name in given]
    if len(getattr(y, "shape", ())) == 2:
        if not tags:
            return None
        if count_targets(y) > 1:
            return _of_columns(y, names)
    cells = _cells(y)
    if not tags and not _are_lists(cells, y):
        refuse_tags(cells)
        return None
    rows, separator = read_tags(cells, tags if isinstance(tags, str) else None)
    names += other_tags(rows, names)
    counts = Counter(tag for row in rows for tag in row or ())
    others = sorted(names[len(given) :], key=lambda name: -counts[name])
    left_out = tuple(others[max(MAX_TARGETS - len(given), 0) :])
    names = list(filterfalse(set(left_out).__contains__, names))
    column = name if isinstance(name := getattr(y, "name", None), str) and name else "tags"
    are_texts = any(isinstance(cell, str) for cell in [*given, *_flat(cells)])
    style = TagFormat(column, separator, not are_texts and all(map(is_whole, names)))
    return Tagged(tuple(names), flags_of(rows, names), style, left_out)


def known_flags(y: Any, names: Sequence[str], separator: str) -> Array:
    """A user's `y` as the flags of a fitted model's tags."""
    found = tagged_labels(y, separator, names)
    if found is None:
        raise InputError("y needs a label for each row of X.")
    columns = dict(zip(found.names, found.flags.T, strict=True))
    return np.column_stack([columns.get(name, np.full(len(found.flags), np.nan)) for name in names])


def refuse_tags(cells: Sequence[Any]) -> None:
    """Ask, where labels look like tags: each of their combinations would become a class."""
    labels = {cell.strip(): row for row, cell in [*enumerate(cells)][::-1] if isinstance(cell, str)}
    found = [text for text in labels if _is_list(text)]
    for mark in _MARKS:
        found += _combinations(labels.keys(), mark)
    if found:
        text = min(found, key=labels.__getitem__)
        problem = (
            f"{shown(text)} looks like several labels. Can a row have any number of classes? "
            "Then give --tags (tags=True in Python). If this is the name of one class, give "
            "--task classification (tags=False)."
        )
        raise CellError("y", labels[text], problem)


def _combinations(labels: Iterable[str], mark: str) -> list[str]:
    """The labels that join others. A hierarchy such as "billing;late" is none of them."""
    parts = {text: _names(text, mark) for text in labels}
    alone = {own[0] for own in parts.values() if len(own) == 1}
    # A comma may be a decimal mark, or stand between thousands.
    several = {t: own for t, own in parts.items() if own[1:] and not re.fullmatch(r"[-+\d,.]+", t)}
    partners, is_first = defaultdict[str, set[str]](set), defaultdict(set)
    for own in several.values():
        for position, part in enumerate(own):
            partners[part] |= alone.intersection(own)
            is_first[part].add(position == 0 or mark == ",")
    return [
        text
        for text, own in several.items()
        if any(len(partners[part]) > 1 or len(is_first[part]) > 1 for part in own)
    ]


def _is_list(text: str) -> bool:
    """Not so "[0, 10]", which may name a range."""
    items = _unpacked(text)
    count = len(items) if isinstance(items, list) else 0
    return count > 2 or (count == 2 and bool(_QUOTED.search(text)))


def _cells(y: Any) -> list[Any]:
    if len(getattr(y, "shape", ())) == 2:
        return list(target_columns(y)[0].values.tolist())
    if hasattr(y, "to_list") or hasattr(y, "to_pylist"):
        return list(y.to_list() if hasattr(y, "to_list") else y.to_pylist())
    return list(y) if isinstance(y, list | tuple) else np.atleast_1d(np.asarray(y)).tolist()


def _are_lists(cells: Sequence[Any], y: Any) -> bool:
    """A plain list of equally long rows is several targets, unless its words change columns."""
    lists = [cell for cell in cells if is_collection(cell)]
    is_matrix = len(lists) == len(cells) and len(set(map(len, lists))) == 1
    if not is_matrix or not isinstance(y, list | tuple) or isinstance(lists[0], set | frozenset):
        return bool(lists)
    if not all(isinstance(item, str) for item in _flat(lists)):
        return False
    placed = {pair for row in lists for pair in enumerate(row)}
    has_repeats = any(len(set(row)) < len(row) for row in lists)
    is_flags = all(_flag(word) is not None for _, word in placed)
    return len(placed) > len({word for _, word in placed}) and not has_repeats and not is_flags


def _of_columns(y: Any, names: list[str]) -> Tagged:
    columns = target_columns(y)
    flags = [[as_flag(v, c.name, row) for row, v in enumerate(c.values.tolist())] for c in columns]
    are_numbers = not hasattr(y, "columns") and all(map(is_whole, names))
    if hasattr(y, "columns"):
        names = [column.name for column in columns]
    elif names and len(names) != len(columns):
        raise InputError(f"y has {len(columns):,} flags a row, and classes names {len(names):,}.")
    style = TagFormat(are_numbers=are_numbers)
    return Tagged(tuple(names or map(str, range(len(columns)))), np.array(flags).T, style)


def _unpacked(cell: Any) -> list[Any] | str | None:
    """A cell's items; or its text, if that may hold a separator; or None for no label."""
    if isinstance(cell, str):
        text = _ESCAPED.sub("", cell.strip())
        if text.lower() in _NO_TAG_SPELLINGS:
            return []
        if is_spelled_missing(text):
            return None
        if text[0] + text[-1] not in ("[]", "{}"):
            return text
        with suppress(ValueError, RecursionError):
            return _unpacked(json.loads(text))
        # As Python, NumPy and PostgreSQL write a list.
        words = ["".join(pair) for pair in _QUOTED.findall(text.rpartition(": [")[2])]
        return words or text[1:-1].split("," if "," in text else None)
    if isinstance(cell, Mapping):  # Label Studio's {"choices": [...]}, or a flag for each name.
        lists = [value for value in cell.values() if isinstance(value, list)]
        return lists[0] if lists else [name for name, value in cell.items() if _flag(value)]
    if is_collection(cell):
        return list(cell)
    return None if is_missing(cell) else [cell]


def _names(item: list[Any] | str, separator: str) -> list[str]:
    parts = item.split(separator) if isinstance(item, str) else item
    return list(dict.fromkeys(filter(None, map(as_level, parts))))


def _separator(texts: set[str]) -> str:
    """Of the marks that part some label, the one that leaves the fewest different tags."""
    used = [mark for mark in _MARKS if any(len(_names(text, mark)) > 1 for text in texts)]
    used = [mark for mark in used if mark in _MARKS[:2]] or used or [SEPARATOR]
    return min(used, key=lambda mark: len({tag for text in texts for tag in _names(text, mark)}))


def _are_flags(items: list[list[Any] | str]) -> bool:
    lengths = {len(item) if isinstance(item, list) else 0 for item in items}
    is_matrix = len(lengths) == 1 and min(lengths) > 1
    are_two_numbers = all([*map(as_level, item)] == ["0", "1"] for item in items)
    return is_matrix and not are_two_numbers and all(as_number(v) in (0, 1) for v in _flat(items))


def _flag(cell: Any) -> float | None:
    return _FLAGS.get((as_level(cell) or "").lower())


def _places(tags: set[str], names: Sequence[str]) -> dict[str, int]:
    """Where tags stand among `names`. The positions of flags stand for the names there."""
    positions = {str(k): k for k in range(len(names))}
    are_positions = tags <= positions.keys() and not any(map(is_whole, names))
    return positions if are_positions else {name: k for k, name in enumerate(names)}


def is_whole(name: str) -> bool:
    return bool(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name))


def is_collection(cell: Any) -> bool:
    return isinstance(cell, list | tuple | set | frozenset) or bool(getattr(cell, "ndim", 0))


def _flat(cells: Iterable[Any]) -> Iterable[Any]:
    return (item for cell in cells for item in (cell if is_collection(cell) else [cell]))
