import json
import logging
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import optuna
import pytest
from sklearn.preprocessing import FunctionTransformer

from blindfit import BlindfitRegressor, BlindfitWarning, InputError, compare, tune
from blindfit.learners.nets import Minibatches, Nets
from blindfit.studies.hyperband import Trials
from blindfit.studies.spaces import SCALERS

STORED = Path(__file__).with_name("study-v1.jsonl")
# Whole-number arithmetic, so that the stored study's rows are the same on every machine.
X = (np.arange(1, 121)[:, None] ** 2 * np.array([3, 7, 11]) % 251) / 128 - 1
y = X[:, 0] * X[:, 1] + X[:, 2]
OPTIONS = {"max_epochs": 9, "n_trials": 10, "cv": 2, "random_state": 0}


def trials(path):
    """What each trial in a stored study drew and scored, read by Optuna itself."""
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(path)))
    found = optuna.load_study(study_name=None, storage=storage).trials
    slots = [(t.user_attrs["bracket"], t.user_attrs["position"]) for t in found]
    assert len(set(slots)) == len(slots)
    return {
        s: (t.params, t.state, t.intermediate_values) for s, t in zip(slots, found, strict=True)
    }


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study"
    return tune(X, y, storage=path, n_jobs=1, **OPTIONS), path


def test_near_copies_share_a_fold_unless_the_stored_study_parted_them(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, 6)).repeat(2, axis=0) + 0.01 * rng.normal(size=(120, 6))
    options = OPTIONS | {"n_trials": 1, "max_epochs": 1, "n_jobs": 1}
    with pytest.warns(BlindfitWarning, match="60 labelled rows are copies.*kept in one fold"):
        tune(rows, y, **options)
    with monkeypatch.context() as patch:
        patch.setattr("blindfit.problem.copies.near_copies", lambda parts: ())
        tune(rows, y, storage=tmp_path / "study", **options)
    with pytest.warns(BlindfitWarning, match="stored study's folds split up rows of one sample"):
        tune(rows, y, storage=tmp_path / "study", **options | {"n_trials": 2})


@pytest.fixture
def attempts(monkeypatch):
    slots, attempt = [], Trials.attempt
    monkeypatch.setattr(Trials, "attempt", lambda *a: slots.append(a[2]) or attempt(*a))
    return slots


def test_fit_takes_the_best_complete_trial(finished):
    candidate, path = finished
    complete = [(scores[9], drawn) for drawn, _, scores in trials(path).values() if 9 in scores]
    assert candidate.learner.learning_rate == min(complete)[1]["learning_rate"]
    assert BlindfitRegressor(candidates=[candidate], random_state=0).fit(X, y).score(X, y) > 0.8


def test_survivors_go_on_training_and_the_others_stop(monkeypatch, tmp_path):
    steps, step = [], Minibatches.draw
    monkeypatch.setattr(Minibatches, "draw", lambda *a: steps.append(1) or step(*a))
    tune(X, y, storage=tmp_path / "study", **OPTIONS)
    reached = [max(scores) for _, _, scores in trials(tmp_path / "study").values()]
    assert min(reached) == 1
    assert len(steps) == 8 * sum(reached)


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_study_resumes_to_the_same_trials(finished, tmp_path, attempts):
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    code = f"""
import os, numpy, blindfit
from blindfit.studies.store import _WholeFileJournal as Journal
append = Journal.append_logs
def die_at_the_sixth_trial(self, logs):
    if len(self.read_logs(0)) == 2 + 5:
        os.kill(os.getpid(), 9)
    append(self, logs)
Journal.append_logs = die_at_the_sixth_trial
blindfit.tune(**numpy.load("rows.npz"), storage="study", **{OPTIONS})
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGKILL
    resumed = tune(X, y, storage=tmp_path / "study", **OPTIONS | {"random_state": None})
    assert len(attempts) == 5
    assert trials(tmp_path / "study") == trials(finished[1])
    assert resumed == finished[0]


def test_a_cluster_runs_the_same_trials(finished, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=2, **loopback):
        tune(X, y, storage=tmp_path / "study", **OPTIONS)
    assert trials(tmp_path / "study") == trials(finished[1])


def test_a_study_of_format_1_opens_and_goes_on(tmp_path, attempts):
    path = shutil.copy(STORED, tmp_path)
    expected = json.loads(STORED.with_suffix(".expected.json").read_text())
    learner = tune(X, y, storage=path, **OPTIONS).learner
    assert not attempts
    assert learner == Nets(**expected | {"hidden": tuple(expected["hidden"])})
    tune(X, y, storage=path, **OPTIONS | {"n_trials": 12})
    assert len(attempts) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": y[::-1]}, "belongs to other data: its labelled rows differ"),
        ({"X": X + np.eye(120, 3)}, "belongs to other data: its labelled rows differ"),
        ({"X_unlabeled": X / 2}, "its unlabelled rows differ"),
        ({"cv": 3}, "its folds differ"),
        ({"random_state": 1}, "another seed"),
        ({"space": "fastml"}, "another space: 'default', not 'fastml'"),
        ({"metric": "r2"}, "another metric"),
        ({"max_epochs": 27}, "another max_epochs"),
    ],
)
def test_another_study_s_file_is_refused_and_left_alone(finished, attempts, change, message):
    before = finished[1].read_bytes()
    with pytest.raises(InputError, match=message):
        tune(**{"X": X, "y": y, "storage": finished[1]} | OPTIONS | change)
    assert not attempts
    assert finished[1].read_bytes() == before


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", b"\xff\xfe", b'{"a": 1}\n', b"[1]\n", b"7\n"])
def test_a_file_that_is_no_study_is_left_alone(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match="cannot be read as a stored study"):
        tune(X, y, storage=tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == content


def test_a_newer_study_is_refused(tmp_path):
    (tmp_path / "study").write_text(STORED.read_text().replace('"format":1', '"format":3'))
    with pytest.raises(InputError, match="newer blindfit"):
        tune(X, y, storage=tmp_path / "study", **OPTIONS)


def test_ctrl_c_returns_the_best_so_far(caplog, monkeypatch):
    def press(record):
        if record.progress.fraction >= 0.2:
            raise KeyboardInterrupt

    caplog.set_level(logging.INFO, "blindfit")
    monkeypatch.setattr(logging.getLogger("blindfit"), "filters", [press])
    with pytest.warns(BlindfitWarning, match="best of 2 trials"):
        assert tune(X, y, **OPTIONS).name == "tuned standard"


def test_a_trial_that_diverges_never_wins():
    with pytest.raises(InputError, match="Every trial diverged"):
        tune(X * 1e37, y, representation=None, **OPTIONS | {"n_trials": 2})


def test_compare_pairs_each_representation_with_the_first(finished):
    representations = {
        "standard": "standard",
        "again": "standard",
        "blind": FunctionTransformer(lambda rows: rows[:, :1]),
        "broken": FunctionTransformer(lambda rows: 1 / 0),
    }
    with pytest.warns(BlindfitWarning, match="broken failed: ZeroDivisionError"):
        frame = compare(X, y, representations=representations, **OPTIONS).set_index("candidate")
    best = min(scores[9] for _, _, scores in trials(finished[1]).values() if 9 in scores)
    assert frame.score["standard"] == pytest.approx(best)
    assert frame.loc["again", "gain":"gain_high"].tolist() == [0, 0, 0]
    assert frame.gain["blind"] == pytest.approx(best - frame.score["blind"])
    assert frame.gain_low["blind"] < frame.gain["blind"] < frame.gain_high["blind"] < 0
    assert np.isnan(frame.score["broken"])
    assert frame.status["broken"].startswith("failed")


def test_each_of_fastml_s_scalers_gives_its_own_rows(monkeypatch):
    seen, attempt = {}, Trials.attempt
    monkeypatch.setattr(Trials, "attempt", lambda *a: seen.update(a[1]) or attempt(*a))
    tune(X + 2, y, representation=None, space="fastml", **OPTIONS | {"n_trials": 1})
    for name, scaler in SCALERS.items():
        expected = scaler().fit_transform(X + 2) if scaler else X + 2
        np.testing.assert_allclose(seen[name].X, expected, atol=1e-6)


def test_validation_rows_take_the_place_of_folds():
    labels = np.where(X[:, 2] > 0, "up", "down")
    flipped = np.where(X[:, 2] > 0, "down", "up")
    options = OPTIONS | {"n_trials": 1, "representations": [None]}
    for answers, low, high in [(labels, 0.85, 1), (flipped, 0, 0.15)]:
        frame = compare(X[:90], labels[:90], validation=(X[90:], answers[90:]), **options)
        assert frame.candidate.tolist() == ["original"]
        assert low <= frame.score[0] <= high


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"representations": ["standard", "gauss"]}, "must be one of 'original'"),
        ({"representations": ["standard", "standard"]}, "each once"),
        ({"representations": "standard"}, "a list or a dict"),
        ({"space": "big"}, "space must be one of"),
        ({"n_trials": 0}, "n_trials"),
        ({"y": np.arange(120)}, "classes or amounts"),
        ({"validation": X}, "a pair"),
        ({"validation": (X[:, :2], y)}, "In the validation rows"),
        ({"validation": (X, y[:5])}, "In the validation rows"),
        ({"storage": "no/such/folder/study"}, "does not exist"),
    ],
)
def test_mistakes_are_refused_before_any_work(attempts, change, message):
    with pytest.raises(InputError, match=message):
        compare(**{"X": X, "y": y} | change)
    assert not attempts


def test_a_study_of_format_1_keeps_the_later_class_as_its_positive_one(tmp_path):
    path, labels = tmp_path / "study", (y > -0.5).astype(int)  # Today 0, the rarer, is positive.
    options = OPTIONS | {"n_trials": 2, "max_epochs": 1, "metric": "f1", "storage": path}
    tune(X, labels, positive=1, **options)
    with pytest.raises(InputError, match="another positive class"):
        tune(X, labels, **options)
    old = path.read_text().replace('"positive class":"1",', "").replace('"format":2', '"format":1')
    path.write_text(old)
    tune(X, labels, **options)
    assert "positive class" not in path.read_text()
