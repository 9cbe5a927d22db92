"""Five labels a class, on tables whose classes form no clusters."""

import numpy as np
import pytest

from blindfit import BlindfitClassifier
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import ExtraRows, Run, TrainingData
from blindfit.learners.mixture import GaussianMixture
from blindfit.learners.shallow_trees import ShallowTrees
from blindfit.problem.folds import Folds

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
NOISE = np.random.default_rng(0).normal(size=(1500, 24))
BY_THRESHOLD = NOISE, 1 * (NOISE[:, 3] > 1.5)
BY_SPREAD = NOISE * (1 + np.arange(1500) % 2)[:, None], np.arange(1500) % 2
LEARNERS = [ShallowTrees(), GaussianMixture()]


def five_each(y):
    return np.r_[np.flatnonzero(y == 0)[:5], np.flatnonzero(y == 1)[:5]]


def probabilities(learner, X, y, pool, allowed=True):
    everything, shape = np.ones((1, len(y)), bool), (1, len(pool))
    extra = ExtraRows(pool.astype("f4"), np.empty((*shape, 0)), np.broadcast_to(allowed, shape))
    folds = Folds(everything, ~everything)
    data = TrainingData(X.astype("f4"), y, 3, np.ones(len(y)), folds, extra)
    return evaluate(learner.train(data, Run()).members[0], NOISE)


@pytest.mark.parametrize(
    ("table", "leader"), [(BY_THRESHOLD, "shallow_trees"), (BY_SPREAD, "mixture")]
)
def test_the_model_that_explains_the_labels_leads_the_blend(table, leader):
    (X, y), rows = table, five_each(table[1])
    model = BlindfitClassifier(preset="fast", random_state=0, n_jobs=1)
    model.fit(X[rows], y[rows], X_unlabeled=X[200:1000])
    assert model.leaderboard_.set_index("candidate").weight.idxmax() == leader
    assert model.score(X[1000:], y[1000:]) > 0.94


def test_the_pool_moves_a_threshold_toward_the_class_that_it_seldom_holds():
    X, y = NOISE[:10].copy(), np.arange(10) // 5
    X[:, 3] = [-1, -0.5, -0.2, 0, 0.2, 1.8, 1.9, 2, 2.1, 2.4]
    alone, helped = (probabilities(ShallowTrees(), X, y, pool) for pool in (NOISE[:0], NOISE))
    between = (NOISE[:, 3] > 1.1) & (NOISE[:, 3] < 1.4)
    assert alone[between, 1].mean() > 0.5 > helped[between, 1].mean()


@pytest.mark.parametrize("learner", LEARNERS)
def test_pool_rows_that_a_fold_may_not_see_change_nothing(learner):
    (X, y), rows, allowed = BY_SPREAD, five_each(BY_SPREAD[1]), np.arange(1500) < 300
    usual, hidden, seen = (
        probabilities(learner, X[rows], y[rows], X + shift, allowed)
        for shift in (0, ~allowed[:, None], allowed[:, None])
    )
    np.testing.assert_array_equal(hidden, usual)
    assert not np.array_equal(seen, usual)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("X", [np.ones((10, 24)), NOISE[:10]], ids=["equal rows", "noise"])
def test_a_class_without_a_label_is_not_predicted(learner, X):
    found = probabilities(learner, X, np.arange(10) % 2, NOISE[:100])
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)
    assert (found.argmax(axis=1) < 2).all()
