"""The table of labels that look wrong, with the rows named as the user knows them."""

from typing import Any

import numpy as np

from blindfit.model import TableModel
from blindfit.model.suspects import ODD_MISS, Suspects
from blindfit.problem.rows import row_keys
from blindfit.report.drawing import Table, number, short
from blindfit.tables import labels
from blindfit.tables.cells import is_missing

MOST_LISTED = 12


def suspects_table(model: TableModel, X: Any, ids: Any) -> Table:
    fitted = model.fitted_
    suspects = Suspects.of(fitted)
    listed = suspects.among_labelled[:MOST_LISTED]
    y, outputs = fitted.y[listed], fitted.oof[listed]
    count = f"{len(suspects.rows):,} of {fitted.scored.sum():,}"
    caption = f"In {count} rows, models that had not seen the row "
    if fitted.n_classes:
        caption += (
            "put another class more than 50 points ahead of its label, even allowing for the "
            "classes' sizes."
        )
        cells = [
            [f"{model.classes_[k]} ({own[k]:.0%})" for k in (label, own.argmax())]
            for label, own in zip(y, outputs, strict=True)
        ]
    else:
        caption += f"miss its label by more than {ODD_MISS} times the usual spread."
        # Enough digits to show the difference, however large the values.
        needed = np.log10(np.abs(y) / np.abs(y - outputs[:, 0])).max(initial=0) + 3
        digits = int(np.clip(np.nan_to_num(needed), 4, 15))
        cells = [[number(value, digits) for value in pair] for pair in np.c_[y, outputs]]
    heading, names, remark = _names(model, suspects, X, ids)
    rows = [(name, *own) for name, own in zip(names, cells, strict=True)]
    caption += f" Check these first.{remark}" if rows else ""
    header = (heading, "Label", "Looks like" if fitted.n_classes else "Predicted")
    return Table(
        "Labels that look wrong", caption, header, rows, () if fitted.n_classes else (1, 2)
    )


def _names(model: TableModel, suspects: Suspects, X: Any, ids: Any) -> tuple[str, list[str], str]:
    """A heading, a name for each row, and a remark. A model holds no ids, so they come with `X`."""
    id_column, rows = model.schema_.roles.id, suspects.rows[:MOST_LISTED]
    found: list[Any] = [None] * len(rows)
    if ids is not None and len(rows):
        keys = np.concatenate([row_keys(chunk) for chunk in model._chunks(X)])
        given, places = (
            labels.aligned(ids, "ids", len(keys)),
            suspects.positions_in(model.fitted_, keys),
        )
        found = [None if at is None or is_missing(given[at]) else given[at] for at in places]
    remark = " Rows count from 1 in the training table."
    if all(name is None for name in found):
        hint = f" To see their {id_column}, give the training file as --data." if id_column else ""
        return "Row", [f"{row + 1:,}" for row in rows], remark + hint
    names = [
        f"row {row + 1:,}" if n is None else str(n) for n, row in zip(found, rows, strict=False)
    ]
    heading = short(id_column or getattr(ids, "name", None) or "Id")
    return heading, names, remark * any(name is None for name in found[: len(rows)])
