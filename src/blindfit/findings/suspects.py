"""The labels that look wrong, and what the model takes their rows for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.blocks import Grid, figure

ODD_MISS = 4
"""An amount looks wrong if it is missed by this many times the usual spread."""


@dataclass(frozen=True)
class SuspectRow:
    """A row's name, its label, and what a model that had not seen it predicts."""

    row: str
    label: str
    predicted: str


def verdicts(
    names: Sequence[str], y: Array, outputs: Array, codes: Array, classes: Array | None
) -> list[SuspectRow]:
    """For classes, `y` and the predicted `codes` are positions among the `classes`."""
    if classes is None:
        # Enough digits to show the difference, however large the values.
        with np.errstate(all="ignore"):
            needed = np.log10(np.abs(y) / np.abs(y - outputs[:, 0])).max(initial=0) + 3
        digits = int(np.clip(np.nan_to_num(needed), 4, 15))
        cells = [[figure(value, digits) for value in pair] for pair in np.c_[y, outputs]]
    else:
        cells = [
            [f"{classes[k]} ({own[k]:.0%})" for k in pair]
            for pair, own in zip(np.c_[y, codes], outputs, strict=True)
        ]
    return [SuspectRow(name, *pair) for name, pair in zip(names, cells, strict=True)]


def suspect_labels(shown: Sequence[SuspectRow], heading: str, remarks: Sequence[str]) -> Grid:
    """`heading` names the column by which the rows are known."""
    rows = [[each.row, each.label, each.predicted] for each in shown]
    return Grid("Labels that look wrong", [heading, "label", "looks like"], rows, (), remarks)


def how_many(count: int, n_labels: int, which: str) -> str:
    return f"{count:,} of the {n_labels:,} {which}."


def meaning(of_classes: bool) -> str:
    return "A label looks wrong if models that had not seen its row " + (
        "put another class more than 50 points ahead, even allowing for the classes' sizes."
        if of_classes
        else f"miss it by more than {ODD_MISS} times the usual spread."
    )
