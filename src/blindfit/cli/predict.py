from typing import Annotated

from typer import Option

from blindfit.cli import options
from blindfit.cli.outputs import check_output, save_table, table_path


def predict(
    *,
    model_file: options.ModelFile,
    file: options.TableFile,
    output: options.TableOutput = None,
    proba: Annotated[bool, Option("--proba", help="Probabilities in place of labels.")] = False,
    coverage: Annotated[
        float | None,
        options.text_option(
            "SHARE", "Add a set or interval that is right this often, such as 0.9."
        ),
    ] = None,
    by_class: Annotated[
        bool | None,
        Option(
            help="Make the coverage hold within each class. Default: within rare classes.",
            show_default=False,
        ),
    ] = None,
    positive: Annotated[
        str | None, options.text_option("CLASS", "The class for --proba. Default: the model's.")
    ] = None,
    unfamiliar: Annotated[
        bool, Option("--unfamiliar", help="Add a column that flags rows unlike the training rows.")
    ] = False,
    id_column: options.Id = None,
    escape_formulas: options.EscapeFormulas = True,
    scheduler: options.Scheduler = None,
    encoder: options.ModelEncoder = None,
    reading: options.FileOptions,
) -> None:
    """Predict each row of a table."""
    from blindfit.cli.predictions import Predictions
    from blindfit.cli.terminal import note
    from blindfit.io.columns import find_id, open_for
    from blindfit.io.writing import check_format
    from blindfit.loading import load
    from blindfit.model.chunks import as_one_table

    output = table_path(output)
    check_output(output, [model_file, file])
    model = load(model_file, encoder=encoder)
    table = open_for(file, reading.options(), model.schema_)
    if (id_column := find_id(table, id_column, model.schema_.roles)) is None:
        table.keep_empty_rows()
    check_format(output, table.n_rows)
    predictions = Predictions(
        model.fitted_, id_column, proba, coverage, unfamiliar, by_class, positive
    )
    with options.cluster(scheduler), as_one_table():
        batches = predictions.on_cluster(table) if scheduler else predictions.of(table)
        save_table(batches, output, escape_formulas)
    note(*table.notices, *predictions.notices, *predictions.watch.notices)
