import numpy as np
import pytest
from sklearn.datasets import load_digits, make_friedman1

from blindfit import BlindfitRegressor, BlindfitWarning, load
from blindfit.inference.composite import Mean
from blindfit.inference.evaluator import evaluate
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.runtime.deadline import Deadline
from blindfit.search import refinement
from blindfit.search.catalogue import PRESETS, Preset
from blindfit.search.options import Options
from blindfit.search.run import run_search


@pytest.fixture(autouse=True)
def short_preset(monkeypatch):
    monkeypatch.setitem(PRESETS, "best", Preset(folds=3, effort=0.1, rounds=2, pool=300))


def test_more_time_gives_a_better_model_and_an_early_end_says_why(tmp_path):
    X, y = make_friedman1(1100, noise=1.0, random_state=0)
    options = {"preset": "best", "candidates": ["extra_trees"], "random_state": 0}
    once = BlindfitRegressor(**options).fit(X[:100], y[:100])
    with pytest.warns(BlindfitWarning, match="ended before the time limit, after . passes"):
        longer = BlindfitRegressor(**options, time_limit=3600).fit(X[:100], y[:100])
    assert longer.score(X[100:], y[100:]) > once.score(X[100:], y[100:])
    assert list(longer.leaderboard_.candidate) == ["extra_trees"]
    longer.save(tmp_path / "m")
    np.testing.assert_allclose(load(tmp_path / "m").predict(X), longer.predict(X))


def test_students_are_taught_again_and_what_is_averaged_is_what_is_scored(monkeypatch):
    monkeypatch.setattr(refinement, "_MOST_PASSES", 1)
    X, y = load_digits(n_class=5, return_X_y=True)
    dataset = prepare(X[:60, 20:40], y[:60], task=None, X_unlabeled=X[60:, 20:40])
    problem, options = build_problem(dataset, cv=3, seed=0), Options(preset="best", time_limit=3600)
    (result,) = run_search(problem, options, "classification", Deadline.after(3600)).results
    averaged = [fit for fit in result.candidates if isinstance(fit.trained.members[0], Mean)]
    assert any(fit.is_student for fit in averaged)
    folds = problem.folds.held_out.argmax(axis=0)
    for fit in averaged:
        members = np.array([evaluate(m, fit.view.labelled) for m in fit.trained.members])
        np.testing.assert_allclose(members[folds, np.arange(60)], fit.oof, atol=1e-9)
