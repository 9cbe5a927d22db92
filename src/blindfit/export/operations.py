"""Each operation in ONNX operators."""

from collections.abc import Callable
from functools import reduce, singledispatch

import numpy as np
from onnx import TensorProto

from blindfit.errors import InputError
from blindfit.export.trees import tree_attributes
from blindfit.inference.columns import Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Chain, Join, Mean, Vote
from blindfit.inference.knots import Knots
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances, RowNorm, Softmax
from blindfit.inference.trees import Trees
from blindfit.onnx_graph import ML_DOMAIN, Graph


def _sigmoid(g: Graph, x: str) -> str:
    # Through tanh: runtimes fuse x * Sigmoid(x) into an operator that has no float64 form.
    return g.node("Add", g.node("Mul", g.node("Tanh", g.node("Div", x, 2.0)), 0.5), 0.5)


def _matern(g: Graph, x: str) -> str:
    scaled = g.node("Sqrt", g.node("Mul", x, 3.0))
    return g.node("Mul", g.node("Add", scaled, 1.0), g.node("Exp", g.node("Neg", scaled)))


def _hypotenuse(g: Graph, x: str, side_squared: float) -> str:
    return g.node("Sqrt", g.node("Add", g.node("Mul", x, x), side_squared))


FUNCTIONS: dict[str, Callable[[Graph, str], str]] = {
    "abs": lambda g, x: g.node("Abs", x),
    "exp": lambda g, x: g.node("Exp", x),
    "laplace": lambda g, x: g.node("Exp", g.node("Neg", g.node("Sqrt", x))),
    "log": lambda g, x: g.node("Log", x),
    "matern": _matern,
    "relu": lambda g, x: g.at_least(x, 0.0),
    "sigmoid": _sigmoid,
    "silu": lambda g, x: g.node("Mul", x, _sigmoid(g, x)),
    "sin": lambda g, x: g.node("Sin", x),
    "soft_abs": lambda g, x: _hypotenuse(g, x, 1e-8),
    "soft_clip": lambda g, x: g.node("Div", x, _hypotenuse(g, g.node("Div", x, 3.0), 1.0)),
    "sqrt": lambda g, x: g.node("Sqrt", x),
    "square": lambda g, x: g.node("Mul", x, x),
    "tanh": lambda g, x: g.node("Tanh", x),
}


@singledispatch
def translate(operation: Operation, g: Graph, x: str, width: int) -> str:
    """Add `operation`, applied to the matrix `x` of `width` columns, and name its result."""
    raise InputError(f"The {type(operation).__name__} operation cannot be exported to ONNX.")


@translate.register
def _(operation: Elementwise, g: Graph, x: str, width: int) -> str:
    return FUNCTIONS[operation.function](g, x)


@translate.register
def _(operation: Clip, g: Graph, x: str, width: int) -> str:
    return g.at_most(g.at_least(x, operation.low), operation.high)


@translate.register
def _(operation: Rescale, g: Graph, x: str, width: int) -> str:
    return g.node("Mul", g.node("Sub", x, g.floats(operation.shift)), g.floats(operation.scale))


@translate.register
def _(operation: Fill, g: Graph, x: str, width: int) -> str:
    return g.node("Where", g.node("IsNaN", x), g.floats(operation.values), x)


@translate.register
def _(operation: Select, g: Graph, x: str, width: int) -> str:
    return g.node("Gather", x, operation.columns.astype(np.int64), axis=1)


@translate.register
def _(operation: Equals, g: Graph, x: str, width: int) -> str:
    both_missing = g.node("And", g.node("IsNaN", x), np.isnan(operation.values))
    return g.double(g.node("Or", g.node("Equal", x, g.floats(operation.values)), both_missing))


@translate.register
def _(operation: Knots, g: Graph, x: str, width: int) -> str:
    knots, values, starts = g.floats(operation.knots), g.floats(operation.values), operation.starts
    at = g.last_not_above(x, knots, starts[:-1], np.diff(starts) - 1)
    after = g.node("Add", at, np.array(1, np.int64))
    left, right = g.node("Gather", knots, at), g.node("Gather", knots, after)
    low, high = g.node("Gather", values, at), g.node("Gather", values, after)
    share = g.node("Div", g.node("Sub", x, left), g.node("Sub", right, left))
    share = g.node("Where", g.node("Greater", share, 0.0), g.at_most(share, 1.0), 0.0)
    between = g.node("Add", low, g.node("Mul", share, g.node("Sub", high, low)))
    return g.node("Where", g.node("IsNaN", x), x, g.at_most(between, high))


@translate.register
def _(operation: Affine, g: Graph, x: str, width: int) -> str:
    return g.node("Gemm", x, g.floats(operation.weight), g.floats(operation.bias))


@translate.register
def _(operation: RowNorm, g: Graph, x: str, width: int) -> str:
    return g.node("Div", x, g.node("Sqrt", g.node("Add", g.row_sums(g.node("Mul", x, x)), 1e-8)))


@translate.register
def _(operation: Softmax, g: Graph, x: str, width: int) -> str:
    return g.node("Softmax", x, axis=1)


@translate.register
def _(operation: Distances, g: Graph, x: str, width: int) -> str:
    sizes = np.square(operation.rows.astype(float)).sum(axis=1)
    partial = g.node("Gemm", x, g.floats(operation.rows), sizes, alpha=-2.0, transB=1)
    return g.at_least(g.node("Add", partial, g.row_sums(g.node("Mul", x, x))), 0.0)


@translate.register
def _(operation: Trees, g: Graph, x: str, width: int) -> str:
    single = g.node("Cast", x, to=TensorProto.FLOAT)
    attributes = tree_attributes(operation)
    return g.double(g.node("TreeEnsembleRegressor", single, domain=ML_DOMAIN, **attributes))


@translate.register
def _(operation: Chain, g: Graph, x: str, width: int) -> str:
    for part in operation.parts:
        x, width = translate(part, g, x, width), part.width(width)
    return x


@translate.register
def _(operation: Join, g: Graph, x: str, width: int) -> str:
    return g.node("Concat", *(translate(part, g, x, width) for part in operation.parts), axis=1)


@translate.register
def _(operation: Mean, g: Graph, x: str, width: int) -> str:
    pairs = zip(operation.parts, operation.weights.tolist(), strict=True)
    return _total(g, [g.node("Mul", translate(part, g, x, width), w) for part, w in pairs])


@translate.register
def _(operation: Vote, g: Graph, x: str, width: int) -> str:
    columns = g.constant(np.arange(operation.width(width), dtype=np.int64))
    winners = [g.node("ArgMax", translate(part, g, x, width), axis=1) for part in operation.parts]
    votes = [g.double(g.node("Equal", winner, columns)) for winner in winners]
    return g.node("Div", _total(g, votes), float(len(votes)))


def _total(g: Graph, terms: list[str]) -> str:
    return reduce(lambda total, term: g.node("Add", total, term), terms)
