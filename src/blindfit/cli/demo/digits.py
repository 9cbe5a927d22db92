"""The demo on a table: scrambled digits with 100 labels."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from blindfit.cli.terminal import note, progress_bar, section, show, show_table
from blindfit.estimators import BlindfitClassifier
from blindfit.io.table import ReadOptions
from blindfit.labelling.source import Inputs
from blindfit.model.account import account_of
from blindfit.tables.roles import Roles

_COLUMNS, _LABELS, _TEST_ROWS = 200, 100, 500


def run(settings: dict[str, Any], is_quiet: bool) -> tuple[Any, dict[str, float]]:
    """The model, and its accuracy on test rows beside a peer's."""
    pixels, digits = load_digits(return_X_y=True)
    random = np.random.default_rng(settings["random_state"])
    order = random.permutation(len(digits))
    X, y = pixels[order] @ random.standard_normal((pixels.shape[1], _COLUMNS)), digits[order]
    labelled, hidden, test = slice(_LABELS), slice(_LABELS, -_TEST_ROWS), slice(-_TEST_ROWS, None)
    if not is_quiet:
        story = (
            f"{len(y):,} handwritten digits, their pixels mixed into {_COLUMNS} meaningless "
            f"columns. {_LABELS} rows keep their labels, {len(y[hidden]):,} have them hidden, and "
            f"{_TEST_ROWS} are set aside for the test."
        )
        section("Demo", [story])
    with progress_bar():
        model = BlindfitClassifier(**settings).fit(X[labelled], y[labelled], X_unlabeled=X[hidden])
    plain = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    scores = {
        "blindfit": model.score(X[test], y[test]),
        "logistic regression": plain.fit(X[labelled], y[labelled]).score(X[test], y[test]),
    }
    if not is_quiet:
        show(*account_of(model.fitted_).result())
        rows = ([name, f"{score:.1%}"] for name, score in scores.items())
        show_table(f"On the {_TEST_ROWS} test rows", ["model", ">accuracy"], rows)
    return model, scores


def for_the_page(folder: Path, seed: int) -> tuple[Inputs, dict[str, str]]:
    """The table, written into `folder`, and its classes."""
    digits, file = load_digits(), folder / "digits.csv"
    pl.DataFrame(digits.data.astype(int), digits.feature_names).write_csv(file)
    note("Press each digit's own key.")
    inputs = Inputs(str(file), ReadOptions(), Roles(target="digit"), task="classification")
    return inputs, dict.fromkeys("0123456789", "")
