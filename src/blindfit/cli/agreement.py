from pathlib import Path
from typing import Annotated

from typer import Option

from blindfit.cli import options
from blindfit.cli.options import text_option
from blindfit.cli.outputs import check_output, save_table, table_path
from blindfit.errors import InputError


def agreement(
    *,
    files: options.TableFiles,
    labels: options.Labels = None,
    corrections: options.Corrections = None,
    output: Annotated[
        Path | None,
        text_option("FILE", "Write every conflict to this sheet, to fill in.", "-o", "--output"),
    ] = None,
    target: Annotated[str | None, text_option("COLUMN", "The column of labels.")] = None,
    task: Annotated[
        options.Task | None,
        Option(help="Classes or amounts. Default: chosen from the labels.", show_default=False),
    ] = None,
    id_column: options.Id = None,
    unlabeled: options.Unlabeled = None,
    escape_formulas: options.EscapeFormulas = True,
    reading: options.FileOptions,
    as_json: options.Json = False,
) -> None:
    """Compare several people's labels, and list their conflicts.

    Each file of labels is one labeller, and so is the table's own column.
    """
    from blindfit.cli.terminal import note, say, show, show_json, show_saved
    from blindfit.findings.agreement import KIND
    from blindfit.findings.blocks import file_argument
    from blindfit.findings.notices import kind_of
    from blindfit.io.writing import check_format

    wanted = options.Labelled(target, labels, corrections, unlabeled, task, id_column)
    if not (labels or corrections):
        raise InputError("Give each labeller's file with --labels.")
    if output and not table_path(output):
        raise InputError("agreement shows its result anyway. Give -o a file, or give --json.")
    check_output(output, [*files, *wanted.files])
    check_format(output)
    training = wanted.load(files, reading, None)
    name, (found,) = str(training.roles.target), training.agreements
    if output and found.conflicts:
        save_table([training.conflicts_sheet()], output, escape_formulas)
    note(*(notice for notice in training.notices if kind_of(notice) != KIND))
    if as_json:
        show_json(found.as_json())
        return
    show(*found.blocks())
    if found.conflicts and output:
        flag = f"--corrections {file_argument(output)}"
        hint = f"Fill in its column {name!r}, then add `{flag}` to your commands."
        show_saved("the conflicts", output, hint)
    elif found.conflicts:
        say("To settle them, add `-o conflicts.csv` and fill in that sheet.")
    elif output:
        say(f"There is nothing to settle, so {output} was not written.")
