import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from blindfit.cli import options
from blindfit.cli.options import given, text_option
from blindfit.cli.outputs import check_output, save_table, table_path
from blindfit.errors import InputError

if TYPE_CHECKING:
    from blindfit.arrays import Array
    from blindfit.io.labels.target_column import LabelCell
    from blindfit.io.table import FileTable
    from blindfit.tables.roles import Roles


@dataclass(frozen=True)
class _Source:
    """A table with its labels. `choose` picks rows, and `at_random` is what to say of those."""

    table: "FileTable"
    roles: "Roles"
    labels: "list[LabelCell | None]"
    choose: "Callable[[int], Array]"
    at_random: bool | None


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
    corrections: options.Corrections = None,
    check: Annotated[
        bool, Option("--check", help="Draw the rows at random, to measure a model or to count.")
    ] = False,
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
    hint: Annotated[
        list[str] | None,
        text_option("COLUMN", "With no model: cheap labels, to keep off the sheet. Repeatable."),
    ] = None,
    escape_formulas: options.EscapeFormulas = True,
    machine: options.Machine,
    reading: options.FileOptions,
) -> None:
    """Choose the rows to label: the first ones, or the next ones for a model.

    Fill in the empty column, then give the file to `fit --labels`.
    """
    from blindfit.cli.terminal import note, progress_bar
    from blindfit.findings.tags import HOW_TO_WRITE_TAGS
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
    labels = options.with_corrections(labels, corrections)
    check_output(output, [*files, *labels])
    check_format(output, count)
    columns = given(drop=drop, keep=keep, categorical=categorical, text=text, image=image)
    if len(files) == 2 and (flags := columns | given(hint=hint)):
        raise InputError(f"--{min(flags)} does not apply with a model, which knows its columns.")
    if len(files) == 1 and find is not None:
        raise InputError("--find needs a model. Label a few rows of each class, and fit one.")
    if check and find is not None:
        raise InputError("--check draws rows at random, so --find does not apply. Give one.")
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
            source = _without_model(files[0], reading, wanted, tuple(hint or ()), machine.seed)
        else:
            source = _with_model(Path(files[0]), files[1], reading, wanted, find)
        table, known = source.table, source.labels
        _require_rows(table, known, count)
        rows = _drawn(known, count, machine.seed) if check else source.choose(count)
    id_column = find_id(table, id_column, source.roles)
    target = source.roles.target or LABEL_COLUMN
    at_random = check or source.at_random
    sheet = labelling_sheet(table, rows, id_column, target, at_random, known, source.roles.hints)
    if n_known := len(rows) - count:
        table.notices.append(
            f"{n_known:,} more rows were drawn that have a label already. They stand filled in at "
            "their places: leave them in the sheet, since they belong to the sample."
        )
    table.notices += [HOW_TO_WRITE_TAGS] * (table.options.tags is not None)
    save_table([sheet], output, escape_formulas, lambda path: is_unfilled(path, table, target))
    note(*table.notices)


def _drawn(labels: "list[LabelCell | None]", count: int, seed: int) -> "Array":
    """The next rows in the random order, as far as it takes to get `count` without a label."""
    import numpy as np

    from blindfit.model.suggestion import random_order

    order = random_order(len(labels), seed)
    order = order[[not (label and label.at_random) for label in (labels[row] for row in order)]]
    return order[: np.flatnonzero([labels[row] is None for row in order])[count - 1] + 1]


def _without_model(
    file: str,
    reading: options.FileOptions,
    wanted: options.Labelled,
    hints: tuple[str, ...],
    seed: int,
) -> _Source:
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
    roles = table.adopt(replace(wanted.roles(), hints=hints))
    target = roles.target or table.target or LABEL_COLUMN
    roles = replace(roles, target=table.get(target) or target)
    files = [open_labels(name, table.options, expected) for name in wanted.labels or ()]
    labels = gather_labels([table], [table], files, roles.target, roles.id, strict=False)
    labelled, task = np.fromiter(map(bool, labels), bool), wanted.task and wanted.task.value
    if task is None and labelled.any():
        with suppress(InputError):  # Labels in doubt are for `fit` to refuse.
            task = "regression" if choose_task(labels)[0] == "regression" else None

    def choose(count: int) -> "Array":
        if table.is_sparse:
            rows = table.matrix(assign_roles(table, roles).features)
            return first_rows(rows, (0,) * rows.shape[1], count, seed, labelled, (), task)
        schema, rows = encode_table(table, roles, wanted.categorical or ())
        return first_rows(
            rows, schema.level_counts, count, seed, labelled, vector_columns(schema), task
        )

    are_marked = all(label.at_random is not None for label in filter(None, labels))
    at_random = _for_amounts(are_marked) if task == "regression" else False
    hints = assign_roles(table, roles).roles.hints if hints else ()  # They may be patterns.
    return _Source(table, replace(roles, hints=hints), labels, choose, at_random)


def _with_model(
    model_file: Path,
    file: str,
    reading: options.FileOptions,
    wanted: options.Labelled,
    find: str | None,
) -> _Source:
    from msgspec.structs import replace

    from blindfit.cli.models import chosen_target
    from blindfit.io.datasets import ScoringFile
    from blindfit.loading import load

    model = load(model_file, encoder=wanted.encoder)
    tags = model.fitted_.tags
    if not (column := tags and tags.column):
        model = chosen_target(model, wanted.target, "suggest")
    elif wanted.target in model.fitted_.names:
        tag = shlex.quote(str(wanted.target))
        raise InputError(f"A sheet asks for all of a row's tags. Give --find {tag}.")
    if find is not None and not hasattr(model, "classes_"):
        raise InputError("--find needs a model of classes. Leave it out.")
    label_files, schema = wanted.labels or (), model.schema_
    rows = ScoringFile(
        file,
        reading.options(),
        schema,
        column and wanted.target,
        label_files,
        wanted.id_column,
        strict=False,
    )

    def choose(count: int) -> Any:
        with rows.locating(None):
            return model.suggest(rows.batches(), count, labelled=rows.labelled, find=find)

    head = model.fitted_.heads[0]
    at_random = False if head.classes else _for_amounts(head.evidence.at_random is not None)
    roles = replace(schema.roles, target=wanted.target or column) if column else schema.roles
    return _Source(rows.table, roles, rows.labels, choose, at_random)


def _for_amounts(are_marked: bool) -> bool | None:
    """Rows for a number are random. Saying so would set aside earlier labels that say nothing."""
    return are_marked or None


def _require_rows(table: "FileTable", labels: "list[LabelCell | None]", count: int) -> None:
    if count > (n_free := labels.count(None)):
        raise InputError(
            f"{count:,} rows were asked for, and {table.name} has {n_free:,} without a label. "
            "Lower -n, or give a file of unlabelled rows."
        )
