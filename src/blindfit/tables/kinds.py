"""Deciding each column's kind from the training rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
from msgspec.structs import replace

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.tables.cells import CellError, as_level, as_number, shown
from blindfit.tables.columns import Column, as_objects, counted, holds_lists, is_list, read_objects
from blindfit.tables.encoders.choice import encoder_advice, encoder_for, wishes
from blindfit.tables.encoders.encoder import Wish
from blindfit.tables.frames import Batches, Frame, SparseFrame, as_frame, cells_of
from blindfit.tables.limits import MAX_INDICATORS, MAX_LEVELS, check_width
from blindfit.tables.parsing import Notation, ParsedColumn
from blindfit.tables.schema import Schema, match_names

# With fewer rows, values are all different, or run 1..n, by chance.
_MIN_ROWS_FOR_ID = 10
_NOTABLE_SHARE = 0.1  # of rows that lose their category
_QUOTED_ROWS = 5  # that must have a cell for a notice to quote it

_EMPTY = "empty in every labelled row"
_TEXT_ID = "an id (text that differs in every row)"
_ROW_NUMBER = "an id (it numbers the rows)"
_WORD_LISTS = "lists of words"
_NAME_ALL = "To name every category in the model, give --store-rows or store_rows=True."
_DOUBTS = {
    "date": ("could have the day or the month first", "its dates like 2024-01-31"),
    "number": ("could have a decimal or a thousands mark", "its numbers with no thousands mark"),
}
_KEEP = " To use such a column, name it in --keep or keep_features."


def infer_schema(
    frame: Frame,
    labelled: Array,
    categorical_features: Any = None,
    keep_features: Any = None,
    time_column: Any = None,
    encoders: Any = None,
    *,
    fewest_rows: int = 5,
    unlabeled: Any = None,
    views: bool = False,
    hints: Any = None,
) -> tuple[Schema, list[str]]:
    """The schema, and notices about the choices made. Levels come from the labelled rows.

    A model stores both, so notices quote no rare cell, and a level is kept only if `fewest_rows`
    rows have it, among those of `frame` and the further ones of `unlabeled`. With `views`, a text
    column has its further views, unless its encoder declines them. Columns of `hints` are only
    named in the roles, since what they mean depends on the classes.
    """
    frame.typed = {}
    names = frame.names or tuple(f"x{i}" for i in range(frame.shape[1]))
    declared = _positions(categorical_features, names, "categorical_features")
    kept = _positions(keep_features, names, "keep_features")
    kept |= _positions(frame.roles.keep, names, "--keep")
    if time_column is not None:
        kept.add(time_position(time_column, names))
    wished = {
        column: wish._replace(views=views and wish.views is not False)
        for column, wish in wishes(encoders, frame.roles).items()
    }
    with_encoder, chosen = _columns_with_encoders(wished, names, declared, frame, unlabeled)
    hinted = _positions(frame.roles.hints if hints is None else hints, names, "hints")
    for i in hinted & with_encoder.keys():
        raise InputError(f"Column {names[i]!r} cannot both have an encoder and hold hints.")
    others = [i for i in range(len(names)) if i not in with_encoder and i not in hinted]
    plain = [i for i in others if frame.is_numeric(i) and i not in declared]
    cells = {i: frame.cells(i) for i in sorted(set(others).difference(plain))}
    open_ = [i for i in cells if i not in declared and not frame.is_declared_category(i)]
    notation = Notation(known=frame.roles.habits)
    parsed_columns = read_objects({names[i]: cells[i] for i in open_}, frame.roles, notation)
    columns = [with_encoder.get(i) or Column(name, version=2) for i, name in enumerate(names)]
    for i in hinted:
        columns[i] = Column(names[i], "ignored")
    is_open, left_out, advice = set(open_), dict[int, str](), dict[int, str]()
    remarks: dict[int, list[str]] = {i: [] for i in cells}
    blocks = [] if isinstance(frame, SparseFrame) or not plain else [(plain, frame.numbers(plain))]
    for i, values in cells.items():
        text = parsed_columns.get(names[i])
        may_be_values = i in is_open and (frame.version > 1 or not text or _was_read(values))
        if may_be_values and (text is None or _holds_values(text, remarks[i], bool(with_encoder))):
            cells[i] = values if text is None else cells_of(text.values)
            is_aside = bool(with_encoder) and i not in kept
            if holds_lists(cells[i]) and (why := _useless_lists(cells[i], is_aside)):
                columns[i], left_out[i] = Column(names[i], "ignored"), why
                continue
            column = _valued(names[i], cells[i])
            blocks += [] if column.length else [([i], column.encode(cells[i], None))]
        else:
            column, n_levels = _category(names[i], values[labelled], remarks[i])
            if not n_levels:
                left_out[i] = _EMPTY
            elif n_levels == labelled.sum() >= _MIN_ROWS_FOR_ID and i not in declared:
                left_out[i] = _TEXT_ID
            if i in is_open and i not in kept and (tip := encoder_advice(names[i], values)):
                advice[i] = tip
        columns[i] = replace(column, version=2)
    frame.typed = cells
    left_out = {
        i: why for i, why in (left_out | _useless(blocks, labelled)).items() if i not in kept
    }
    if advice and len(left_out | advice) == len(names) - len(hinted):
        raise InputError(f"{' '.join(advice.values())} No other column has anything to learn from.")
    left_out = dict(sorted(left_out.items())) if len(left_out) < len(names) - len(hinted) else {}
    notices = [n for i in remarks if i not in left_out and i not in advice for n in remarks[i]]
    notices += [
        f"{tip} Until then, it is {'left out' if i in left_out else 'read as categories'}."
        for i, tip in advice.items()
    ]
    unexplained = {i: why for i, why in left_out.items() if i not in advice}
    for reason in dict.fromkeys(unexplained.values()):
        which = [repr(names[i]) for i in unexplained if unexplained[i] == reason]
        hint = _KEEP * (reason in (_TEXT_ID, _ROW_NUMBER))
        notices.append(f"Left out as {reason}: {_listed(which)}.{hint}")
    for i in left_out:
        columns[i] = Column(names[i], "ignored")
    columns = _without_rare_levels(columns, frame, unlabeled, fewest_rows, notices)
    check_width(sum(column.width for column in columns), "X, with its lists expanded,")
    roles = replace(
        frame.roles,
        decimal=notation.known["number"],
        date_order=notation.known["date"],
        text=tuple(c.name for c in columns if c.encoder and c.encoder.kind == "text"),
        image=tuple(c.name for c in columns if c.encoder and c.encoder.kind == "image"),
        encoder=(),
        hints=tuple(names[i] for i in sorted(hinted)),
    )
    return Schema(tuple(columns), frame.named, roles), chosen + notices


def time_position(column: Any, names: Sequence[str]) -> int:
    position = match_names([column], names)[0] if isinstance(column, str) else column
    if not isinstance(position, int | np.integer) or not -len(names) <= position < len(names):
        raise InputError(f"There is no time column {column!r}. Give a column's name or position.")
    return int(position) % len(names)


def _positions(features: Any, names: tuple[str, ...], option: str) -> set[int]:
    items = [] if features is None else [features] if np.ndim(features) == 0 else list(features)
    if len(items) == len(names) and all(isinstance(item, bool | np.bool_) for item in items):
        return {i for i, item in enumerate(items) if item}
    positions = set()
    for item, position in zip(items, match_names(list(map(str, items)), names), strict=True):
        is_position = isinstance(item, int | np.integer) and not isinstance(item, bool)
        if is_position and -len(names) <= item < len(names):
            position = int(item) % len(names)
        if position is None:
            raise InputError(
                f"{option} holds {shown(item)}, which is not a column of X. Give "
                f"names, positions below {len(names)}, or one true or false for each column."
            )
        positions.add(position)
    return positions


def _columns_with_encoders(
    wished: dict[Any, Wish],
    names: tuple[str, ...],
    categorical: set[int],
    frame: Frame,
    unlabeled: Any,
) -> tuple[dict[int, Column], list[str]]:
    columns, notices = {}, list[str]()
    for column, wish in wished.items():
        at = _positions([column], names, "encoders").pop()
        if at in categorical:
            raise InputError(
                f"Column {names[at]!r} cannot both have an encoder and be categorical."
            )
        encoder, found = encoder_for(wish, names[at], _cells_in(frame, at, unlabeled))
        notices, length = notices + found, sum(encoder.widths)
        columns[at] = Column(names[at], "list", length=length, version=2, encoder=encoder)
    return columns, notices


def _cells_in(frame: Frame, position: int, unlabeled: Any) -> Iterator[Array]:
    """A column of a table, and the same of its unlabelled rows."""
    yield frame.cells(position)
    if unlabeled is None:
        return
    with suppress(InputError):  # Encoding them says what is wrong, and where.
        for part in unlabeled.read() if isinstance(unlabeled, Batches) else [unlabeled]:
            other, at = as_frame(part), None
            if frame.named and frame.names and other.names:
                at = match_names([frame.names[position]], other.names)[0]
            if at is not None or other.shape[1] == frame.shape[1]:
                yield other.cells(position if at is None else at)


def _valued(name: str, cells: Array) -> Column:
    """A column of numbers, dates or lists."""
    if cells.ndim > 1:
        return Column(name, "list", length=cells.shape[1])
    if not holds_lists(cells):
        return Column(name, "date" if cells.dtype.kind == "M" else "number")
    lengths = Counter(len(cell) for cell in cells if is_list(cell) and len(cell))
    return Column(name, "list", length=lengths.most_common(1)[0][0])


def _useless_lists(cells: Array, is_aside: bool) -> str | None:
    first = next((cell[0] for cell in cells if is_list(cell) and len(cell)), _EMPTY)
    if first is _EMPTY:
        return _EMPTY
    return _WORD_LISTS if is_aside and isinstance(first, str | dict) else None


def _was_read(cells: Array) -> bool:
    """Version 1 took a frame's text for values only if they were plain numbers or ISO dates."""
    return all(as_number(v) is not None or re.match(r"\d{4}-\d\d-\d", str(v)) for v in set(cells))


def _holds_values(text: ParsedColumn, notices: list[str], has_encoder: bool) -> bool:
    """Whether every cell is a value. A few that are not are refused, unless the column is a detail
    beside a text or a picture."""
    name, n_words = text.text.name, len(text.words)
    if text.doubt and text.kind == "list":
        raise text.doubt
    if text.doubt:
        doubt, remedy = _DOUBTS[text.kind]
        notices.append(
            f"Column {name!r}, row {text.doubt.row} (counting from 0) {doubt}, so the column is "
            f"read as categories. Write {remedy}."
        )
        return False
    if not text.n_values:
        # Beside no value at all, "none" and "-" are words.
        return not n_words and len(set(map(as_level, text.text.unique())) - {None}) <= 1
    if not n_words:
        return True
    row = int(text.words[0])
    word = text.text[row]
    # In 1, 2, 3, "4+" the word is a level, as is the season 2012-13 or the ratio 1:80.
    few_codes = text.values.drop_nulls().n_unique() <= 10
    are_codes = few_codes and n_words > max(2, 0.02 * (n_words + text.n_values))
    is_pair = text.kind != "number" and re.fullmatch(r"\d+[-:]\d+", word)
    if are_codes or is_pair or n_words >= text.n_values or (has_encoder and text.kind != "list"):
        is_common = (text.text == word).sum() >= _QUOTED_ROWS
        example = f"such as {shown(word)}" if is_common else f"as in row {row} (counting from 0)"
        notices.append(
            f"Column {name!r} mixes {text.kind}s with words, {example}, so it is read as "
            "categories. If the words mean missing, empty those cells or give --na."
        )
        return False
    problem = (
        f"{shown(word)} stands among {text.kind}s. Correct the cell, declare the word missing "
        "(--na), or declare the column categorical (--categorical, or categorical_features)."
    )
    raise CellError(name, row, problem)


def _category(name: str, known: Array, notices: list[str]) -> tuple[Column, int]:
    """The column, and how many levels its labelled rows have."""
    counts: Counter[str] = Counter()
    for value, count in counted(name, as_objects(known)).items():
        if (level := as_level(value)) is not None:
            counts[level] += count
    levels = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
    if 20 < len(levels) < counts.total() < 2 * len(levels):
        notices.append(
            f"Column {name!r} is read as {len(levels):,} categories, most of them seen once. "
            "If it holds numbers, remove their units; if ids, drop it."
        )
    if len(levels) > MAX_INDICATORS:
        notices.append(
            f"Column {name!r} has {len(levels):,} categories. The commonest {MAX_INDICATORS} are "
            "told apart, and the rest count as one. Merge them into broader ones if they matter."
        )
    kept = tuple(sorted(levels[:MAX_LEVELS]))
    return Column(name, "category" if kept else "number", kept), len(levels)


def _without_rare_levels(
    columns: list[Column], frame: Frame, unlabeled: Any, fewest_rows: int, notices: list[str]
) -> list[Column]:
    """A name that few rows have, such as a surname, would tell of those rows."""
    at = [i for i, column in enumerate(columns) if column.levels and fewest_rows > 1]
    codes = [columns[i].encode(frame.cells(i), None)[:, 0] for i in at]

    def counts(k: int) -> Array:
        known = codes[k][~np.isnan(codes[k])].astype(int)
        return np.bincount(known, minlength=len(columns[at[k]].levels))

    if unlabeled is not None and any(counts(k).min() < fewest_rows for k in range(len(at))):
        only = tuple(c if c.levels else Column(c.name, "ignored") for c in columns)
        with suppress(InputError):  # They are encoded in full later, which names the fault.
            more = Schema(only, frame.named).encode(unlabeled)
            codes = [np.concatenate(pair) for pair in zip(codes, more.T, strict=True)]
    columns, emptied, thinned = list(columns), list[str](), list[str]()
    for k, i in enumerate(at):
        column = columns[i]
        common = tuple(compress(column.levels, counts(k) >= fewest_rows))
        if not common:
            columns[i] = Column(column.name, "ignored")
            emptied.append(repr(column.name))
        elif common != column.levels:
            columns[i] = replace(column, levels=common, rare_share=fewest_rows / len(codes[k]))
            lost = counts(k)[counts(k) < fewest_rows].sum() / len(codes[k])
            thinned += [repr(column.name)] if lost > _NOTABLE_SHARE else []
    why = f"A model names no category that fewer than {fewest_rows} rows have"
    if not any(column.width for column in columns):
        found = f"{why}, and {_listed(emptied)} has no other. " * bool(emptied)
        remedy = f"Add rows, with or without labels. {_NAME_ALL}" if emptied else "Add a column."
        raise InputError(f"{found}No column is left to learn from. {remedy}")
    effects = [f"such categories of {_listed(thinned)} count as missing"] * bool(thinned)
    effects += [f"it leaves out {_listed(emptied)}"] * bool(emptied)
    notices += [f"{why}, so {', and '.join(effects)}. {_NAME_ALL}"] * bool(effects)
    return columns


def _listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _useless(blocks: list[tuple[list[int], Array]], labelled: Array) -> dict[int, str]:
    """The columns that are empty, or run 0..n-1 or 1..n over all rows or the labelled ones."""
    reasons, shuffled = dict[int, str](), set()
    for positions, block in blocks:
        for part in [block] if labelled.all() else [block, block[labelled]]:
            low, high = np.fmin.reduce(part).astype(float), np.fmax.reduce(part)
            reasons |= {positions[k]: _EMPTY for k in np.flatnonzero(np.isnan(low))}
            spans = ((low == 0) | (low == 1)) & (high == low + len(part) - 1)
            for k in np.flatnonzero(spans) if len(part) >= _MIN_ROWS_FOR_ID else ():
                run = low[k] + np.arange(len(part))
                if (part[:, k] == run).all():
                    reasons[positions[k]] = _ROW_NUMBER
                elif (np.sort(part[:, k]) == run).all():
                    shuffled.add(positions[k])
    # One shuffled run is an id; several are ranks.
    return reasons | dict.fromkeys(shuffled if len(shuffled) == 1 else (), _ROW_NUMBER)
