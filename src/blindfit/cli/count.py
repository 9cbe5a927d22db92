import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from blindfit.cli import options
from blindfit.cli.options import given, text_option
from blindfit.cli.outputs import check_output, check_replaceable, save_table, table_path
from blindfit.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager

    from blindfit.arrays import Array
    from blindfit.findings.agreement import Agreement
    from blindfit.io.table import FileTable


@dataclass(frozen=True)
class _Job:
    """What was read, and the model to count with."""

    table: "FileTable"
    target: str | None
    X: Any
    y: Any
    at_random: "Array"
    model: Any
    locating: "Callable[[], AbstractContextManager[None]]"
    described: "Callable[[], list[str]]"
    agreement: "Agreement"


def count(
    *,
    file: options.TableFile,
    target: Annotated[str | None, text_option("COLUMN", "The column of labels.")] = None,
    labels: options.Labels = None,
    corrections: options.Corrections = None,
    known: options.Known,
    at_random: options.AtRandom = False,
    by: Annotated[
        str | None, text_option("COLUMN", "Also count each value of this column apart.")
    ] = None,
    model_file: Annotated[
        Path | None, text_option("MODEL", "Use this model. Default: fit one.", "--model")
    ] = None,
    confidence: Annotated[
        float, Option(metavar="SHARE", help="The chance that an interval holds the truth.")
    ] = 0.95,
    output: Annotated[
        Path | None,
        text_option(
            "FILE", "Also write the figures to a .csv, .xlsx or .parquet.", "-o", "--output"
        ),
    ] = None,
    task: Annotated[
        options.Task | None,
        Option(
            help="regression gives the mean. Default: chosen from the labels.", show_default=False
        ),
    ] = None,
    id_column: options.Id = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    categorical: options.Categorical = None,
    text: options.Text = None,
    image: options.Image = None,
    encoder: options.Encoder = None,
    escape_formulas: options.EscapeFormulas = True,
    machine: options.Machine,
    reading: options.FileOptions,
    as_json: options.Json = False,
) -> None:
    """Estimate each class's share of the rows, or a number's mean.

    Some of the labelled rows must have been drawn at random. A model narrows the intervals.
    """
    import polars as pl

    from blindfit.cli.terminal import note, progress_bar, section, show, show_json, show_saved
    from blindfit.estimators.counting import table_counts
    from blindfit.findings.agreement import agreement_json
    from blindfit.findings.blocks import file_argument
    from blindfit.io.table import RowSelection
    from blindfit.io.writing import check_format
    from blindfit.model.counting import check_confidence
    from blindfit.tables.cells import as_level
    from blindfit.tables.targets import present

    check_confidence(confidence)
    if output and not table_path(output):
        raise InputError("count shows its figures anyway. Give -o a file, or give --json.")
    labels = options.with_corrections(labels, corrections)
    check_output(output, [file, model_file, *labels, *known.files])
    check_replaceable(output)
    check_format(output, 1)
    columns = given(
        task=task, drop=drop, keep=keep, categorical=categorical, text=text, image=image
    )
    wanted = options.Labelled(target, labels, id_column=id_column, encoder=encoder, **columns)
    if model_file and (settled := columns | given(**vars(known))):
        raise InputError(f"--{min(settled)} does not apply with --model, which has settled that.")
    with progress_bar(not machine.verbose):
        if model_file:
            job = _with_model(file, reading, wanted, at_random, model_file)
        else:
            job = _with_new_model(file, reading, wanted, known, at_random, machine)
        if not job.at_random.any() and not present(job.y.ravel()).all():
            hints = job.model.schema_.roles.hints if model_file else known.hints
            named = [("--target", target), ("--id", id_column)]
            named += [("--hint", name) for name in hints if not model_file or job.table.get(name)]
            flags = "".join(f" {flag} {shlex.quote(name)}" for flag, name in named if name)
            raise InputError(
                "No label is marked as drawn at random, and chosen rows cannot say how common "
                f"anything is. Label the sheet from `blindfit suggest {file_argument(file)}{flags} "
                "--check -n 100 -o check.csv`, and add `--labels check.csv`. If your labelled rows "
                "are a random sample already, give --at-random."
            )
        by = by and job.table.find(by, "--by")
        if by and by == job.target:
            raise InputError(f"--by {by} is the column of labels. Name another column.")
        cells = RowSelection([job.table]).column(by, as_text=True)
        groups = None if cells is None else list(map(as_level, cells))
        with job.locating():
            found = table_counts(job.X, job.y, job.at_random, groups, job.model, confidence)
    note(*dict.fromkeys(job.table.notices))
    if output:
        save_table(
            [pl.DataFrame(found.records(bool(by)), infer_schema_length=None)],
            output,
            escape_formulas,
        )
    if as_json:
        show_json(
            {"target": job.target, "by": by} | found.as_json() | agreement_json([job.agreement])
        )
        return
    show(found.grid(job.target), *([found.grid_by(by)] if by else []))
    section("The method, for a paper", [found.method(), *job.agreement.method()])
    section("Read", job.described())
    if output:
        show_saved("the figures", output)


def _with_new_model(
    file: str,
    reading: options.FileOptions,
    wanted: options.Labelled,
    known: options.Known,
    at_random: bool,
    machine: options.Machine,
) -> _Job:
    import numpy as np

    from blindfit.estimators import BlindfitClassifier, BlindfitRegressor

    rows = wanted.load([file], reading, None, at_random=at_random, known=known)
    kind = BlindfitClassifier if rows.task == "classification" else BlindfitRegressor
    model = kind(categorical_features=rows.columns.categorical or None, **machine.settings())
    model.set_params(tags=rows.tags, **known.settings(rows))
    table = rows.tables[0]
    table.notices = rows.notices
    return _Job(
        table,
        rows.roles.target,
        rows.X,
        rows.y,
        np.zeros(len(rows.y), bool) if rows.at_random is None else rows.at_random,
        model,
        rows.locating,
        rows.describe,
        *rows.agreements,
    )


def _with_model(
    file: str,
    reading: options.FileOptions,
    wanted: options.Labelled,
    at_random: bool,
    model_file: Path,
) -> _Job:
    import numpy as np

    from blindfit.cli.models import one_target
    from blindfit.io.datasets import ScoringFile
    from blindfit.io.labels.target_column import random_labels
    from blindfit.loading import load

    model = load(model_file, encoder=wanted.encoder)
    model = one_target(model, wanted.target, "" if model.fitted_.tags else "count")
    fitted, label_files = model.fitted_, wanted.labels or ()
    head, tags = fitted.heads[0], fitted.tags
    rows = ScoringFile(
        file, reading.options(), model.schema_, wanted.target, label_files, wanted.id_column
    )
    if tags:
        rows.take_labels_of(head.name)
    if not rows.labelled.any():
        raise InputError(
            f"{rows.table.name} has no labels. Name their column with --target, or give a file of "
            "them with --labels."
        )
    classes, y = head.target.classes, np.full(len(rows.labelled), None, object)
    y[rows.labelled] = rows.codes(classes)
    if classes is not None:
        names = [*head.classes, *rows.new_classes(classes)]
        names = names if len(set(map(type, names))) == 1 else list(map(str, names))
        y[rows.labelled] = [names[code] for code in y[rows.labelled]]
    if tags:
        y = np.asarray(rows.known_labels(dict.fromkeys(fitted.names, classes)))
    return _Job(
        rows.table,
        wanted.target or (tags.column if tags else head.name),
        rows.batches(),
        y,
        np.asarray(random_labels(rows.labels, at_random)),
        model,
        lambda: rows.locating(None),
        lambda: [rows.table.describe()],
        [*rows.agreements.values()][-1],
    )
