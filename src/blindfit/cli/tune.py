import json
import warnings
from pathlib import Path
from typing import Annotated

import typer

from blindfit.cli import options
from blindfit.cli.options import given, text_option
from blindfit.cli.outputs import (
    check_output,
    check_replaceable,
    check_suffix,
    is_same_file,
    partial_name,
    saving,
)
from blindfit.cli.running import INTERRUPTED
from blindfit.errors import InputError, InterruptedWarning


def tune(
    *,
    files: options.TableFiles,
    output: Annotated[Path, text_option("FILE", "The .json file to write.", "-o", "--output")],
    labelled: options.Labelled,
    representation: Annotated[
        str | None, text_option("NAME", "How to prepare the columns. Default: standard.")
    ] = None,
    study: options.Study,
    machine: options.Machine,
    scheduler: options.Scheduler = None,
    reading: options.FileOptions,
    as_json: options.Json = False,
) -> None:
    """Tune a neural network, and save its settings for `fit --candidates`."""
    from blindfit import studies
    from blindfit.cli.terminal import note, progress_bar, section, show_json, show_saved
    from blindfit.findings.blocks import file_argument

    if study.storage and is_same_file(output, Path(study.storage)):
        raise InputError(f"-o {output} would replace the study. Give --storage another name.")
    check_output(output, [*files, *labelled.files, study.validation])
    check_suffix(output, "tune writes JSON", ".json")
    check_replaceable(output)
    with options.cluster(scheduler), progress_bar(not machine.verbose):
        training = labelled.load(files, reading, study.metric)
        chosen = given(representation=representation)
        settings = study.settings(training) | machine.settings() | chosen
        with training.locating(), warnings.catch_warnings(record=True) as caught:
            candidate = studies.tune(training.X, training.y, **settings)
    for warning in caught:
        warnings.warn(warning.message, stacklevel=1)
    is_partial = any(warning.category is InterruptedWarning for warning in caught)
    asked, output = output, partial_name(output) if is_partial else output
    with saving(output):
        studies.save_candidate(candidate, output)
    note(*training.notices)
    saved = json.loads(output.read_text(encoding="utf-8"))
    if output != asked:
        note(f"The best settings so far are in {output}, and {asked} is unchanged.")
    if as_json:
        show_json(saved)
    else:
        section("Read", training.describe())
        nets = (
            f"{name.replace('_', ' ')}: {f'{value:.3g}' if isinstance(value, float) else value}"
            for name, value in saved["nets"].items()
            if value
        )
        section(f"Best settings, named {candidate.name!r}", nets)
        command = f"blindfit fit --candidates {file_argument(output)}"
        show_saved("them", output, f"Use them with `{command}`.")
    if is_partial:
        raise typer.Exit(INTERRUPTED)
