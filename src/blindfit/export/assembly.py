"""Inputs, operations and outputs put together as one ONNX model."""

import json
from importlib.metadata import version
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from onnx import ModelProto, TensorProto, helper

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.export.inputs import encoded_inputs, vector_inputs
from blindfit.export.operations import translate
from blindfit.inference.composite import refuse_foreign
from blindfit.model.fitted import Fitted, Head
from blindfit.onnx_graph import Graph

if TYPE_CHECKING:
    from blindfit.export.texts import TextInputs

_MAX_BYTES = 2**31 - 2**24  # Protocol buffers stop at 2 GB.
_LABEL_DTYPES = {"b": bool, "i": np.int64, "u": np.int64, "f": np.float64}


def to_onnx(fitted: Fitted, texts: "TextInputs | None", *, by_column: bool) -> ModelProto:
    """Without `texts`, a text column's input is its vector."""
    predictor, schema = fitted.predictor, fitted.schema
    refuse_foreign(predictor, "exported")
    names = [column.name for column in schema.columns]
    g = Graph(reserved=names)
    encoded = encoded_inputs(g, schema, texts, by_column=by_column)
    outputs = translate(predictor, g, encoded, len(schema.feature_names))
    properties = {"columns": json.dumps(names)}
    if encoders := {column.name: column.encoder for column, _ in schema.vector_spans}:
        properties["encoders"] = msgspec.json.encode(encoders).decode()
    if texts:
        properties["texts"] = json.dumps(texts.prefixes)
    if fitted.has_several:
        properties["targets"] = json.dumps(fitted.names)
    for head in fitted.heads:
        own = translate(head.output, g, outputs, predictor.width(fitted.n_inputs))
        properties |= _add_outputs(g, own, head, f"{head.name}_" * fitted.has_several)
    if sum(n.ByteSize() for n in g.nodes) + sum(c.ByteSize() for c in g.constants) > _MAX_BYTES:
        raise InputError("The model is past ONNX's limit of 2 GB. Fit it with fewer candidates.")
    result = g.model(
        "blindfit",
        doc_string=" ".join(vector_inputs(schema, reads_texts=bool(texts))),
        producer_name="blindfit",
        producer_version=version("blindfit"),
    )
    helper.set_model_props(result, properties)
    return result


def _add_outputs(g: Graph, outputs: str, head: Head, prefix: str) -> dict[str, str]:
    """Returns the properties that describe them."""
    if head.target.classes is None:
        column = g.node("Squeeze", outputs, np.array([1], np.int64))
        g.add_output(f"{prefix}prediction", column, TensorProto.DOUBLE)
        return {}
    labels = _labels(head.target.classes)
    _add_class_outputs(g, outputs, labels, head, prefix)
    return {f"{prefix}classes": json.dumps(labels.tolist())}


def _labels(classes: Array) -> Array:
    if classes.dtype.kind in _LABEL_DTYPES:
        return classes.astype(_LABEL_DTYPES[classes.dtype.kind])
    return np.array([str(label) for label in classes], object)


def _add_class_outputs(g: Graph, outputs: str, labels: Array, head: Head, prefix: str) -> None:
    outputs = g.at_least(outputs, 0.0)
    probabilities = g.node("Div", outputs, g.row_sums(outputs))
    label = g.node("Gather", labels, _codes(g, probabilities, head))
    g.add_output(f"{prefix}label", label, helper.np_dtype_to_tensor_dtype(labels.dtype))
    g.add_output(f"{prefix}probabilities", probabilities, TensorProto.DOUBLE, len(labels))
    if head.rule is not None and head.rule.review_below is not None:
        surest = g.node("ReduceMax", probabilities, np.array([1], np.int64), keepdims=0)
        g.add_output("review", g.node("Less", surest, head.rule.review_below), TensorProto.BOOL)


def _codes(g: Graph, probabilities: str, head: Head) -> str:
    """The same as `Head.decide`."""
    rule, merits = head.rule, probabilities
    if rule is not None and rule.flag_from is not None:
        positive = np.array(head.target.positive, np.int64)
        column = g.node("Gather", probabilities, positive, axis=1)
        is_flagged = g.node("GreaterOrEqual", column, rule.flag_from)
        return g.node("Where", is_flagged, positive, np.array(1 - positive, np.int64))
    if rule is not None and rule.costs is not None:
        merits = g.node("MatMul", probabilities, -rule.costs.astype(float))
    elif rule is None and head.decision_weights is not None:
        merits = g.node("Mul", probabilities, g.floats(head.decision_weights))
    return g.node("ArgMax", merits, axis=1, keepdims=0)
