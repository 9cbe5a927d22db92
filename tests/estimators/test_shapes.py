"""Sparse tables and very many classes, through the whole search."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from blindfit import BlindfitClassifier, BlindfitRegressor, load

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
WORDS = 20_000


def texts(n_rows, seed):
    """Word counts. A fifth of a text's words come from its class's 150."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n_rows)
    common = (WORDS ** rng.random((n_rows, 30))).astype(int)
    words = np.where(
        rng.random((n_rows, 30)) < 0.2, 5000 + 150 * y[:, None] + common * 7919 % 150, common
    )
    cells = (np.repeat(np.arange(n_rows), 30), words.ravel())
    return sparse.csr_matrix((np.ones(words.size, int), cells), (n_rows, WORDS)), y


def test_word_counts_are_learned_and_predicted_like_their_dense_form(tmp_path):
    (X, y), (X_new, y_new) = texts(300, 0), texts(600, 1)
    model = BlindfitClassifier(preset="fast", cv=3, random_state=0)
    model.fit(X, y, X_unlabeled=texts(100, 2)[0]).save(tmp_path / "m")
    assert not model.leaderboard_.status.str.contains("failed").any()
    model = load(tmp_path / "m")
    assert model.score(X_new, y_new) >= LogisticRegression().fit(X, y).score(X_new, y_new)
    dense = model.predict_proba(X_new[:20].toarray())
    np.testing.assert_allclose(model.predict_proba(X_new[:20].tocoo()), dense, atol=1e-9)
    assert model.predict_set(X_new[:0]).shape == (0, 3)
    assert len(set(model.suggest(X_new[:50], 5))) == 5


@pytest.mark.parametrize("kind", [BlindfitClassifier, BlindfitRegressor])
def test_no_dense_copy_is_made_at_fit_or_at_prediction(kind):
    X, y = texts(1500, 0)
    own = [MultinomialNB()] if kind is BlindfitClassifier else []
    model = kind(candidates=["tf_idf_linear", *own], cv=2)
    tracemalloc.start()
    predicted = model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 1500 * WORDS / 2
    assert np.mean(np.rint(predicted) == y) > 0.9
    assert model.leaderboard_.status.tolist() == ["done"] * (1 + len(own))


@pytest.mark.parametrize(("n_classes", "n_columns"), [(200, 8), (60, 100), (12, 4)])
def test_among_many_small_classes_held_out_scores_match_new_rows(n_classes, n_columns):
    rng = np.random.default_rng(0)
    centres, y = rng.normal(size=(n_classes, n_columns)), np.tile(np.arange(n_classes), 4)
    X, X_new = centres[y] + 0.08 * n_columns**0.5 * rng.normal(size=(2, len(y), n_columns))
    model = BlindfitClassifier(candidates=["linear"], random_state=0).fit(X, y)
    assert model.score(X_new, y) > 0.9
    assert model.estimate_.value == pytest.approx(model.score(X_new, y), abs=0.07)


def test_noise_with_many_classes_is_no_leak():
    X, y = np.random.default_rng(0).normal(size=(2000, 8)), np.arange(2000) % 500
    model = BlindfitClassifier(candidates=["linear"], cv=2).fit(X, y)
    assert not model.summary_.learned
    assert not any("predict" in notice for notice in model.summary_.notices)
