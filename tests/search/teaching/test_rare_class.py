import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from blindfit import BlindfitClassifier, load
from blindfit.inference.columns import Select
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import ClassTarget
from blindfit.search.blending.stack import Stacker

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")


def faults(n_rows, seed):
    """Four rows in a hundred lie along a line beside the others, and are called "fault"."""
    rng = np.random.default_rng(seed)
    X, is_fault = rng.normal(size=(n_rows, 4)), np.arange(n_rows) % 25 == 0
    X[is_fault] = X[is_fault] * [1.5, 0.2, 0.2, 0.2] + [0, 2, 1, 0]
    return X, np.where(is_fault, "fault", "fine")


def test_the_pool_improves_the_ranking_of_a_rare_class(tmp_path):
    (X, y), (X_new, y_new) = faults(250, 0), faults(3000, 1)
    model = BlindfitClassifier(preset="fast", cv=3, random_state=0)
    alone = average_precision_score(y_new == "fault", model.fit(X, y).predict_proba(X_new)[:, 0])
    model.fit(X, y, X_unlabeled=faults(1500, 2)[0]).save(tmp_path / "m")
    probabilities = load(tmp_path / "m").predict_proba(X_new)[:, 0]
    assert average_precision_score(y_new == "fault", probabilities) > alone + 0.03
    assert probabilities.mean() == pytest.approx(0.04, abs=0.015)
    assert set(model.leaderboard_.status) == {"done"}
    assert model.estimate_.metric == "accuracy"
    assert model.leaderboard_.score.min() < 0.85  # Average precision: no accuracy is that low.


def test_without_stored_rows_no_learner_of_a_rare_class_keeps_any():
    model = BlindfitClassifier(preset="fast", cv=2, store_rows=False)
    model.fit(*faults(150, 0), X_unlabeled=faults(300, 1)[0])
    assert {"walk", "tree_student"} <= set(model.leaderboard_.candidate)
    assert not model.summary_.stores_rows


def test_a_stack_weighs_evidence_and_not_boldness_and_is_calibrated():
    rng = np.random.default_rng(0)
    first, second, noise = rng.normal(size=(3, 8000))
    truth = 1 / (1 + np.exp(4 - first - second))
    y = (rng.random(8000) < truth).astype(int)
    odds = np.exp([0.1 * first, second - 1, noise])
    predictions = [np.c_[1 / (1 + each), each / (1 + each)] for each in odds]
    target = ClassTarget(np.arange(2))
    stack = Stacker(predictions, Scorer(target, target.metric(), y, np.ones(8000))).choose()
    assert stack.weights == pytest.approx([0.5, 0.5, 0], abs=0.07)
    assert np.abs(stack.apply(predictions)[:, 1] - truth).mean() < 0.006
    lowered = stack.operation([Select(np.arange(2) + 2 * i) for i in range(3)])
    np.testing.assert_allclose(lowered.apply(np.hstack(predictions)), stack.apply(predictions))
