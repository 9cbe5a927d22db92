"""The search on an encoder's vectors."""

from dataclasses import replace

import numpy as np
import pytest

from blindfit import BlindfitClassifier, load
from blindfit.learners.contract import ExtraRows, Run, TrainingData
from blindfit.learners.self_taught import SelfTaught
from blindfit.problem.folds import Folds
from blindfit.search.catalogue import CANDIDATES
from blindfit.search.profile import Profile

RNG = np.random.default_rng(0)
CLASSES = np.arange(1000) % 3
VECTORS = RNG.normal(size=(1000, 120)) + 0.2 * RNG.normal(size=(3, 120))[CLASSES]
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)


def fitted(**options):
    model = BlindfitClassifier(preset="fast", cv=3, random_state=0, n_jobs=1, **options)
    return model.fit(VECTORS[:45], CLASSES[:45], X_unlabeled=VECTORS[45:700])


def test_the_pool_cuts_the_error_and_the_model_saves(tmp_path):
    model, alone = fitted(), fitted(candidates=["linear", "cosine_kernel"])
    errors = [1 - each.score(VECTORS[700:], CLASSES[700:]) for each in (model, alone)]
    assert errors[0] < 0.8 * errors[1]
    names = {"linear", "cosine_kernel", "cluster_student"}
    assert {entry.candidate for entry in model.summary_.leaderboard} == names
    model.save(tmp_path / "model.blindfit")
    np.testing.assert_array_equal(
        load(tmp_path / "model.blindfit").predict_proba(VECTORS), model.predict_proba(VECTORS)
    )


@pytest.mark.parametrize(
    ("profile", "trees", "nets"),
    [
        (Profile(300, 384, 4, unit_rows=True), False, False),
        (Profile(2000, 384, 4, unit_rows=True), False, True),
        (Profile(300, 20, 4, unit_rows=True), True, True),
        (Profile(300, 384, 4, unit_rows=True, spectral=True), True, True),
    ],
)
def test_only_long_vectors_narrow_the_search(profile, trees, nets):
    assert CANDIDATES["extra_trees"].suits(profile) == trees
    assert CANDIDATES["whitened_nets"].suits(profile) == nets


def test_a_fold_learns_from_neither_its_held_out_labels_nor_forbidden_rows():
    rows = VECTORS[:300].astype(np.float32)
    held_out = np.arange(60) // 30 == np.arange(2)[:, None]
    allowed = np.array([np.arange(240) < 120, np.ones(240, bool)])
    taught = np.stack([0.2 + 0.4 * np.eye(3)[CLASSES[60:300]]] * 2)
    extra = ExtraRows(rows[60:], taught, allowed)
    data = TrainingData(rows[:60], CLASSES[:60], 3, np.ones(60), Folds(~held_out, held_out), extra)
    changed = replace(
        data,
        y=np.where(held_out[0], 2 - data.y, data.y),
        extra=replace(extra, targets=np.where(allowed[..., None], taught, taught[..., ::-1])),
    )
    before, after = (SelfTaught().train(each, Run()).oof for each in (data, changed))
    np.testing.assert_array_equal(after[held_out[0]], before[held_out[0]])
    assert not np.array_equal(after[held_out[1]], before[held_out[1]])
