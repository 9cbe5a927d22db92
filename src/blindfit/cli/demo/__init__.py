"""`blindfit demo`: a whole job on bundled data."""

import tempfile
import warnings
from pathlib import Path
from typing import Annotated

from typer import Option

from blindfit.cli import options
from blindfit.cli.label import Browser, Port, run_page
from blindfit.errors import BlindfitWarning, InputError


def demo(
    *,
    digits: Annotated[
        bool,
        Option("--digits", help="Use handwritten digits, which need no encoder and no download."),
    ] = False,
    preset: Annotated[
        options.Preset, Option(help="How many methods to try.")
    ] = options.Preset.balanced,
    time_limit: options.TimeLimit = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    label: Annotated[bool, Option("--label", help="Label the rows yourself, in a page.")] = False,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """See a whole job: name the classes, correct a few rows, check, and count."""
    from blindfit.cli import models
    from blindfit.cli.demo import digits as on_digits
    from blindfit.cli.demo import messages as on_messages
    from blindfit.cli.terminal import note, show_json

    if (label and as_json) or (port is not None and not label):
        raise InputError("--port needs --label, and --json does not apply to it.")
    if not digits:
        try:
            on_messages.require_encoder()
        except InputError as error:
            note(f"This demo uses digits, since the one on texts cannot run. {error}")
            digits = True
    job = on_digits if digits else on_messages
    settings = {"preset": preset.value, "time_limit": time_limit, "random_state": seed}
    if label:
        with tempfile.TemporaryDirectory(prefix="blindfit-demo-") as folder:
            inputs, classes = job.for_the_page(Path(folder), seed)
            note("The demo's files are removed when it stops.")
            settings = options.Machine(seed).settings() | settings
            run_page(inputs, Path(folder, "labels.csv"), classes, settings, port, browser)
        return
    with warnings.catch_warnings(action="ignore", category=BlindfitWarning):
        model, scores = job.run(settings, is_quiet=as_json)
    if as_json:
        show_json(models.as_json(model) | {"test_accuracy": scores})
