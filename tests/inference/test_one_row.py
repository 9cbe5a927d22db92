import pickle

import numpy as np
import pytest

from blindfit.errors import InputError
from blindfit.inference.columns import FUNCTIONS, Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Join, Mean, Vote, chain, mean
from blindfit.inference.evaluator import apply
from blindfit.inference.knots import Knots
from blindfit.inference.one_row import Program
from blindfit.inference.rows import Affine, Distances, RowNorm, Softmax
from blindfit.inference.trees import Trees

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


def ints(*values):
    return np.array(values, np.int32)


TREES = Trees(
    roots=ints(0, ~3, 2),
    offsets=ints(0, 1, 1),
    feature=ints(0, 2, 0),
    threshold=np.array([0.3, 0.5, 5], np.float32),
    missing_left=np.array([False, True, True]),
    left=ints(~0, ~1, ~0),
    right=ints(1, ~2, ~3),
    values=RANDOM.normal(size=(4, 2)).astype(np.float32),
    n_outputs=3,
)
KNOTS = Knots(
    np.array([0, 0.3, 0.3, 1, 2, -3, 1, 0, 0.0]),
    np.array([0, 1, 2, 3, 5, 0, 1, 4, 4.0]),
    np.array([0, 5, 7, 9]),
)
NEAR = [Distances(RANDOM.normal(size=(3, 3)).astype(dtype)) for dtype in ("f4", "f8")]
MIXED = Mean((chain(), TREES, mean([KNOTS, chain(KNOTS, TREES)]), chain()), RANDOM.normal(size=4))


@pytest.mark.parametrize("operation", [TREES, KNOTS, *NEAR, MIXED, *map(Elementwise, FUNCTIONS)])
def test_every_part_of_a_blend_is_compiled(operation):
    rows = np.r_[ROWS[[0, 2]], [[np.nan, 0, 0]], 2 * np.random.default_rng(0).normal(size=(20, 3))]
    program = Program.of(operation, 3)
    with np.errstate(all="ignore"):
        among_others = operation.apply(rows)
    alone = np.concatenate([program.apply(row[None]) for row in rows])
    np.testing.assert_allclose(alone, among_others, rtol=1e-10, atol=1e-14)


def test_a_vote_runs_as_it_is():
    assert Program.of(Vote((chain(),)), 2) is None
    assert apply(Vote((chain(),)), np.array([[0.0, 3]])).tolist() == [[0, 1]]


def test_a_row_of_the_wrong_width_never_reaches_the_kernel():
    with pytest.raises(InputError, match="no such column"):
        apply(chain(*STEPS), np.zeros((1, 2)))
