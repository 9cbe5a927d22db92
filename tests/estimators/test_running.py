"""Failures, deadlines, interruptions and side effects."""

import pickle
import subprocess
import sys
import time
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures
from threadpoolctl import threadpool_info

from blindfit import (
    BlindfitClassifier,
    BlindfitWarning,
    Candidate,
    GaussRank,
    InputError,
    NetEnsembleClassifier,
)
from blindfit.learners.linear import Linear
from blindfit.learners.nets import Nets
from blindfit.runtime.threads import thread_count
from blindfit.search import race

FAST = {"preset": "fast", "random_state": 0}


@dataclass(frozen=True)
class Hooked:
    """The linear learner, after a call to `hook`."""

    hook: object

    def train(self, data, run, resume=None):
        self.hook(run)
        return Linear().train(data, run, resume)


def raising(error):
    def hook(run):
        raise error

    return Candidate("broken", None, Hooked(hook))


def test_candidates_that_raise_or_diverge_come_last_with_their_reason(blobs):
    wild = Nets(optimizer="sgd", learning_rate=1e30, activation="relu", epochs=20)
    candidates = [raising(RuntimeError("boom")), Candidate("wild", None, wild), "linear"]
    with pytest.warns(BlindfitWarning, match="went on without it"):
        model = BlindfitClassifier(candidates=candidates).fit(*blobs(60))
    board = model.leaderboard_
    assert board.candidate.tolist() == ["linear", "broken", "wild"]
    assert board.weight.tolist() == [1, 0, 0]
    assert "boom" in board.status[1]
    assert "diverged" in board.status[2]


def test_if_every_candidate_fails_the_reason_is_the_error(blobs):
    with pytest.raises(InputError, match=r"Every candidate failed.*boom"):
        BlindfitClassifier(candidates=[raising(RuntimeError("boom"))]).fit(*blobs(60))


def test_a_straggler_is_dropped_and_the_leader_finishes(blobs):
    blind = Candidate("blind", FunctionTransformer(lambda X: X[:, 3:]), "nets")
    model = BlindfitClassifier(candidates=["nets", blind], **FAST).fit(*blobs(200, gap=6))
    assert model.leaderboard_.status.tolist() == ["done", "dropped early"]


def test_at_the_deadline_what_has_finished_makes_the_model(blobs, monkeypatch):
    clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    slow = Candidate("slow", None, Hooked(lambda run: clock.append(clock.pop() + 61)))
    model = BlindfitClassifier(candidates=["linear", slow, "nets"], time_limit=60, n_jobs=1)
    board = model.fit(*blobs(60)).leaderboard_
    assert board.status.tolist() == ["done", "out of time", "out of time"]
    assert model.score(*blobs(200, 1)) > 0.8


def test_with_no_time_at_all_the_model_is_a_constant_and_says_so(blobs, monkeypatch):
    monkeypatch.setattr(race, "_GRACE_SECONDS", 0)
    with pytest.warns(BlindfitWarning, match="Raise time_limit"):
        model = BlindfitClassifier(time_limit=1e-9).fit(*blobs(60))
    assert model.predict_proba(np.zeros((1, 5)))[0] == pytest.approx([0.5, 0.5])


def test_ctrl_c_keeps_the_best_model_so_far_and_goes_on_up(blobs):
    model = BlindfitClassifier(candidates=["linear", raising(KeyboardInterrupt())], n_jobs=1)
    with pytest.raises(KeyboardInterrupt), pytest.warns(BlindfitWarning, match="interrupted"):
        model.fit(*blobs(60))
    assert model.leaderboard_.status.tolist() == ["done", "interrupted"]
    assert model.score(*blobs(200, 1)) > 0.8


def test_a_seed_repeats_a_fit_which_leaves_no_trace(blobs):
    (X, y), unlabelled = blobs(80), blobs(100, 1)[0]
    first = BlindfitClassifier(**FAST).fit(X, y, X_unlabeled=unlabelled)

    def state():
        arrays = X, y, unlabelled, torch.get_rng_state().numpy()
        threads = torch.get_num_threads(), [pool["num_threads"] for pool in threadpool_info()]
        return pickle.dumps((arrays, np.random.get_state(), threads))  # noqa: NPY002

    before = state()
    second = BlindfitClassifier(**FAST).fit(X, y, X_unlabeled=unlabelled)
    assert state() == before
    np.testing.assert_array_equal(second.predict_proba(X), first.predict_proba(X))
    with pytest.warns(BlindfitWarning, match="unlike"):
        assert second.predict_proba([[1e6, -1e6, 1e6, 0, 0]]).sum() == pytest.approx(1)


@pytest.mark.parametrize("limit", ["n_jobs", "quota"])
def test_no_library_gets_more_threads_than_allowed(limit, blobs, monkeypatch):
    seen = []

    def count(run):
        seen.extend([thread_count(), torch.get_num_threads()])
        seen.extend(pool["num_threads"] for pool in threadpool_info())

    if limit == "quota":
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    watched = Candidate("watched", None, Hooked(count))
    BlindfitClassifier(candidates=[watched], n_jobs=1 if limit == "n_jobs" else 64).fit(*blobs(40))
    assert set(seen) == {1}


def test_without_lightgbm_the_search_goes_on(blobs, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.warns(BlindfitWarning, match="libomp"):
        model = BlindfitClassifier(candidates=["linear", "lightgbm"]).fit(*blobs(40))
    assert model.leaderboard_.candidate.tolist() == ["linear"]


def test_a_users_transformer_fits_and_pickles_but_is_not_saved(blobs, tmp_path):
    X, y = blobs(60)
    nets = NetEnsembleClassifier(hidden_layer_sizes=(8,), max_epochs=50)
    model = BlindfitClassifier(candidates=[Candidate("own", PolynomialFeatures(), nets)]).fit(X, y)
    assert pickle.loads(pickle.dumps(model)).score(X, y) == model.score(X, y) > 0.7
    with pytest.raises(InputError, match="PolynomialFeatures"):
        model.save(tmp_path / "m")


def test_unlabelled_rows_pass_through_a_pipeline_and_a_grid_search(blobs):
    (X, y), unlabelled = blobs(60), blobs(25, 1)[0]
    model = BlindfitClassifier(candidates=["linear"])
    pipeline = make_pipeline(GaussRank(), model)
    pipeline.fit(np.r_[X, unlabelled], np.r_[y, np.full(25, np.nan)])
    assert pipeline[-1].summary_.n_unlabeled == 25
    grid = GridSearchCV(model, {"cv": [2, 3]}, cv=2).fit(X, y, X_unlabeled=unlabelled)
    assert grid.best_estimator_.summary_.n_unlabeled == 25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "quick"}, "'fast', 'balanced', 'best'; got 'quick'"),
        ({"time_limit": 0}, "time_limit must be a number above 0"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"device": "cuda:99"}, "Use 'auto' or 'cpu'"),
        ({"candidates": []}, "must list names"),
        ({"candidates": ["svm"]}, "no candidate 'svm'"),
        ({"candidates": ["linear", "linear"]}, "Rename one"),
        ({"candidates": [Candidate("a", "rank", "linear")]}, "no representation 'rank'"),
        ({"candidates": [Candidate("a", None, "svm")]}, "learner must be"),
    ],
)
def test_a_bad_option_is_named(options, message, blobs):
    with pytest.raises(InputError, match=message):
        BlindfitClassifier(**options).fit(*blobs(40))


@pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
def test_a_saved_model_predicts_in_a_new_process_without_the_training_libraries(blobs, tmp_path):
    X, y = blobs(60)
    names = ["lightgbm", "periodic_nets", "ranked_kernel"]
    model = BlindfitClassifier(candidates=names, **FAST).fit(X, y)
    model.save(tmp_path / "m")
    np.save(tmp_path / "X.npy", X)
    program = (
        "import sys, numpy as np, blindfit\n"
        "np.save('p.npy', blindfit.load('m').predict_proba(np.load('X.npy')))\n"
        "assert not {'torch', 'lightgbm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "p.npy"), model.predict_proba(X), atol=1e-9)
