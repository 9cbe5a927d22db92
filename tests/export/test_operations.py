import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from sklearn.tree import ExtraTreeClassifier

from blindfit.export import operations
from blindfit.inference.columns import FUNCTIONS, Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Join, Mean, Vote, chain
from blindfit.inference.knots import Knots
from blindfit.inference.records import OPERATIONS
from blindfit.inference.rows import Affine, Distances, RowNorm, Softmax
from blindfit.inference.trees import Trees, join_trees
from blindfit.learners.extra_trees import lower_tree
from blindfit.onnx_graph import Graph

rng = np.random.default_rng(0)
ROWS = np.vstack([rng.normal(size=(200, 3)), [[0, 0, 0], [1, 1, 1], [-50, 0.5, 50]]])
WITH_NAN = np.vstack([ROWS, [[np.nan, 0, 1], [2, np.nan, np.nan]]])


def ints(*values):
    return np.array(values, np.int32)


def affine():
    return Affine(rng.normal(size=(3, 3)).astype("f4"), rng.normal(size=3))


def forest():
    y = rng.integers(4, size=len(ROWS))
    trees = [ExtraTreeClassifier(random_state=seed).fit(ROWS, y) for seed in range(3)]
    return join_trees([lower_tree(tree, 4) for tree in trees], 4)


# Ties at both thresholds, NaN sent each way, a leaf of zero, and a tree that is only a leaf.
SMALL_TREES = Trees(
    ints(0, ~3),
    ints(0, 1),
    ints(0, 1),
    np.array([0, 1], "f4"),
    np.array([True, False]),
    ints(~0, ~1),
    ints(1, ~2),
    np.array([[10], [0], [30], [7]], "f4"),
    2,
)
KNOTS = Knots(
    np.r_[0, 1, -1, 0, 0, 0.5, 2, np.linspace(-2, 2, 37)],
    np.r_[5, 6, -3, -1, 1, 1, 4, np.linspace(-2, 2, 37) ** 3],
    np.array([0, 2, 7, 44]),
)
KEEPS_NAN = [
    Clip(-0.5, np.inf),
    Rescale(np.array([1.7e9, 0, 1]), rng.normal(size=3)),
    Fill(np.array([1.0, 2, 3])),
    Select(ints(2, 2, 0)),
    Equals(np.array([1, np.nan, 0])),
    KNOTS,
    Knots(np.zeros(6), np.zeros(6), np.array([0, 2, 4, 6])),
    SMALL_TREES,
    forest(),
    *map(Elementwise, FUNCTIONS),
]
NEEDS_NUMBERS = [
    chain(affine(), Elementwise("silu"), affine(), Elementwise("relu")),
    affine(),
    RowNorm(),
    Softmax(),
    Distances(ROWS[:5].astype("f4")),
    Join((chain(), affine())),
    Mean((affine(), chain()), np.array([0.3, 0.7])),
    Vote((affine(), affine(), chain())),
]


def test_every_operation_and_function_is_tried_here():
    assert set(map(type, KEEPS_NAN + NEEDS_NUMBERS)) == set(OPERATIONS.values())
    assert set(operations.FUNCTIONS) == set(FUNCTIONS)


@pytest.mark.parametrize("operation", KEEPS_NAN + NEEDS_NUMBERS, ids=lambda o: repr(o)[:32])
def test_onnxruntime_agrees_with_the_evaluator(operation):
    rows = WITH_NAN if operation in KEEPS_NAN else ROWS
    g = Graph(["x"])
    result = operations.translate(operation, g, g.add_input("x", TensorProto.DOUBLE, 3), 3)
    g.add_output("y", result, TensorProto.DOUBLE, operation.width(3))
    model = helper.make_model(
        helper.make_graph(g.nodes, "test", g.inputs, g.outputs, g.constants),
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)],
        ir_version=9,
    )
    (found,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": rows})
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, operation.apply(rows), rtol=1e-9, atol=1e-9)
