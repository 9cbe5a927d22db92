"""A BERT's weights as a graph for ONNX Runtime, from token ids to the states of each layer."""

from pathlib import Path

import numpy as np
from onnx import ModelProto, TensorProto, helper
from safetensors.numpy import load_file

from blindfit.arrays import Array
from blindfit.onnx_graph import RUNTIME_DOMAIN, Graph
from blindfit.tables.encoders.files import settings, weight_files

_ONE, _ZERO_POINT = np.array(1, np.float32), np.array(128, np.uint8)


def bert_graph(folder: Path, *, int8: bool) -> ModelProto:
    """Its input holds passages of one length, so it needs no mask. It has an output a layer."""
    config, bert = settings(folder, "config.json"), _Bert(folder, int8)
    bert.g.inputs.append(
        helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["rows", "tokens"])
    )
    states = bert.embedded("input_ids")
    for layer in range(config["num_hidden_layers"]):
        states = bert.layer(states, f"encoder.layer.{layer}")
        bert.g.add_output(
            f"layer_{layer + 1}", states, TensorProto.FLOAT, "tokens", config["hidden_size"]
        )
    return bert.g.model("bert")


class _Weights(dict[str, Array]):
    def __missing__(self, name: str) -> Array:
        raise ValueError(f"its weights lack {name}")


class _Bert:
    def __init__(self, folder: Path, int8: bool) -> None:
        self.g, self.int8, self.weights = Graph(["input_ids"]), int8, _Weights()
        config = settings(folder, "config.json")
        self.heads = config["num_attention_heads"]
        self.epsilon = config.get("layer_norm_eps", 1e-12)
        for path in weight_files(folder, "safetensors"):
            for name, array in load_file(path).items():
                # A checkpoint with a task's head has a prefix, and an old one has other names.
                name = name.removeprefix("bert.").replace(".gamma", ".weight")
                self.weights[name.replace(".beta", ".bias")] = array.astype(np.float32, copy=False)

    def embedded(self, ids: str) -> str:
        node = self.g.node
        words, positions, types = (
            self.weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        words = words.astype(np.float16) if self.int8 else words
        found = node("Cast", node("Gather", words, ids), to=TensorProto.FLOAT)
        places = node("Slice", positions + types[0], np.array([0]), node("Shape", ids, start=1))
        scale, shift = self.pair("embeddings.LayerNorm")
        total = node("Add", found, places)
        return node("LayerNormalization", total, scale, shift, epsilon=self.epsilon)

    def layer(self, x: str, name: str) -> str:
        node, names = self.g.node, [f"{name}.attention.self.{n}" for n in ("query", "key", "value")]
        parts = [node("Add", *pair) for pair in self.products(x, *names)]
        mixed = node("MultiHeadAttention", *parts, domain=RUNTIME_DOMAIN, num_heads=self.heads)
        x = self.residual(x, mixed, f"{name}.attention.output")
        (wide,) = self.products(x, f"{name}.intermediate.dense")
        return self.residual(x, node("BiasGelu", *wide, domain=RUNTIME_DOMAIN), f"{name}.output")

    def residual(self, x: str, branch: str, name: str) -> str:
        ((product, bias),) = self.products(branch, f"{name}.dense")
        inputs = product, x, *self.pair(f"{name}.LayerNorm"), bias
        return self.g.node(
            "SkipLayerNormalization", *inputs, domain=RUNTIME_DOMAIN, epsilon=self.epsilon
        )

    def products(self, x: str, *names: str) -> list[tuple[str, Array]]:
        """For each dense layer, `x` times its weights, and the bias that is still to be added."""
        node, pairs = self.g.node, list(map(self.pair, names))
        if not self.int8:
            return [(node("MatMul", x, weight.T), bias) for weight, bias in pairs]
        # Each token has its own scale. The usual one for the batch would let texts affect others.
        peaks = node("ReduceMax", node("Abs", x), np.array([-1]))
        steps = node("Mul", peaks, np.array(1 / 127, np.float32))
        x = node("QuantizeLinear", node("Div", x, steps), _ONE, _ZERO_POINT)
        results = []
        for weight, bias in pairs:
            rounded, scales = _quantized(weight)
            inputs = x, rounded.T, _ONE, scales, _ZERO_POINT
            product = node("MatMulIntegerToFloat", *inputs, domain=RUNTIME_DOMAIN)
            results.append((node("Mul", product, steps), bias))
        return results

    def pair(self, name: str) -> tuple[Array, Array]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]


def _quantized(weight: Array) -> tuple[Array, Array]:
    """Each row as 8-bit integers, and its scale.

    A CPU without VNNI adds neighbouring products in 16 bits, so two neighbours together must fit.
    """
    neighbours = weight[:, :-1:2] + weight[:, 1::2]
    scales = np.maximum(abs(weight).max(axis=1), abs(neighbours).max(axis=1)).clip(1e-12) / 127
    return np.rint(weight / scales[:, None]).astype(np.int8), scales
