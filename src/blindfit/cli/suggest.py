from typing import Annotated

from typer import Option

from blindfit.cli import options
from blindfit.cli.outputs import check_output, save_table, table_path
from blindfit.errors import InputError


def suggest(
    *,
    model_file: options.ModelFile,
    file: options.TableFile,
    count: Annotated[int, Option("-n", "--count", metavar="N", min=1, help="How many rows.")] = 20,
    output: options.TableOutput = None,
    labels: Annotated[
        list[str] | None, options.text_option("FILE", "Skip the rows labelled here. Repeatable.")
    ] = None,
    id_column: options.Id = None,
    escape_formulas: options.EscapeFormulas = True,
    encoder: options.ModelEncoder = None,
    reading: options.Reading,
) -> None:
    """Choose the rows to label next.

    Fill in the empty column, then give the file to `fit --labels`.
    """
    import numpy as np
    import polars as pl

    from blindfit.cli.terminal import note
    from blindfit.io.matching import find_id
    from blindfit.labelling.label_files import FILE_COLUMN, ROW_COLUMN
    from blindfit.labelling.scoring import ScoringRows
    from blindfit.loading import load

    output = table_path(output)
    check_output(output, [model_file, file, *(labels or ())])
    model = load(model_file, encoder=encoder)
    roles = model.schema_.roles
    rows = ScoringRows(
        file, reading.options(), model.schema_, None, labels or (), id_column, strict=False
    )
    table, unlabelled = rows.table, ~rows.labelled
    if count > unlabelled.sum():
        raise InputError(
            f"{count:,} rows were asked for, and {table.name} has {unlabelled.sum():,} without a "
            "label. Lower -n, or give a file of unlabelled rows."
        )
    with rows.locating(unlabelled):
        chosen = np.flatnonzero(unlabelled)[model.suggest(rows.batches(unlabelled), count)]
    if id_column := find_id(table, id_column, roles):
        frame = table.read([id_column], id_column=id_column)[chosen]
    else:
        frame = pl.DataFrame({FILE_COLUMN: table.name, ROW_COLUMN: chosen + 1})
    blank = pl.lit(None, pl.String).alias(roles.target or "label")
    save_table([frame.with_columns(blank)], output, escape_formulas)
    note(*table.notices)
