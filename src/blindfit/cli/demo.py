import tempfile
import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from blindfit.cli import options
from blindfit.cli.label import Browser, Port, run_page
from blindfit.errors import BlindfitWarning, InputError

_COLUMNS, _LABELS, _TEST_ROWS = 200, 100, 500


def demo(
    *,
    preset: Annotated[
        options.Preset, Option(help="How many methods to try.")
    ] = options.Preset.balanced,
    time_limit: options.TimeLimit = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    label: Annotated[bool, Option("--label", help="Label the digits yourself, in a page.")] = False,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """See it work on scrambled digits with few labels."""
    if label and not as_json:
        machine = options.Machine(seed).settings()
        _label_digits(machine | {"preset": preset.value, "time_limit": time_limit}, port, browser)
        return
    if label or port is not None:
        raise InputError("--port needs --label, and --json does not apply to it.")
    import numpy as np
    from sklearn.datasets import load_digits
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from blindfit.cli import models
    from blindfit.cli.terminal import progress_bar, section, show, show_json, show_table
    from blindfit.estimators import BlindfitClassifier
    from blindfit.model.account import account_of

    pixels, digits = load_digits(return_X_y=True)
    random = np.random.default_rng(seed)
    order = random.permutation(len(digits))
    X, y = pixels[order] @ random.standard_normal((pixels.shape[1], _COLUMNS)), digits[order]
    labelled, hidden, test = slice(_LABELS), slice(_LABELS, -_TEST_ROWS), slice(-_TEST_ROWS, None)
    if not as_json:
        story = (
            f"{len(y):,} handwritten digits, their pixels mixed into {_COLUMNS} meaningless "
            f"columns. {_LABELS} rows keep their labels, {len(y[hidden]):,} have them hidden, and "
            f"{_TEST_ROWS} are set aside for the test."
        )
        section("Demo", [story])
    model = BlindfitClassifier(preset=preset.value, time_limit=time_limit, random_state=seed)
    with progress_bar(), warnings.catch_warnings():
        warnings.simplefilter("ignore", BlindfitWarning)
        model.fit(X[labelled], y[labelled], X_unlabeled=X[hidden])
    plain = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    scores = {
        "blindfit": model.score(X[test], y[test]),
        "logistic regression": plain.fit(X[labelled], y[labelled]).score(X[test], y[test]),
    }
    if as_json:
        show_json(models.as_json(model) | {"test_accuracy": scores})
        return
    show(*account_of(model.fitted_).result())
    rows = ([name, f"{score:.1%}"] for name, score in scores.items())
    show_table(f"On the {_TEST_ROWS} test rows", ["model", ">accuracy"], rows)


def _label_digits(settings: dict[str, Any], port: int | None, browser: bool) -> None:
    import polars as pl
    from sklearn.datasets import load_digits

    from blindfit.cli.terminal import note
    from blindfit.io.table import ReadOptions
    from blindfit.labelling.source import Inputs
    from blindfit.tables.roles import Roles

    digits = load_digits()
    with tempfile.TemporaryDirectory(prefix="blindfit-demo-") as folder:
        file = Path(folder, "digits.csv")
        pl.DataFrame(digits.data.astype(int), digits.feature_names).write_csv(file)
        note("Press each digit's own key. The demo's files are removed when it stops.")
        inputs = Inputs(str(file), ReadOptions(), Roles(target="digit"), task="classification")
        run_page(inputs, Path(folder, "labels.csv"), list("0123456789"), settings, port, browser)
