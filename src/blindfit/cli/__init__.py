"""Arguments in, one library call, output out.

Commands import the library only when they run, so that `--help` is quick.
"""

import signal
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Annotated

import typer

from blindfit.cli.agreement import agreement
from blindfit.cli.compare import compare
from blindfit.cli.count import count
from blindfit.cli.decide import decide
from blindfit.cli.demo import demo
from blindfit.cli.distill import distill
from blindfit.cli.evaluate import evaluate
from blindfit.cli.export import export
from blindfit.cli.fit import fit
from blindfit.cli.inspect import inspect
from blindfit.cli.label import label
from blindfit.cli.predict import predict
from blindfit.cli.report import report
from blindfit.cli.running import Command, as_command
from blindfit.cli.suggest import suggest
from blindfit.cli.transform import transform
from blindfit.cli.tune import tune

COMMANDS = (
    demo,
    label,
    fit,
    predict,
    evaluate,
    count,
    decide,
    inspect,
    report,
    suggest,
    agreement,
    distill,
    export,
    transform,
    compare,
    tune,
)

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in COMMANDS:
    app.command(cls=Command)(as_command(_command))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"blindfit {version('blindfit')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Train a model from few labels and many unlabelled rows, and know how accurate it is.

    Start with `blindfit demo`. With no labels yet, `blindfit label FILE -o labels.csv`; with some,
    `blindfit fit train.csv --target COLUMN -o model.blindfit`.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    received = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    # As after Ctrl-C, scratch files are removed and `fit` saves the best model so far.
    earlier = signal.signal(signal.SIGTERM, stop)
    try:
        app(arguments, prog_name="blindfit")
    finally:
        signal.signal(signal.SIGTERM, earlier)
        if received:
            sys.exit(128 + signal.SIGTERM)
