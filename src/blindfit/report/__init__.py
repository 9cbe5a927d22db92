"""A fitted model as one HTML page that needs no network."""

import html
import os
from typing import Any

from blindfit.errors import InputError
from blindfit.model.fitted import Fitted, fitted_of
from blindfit.runtime.atomic import replacing


def write_report(
    model: Any,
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
    fitted = fitted_of(model)
    if X is None and (y is not None or ids is not None):
        given = "ids were" if y is None else "y was"
        raise InputError(f"{given} given without X. Give the rows that they belong to.")
    from blindfit.report.page import render  # Matplotlib is loaded only now.

    page = render(fitted, X, y, title, ids, model_file)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def notebook_view(fitted: Fitted) -> str:
    """The report in a frame, which keeps its styles apart from the notebook's."""
    from blindfit.report.page import render  # Matplotlib is loaded only now.

    return (
        f'<iframe sandbox title="blindfit report" srcdoc="{html.escape(render(fitted))}" '
        'style="width:100%;height:640px;border:1px solid #d5dae0;resize:vertical"></iframe>'
    )
