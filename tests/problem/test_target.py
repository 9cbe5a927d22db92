"""A new kind of target, as on the contributing page."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import kl_div
from sklearn.metrics import get_scorer_names, mean_poisson_deviance

from blindfit import BlindfitRegressor
from blindfit.errors import InputError
from blindfit.inference.columns import Clip
from blindfit.problem.dataset import prepare
from blindfit.problem.metrics import Metric
from blindfit.problem.number import Number
from blindfit.problem.problem import build_problem
from blindfit.problem.tasks import TARGETS, task_of_metric


def poisson_deviance(y, predictions, weights):
    return 2 * weights @ kl_div(y, predictions[:, 0].clip(0.01)) / weights.sum(axis=1)


@dataclass(frozen=True, eq=False)
class Counts(Number):
    task = "counts"

    def check(self, y, weights):
        if (y < 0).any() or (y % 1).any():
            raise InputError("Counts must be whole numbers from 0 up.")
        return []

    def metrics(self):
        return [Metric("deviance", poisson_deviance, higher_is_better=False), *super().metrics()]

    def calibration(self, strength):
        return Clip(0.01, 1e30)


rng = np.random.default_rng(0)
X = rng.normal(size=(150, 3))
Y = rng.poisson(np.exp(X[:, 0]))


def test_a_listed_kind_reads_checks_and_scores_its_labels(monkeypatch):
    monkeypatch.setitem(TARGETS, Counts.task, Counts)
    with pytest.raises(InputError, match="whole numbers"):
        prepare(X, Y + 0.5, task="counts")
    problem = build_problem(prepare(X, Y, task="counts"), cv=3, seed=0)
    means = np.exp(X[:, :1])
    assert problem.scorer.score(means) == pytest.approx(mean_poisson_deviance(Y, means[:, 0]))


def test_a_fit_blends_and_estimates_as_its_kind_of_target_says(monkeypatch):
    def fit():
        return BlindfitRegressor(candidates=["linear"], random_state=0, n_jobs=1).fit(X, Y)

    assert fit().predict(X).min() < 0
    monkeypatch.setitem(TARGETS, "regression", Counts)
    model = fit()
    assert model.predict(X).min() > 0
    estimate = model.summary_.estimate
    assert estimate.metric == "deviance"
    assert estimate.low < estimate.value < estimate.high < model.summary_.baseline


def test_each_named_scorer_belongs_to_the_task_that_it_can_score():
    ends = ("_error", "_error_score", "_deviance", "explained_variance", "r2")
    for name in get_scorer_names():
        assert task_of_metric(name) == ("regression" if name.endswith(ends) else "classification")
    assert task_of_metric("unheard_of") is None
