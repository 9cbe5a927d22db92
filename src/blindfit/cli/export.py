from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from blindfit.cli import options
from blindfit.cli.outputs import check_output, check_suffix, saving


class InputStyle(StrEnum):
    auto = "auto"
    columns = "columns"


def export(
    *,
    model_file: options.ModelFile,
    output: Annotated[Path, options.text_option("FILE", "The .onnx file.", "-o", "--output")],
    inputs: Annotated[
        InputStyle,
        Option(help="auto: one matrix if all columns are numbers. columns: an input each."),
    ] = InputStyle.auto,
) -> None:
    """Write a model as ONNX, to run without Python."""
    from blindfit.cli.terminal import section, show_saved
    from blindfit.export import export_onnx
    from blindfit.findings.summary import stored_rows
    from blindfit.loading import load

    check_output(output, [model_file])
    check_suffix(output, "export writes ONNX", ".onnx")
    model = load(model_file)
    with saving(output):
        export_onnx(model, output, inputs=inputs.value)
    from blindfit.export.inputs import vector_inputs  # Export has checked that onnx is there.

    section("Inputs", vector_inputs(model.schema_))
    section("Privacy", stored_rows(model.fitted_.overview), "bold yellow")
    show_saved("the ONNX graph", output)
