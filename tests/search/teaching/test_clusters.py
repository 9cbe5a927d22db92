import numpy as np
import pytest
from sklearn.datasets import load_digits, make_moons
from sklearn.neighbors import KNeighborsClassifier

from blindfit import BlindfitClassifier, BlindfitWarning, load
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import ClassTarget
from blindfit.search.blending.blend import Blender

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
FAST = {"preset": "fast", "random_state": 0}


def digits(per_class, known=range(10)):
    """A few labelled rows of the `known` classes, a pool of all classes, and test rows."""
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order], y[order]
    rows = np.concatenate([np.flatnonzero(y == k)[:per_class] for k in known])
    return X[rows], y[rows], X[200:1300], X[1300:], y[1300:]


def test_one_label_for_each_class_learns_from_the_pool_and_gives_no_estimate(tmp_path):
    X, y, pool, X_new, y_new = digits(1)
    BlindfitClassifier(**FAST).fit(X, y, X_unlabeled=pool).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert model.score(X_new, y_new) > KNeighborsClassifier(1).fit(X, y).score(X_new, y_new) + 0.1
    assert np.isnan(model.estimate_.value)
    assert "no estimate" in model.summary_.findings()[0]


@pytest.mark.parametrize("per_class", [1, 2])
def test_many_classes_of_few_labels_bring_no_warning_but_our_own(per_class, recwarn):
    y = np.tile(np.arange(26), per_class)
    X = np.random.default_rng(0).normal(y[:, None], 0.1, (len(y), 3))
    assert BlindfitClassifier(**FAST, candidates=["extra_trees"]).fit(X, y).score(X, y) > 0.9
    assert {warning.category for warning in recwarn} <= {BlindfitWarning}


def test_one_label_on_each_moon_is_enough():
    X, y = make_moons(900, noise=0.05, random_state=0)
    hidden = np.where(np.isin(np.arange(600), [y.argmin(), y.argmax()]), y[:600], np.nan)
    assert BlindfitClassifier(**FAST).fit(X[:600], hidden).score(X[600:], y[600:]) > 0.95


def test_a_class_that_was_never_labelled_does_no_harm_and_is_unfamiliar():
    X, y, pool, X_new, y_new = digits(5, known=range(5))
    model, known = BlindfitClassifier(**FAST).fit(X, y, X_unlabeled=pool), y_new < 5
    alone = BlindfitClassifier(**FAST).fit(X, y)
    assert model.score(X_new[known], y_new[known]) > alone.score(X_new[known], y_new[known])
    flagged = model.unfamiliar(X_new)
    assert flagged[~known].mean() > 0.5 > 0.15 > flagged[known].mean()


def test_a_class_with_a_single_label_is_learned_by_every_fold_and_not_scored():
    rng = np.random.default_rng(0)
    y = np.r_[2, np.arange(40) % 2]
    centres = 6 * np.eye(3)
    model = BlindfitClassifier(**FAST).fit(centres[y] + rng.normal(size=(41, 3)), y)
    assert model.predict(centres).tolist() == [0, 1, 2]
    assert np.isnan(model.oof_predictions_[:, 0]).tolist() == [True] + [False] * 40


@pytest.mark.parametrize(("n_rows", "leader"), [(0, 0), (4, 0), (400, 1)])
def test_labels_overturn_the_prior_only_when_there_are_enough(n_rows, leader):
    y, target = np.arange(n_rows) % 2, ClassTarget(np.arange(2))
    guesses = np.arange(n_rows) // 2 % 2
    predictions = [0.3 + 0.4 * np.eye(2)[codes] for codes in (guesses, y)]
    scorer = Scorer(target, target.metric(), y, np.ones(n_rows))
    blend = Blender(predictions, scorer, priors=np.array([25, 1])).choose()
    assert blend.weights.argmax() == leader


def test_a_single_positive_among_many_negatives_is_fitted_without_an_estimate():
    X = np.random.default_rng(0).normal(size=(300, 3))
    X[[0, *range(200, 205)]] += 5
    model = BlindfitClassifier(**FAST).fit(X[:100], np.arange(100) == 0, X_unlabeled=X[100:])
    assert np.isnan(model.estimate_.value)
    assert sorted(np.argsort(-model.predict_proba(X[100:])[:, 1])[:5]) == list(range(100, 105))
