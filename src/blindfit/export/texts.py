"""A text column as a tokenizer and a part of the graph, which do what `TextNetwork` does."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import onnx
from onnx import TensorProto, compose, inliner, version_converter
from tokenizers import Tokenizer, normalizers

from blindfit.errors import InputError
from blindfit.onnx_graph import Graph
from blindfit.tables.columns import Column
from blindfit.tables.encoders import files
from blindfit.tables.encoders.bert import bert_graph
from blindfit.tables.encoders.encoder import Encoder, encoders_on
from blindfit.tables.encoders.on_onnx import FILLED_INPUTS, OnnxNetwork
from blindfit.tables.encoders.texts import WORDS, TextNetwork
from blindfit.tables.schema import Schema

_FIRST_AXIS, _END = np.array([0]), np.array([2**62])

# From a passage's states, a row for each token.
POOLINGS: dict[str, Callable[[Graph, str], str]] = {
    "mean": lambda g, states: g.node("ReduceMean", states, _FIRST_AXIS, keepdims=0),
    "max": lambda g, states: g.node("ReduceMax", states, _FIRST_AXIS, keepdims=0),
    "cls": lambda g, states: g.node("Gather", states, np.array(0)),
    "lasttoken": lambda g, states: g.node("Gather", states, np.array(-1)),
}


class TextInputs:
    """A model's text columns.

    Attributes:
        tokenizers: The content of each one's file, by the file's name.
        prefixes: By column, how the names of that file and of its inputs start.
    """

    def __init__(self, schema: Schema) -> None:
        self._columns = [column for column in schema.columns if column.is_text]
        self.tokenizers: dict[str, str] = {}
        self.prefixes: dict[str, str] = {}
        self._graphs: dict[tuple[str, str], tuple[str, onnx.GraphProto]] = {}

    def vectors(self, g: Graph, column: Column, encoder: Encoder) -> str:
        """Declare the column's tokens as inputs, and name its vectors, which are NaN if empty."""
        with encoders_on("cpu"):
            reader = encoder.network()[0]
        if not isinstance(reader.network, OnnxNetwork):
            raise InputError(
                f"The encoder {encoder.name!r} runs on PyTorch, so it cannot be exported. Export "
                "to a file ending in .onnx, which takes its vectors, or fit with another encoder."
            )
        # A column's name need not suit a file, so several are told apart by their number.
        prefix = f"text{self._columns.index(column) + 1}_" * (len(self._columns) > 1)
        self.tokenizers[f"{prefix}tokenizer.json"] = _tokenizer(reader)
        self.prefixes[column.name] = prefix
        ids, mask = (
            g.add_input(g.unused_name(prefix + name), TensorProto.INT64, "tokens")
            for name in ("input_ids", "attention_mask")
        )
        layers = [-1, *reader.middle * encoder.views]
        states = partial(self._states, g, encoder, reader.network, layers)

        def of_text(row: str) -> str:
            is_token = g.node("Cast", g.node("Gather", mask, row), to=TensorProto.BOOL)
            tokens = g.node("Compress", g.node("Gather", ids, row), is_token, axis=0)
            start, end = np.array([reader.n_leading]), np.array([-len(reader.tail) or _END[0]])
            tokens = g.node("Slice", tokens, start, end)
            parts = [_mean_of_passages(g, reader, tokens, states)]
            parts += [_words(g, tokens)] if encoder.views else []
            is_empty = g.node("Equal", g.node("Shape", tokens), np.array(0))
            return g.node(
                "Where", is_empty, np.array(np.nan, "f4"), g.node("Concat", *parts, axis=0)
            )

        x = g.stacked(g.node("Shape", ids, end=1), of_text)
        widths = encoder.widths
        widths[0] = len(reader.later[0].weight) if reader.later else widths[0]
        x = g.node("Reshape", x, np.array([-1, sum(widths)]))  # Without rows, it has no width.
        ends = np.cumsum([0, *widths])[:, None]
        x, *views = (g.node("Slice", x, *span, np.array([1])) for span in pairwise(ends))
        for layer in reader.later:
            x = g.node("Gemm", x, layer.weight, layer.bias)
            x = g.node("Tanh", x) if layer.tanh else x
        lengths = {part: g.node("ReduceL2", part, np.array([1])) for part in (x, *views)}
        least = np.array(1e-12, np.float32)
        units = (g.node("Div", part, g.node("Add", own, least)) for part, own in lengths.items())
        return g.double(g.node("Concat", *units, axis=1))

    def _states(
        self, g: Graph, encoder: Encoder, network: OnnxNetwork, layers: list[int], ids: str
    ) -> list[str]:
        """Those of `layers`, for one passage. Columns with one encoder share its weights."""
        if (key := (encoder.fingerprint, encoder.form)) not in self._graphs:
            prefix = g.unused_name("encoder") + "/"
            self._graphs[key] = prefix, _adopted(g, encoder, prefix)
        prefix, graph = self._graphs[key]
        ids = g.node("Unsqueeze", ids, _FIRST_AXIS)
        for name in (each.name for each in network.session.get_inputs()):
            value = ids
            if name in FILLED_INPUTS:
                value = g.node("Expand", np.array(FILLED_INPUTS[name]), g.node("Shape", ids))
            g.nodes.append(onnx.helper.make_node("Identity", [value], [prefix + name]))
        g.nodes.extend(graph.node)
        return [g.node("Squeeze", prefix + network.layers[at], _FIRST_AXIS) for at in layers]


def _adopted(g: Graph, encoder: Encoder, prefix: str) -> onnx.GraphProto:
    """The encoder's graph with its names apart from `g`'s, which takes over its weights."""
    if encoder.form == "onnx":
        model = onnx.load(files.weight_files(encoder.folder, "onnx")[0])
        model = inliner.inline_local_functions(model)
    else:
        model = bert_graph(encoder.folder, int8=encoder.form == "int8")
    if any(not o.domain and o.version < g.opsets[""] for o in model.opset_import):
        model = version_converter.convert_version(model, g.opsets[""])
    for opset in model.opset_import:
        g.opsets[opset.domain] = max(opset.version, g.opsets.get(opset.domain, 0))
    graph = compose.add_prefix_graph(model.graph, prefix, inplace=True)
    g.constants.extend(graph.initializer)
    return graph


def _mean_of_passages(
    g: Graph, reader: TextNetwork, ids: str, states: Callable[[str], list[str]]
) -> str:
    def parts(whole: str, part: str) -> str:
        return g.node("Div", g.node("Sub", g.node("Add", whole, part), np.array([1])), part)

    length = g.node("Shape", ids)
    # An empty text takes a turn too, with a token to stand in, so that every shape holds.
    ids, length = g.node("Concat", ids, np.array([0]), axis=0), g.node("Max", length, np.array(1))
    count = parts(length, g.constant(np.array([reader.room])))
    size = parts(length, count)

    def of_passage(turn: str) -> str:
        start = g.node("Mul", turn, size)
        own = g.node("Slice", ids, start, g.node("Min", g.node("Add", start, size), length))
        head, tail = (np.array(part, np.int64) for part in (reader.head, reader.tail))
        last, *middle = states(g.node("Concat", head, own, tail, axis=0))
        views = [
            POOLINGS[reader.pooling](g, g.node("Slice", last, np.array([reader.unpooled]), _END))
        ]
        for layer in middle:
            views += [g.node("Gather", layer, np.array(len(head))), POOLINGS["mean"](g, layer)]
        return g.node("Concat", *views, axis=0)

    return g.node("ReduceMean", g.stacked(count, of_passage), _FIRST_AXIS, keepdims=0)


def _words(g: Graph, ids: str) -> str:
    """`TextNetwork.words`, but for its length."""
    places = g.node("Mod", ids, np.array(2 * WORDS))
    ones = g.node("Expand", np.array(1, np.float32), g.node("Shape", ids))
    counts = g.node("ScatterElements", np.zeros(2 * WORDS, "f4"), places, ones, reduction="add")
    counts = g.node("MatMul", np.array([1, -1], "f4"), g.node("Reshape", counts, np.array([2, -1])))
    return g.node("Mul", g.node("Sign", counts), g.node("Sqrt", g.node("Abs", counts)))


def _tokenizer(reader: TextNetwork) -> str:
    """It tidies a text as `read_text` does, and pads a batch. The graph adds the prompt."""
    tokenizer = Tokenizer.from_str(reader.tokenizer.to_str())
    steps = [normalizers.Strip(), normalizers.NFC(), normalizers.Replace("\r\n", "\n")]
    steps += [normalizers.Prepend(reader.space)] * len(reader.space)
    steps += [normalizers.Lowercase()] * reader.lowers
    tokenizer.normalizer = normalizers.Sequence([*steps, *filter(None, [tokenizer.normalizer])])
    tokenizer.enable_padding(pad_token=tokenizer.id_to_token(0))
    return str(tokenizer.to_str())
