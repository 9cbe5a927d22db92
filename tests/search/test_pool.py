import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.preprocessing import StandardScaler

from blindfit import BlindfitClassifier
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.search.pool import sampled_pool

ROWS = np.random.default_rng(0).normal(size=(1200, 10))
X, U = ROWS[:200], ROWS[200:]


def pool(unlabelled, most=5000):
    dataset = prepare(X, X[:, 0], task="regression", X_unlabeled=unlabelled)
    problem, notices = sampled_pool(build_problem(dataset, cv=5, seed=0), most)
    return problem.pool, notices


def test_rows_from_the_same_source_are_sampled_without_a_notice():
    rows, notices = pool(U, most=600)
    assert (len(rows), notices) == (600, [])


def test_copies_of_labelled_rows_are_left_out():
    np.testing.assert_array_equal(pool(np.r_[X, U])[0], U)


def test_strangers_are_left_out_with_a_notice():
    rows, notices = pool(np.r_[U[:500], U[500:] + 8])
    assert 490 <= len(rows) <= 500
    assert rows.max() < 5
    assert "50% of the unlabelled rows are unlike" in notices[0]


def test_a_mild_shift_is_kept_but_noticed():
    rows, notices = pool(U + 0.3)
    assert len(rows) == 1000
    assert "differ on average" in notices[0]


def test_sparse_rows_from_one_source_get_no_notice():
    counts = sparse.random_array((600, 5000), density=0.004, format="csr", random_state=0)
    dataset = prepare(
        counts[:150], X[:150, 0], task=None, X_unlabeled=counts[150:], keep_sparse=True
    )
    assert sampled_pool(build_problem(dataset, cv=5, seed=0), 5000)[1] == []


@pytest.mark.parametrize("scaled", ["labelled", "unlabelled"])
def test_with_few_labels_a_pool_on_another_scale_is_left_out(scaled):
    X, y = load_wine(return_X_y=True)
    standard, few = StandardScaler().fit_transform(X), np.arange(len(y)) % 10 == 0
    ours, theirs = (standard, X) if scaled == "labelled" else (X, standard)
    model = BlindfitClassifier(preset="fast", random_state=0)
    (other,) = model.plan(ours[few], y[few], X_unlabeled=theirs[~few]).targets
    assert other["n_pool"] == 0 and "Check their units" in other["notices"][0]
    (same,) = model.plan(ours[few], y[few], X_unlabeled=ours[~few]).targets
    assert same["n_pool"] == 160 and not same["notices"]
