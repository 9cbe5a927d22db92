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
        str | None, text_option("FILE", "Rows, for the columns' importance and a map of the rows.")
    ] = None,
    labels: options.Labels = None,
    reading: options.Reading,
) -> None:
    """Write a report on a model, as one HTML page."""
    from blindfit.cli.describing import show_saved
    from blindfit.cli.terminal import note
    from blindfit.io.scoring import ScoringRows
    from blindfit.loading import load
    from blindfit.report import write_report

    check_output(output, [model_file, data, *(labels or ())])
    check_suffix(output, "report writes a web page", ".html")
    if labels and not data:
        raise InputError("--labels needs --data, the rows that the labels belong to.")
    model = load(model_file)
    with saving(output):
        if data is None:
            write_report(model, output, title=model_file.name)
        else:
            rows = ScoringRows(data, reading.options(), model.schema_, None, labels or ())
            y = rows.known_labels(getattr(model, "classes_", None))
            with rows.table.locating():
                write_report(model, output, rows.batches(), y, title=model_file.name)
            note(*rows.table.notices)
    show_saved("the report", output)
