from dataclasses import replace

import numpy as np
import pytest

from blindfit.learners.contract import Run, TrainingData
from blindfit.problem.problem import build_problem
from blindfit.problem.several_reading import prepare_several
from blindfit.runtime.deadline import Deadline
from blindfit.search.filling import filled_outputs


def test_a_target_with_few_labels_borrows_from_one_with_many():
    rng = np.random.default_rng(0)
    X, hidden = rng.normal(size=(150, 3)), rng.normal(size=150)
    truth = 2 * (X[:, 0] + hidden) + 5
    y = np.c_[X[:, 0] + hidden, np.where(np.arange(150) % 5 == 0, truth, np.nan)]
    problem = build_problem(prepare_several(X, y, task="regression"), cv=3, seed=0)
    data, train = TrainingData.of(problem, X.astype("f4")), problem.folds.train[0]
    filled = filled_outputs(data, problem.target, 0, Run())
    assert np.std((filled[:, 1] - truth)[train]) < 0.5  # The columns alone leave 2.
    assert not filled[~train].any()
    late = filled_outputs(data, problem.target, 0, replace(Run(), deadline=Deadline(0)))
    assert late[train & np.isnan(y[:, 1]), 1] == pytest.approx(np.nanmean(y[train, 1]))
