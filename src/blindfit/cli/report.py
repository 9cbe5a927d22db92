from pathlib import Path
from typing import Annotated

from blindfit.cli import options
from blindfit.cli.options import text_option
from blindfit.cli.outputs import check_output, check_suffix, saving
from blindfit.errors import InputError


def report(
    *,
    model_file: options.ModelFile,
    output: Annotated[Path, text_option("FILE", "The .html file to write.", "-o", "--output")],
    data: Annotated[
        str | None,
        text_option("FILE", "Add these rows' mistakes, column importance and a t-SNE map."),
    ] = None,
    labels: options.Labels = None,
    corrections: options.Corrections = None,
    id_column: options.Id = None,
    target: options.OneTarget = None,
    encoder: options.ModelEncoder = None,
    reading: options.FileOptions,
) -> None:
    """Write a report on a model, as one HTML page."""
    from blindfit.cli.models import chosen_target
    from blindfit.cli.terminal import note, show_saved
    from blindfit.io.datasets import ScoringFile
    from blindfit.loading import load
    from blindfit.report import write_report

    labels = options.with_corrections(labels, corrections)
    check_output(output, [model_file, data, *labels])
    check_suffix(output, "report writes a web page", ".html")
    if labels and not data:
        raise InputError("--labels needs --data, the rows that the labels belong to.")
    if id_column and not data:
        raise InputError("--id needs --data, the file that has that column.")
    model = chosen_target(load(model_file, encoder=encoder), target)
    title = f"{target} in {model_file.name}" if target else model_file.name
    names = {"title": title, "model_file": str(model_file)}
    with saving(output):
        if data is None:
            write_report(model, output, **names)
        else:
            rows = ScoringFile(data, reading.options(), model.schema_, None, labels, id_column)
            y = rows.known_labels({head.name: head.target.classes for head in model.fitted_.heads})
            with rows.table.locating():
                write_report(model, output, rows.batches(), y, ids=rows.ids(id_column), **names)
            note(*rows.table.notices)
    show_saved("the report", output)
