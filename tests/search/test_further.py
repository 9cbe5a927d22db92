from unittest import mock

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_friedman1

from blindfit import BlindfitClassifier, BlindfitRegressor, BlindfitWarning, load
from blindfit.inference.evaluator import evaluate
from blindfit.search import further, run
from blindfit.search.catalogue import PRESETS, Preset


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


@pytest.mark.filterwarnings("ignore::blindfit.BlindfitWarning")
def test_students_are_taught_again_and_what_is_averaged_is_what_is_scored(monkeypatch):
    monkeypatch.setattr(further, "_MOST_PASSES", 1)
    X, y = load_digits(n_class=3, return_X_y=True)
    with (
        mock.patch.object(run, "estimate", wraps=run.estimate) as estimate,
        mock.patch.object(further, "_average_in", wraps=further._average_in) as average_in,
    ):
        model = BlindfitClassifier(preset="best", time_limit=3600, random_state=0)
        model.fit(X[:60, 20:40], y[:60], X_unlabeled=X[60:, 20:40])
    search = estimate.call_args.args[0]
    averaged = [call.args[1] for call in average_in.call_args_list]
    assert any(contender.is_student for contender in averaged)
    folds = search.problem.folds.held_out.argmax(axis=0)
    for each in averaged:
        members = np.array([evaluate(m, each.view.labelled) for m in each.trained.members])
        np.testing.assert_allclose(members[folds, np.arange(60)], each.oof, atol=1e-9)
