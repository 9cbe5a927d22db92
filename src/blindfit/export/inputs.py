"""A schema as the graph's inputs, and their encoding into one matrix."""

import math
import re
import unicodedata
from typing import TYPE_CHECKING

import numpy as np
from onnx import TensorProto

from blindfit.arrays import Array
from blindfit.export.hints import REGEX_OPSET, hinted_class
from blindfit.onnx_graph import ML_DOMAIN, Graph
from blindfit.tables.cells import as_level, as_number
from blindfit.tables.columns import Column
from blindfit.tables.encoders.encoder import Encoder
from blindfit.tables.schema import Schema

if TYPE_CHECKING:
    from blindfit.export.texts import TextInputs


def encoded_inputs(g: Graph, schema: Schema, texts: "TextInputs | None", *, by_column: bool) -> str:
    """Declare the inputs, and name the value that equals `schema.encode` of them."""
    if any(column.is_hint and _numeric_levels(column) is None for column in schema.columns):
        g.opsets[""] = REGEX_OPSET
    # Without names, an ignored column still holds its place in the matrix.
    is_matrix = all(
        c.kind == "number" or _numeric_levels(c) is not None or not (c.width or schema.named)
        for c in schema.columns
    )
    if by_column or schema.n_hints or not is_matrix:
        parts = [
            texts.vectors(g, c, c.encoder)
            if texts and c.encoder and c.is_text
            else _encoded(g, c, _declared(g, c))
            for c in schema.used
        ]
        return g.node("Concat", *parts, axis=1)
    matrix = g.add_input(g.unused_name("X"), TensorProto.DOUBLE, schema.n_input_columns)
    if all(column.kind == "number" for column in schema.columns):
        return matrix
    parts = [
        _encoded(g, column, g.node("Gather", matrix, np.array([position], np.int64), axis=1))
        for position, column in enumerate(schema.columns)
        if column.width
    ]
    return g.node("Concat", *parts, axis=1)


def vector_inputs(schema: Schema, *, reads_texts: bool) -> list[str]:
    """In words, what the graph takes in place of each text or picture that it does not read."""
    return [
        f"The input {column.name!r} takes no {encoder.kind}, since the encoder is not in the file. "
        f"It takes the {column.length:,} numbers that blindfit.{encoder.kind.title()}Encoder"
        f"({_arguments(encoder)}) gives for each row, as float64, and NaN for an empty cell."
        for column in schema.columns
        if (encoder := column.encoder) and not (reads_texts and column.is_text)
    ]


def _arguments(encoder: Encoder) -> str:
    text = f", prompt={encoder.prompt!r}, int8={encoder.form == 'int8'}"
    text += ", views=True" * encoder.views
    return repr(encoder.name) + text * (encoder.kind == "text")


def _declared(g: Graph, column: Column) -> str:
    is_text = column.kind == "category" and _numeric_levels(column) is None
    dtype = TensorProto.STRING if is_text else TensorProto.DOUBLE
    return g.add_input(column.name or g.unused_name("unnamed"), dtype, column.width)


def _encoded(g: Graph, column: Column, x: str) -> str:
    if column.kind != "category":
        return x
    numbers = _numeric_levels(column)
    if numbers is None:
        codes = {s: float(i) for i, level in enumerate(column.levels) for s in _spellings(level)}
        cases = [
            case(s) for s in codes for case in (str.upper, str.lower, str.title, str.capitalize)
        ]
        read = column.encode(np.array(cases, object), None)[:, 0].tolist()
        codes = {s: c for s, c in zip(cases, read, strict=True) if not math.isnan(c)} | codes
        table = {"keys_strings": list(codes), "values_floats": list(codes.values())}
        code = g.double(
            g.node("LabelEncoder", x, domain=ML_DOMAIN, default_float=math.nan, **table)
        )
        if column.is_hint:
            return g.node("Where", g.node("IsNaN", code), hinted_class(g, x, column.levels), code)
        return code
    order = np.argsort(numbers)
    keys = g.constant(numbers[order])
    at = g.last_not_above(x, keys, np.array([0]), np.array([len(order)]))
    known = g.node("Equal", g.node("Gather", keys, at), x)
    return g.node("Where", known, g.node("Gather", order.astype(float), at), math.nan)


def _numeric_levels(column: Column) -> Array | None:
    """A category's levels as numbers, if each is exactly what its number would be read as."""
    numbers = [as_number(level) for level in column.levels]
    if not numbers or tuple(map(as_level, numbers)) != column.levels:
        return None
    return np.array(numbers, float)


def _spellings(level: str) -> list[str]:
    """The usual ways to write a level that `as_level` reads as that level."""
    forms = [level, unicodedata.normalize("NFD", level)]
    if level in ("true", "false"):
        forms += [level.title(), level.upper()]
    if re.fullmatch(r"-?\d+", level):
        forms.append(f"{level}.0")
    return [padded for form in forms for padded in (form, f" {form}", f"{form} ")]
