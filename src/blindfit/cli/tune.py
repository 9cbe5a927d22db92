import json
from pathlib import Path
from typing import Annotated

from blindfit.cli import options
from blindfit.cli.options import given, text_option
from blindfit.cli.outputs import check_output, check_suffix, saving


def tune(
    *,
    files: options.TableFiles,
    output: Annotated[Path, text_option("FILE", "The .json file to write.", "-o", "--output")],
    labelled: options.Labelled,
    representation: Annotated[
        str | None, text_option("NAME", "What the nets see. Default: standard.")
    ] = None,
    study: options.Study,
    machine: options.Machine,
    scheduler: options.Scheduler = None,
    reading: options.Reading,
    as_json: options.Json = False,
) -> None:
    """Tune a net, and save its settings for `fit --candidates`."""
    from blindfit import studies
    from blindfit.cli.describing import describe_task, show_data, show_saved
    from blindfit.cli.terminal import note, progress_bar, section, show_json

    check_output(output, [*files, *labelled.files, study.validation, study.storage])
    check_suffix(output, "tune writes JSON", ".json")
    with options.cluster(scheduler), progress_bar(not machine.verbose):
        training = labelled.load(files, reading, study.metric)
        chosen = given(representation=representation)
        settings = study.settings(training) | machine.settings() | chosen
        with training.locating():
            candidate = studies.tune(training.X, training.y, **settings)
    with saving(output):
        studies.save_candidate(candidate, output)
    note(*training.notices)
    saved = json.loads(output.read_text(encoding="utf-8"))
    if as_json:
        show_json(saved)
        return
    show_data(training)
    section("Task", [describe_task(training)])
    nets = (
        f"{name.replace('_', ' ')}: {f'{value:.3g}' if isinstance(value, float) else value}"
        for name, value in saved["nets"].items()
        if value
    )
    section(f"Best settings, named {candidate.name!r}", nets)
    show_saved("them", output, f"Use them with `blindfit fit --candidates {output}`.")
