"""A fitted model as an ONNX graph."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from blindfit.errors import InputError
from blindfit.model.fitted import fitted_of
from blindfit.runtime.atomic import replacing
from blindfit.runtime.extras import require_extra
from blindfit.tables.schema import Schema

__all__ = ["export_onnx"]


def export_onnx(
    model: Any, path: str | os.PathLike[str], *, inputs: Literal["auto", "columns"] = "auto"
) -> None:
    """Write the whole model as ONNX, from raw columns to predictions.

    Args:
        model: A fitted or loaded estimator.
        path: A file ending in .onnx, or a folder. A folder gets model.onnx and, for a text column,
            tokenizer.json: together they take raw texts. In a single file a text's input is its
            encoder's vector, as a picture's always is. Earlier files stay until the new are whole.
        inputs: "auto" gives one matrix, `X`, where every column is a number, and otherwise one
            input for each column, named for it. "columns" always gives the latter.
    """
    if inputs not in ("auto", "columns"):
        raise InputError(f"inputs must be 'auto' or 'columns'; got {inputs!r}.")
    fitted, texts = fitted_of(model), None
    is_folder = names_folder(path, fitted.schema)
    if is_folder and any(column.is_text for column in fitted.schema.columns):
        require_extra("text", "Export of a text encoder")
        from blindfit.export.texts import TextInputs

        texts = TextInputs(fitted.schema)
    require_extra("onnx", "Export to ONNX")
    from blindfit.export.assembly import to_onnx

    graph = to_onnx(fitted, texts, by_column=inputs == "columns")
    contents = {Path(path, "model.onnx") if is_folder else Path(path): graph.SerializeToString()}
    for name, tokenizer in texts.tokenizers.items() if texts else ():
        contents[Path(path, name)] = tokenizer.encode()
    if is_folder:
        Path(path).mkdir(parents=True, exist_ok=True)
    with ExitStack() as files:
        for file, content in contents.items():
            files.enter_context(replacing(file)).write_bytes(content)


def names_folder(path: str | os.PathLike[str], schema: Schema) -> bool:
    """A `Path` drops a final slash, so for a model of texts any new name but *.onnx will do."""
    if os.fspath(path).endswith(("/", os.sep)) or Path(path).is_dir():
        return True
    has_texts = any(column.is_text for column in schema.columns)
    return has_texts and Path(path).suffix.lower() != ".onnx" and not Path(path).exists()
