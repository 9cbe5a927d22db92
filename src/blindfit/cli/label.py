import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from blindfit.cli import options
from blindfit.cli.options import given, text_option
from blindfit.cli.outputs import check_output
from blindfit.errors import InputError

if TYPE_CHECKING:
    from blindfit.labelling.source import Inputs

Port = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=0,
        max=65535,
        help="The page's port. Default: any that is free.",
        show_default=False,
    ),
]
Browser = Annotated[bool, typer.Option(help="From a terminal, open the page in your browser.")]


def label(
    *,
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="CSV, xlsx, Parquet, a folder of pictures and more."),
    ],
    output: Annotated[
        Path,
        text_option(
            "LABELS.csv",
            "Where to save the labels. If it exists, the page resumes.",
            "-o",
            "--output",
        ),
    ],
    target: Annotated[
        str | None, text_option("COLUMN", "The labels' column, which may be new. Default: label.")
    ] = None,
    text: options.Text = None,
    image: options.Image = None,
    encoder: options.Encoder = None,
    known: options.Known,
    find: Annotated[
        str | None,
        text_option("CLASS", "Find the rows of this class, and say when you may stop."),
    ] = None,
    task: Annotated[
        options.Task | None,
        typer.Option(
            help="Classes or amounts. Default: chosen from the labels.", show_default=False
        ),
    ] = None,
    labels: options.Labels = None,
    corrections: options.Corrections = None,
    at_random: options.AtRandom = False,
    id_column: options.Id = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    categorical: options.Categorical = None,
    port: Port = None,
    browser: Browser = True,
    preset: Annotated[
        options.Preset, typer.Option(help="How many methods the Finish button tries.")
    ] = options.Preset.balanced,
    time_limit: Annotated[
        float | None, text_option("SECONDS", "A time limit for the Finish button's fit.")
    ] = None,
    machine: options.Machine,
    reading: options.FileOptions,
) -> None:
    """Label rows in your browser, and get a model.

    The page chooses the rows, learns as you go, and says how good the model is.
    """
    from msgspec.structs import replace

    from blindfit.labelling.source import Inputs
    from blindfit.runtime.options import number_between

    columns = options.Labelled(
        target, id_column=id_column, drop=drop, keep=keep, text=text, image=image, encoder=encoder
    )
    if find is not None and task == "regression":
        raise InputError("--find does not apply to --task regression. Leave one of them out.")
    if time_limit is not None:
        number_between("--time-limit", time_limit, 0)
    asked = cast(Any, known.task(task) if find is None else "classification")
    labels = options.with_corrections(labels, corrections)
    roles = replace(columns.roles(), hints=known.hints)
    inputs = Inputs(file, reading.options(), roles, categorical or (), labels, asked, at_random)
    check_output(output, known.files)
    settings = machine.settings() | given(preset=preset.value, time_limit=time_limit)
    run_page(inputs, output, known.described, settings, port, browser, find)


def run_page(
    inputs: "Inputs",
    output: Path,
    classes: dict[str, str],
    settings: dict[str, Any],
    port: int | None,
    browser: bool,
    find: str | None = None,
) -> None:
    from blindfit.cli.terminal import note, progress_bar
    from blindfit.io.labels.class_file import classes_path
    from blindfit.labelling.full_fit import result_paths
    from blindfit.labelling.server import private_link, serving
    from blindfit.labelling.source import FileSource
    from blindfit.labelling.store import check_labels_path, read_saved, sole_writer
    from blindfit.labelling.worker import Worker

    written = [classes_path(output), *result_paths(output).values()] if output.name else []
    for path in (output, *written):
        check_output(path, [inputs.file, *inputs.label_files])
    check_labels_path(output)
    with sole_writer(output):
        source = FileSource(inputs)
        read_saved(output, source.target)  # A file that is not ours is refused early.
        with serving(source, output, port or 0) as site, ExitStack() as until_stopped:
            print(site.address, flush=True)
            typer.echo(
                "Label at that address. Ctrl-C stops, and the same command resumes.", err=True
            )
            if browser and sys.stdout.isatty():
                typer.launch(str(until_stopped.enter_context(private_link(site.address))))
            with progress_bar():
                worker = Worker(site, source, output, classes, settings, find)
            note(*source.notices)
            with suppress(KeyboardInterrupt):
                worker.run()
    count = sum(line.label is not None for line in worker.job.labels.store.lines.values())
    saved = (
        f"{output} holds {count:,} label{'s' * (count > 1)}." if count else "No label was given."
    )
    typer.echo(f"Stopped. {saved}", err=True)
