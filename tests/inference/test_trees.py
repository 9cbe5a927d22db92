from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from blindfit.errors import InputError
from blindfit.inference.evaluator import evaluate
from blindfit.inference.trees import Trees, float32_thresholds, join_trees
from blindfit.learners.boosting import lower_booster
from blindfit.learners.extra_trees import lower_tree

X = np.random.default_rng(0).normal(size=(200, 3)).astype("f4")


def ints(*values):
    return np.array(values, np.int32)


# Tree 0 splits on column 0, then on column 1. Tree 1 is one leaf, added to the second output.
TREES = Trees(
    roots=ints(0, ~3),
    offsets=ints(0, 1),
    feature=ints(0, 1),
    threshold=np.array([1, 5], np.float32),
    missing_left=np.array([True, False]),
    left=ints(~0, ~1),
    right=ints(1, ~2),
    values=np.array([[10], [20], [30], [7]], np.float32),
    n_outputs=2,
)


@pytest.mark.parametrize("copies", [1, 10])
def test_a_value_at_the_threshold_goes_left_and_nan_goes_its_way(copies):
    rows = np.array([[1, 9], [np.nan, 9], [2, 5], [2, np.nan]] * copies)
    assert TREES.width(2) == 2
    assert TREES.apply(rows).tolist() == [[10, 7], [10, 7], [20, 7], [30, 7]] * copies


@pytest.mark.parametrize("n_rows", [0, 1, 15, 300])
def test_small_and_large_trees_agree_with_scikit_learn(n_rows):
    rng = np.random.default_rng(0)
    X, y, rows = rng.normal(size=(500, 4)), rng.normal(size=500), rng.normal(size=(300, 4))
    grown = [DecisionTreeRegressor(max_leaf_nodes=n).fit(X, y) for n in (2, 33, 34, 400)]
    found = join_trees([lower_tree(tree, 1) for tree in grown], 1).apply(rows[:n_rows])
    wanted = sum(tree.predict(rows) for tree in grown)[:n_rows]
    np.testing.assert_allclose(found[:, 0], wanted, atol=1e-6)


def test_thresholds_round_down():
    assert float32_thresholds(np.array([0.1]))[0] < np.float32(0.1)


@pytest.mark.parametrize(
    "change",
    [
        {"feature": ints(0, 2)},
        {"feature": ints(-1, 0)},
        {"left": ints(0, ~1)},
        {"right": ints(2, ~2)},
        {"right": ints(1, ~4)},
        {"roots": ints(2, 0)},
        {"offsets": ints(0, 2)},
        {"threshold": np.array([1], np.float32)},
        {"left": np.array([-1, -2], np.int64)},
        {"n_outputs": 1},
        {"roots": ints(0, 0)},
        {"roots": ints(), "offsets": ints(), "n_outputs": -1},
    ],
)
def test_whatever_would_send_the_kernel_astray_is_refused(change):
    with pytest.raises(InputError, match="Trees"):
        replace(TREES, **change).width(2)


def around_thresholds(trees):
    """Rows that hold each threshold, and the float32 on either side of it."""
    cuts = trees.threshold
    values = np.r_[cuts, np.nextafter(cuts, np.float32(9)), np.nextafter(cuts, np.float32(-9))]
    return np.r_[X, np.repeat(values[:, None], 3, axis=1)]


@pytest.mark.parametrize("objective", ["regression", "binary", "multiclass"])
def test_lowered_boosting_takes_lightgbms_branches(objective):
    n_outputs = {"regression": 1, "binary": 2, "multiclass": 3}[objective]
    y = np.digitize(X.sum(axis=1), [0, 1][: n_outputs - 1]) if n_outputs > 1 else X.sum(axis=1)
    options = {"objective": objective, "num_class": 3 if n_outputs == 3 else 1, "verbosity": -1}
    booster = lightgbm.train(options | {"num_threads": 1}, lightgbm.Dataset(X, y), 8)
    trees = lower_booster(booster, n_outputs)
    rows = around_thresholds(trees)
    expected = booster.predict(rows, raw_score=True).reshape(len(rows), -1)
    assert trees.width(3) == n_outputs
    np.testing.assert_allclose(evaluate(trees, rows)[:, -expected.shape[1] :], expected, atol=1e-6)


def test_lowered_extra_trees_take_scikit_learns_branches_and_stumps_work():
    fitted = [ExtraTreeRegressor(random_state=0).fit(X, y) for y in (X.sum(axis=1), np.ones(200))]
    trees = join_trees([lower_tree(tree, 1) for tree in fitted], 1)
    rows = around_thresholds(trees)
    expected = sum(tree.predict(rows) for tree in fitted)
    np.testing.assert_allclose(evaluate(trees, rows)[:, 0], expected, atol=1e-6)
