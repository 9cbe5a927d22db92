import numpy as np
import pytest

from blindfit.errors import InputError
from blindfit.inference.columns import Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Join, Mean, Vote, chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.rows import Affine, Distances, RowNorm, Softmax

ROW = np.array([[3.0, -4.0]])
SWAP = Select(np.array([1, 0]))


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (Elementwise("soft_clip"), [3 / 2**0.5, -2.4]),
        (Clip(-1.0, 2.0), [2, -1]),
        (Rescale(np.array([1.0, 1.0]), np.array([2.0, 3.0])), [4, -15]),
        (Select(np.array([1, 1, 0])), [-4, -4, 3]),
        (Equals(np.array([3.0, 4.0])), [1, 0]),
        (Affine(np.array([[1.0], [2.0]]), np.array([10.0])), [5]),
        (RowNorm(), [0.6, -0.8]),
        (Softmax(), [1 / (1 + np.exp(-7)), 1 / (1 + np.exp(7))]),
        (Distances(np.array([[0.0, 0.0], [3.0, -3.0]])), [25, 1]),
        (Join((chain(), SWAP)), [3, -4, -4, 3]),
        (Mean((chain(), SWAP), np.array([0.75, 0.25])), [1.25, -2.25]),
        (Vote((chain(), SWAP, chain())), [2 / 3, 1 / 3]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_operation_computes_its_formula_and_leaves_its_input(operation, expected):
    rows = ROW.copy()
    np.testing.assert_allclose(operation.apply(rows), [expected])
    assert operation.width(2) == len(expected)
    np.testing.assert_array_equal(rows, ROW)


def test_missing_values_are_filled_and_matched():
    rows = np.array([[np.nan, 1.0]])
    assert Fill(np.array([7.0, 8.0])).apply(rows).tolist() == [[7, 1]]
    assert Equals(np.array([np.nan, np.nan])).apply(rows).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    "operation",
    [
        Elementwise("eval"),
        Clip(1.0, 0.0),
        Select(np.array([2])),
        Select(np.array([-1])),
        Rescale(np.zeros(3), np.ones(3)),
        Affine(np.zeros((3, 1)), np.zeros(1)),
        Mean((chain(), Select(np.array([0]))), np.ones(2)),
        Join(()),
        Vote(()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_inconsistent_fields_are_refused(operation):
    with pytest.raises(InputError, match=type(operation).__name__):
        operation.width(2)


def test_evaluation_in_chunks_equals_one_pass():
    rows = np.random.default_rng(0).normal(size=(2500, 2))
    np.testing.assert_array_equal(evaluate(RowNorm(), rows), RowNorm().apply(rows))
