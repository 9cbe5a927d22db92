from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from blindfit.cli import options
from blindfit.cli.outputs import check_output, check_suffix, saving
from blindfit.errors import InputError


class InputStyle(StrEnum):
    auto = "auto"
    columns = "columns"


def export(
    *,
    model_file: options.ModelFile,
    output: Annotated[
        str,
        options.text_option(
            "PATH", "The .onnx file, or a folder to read raw texts.", "-o", "--output"
        ),
    ],
    inputs: Annotated[
        InputStyle,
        Option(help="auto: one matrix if all columns are numbers. columns: an input each."),
    ] = InputStyle.auto,
    encoder: options.ModelEncoder = None,
) -> None:
    """Write a model as ONNX, to run without Python."""
    from blindfit.cli.terminal import progress_bar, section, show_saved
    from blindfit.export import export_onnx, names_folder
    from blindfit.findings.summary import stored_rows
    from blindfit.loading import load

    check_suffix(path := Path(output), "export writes ONNX", ".onnx")
    model = load(model_file, encoder=encoder)
    columns, is_folder = model.schema_.columns, names_folder(output, model.schema_)
    graph = path / "model.onnx" if is_folder else path
    if not is_folder or path.is_dir():
        check_output(graph, [model_file])
    elif path.exists():
        raise InputError(f"{path} is a file. Give -o the name of a folder, or of a new one.")
    with saving(graph), progress_bar():
        export_onnx(model, output, inputs=inputs.value)
    from blindfit.export.inputs import vector_inputs  # Export has checked that onnx is there.

    notes = vector_inputs(model.schema_, reads_texts=is_folder)
    texts = [column.name for column in columns if column.is_text]
    if texts and not is_folder:
        notes.append("For a graph that reads the texts themselves, export to a folder: -o folder/")
    elif len(texts) > 1:
        notes += [f"The names that start text{n}_ are for {t!r}." for n, t in enumerate(texts, 1)]
    section("Inputs", notes)
    section("Privacy", stored_rows(model.fitted_.overview), "bold yellow")
    tokenizers = " and its tokenizer" + "s" * (len(texts) > 1) if is_folder and texts else ""
    show_saved(f"the ONNX graph{tokenizers}", path if tokenizers else graph)
