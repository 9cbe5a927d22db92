from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from blindfit.cli import options
from blindfit.cli.options import given, text_option
from blindfit.cli.outputs import check_output, save_table, table_path
from blindfit.errors import InputError

if TYPE_CHECKING:
    from blindfit.arrays import Array
    from blindfit.io.table import FileTable
    from blindfit.tables.roles import Roles

    _Choice = tuple[FileTable, Roles, Array]


def suggest(
    *,
    files: Annotated[
        list[str],
        Argument(
            metavar="[MODEL] FILE",
            help="The rows to choose from, after the model if you have one.",
            show_default=False,
        ),
    ],
    count: Annotated[int, Option("-n", "--count", metavar="N", min=1, help="How many rows.")] = 20,
    output: options.TableOutput = None,
    labels: Annotated[
        list[str] | None, text_option("FILE", "Skip the rows labelled here. Repeatable.")
    ] = None,
    find: Annotated[
        str | None, text_option("CLASS", "With a model: the rows likeliest to be of this class.")
    ] = None,
    target: Annotated[
        str | None,
        text_option("COLUMN", "The column of labels, or one of a model's targets. Default: label."),
    ] = None,
    task: Annotated[
        options.Task | None,
        Option(
            help="With no model: regression, if the labels will be amounts.", show_default=False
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
) -> None:
    """Choose the rows to label: the first ones, or the next ones for a model.

    Fill in the empty column, then give the file to `fit --labels`.
    """
    from blindfit.cli.terminal import note, progress_bar
    from blindfit.io.columns import find_id
    from blindfit.io.labels.label_files import LABEL_COLUMN
    from blindfit.io.labels.sheet import is_unfilled, labelling_sheet
    from blindfit.io.writing import check_format
    from blindfit.runtime import progress
    from blindfit.runtime.threads import limited, thread_count
    from blindfit.tables.encoders.encoder import encoders_on

    if len(files) > 2:
        raise InputError(f"suggest takes FILE, or MODEL and FILE; got {len(files)} files.")
    output = table_path(output)
    check_output(output, [*files, *(labels or ())])
    check_format(output, count)
    columns = given(drop=drop, keep=keep, categorical=categorical, text=text, image=image)
    if len(files) == 2 and columns:
        raise InputError(f"--{min(columns)} does not apply with a model, which knows its columns.")
    if len(files) == 1 and find is not None:
        raise InputError("--find needs a model. Label a few rows of each class, and fit one.")
    if len(files) == 2 and task is not None:
        raise InputError("--task does not apply with a model, which knows its task.")
    wanted = options.Labelled(
        target, labels, task=task, id_column=id_column, encoder=encoder, **columns
    )
    with (
        limited(thread_count(machine.n_jobs)),
        encoders_on(machine.device, machine.n_jobs),
        progress_bar(not machine.verbose),
        progress.shown(machine.verbose),
    ):
        if len(files) == 1:
            table, roles, rows = _first_rows(files[0], reading, wanted, count, machine.seed)
        else:
            table, roles, rows = _next_rows(Path(files[0]), files[1], reading, wanted, count, find)
    id_column = find_id(table, id_column, roles)
    target = roles.target or LABEL_COLUMN
    sheet = labelling_sheet(table, rows, id_column, target)
    save_table([sheet], output, escape_formulas, lambda path: is_unfilled(path, table, target))
    note(*table.notices)


def _first_rows(
    file: str, reading: options.FileOptions, wanted: options.Labelled, count: int, seed: int
) -> "_Choice":
    import numpy as np
    from msgspec.structs import replace

    from blindfit.io.columns import assign_roles, encode_table
    from blindfit.io.labels.label_files import LABEL_COLUMN, gather_labels, open_labels
    from blindfit.io.labels.target_column import choose_task
    from blindfit.io.overwriting import is_a_model
    from blindfit.io.reading import open_table
    from blindfit.model.suggestion import first_rows
    from blindfit.problem.encoding import vector_columns

    if is_a_model(Path(file)):
        raise InputError(f"{file} is a model. Give the file of rows to choose from after it.")
    expected = [name for name in (wanted.target, wanted.id_column) if name]
    table = open_table(file, reading.options(), expected)
    roles = table.adopt(wanted.roles())
    target = roles.target or table.target or LABEL_COLUMN
    roles = replace(roles, target=table.get(target) or target)
    files = [open_labels(name, table.options, expected) for name in wanted.labels or ()]
    labels = gather_labels([table], [table], files, roles.target, roles.id, strict=False)
    labelled = np.fromiter(map(bool, labels), bool)
    _require_rows(table, labelled, count)
    if table.is_sparse:
        columns = assign_roles(table, roles)
        rows, roles = table.matrix(columns.features), columns.roles
        level_counts, vectors = (0,) * rows.shape[1], tuple[range, ...]()
    else:
        schema, rows = encode_table(table, roles, wanted.categorical or ())
        roles, level_counts, vectors = schema.roles, schema.level_counts, vector_columns(schema)
    task = wanted.task.value if wanted.task else None
    if task is None and labelled.any():
        with suppress(InputError):  # Labels in doubt are for `fit` to refuse.
            task = choose_task(labels)[0]
    return table, roles, first_rows(rows, level_counts, count, seed, labelled, vectors, task)


def _next_rows(
    model_file: Path,
    file: str,
    reading: options.FileOptions,
    wanted: options.Labelled,
    count: int,
    find: str | None,
) -> "_Choice":
    from blindfit.cli.models import chosen_target
    from blindfit.io.datasets import ScoringFile
    from blindfit.loading import load

    model = chosen_target(load(model_file, encoder=wanted.encoder), wanted.target, "suggest")
    if find is not None and not hasattr(model, "classes_"):
        raise InputError("--find needs a model of classes. Leave it out.")
    label_files, schema = wanted.labels or (), model.schema_
    rows = ScoringFile(
        file, reading.options(), schema, None, label_files, wanted.id_column, strict=False
    )
    _require_rows(rows.table, rows.labelled, count)
    with rows.locating(None):
        chosen = model.suggest(rows.batches(), count, labelled=rows.labelled, **given(find=find))
    return rows.table, schema.roles, chosen


def _require_rows(table: "FileTable", labelled: "Array", count: int) -> None:
    if count > (n_free := len(labelled) - labelled.sum()):
        raise InputError(
            f"{count:,} rows were asked for, and {table.name} has {n_free:,} without a label. "
            "Lower -n, or give a file of unlabelled rows."
        )
