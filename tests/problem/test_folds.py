import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, TimeSeriesSplit

from blindfit.errors import InputError
from blindfit.problem.dataset import prepare
from blindfit.problem.folds import time_folds
from blindfit.problem.problem import build_problem

X = np.random.default_rng(0).normal(size=(60, 3))
Y = np.r_[np.zeros(49, int), np.ones(10, int), 2]


def problem(cv, groups=None, X=X, y=Y):
    return build_problem(prepare(X, y, task="classification", groups=groups), cv=cv, seed=0)


def folds(cv, groups=None):
    return problem(cv, groups).folds


def test_each_row_is_held_out_once_and_classes_are_spread_evenly():
    held_out = folds(5).held_out
    assert (held_out.sum(axis=0) == 1).all()
    assert held_out.sum(axis=1).tolist() == [12] * 5
    assert held_out[:, Y == 1].sum(axis=1).tolist() == [2] * 5


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_a_group_stays_in_one_fold(cv):
    fold = folds(cv, np.arange(60) // 3).held_out.argmax(axis=0).reshape(20, 3)
    assert (fold == fold[:, :1]).all()


def test_rows_that_never_train_get_a_final_fold_which_alone_predicts():
    covering = folds(TimeSeriesSplit(3)).covering()
    assert covering.scored.tolist() == [False] * 15 + [True] * 45
    assert covering.train[covering.predicting].tolist() == [[True] * 60]
    repeated = folds(RepeatedKFold(n_splits=2, n_repeats=2)).covering()
    assert len(repeated.train[repeated.predicting]) == 4


@pytest.mark.parametrize(
    ("cv", "cause"),
    [
        ([(range(40), range(30, 60))], "apart from"),
        ([([0], [99])], "cannot split"),
        (GroupKFold(), "groups"),
    ],
)
def test_splits_that_cannot_work_are_refused(cv, cause):
    with pytest.raises(InputError, match=cause):
        folds(cv)


def test_folds_by_time_keep_moments_and_groups_whole_and_never_look_ahead():
    times, groups = np.random.default_rng(0).permutation(60) // 4, np.arange(60) // 2
    found = time_folds(3, times, np.ones(60), groups)
    assert len(found) == 3
    assert found.scored.tolist() == (times >= 7).tolist()
    assert not found.split_up(groups)
    for train, held_out in zip(found.train, found.held_out, strict=True):
        assert times[train].max() < times[held_out].min()


def test_the_notices_describe_the_folds_that_are_used():
    twice = {"X": np.r_[X, X], "y": np.r_[Y, Y]}
    assert "kept in one fold" in problem(4, **twice).notices[0]
    assert "split them up" in problem(KFold(4), **twice).notices[0]
    with pytest.warns(UserWarning, match="ignored"):
        assert "rows of one group" in problem(KFold(4), np.arange(60) % 7).notices[0]


@pytest.mark.parametrize("cv", [1, 0.2, "five", True])
def test_a_count_must_be_two_or_more(cv):
    with pytest.raises(InputError, match="at least 2"):
        folds(cv)
