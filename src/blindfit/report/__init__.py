"""A fitted model as one HTML page that needs no network."""

import os
from typing import Any

from blindfit.errors import InputError
from blindfit.model import TableModel
from blindfit.report.notebook import notebook_view
from blindfit.runtime.atomic import replacing

__all__ = ["notebook_view", "write_report"]


def write_report(
    model: TableModel,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    title: str | None = None,
    ids: Any = None,
    model_file: str = "model.blindfit",
) -> None:
    """Write the report on a fitted or loaded model.

    Args:
        model: The estimator.
        path: The HTML file to write. An earlier file stays whole until the new one is.
        X: Rows with the model's columns. They add the labels that look wrong, mistaken texts or
            pictures, the importance of the columns and a map. Without them, no row is shown.
        y: Labels for `X`, missing where unknown. With them, importance is the loss of score;
            without, the change in the predictions. For several targets, a column for each.
        title: The page's heading.
        ids: A name for each row of `X`, by which the report lists it.
        model_file: What the `decide` command in the page calls the model.
    """
    if not isinstance(model, TableModel):
        raise InputError(f"There is no report for {type(model).__name__}: not a blindfit model.")
    if X is None and (y is not None or ids is not None):
        given = "ids were" if y is None else "y was"
        raise InputError(f"{given} given without X. Give the rows that they belong to.")
    from blindfit.report.page import render  # Matplotlib is loaded only now.

    page = render(model, X, y, title, ids, model_file)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
