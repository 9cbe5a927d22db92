"""A small builder of ONNX graphs. Values are names, and plain numbers are float64."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from blindfit.arrays import Array

ML_DOMAIN, RUNTIME_DOMAIN = "ai.onnx.ml", "com.microsoft"
_OPSETS, _IR_VERSION = {"": 18, ML_DOMAIN: 3}, 9


class Graph:
    def __init__(self, reserved: Iterable[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []
        self.opsets = dict(_OPSETS)
        self._taken = set(reserved)
        self._stored: dict[int, tuple[str, Array]] = {}

    def node(self, kind: str, *inputs: str | float | Array, **attributes: Any) -> str:
        """Add an operator. Numbers and arrays among its inputs become constants."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = self.unused_name(f"v{len(self.nodes)}")
        self.opsets.setdefault(attributes.get("domain", ""), 1)
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value: float | Array) -> str:
        """An array as it is, or a number as float64."""
        name = self.unused_name(f"c{len(self.constants)}")
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float64)
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def floats(self, array: Array) -> str:
        """`array` as a float64 value. It is stored once, at its own precision."""
        if id(array) not in self._stored:
            name = self.constant(array)
            self._stored[id(array)] = name if array.dtype == float else self.double(name), array
        return self._stored[id(array)][0]

    def double(self, x: str) -> str:
        return self.node("Cast", x, to=TensorProto.DOUBLE)

    def row_sums(self, x: str) -> str:
        return self.node("ReduceSum", x, np.array([1], np.int64))

    def at_least(self, x: str, low: float) -> str:
        """Unlike `Max` and `Clip`, this passes NaN through in every runtime."""
        return self.node("Where", self.node("Less", x, low), low, x)

    def at_most(self, x: str, high: str | float) -> str:
        return self.node("Where", self.node("Greater", x, high), high, x)

    def last_not_above(self, x: str, table: str, starts: Array, counts: Array) -> str:
        """A binary search, unrolled: column c looks at `counts[c]` entries from `starts[c]` on."""
        found = self.constant(starts.astype(np.int64))
        while (counts > 1).any():
            half = (counts // 2).astype(np.int64)
            ahead = self.node("Add", found, half)
            reached = self.node("LessOrEqual", self.node("Gather", table, ahead), x)
            found, counts = self.node("Where", reached, ahead, found), counts - half
        return found

    def stacked(self, count: str, body: Callable[[str], str]) -> str:
        """A loop. `body` takes the turn's number, and names a float32 vector: the turn's row."""
        outer, self.nodes = self.nodes, []
        turn, goes_on = self.unused_name("turn"), self.unused_name("goes_on")
        row, still = self.node("Identity", body(turn)), self.node("Identity", goes_on)
        typed = helper.make_tensor_value_info
        inputs = [typed(turn, TensorProto.INT64, []), typed(goes_on, TensorProto.BOOL, [])]
        outputs = [typed(still, TensorProto.BOOL, []), typed(row, TensorProto.FLOAT, [None])]
        loop, self.nodes = helper.make_graph(self.nodes, turn, inputs, outputs), outer
        return self.node("Loop", self.node("Squeeze", count), np.array(True), body=loop)

    def add_input(self, name: str, dtype: int, width: int | str) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, dtype, ["rows", width]))
        return name

    def add_output(self, name: str, value: str, dtype: int, *widths: int | str) -> None:
        name = self.unused_name(name)
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, dtype, ["rows", *widths]))

    def model(self, name: str, **fields: Any) -> ModelProto:
        opsets = [helper.make_opsetid(*opset) for opset in self.opsets.items()]
        return helper.make_model(
            helper.make_graph(self.nodes, name, self.inputs, self.outputs, self.constants),
            opset_imports=opsets,
            ir_version=max(_IR_VERSION, helper.find_min_ir_version_for(opsets, True)),
            **fields,
        )

    def unused_name(self, name: str) -> str:
        """`name`, with underscores added while a column or another value has it."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name
