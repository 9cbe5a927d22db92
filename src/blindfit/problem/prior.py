"""What the user knows before any label: the classes' names and descriptions, and hints."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.notices import classes_not_named, classes_without_labels, hints_name_no_class
from blindfit.problem.stand_ins import FEWEST_ROWS
from blindfit.problem.target import ClassTarget, Target
from blindfit.tables.cells import as_level, as_number, is_missing, level_key, shown
from blindfit.tables.columns import Column
from blindfit.tables.frames import Batches, as_frame
from blindfit.tables.schema import Schema

_NAME_WEIGHT = 0.4  # beside its description
_ODD_HINTS = 100  # A notice is due once a hint in so many names no class.


@dataclass(frozen=True, eq=False)
class Prior:
    """A problem's own schema ignores the hints' columns, so no candidate can lean on them.

    Attributes:
        described: For each class, an encoded row that stands for its name and its description.
            None if the classes have no names, or the table has no texts.
        hints: (labelled rows, hint columns): the position of a class, or NaN.
        pool_hints: The same for the unlabelled rows.
    """

    described: Array | None
    hints: Array
    pool_hints: Array

    @property
    def has_hints(self) -> bool:
        return bool(self.hints.shape[1])

    def with_pool(self, positions: Array) -> Self:
        return replace(self, pool_hints=self.pool_hints[positions])


def checked_classes(classes: Any) -> dict[Any, str]:
    """The option `classes`, as each class's description, which may be empty."""
    if isinstance(classes, str | bytes) or not isinstance(classes, Iterable | None):
        raise InputError(
            "classes must be a list, such as ['a', 'b'], or give each class's description, as in "
            f"{{'a': 'about apples'}}; got {shown(classes)}."
        )
    given = () if classes is None else classes
    pairs = list(given.items()) if isinstance(given, Mapping) else [(name, "") for name in given]
    for name, description in pairs:
        if np.ndim(name) or is_missing(name):
            raise InputError(f"Each of classes must be a name; got {shown(name)}.")
        if not isinstance(description, str) and not is_missing(description):
            raise InputError(f"The description of {shown(name)} must be a text.")
    return {name: text.strip() if isinstance(text, str) else "" for name, text in pairs}


def with_named_classes(
    labels: ClassTarget, y: Array, named: Mapping[Any, str], needs_labels: bool
) -> tuple[ClassTarget, Array, dict[Any, str], list[str]]:
    """The classes of the labels and the named ones, `y` among them, descriptions, and notices.

    Where a name is a label in another case, or as text, the label's spelling holds. If the fit
    `needs_labels`, a class without any is left out.
    """
    known = labels.classes.tolist()
    spelled = {level_key(str(as_level(label))): label for label in known}
    spelled |= {str(as_level(label)): label for label in known}

    def as_label(name: Any) -> Any:
        if (text := str(as_level(name))) in spelled or level_key(text) in spelled:
            return spelled.get(text, spelled.get(level_key(text)))
        if not known or isinstance(name, str) == isinstance(known[0], str):
            return name
        if isinstance(known[0], str):
            return text
        if (number := as_number(name)) is None or not number.is_integer():
            raise InputError(
                f"classes names {shown(name)}, but the labels are such as {shown(known[0])}. Name "
                "the classes as the labels do. To describe one, give {label: description}."
            )
        return type(known[0])(number)

    descriptions = {as_label(name): text for name, text in named.items()}
    others, new = [k for k in known if k not in descriptions], [*descriptions.keys() - known]
    notices: list[str] = [classes_not_named(others)] * bool(others)
    if needs_labels or not new:
        return labels, y, descriptions, notices + [classes_without_labels(sorted(new))] * bool(new)
    target, codes, _ = ClassTarget.read(np.array([*known, *new], object))
    if target.n_classes < 2:
        raise InputError(f"There is only one class, {shown(new[0])}. Name at least two.")
    return target, codes[y], descriptions, notices


def are_in_words(descriptions: Mapping[Any, str]) -> bool:
    """Whether words tell at least two of the classes apart. Names such as 0 and 1 do not."""
    return len({text or _words(name) for name, text in descriptions.items()} - {""}) > 1


def _words(name: Any) -> str:
    return str(name).replace("_", " ") if any(map(str.isalpha, str(name))) else ""


def described_rows(schema: Schema, descriptions: Mapping[Any, str]) -> Array | None:
    """A row for each class, with its words in each text column and NaN in all others."""
    spans = [(column, span) for column, span in schema.vector_spans if column.is_text]
    if not spans or not are_in_words(descriptions):
        return None
    names = list(map(_words, descriptions))
    texts = [text or name for name, text in zip(names, descriptions.values(), strict=True)]
    rows = np.full((len(texts), len(schema.feature_names)), np.nan, np.float32)
    for column, span in spans:
        cells = np.array([*texts, *(n or t for n, t in zip(names, texts, strict=True))], object)
        long, short = np.split(column.encode(cells, None)[:, : len(span)], 2)
        rows[:, span] = (long + _NAME_WEIGHT * short) / (1 + _NAME_WEIGHT)
    is_wordless = np.array([not text for text in texts])
    rows[is_wordless] = rows[~is_wordless].mean(axis=0)
    return rows


def hint_column(name: str, classes: Iterable[Any]) -> Column:
    levels = tuple(str(as_level(label)) for label in classes)
    if len(set(levels)) < len(levels):
        raise InputError("Two classes differ only in spaces, so no hint could tell them apart.")
    return Column(name, "category", levels, version=2, rare_share=1 / _ODD_HINTS, is_hint=True)


def with_hints(schema: Schema, target: Target) -> Schema:
    """The schema of the finished model, which reads the hints too."""
    if target.classes is None or not schema.roles.hints:
        return schema
    hinted = {name: hint_column(name, target.classes.tolist()) for name in schema.roles.hints}
    return replace(schema, columns=tuple(hinted.get(c.name, c) for c in schema.columns))


def read_prior(
    schema: Schema,
    target: Target,
    named: Mapping[Any, str],
    tables: list[Any],
    labelled: Array,
    skipped: Array,
) -> tuple[Prior | None, list[str]]:
    """The prior, if there is any, and notices.

    `labelled` marks rows of the first of `tables`, and `skipped` those of all that are not used.
    """
    if target.classes is None:
        if schema.roles.hints:
            raise InputError("Hints are classes, and the labels are amounts. Leave out the hints.")
        return None, []
    classes = {label: named.get(label, "") for label in target.classes.tolist()}
    described = described_rows(schema, classes) if named else None
    if described is None and not schema.roles.hints:
        return None, []
    hints, notices = _read_hints(with_hints(schema, target), tables)
    is_labelled, is_skipped = (np.pad(m, (0, len(hints) - len(m))) for m in (labelled, skipped))
    return Prior(described, hints[is_labelled], hints[~is_labelled & ~is_skipped]), notices


def _read_hints(schema: Schema, tables: list[Any]) -> tuple[Array, list[str]]:
    if not schema.n_hints:
        return np.empty((sum(map(_length, tables)), 0)), []
    columns = (c if c.is_hint else Column(c.name, "ignored") for c in schema.columns)
    schema, unknown = replace(schema, columns=tuple(columns)), Counter[tuple[str, str]]()
    frames = (
        f for table in tables for f in (table.read() if isinstance(table, Batches) else [table])
    )
    hints, notices = np.concatenate([schema.encode(f, unknown) for f in frames]), list[str]()
    for name, own in zip(schema.feature_names, hints.T, strict=True):
        odd = Counter({hint: n for (column, hint), n in unknown.items() if column == name})
        # The model stores its notices, so they quote nothing that is particular to a row.
        example = next((hint for hint, n in odd.most_common(1) if n >= FEWEST_ROWS), None)
        if (n_read := int(np.isfinite(own).sum())) <= _ODD_HINTS * odd.total():
            notices.append(hints_name_no_class(name, odd.total(), n_read, example))
    return hints, notices


def _length(table: Any) -> int:
    return len(table if isinstance(table, Batches) else as_frame(table))
