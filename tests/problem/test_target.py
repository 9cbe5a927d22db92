"""The kinds of target. The contributing page adds one, and runs as a test."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer_names

from blindfit import BlindfitRegressor
from blindfit.errors import InputError
from blindfit.problem.dataset import prepare
from blindfit.problem.target import TARGETS, NumberTarget, task_of_metric


def test_a_new_kind_of_number_takes_a_users_regressor_and_no_classifier(monkeypatch):
    class Counts(NumberTarget):
        task = "counts"

    class CountRegressor(BlindfitRegressor):
        _task = "counts"

    monkeypatch.setitem(TARGETS, "counts", Counts)
    X, y = np.arange(30.0)[:, None] / 7, np.arange(30)
    assert CountRegressor(candidates=[LinearRegression()], n_jobs=1).fit(X, y).score(X, y) > 0.99
    with pytest.raises(InputError, match="LogisticRegression does not suit counts"):
        CountRegressor(candidates=[LogisticRegression()]).fit(X, y)


def test_each_named_scorer_belongs_to_the_task_that_it_can_score():
    ends = ("_error", "_error_score", "_deviance", "explained_variance", "r2")
    for name in get_scorer_names():
        assert task_of_metric(name) == ("regression" if name.endswith(ends) else "classification")
    assert task_of_metric("unheard_of") is None


def target(labels, **options):
    X = np.random.default_rng(0).normal(size=(len(labels), 2))
    return prepare(X, labels, task="classification", **options).target


@pytest.mark.parametrize(
    ("labels", "options", "wanted"),
    [
        (["fraud"] * 2 + ["ok"] * 6, {}, "fraud"),
        (["a", "b"] * 4, {}, "b"),
        (["+", "-"] * 4, {}, "+"),
        (["a"] * 2 + ["b"] * 6, {"sample_weight": [3] * 2 + [1] * 6}, "a"),
        (["a", "b"] * 4, {"sample_weight": [1, 9] * 4}, "a"),
        (["fraud"] * 2 + ["ok"] * 6, {"positive": "ok"}, "ok"),
        ([-1] * 2 + [1] * 6, {"positive": "+1"}, 1),
        ([0] * 6 + [1] * 2, {"positive": 0}, 0),
        ([False] * 2 + [True] * 6, {"positive": "true"}, True),
    ],
)
def test_the_positive_class_is_the_one_named_or_else_the_rarer(labels, options, wanted):
    found = target(labels, **options)
    assert found.classes[found.positive] == wanted


@pytest.mark.parametrize(
    ("labels", "message"), [("abab", r"one of the labels \('a', 'b'\)"), ("abcc", "one of two")]
)
def test_a_positive_class_that_cannot_be_is_refused(labels, message):
    with pytest.raises(InputError, match=message):
        target(list(labels), positive="c")


@pytest.mark.parametrize(("n_few", "rare"), [(3, True), (10, True), (15, False)])
def test_a_class_is_rare_up_to_a_tenth(n_few, rare):
    y = (np.arange(100) < n_few).astype(int)
    assert target(y).is_rare(y, np.ones(100)) is rare


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, 2] * 3 + [-1] * 30,
        [0.0, 1.0] * 3 + [-1.0] * 30,
        ["cat", "dog"] * 3 + ["-1"] * 30,
        ["cat", "dog"] * 3 + ["nan"] * 30,
    ],
)
def test_a_common_label_that_may_mean_unlabelled_is_refused_with_both_remedies(labels):
    with pytest.raises(InputError, match=r"^30 of .* leave their labels empty .* rename it"):
        target(labels)


@pytest.mark.parametrize(
    "labels", [[-1] * 30 + [1] * 3, [-1, 0, 1] * 9 + [-1] * 5, [-2, -1, 0, 1, 2] + [-1] * 20]
)
def test_minus_one_is_a_class_of_two_or_on_a_scale(labels):
    assert target(labels).classes.tolist() == sorted(set(labels))
