"""Which label counts where a row has several. The order of the files never matters.

A label overrules another if its line says that it was given in sight of that one, or if it is
in a file of corrections and the other is not. Labels that nothing overrules are equals.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from blindfit.io.labels.page_file import is_saved_labels
from blindfit.io.labels.target_column import LabelCell, has_leading_zero
from blindfit.tables.cells import as_level

_LONGEST_EXACT = 2**53


def label_that_counts(cells: Sequence[LabelCell], row: int) -> LabelCell | None:
    """Of equals that differ, the most common, and of those one by lot.

    Disputed rows are the hard ones, so a random sample would flatter a model without them.
    """
    if not (equals := standing(cells)):
        return None
    names = levels(equals)
    votes = Counter(names)
    tied = sorted(name for name, count in votes.items() if count == max(votes.values()))
    lot = int(_digest(str(row)), 16) % len(tied) if len(tied) > 1 else 0
    chosen = equals[names.index(tied[lot])]
    task = next((cell.task for cell in equals if cell.task), None)
    return replace(chosen, task=task, at_random=_at_random(cells), versions=tuple(cells))


def standing(cells: Sequence[LabelCell]) -> list[LabelCell]:
    """The labels that nothing overrules."""
    left = [cell for cell in cells if not any(overrules(other, cell) for other in cells)]
    # Files can be arranged to overrule each other in a circle.
    return [cell for cell in left or cells if cell.given is not None]


def disputed(label: LabelCell | None) -> list[LabelCell]:
    """The row's labels if they are in conflict, and otherwise none."""
    if not (label and label.versions):
        return []
    equals = standing(label.versions)
    return equals if len(set(levels(equals))) > 1 else []


def overrules(one: LabelCell, other: LabelCell) -> bool:
    if _has_seen(one, other) or _has_seen(other, one):
        return _has_seen(one, other)
    if one.table.is_correction or other.table.is_correction:
        return not other.table.is_correction
    # Where the page kept no record, it may have shown any label but another page's.
    return one.seen is None and is_saved_labels(one.table) and not is_saved_labels(other.table)


def marks_of(label: LabelCell | None, settles: bool = True) -> frozenset[str]:
    """What a line must record to overrule this row's labels: all, or all but its rivals."""
    if label is None:
        return frozenset()
    rivals = [] if settles else [c for c in disputed(label) if len({*levels([c, label])}) > 1]
    return frozenset(map(_mark, label.versions or [label])) - {*map(_mark, rivals)}


def left_by_page(label: LabelCell, seen: frozenset[str] | None) -> list[LabelCell]:
    """The row's labels that a line of the page, with that record, does not overrule."""
    cells = standing(label.versions or [label])
    if seen is None:
        return [cell for cell in cells if cell.table.is_correction or is_saved_labels(cell.table)]
    return [cell for cell in cells if _mark(cell) not in seen]


def levels(cells: Sequence[LabelCell]) -> list[str]:
    """A name for each label, which its other spellings share: 1.50 is 1,5, but 01 is not 1."""
    are_numbers = all(
        cell.number is not None
        and abs(cell.number) < _LONGEST_EXACT
        and not has_leading_zero(cell.given)
        for cell in cells
    )
    return [as_level(cell.number if are_numbers else cell.given) or "" for cell in cells]


def _has_seen(one: LabelCell, other: LabelCell) -> bool:
    return bool(one.seen and _mark(other) in one.seen)


def _mark(cell: LabelCell) -> str:
    """Stored files hold these, so they must never change. A file's name is no part: it may move."""
    kinds = (int(cell.table.is_correction), int(is_saved_labels(cell.table)))
    return "m" + _digest(*map(str, kinds), *levels([cell]), *sorted(cell.seen or ()))


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:8]


def _at_random(cells: Sequence[LabelCell]) -> bool | None:
    """A row that was drawn at random stays so, and a correction takes none out of the sample."""
    if any(cell.at_random for cell in cells):
        return True
    first = [cell for cell in cells if not any(overrules(cell, other) for other in cells)]
    return False if any(cell.at_random is False for cell in first or cells) else None
