"""A fitted model as an ONNX graph."""

import os
from typing import Any, Literal

from blindfit.errors import InputError
from blindfit.model.fitted import fitted_of
from blindfit.runtime.atomic import replacing
from blindfit.runtime.extras import require_extra

__all__ = ["export_onnx"]


def export_onnx(
    model: Any, path: str | os.PathLike[str], *, inputs: Literal["auto", "columns"] = "auto"
) -> None:
    """Write the whole model, from raw columns to predictions, with standard operators only.

    A text or image column is the exception: its input is the encoder's vector.

    Args:
        model: A fitted or loaded estimator.
        path: The file to write. An earlier file stays whole until the new one is.
        inputs: "auto" gives one matrix, `X`, where every column is a number, and otherwise one
            input for each column, named for it. "columns" always gives the latter.
    """
    if inputs not in ("auto", "columns"):
        raise InputError(f"inputs must be 'auto' or 'columns'; got {inputs!r}.")
    fitted = fitted_of(model)
    require_extra("onnx", "Export to ONNX")
    from blindfit.export.assembly import to_onnx

    content = to_onnx(fitted, by_column=inputs == "columns").SerializeToString()
    with replacing(path) as scratch:
        scratch.write_bytes(content)
