import pickle

import numpy as np
import pytest

from blindfit.errors import InputError
from blindfit.inference.columns import Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.evaluator import apply
from blindfit.inference.one_row import Program
from blindfit.inference.rows import Affine, RowNorm, Softmax

RANDOM = np.random.default_rng(0)
STEPS = [
    Join((chain(), chain(Select(np.array([2, 2, 0])), Equals(np.array([1, np.nan, np.nan]))))),
    Rescale(RANDOM.normal(size=6), RANDOM.normal(size=6)),
    Clip(-3, 2),
    Fill(RANDOM.normal(size=6)),
    Elementwise("soft_clip"),
    Affine(RANDOM.normal(size=(9, 6)).astype(np.float32).T, RANDOM.normal(size=9)),
    Join((Elementwise("silu"), Elementwise("sin"), Elementwise("abs"))),
    RowNorm(),
    Affine(900 * RANDOM.normal(size=(27, 4)), RANDOM.normal(size=4)),
    Softmax(),
]
ROWS = np.array([[0.3, -2, 1], [np.nan, 1e308, 0], [5, 0, np.nan]])


@pytest.mark.parametrize("count", range(len(STEPS) + 1))
def test_a_row_alone_gets_what_it_gets_among_others(count):
    operation = chain(*STEPS[:count])
    assert Program.of(operation, 3) is not None
    alone = np.concatenate([apply(operation, row[None]) for row in ROWS])
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(alone, operation.apply(ROWS), rtol=1e-10, atol=1e-14)
    assert vars(pickle.loads(pickle.dumps(operation))).keys() == {"parts"}


def test_other_operations_run_as_they_are():
    assert Program.of(Elementwise("exp"), 3) is None
    assert apply(Elementwise("exp"), np.zeros((1, 2))).tolist() == [[1, 1]]


def test_a_row_of_the_wrong_width_never_reaches_the_kernel():
    with pytest.raises(InputError, match="no such column"):
        apply(chain(*STEPS), np.zeros((1, 2)))
