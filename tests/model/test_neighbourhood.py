from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import blindfit
from blindfit import BlindfitClassifier, BlindfitRegressor, InputError, TextEncoder
from blindfit.inference.rows import Affine
from blindfit.model.neighbourhood import useful_novelty
from blindfit.problem.dataset import prepare

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.BlindfitWarning")
TOPICS = np.random.default_rng(1).normal(size=(9, 12))
MIXING = np.random.default_rng(2).normal(size=(12, 128)) / 12**0.5
LINEAR = {"candidates": ["linear"], "random_state": 0, "n_jobs": 1}


def vectors(rng, topics):
    X = (TOPICS[topics] + 0.35 * rng.normal(size=(len(topics), 12))) @ MIXING
    X += 2 + 0.3 * rng.normal(size=X.shape)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def flagged(model, rng):
    """The shares among rows of the six labelled topics, and among those of the three others."""
    known, new = (vectors(rng, rng.integers(*ends, 1500)) for ends in ((0, 6), (6, 9)))
    return model.unfamiliar(known).mean(), model.unfamiliar(new).mean()


@pytest.mark.parametrize("topics_in_pool", [0, 6, 9])
@pytest.mark.parametrize("kind", [BlindfitClassifier, BlindfitRegressor])
def test_new_topics_are_flagged_whatever_the_pool_holds(kind, topics_in_pool, rng):
    y = np.arange(150) % 6
    pool = vectors(rng, np.arange(900) % topics_in_pool) if topics_in_pool else None
    false_alarms, found = flagged(kind(**LINEAR).fit(vectors(rng, y), y, X_unlabeled=pool), rng)
    assert false_alarms < 0.07 and found > 0.8


@pytest.mark.parametrize("topics_in_pool", [6, 9])
def test_a_handful_of_labels_spends_its_false_alarms_once(topics_in_pool, rng):
    y, pool = np.arange(42) % 6, vectors(rng, np.arange(400) % topics_in_pool)
    model = BlindfitClassifier(preset="fast", cv=3, random_state=0, n_jobs=1)
    false_alarms, found = flagged(model.fit(vectors(rng, y), y, X_unlabeled=pool), rng)
    assert false_alarms < 0.08 and found > 0.8


def test_a_test_for_clusters_is_kept_only_if_it_finds_some_in_the_pool(rng):
    y, pool = np.arange(12) % 6, vectors(rng, np.arange(300) % 9)
    dataset = prepare(vectors(rng, y), y, task="classification", X_unlabeled=pool)
    for share, is_kept in ((0.05, False), (0.3, True)):
        novelty = Affine(np.eye(128)[:, :1], 1 - np.quantile(pool[:, :1], 1 - share, axis=0))
        assert (useful_novelty(dataset, novelty) is novelty) == is_kept


def test_it_is_saved_holds_no_row_and_is_checked(rng, tmp_path):
    y = np.r_[np.arange(60) % 6, 7]  # The mean of the last class would be its one row.
    X = vectors(rng, y)
    model = BlindfitClassifier(**LINEAR).fit(X, y)
    model.save(tmp_path / "model")
    loaded, new = blindfit.load(tmp_path / "model"), vectors(rng, np.arange(90) % 9)
    assert loaded.unfamiliar(new).tolist() == [model.unfamiliar(row[None])[0] for row in new]
    (around,) = loaded.fitted_.familiarity.neighbourhoods
    spacing = np.sort(cdist(X, X), axis=1)[:, 1].min()
    assert cdist(around.landmarks + around.centre, X).min() > spacing / 3
    assert around.gaps(X)[:, 1].min() > 0.01
    for damaged in (replace(around, start=1), replace(around, axes=around.axes[1:])):
        with pytest.raises(InputError, match="wrong shape"):
            damaged.check(128)


def test_an_empty_text_beside_other_columns_is_left_to_the_outline(text_encoder, rng):
    words = ["the", "cat", "dog", "good", "bad", "is", "a", "very"]
    texts = [" ".join(rng.choice(words, 6)) if row % 3 else None for row in range(90)]
    X = pd.DataFrame({"size": rng.normal(size=90), "text": texts})
    model = BlindfitClassifier(encoders={"text": TextEncoder(text_encoder)}, **LINEAR)
    model.fit(X, X["size"] > 0)
    assert model.fitted_.familiarity.neighbourhoods[0].start == 1
    assert model.unfamiliar(X[::3]).mean() < 0.1
