import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import check_estimator

from blindfit import BlindfitWarning, InputError, load
from blindfit.features.sparse_filtering import SparseFiltering
from blindfit.inference.composite import Vote
from blindfit.inference.evaluator import evaluate
from blindfit.recipes import Romaszko
from blindfit.recipes.romaszko import blind_guesses, train_voter
from blindfit.recipes.sigmoid_net import SigmoidNet
from blindfit.runtime.deadline import Deadline

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
X, y = load_digits(return_X_y=True)
TEST = slice(1400, None)


def small(features="main", **options):
    counts = {
        "n_components": 30,
        "filter_iterations": 5,
        "n_folds": 5,
        "n_restarts": 1,
        "max_epochs": 12,
    }
    return Romaszko(features, random_state=0, **counts | options)


def fitted(model, **rows):
    return model.fit(X[:400], y[:400], X_unlabeled=X[400:600], **rows)


def test_estimator_checks():
    check_estimator(small("raw", hidden_layer_sizes=(), n_folds=2, n_jobs=1), on_skip=None)


@pytest.mark.parametrize(
    ("features", "name", "filtered_rows"),
    [
        ("raw", "64-200-200-10", []),
        ("main", "30-100-10", [600]),
        ("whole", "30-100-10", [900]),
        ("joined", "60-9-10", [600, 900]),
    ],
)
def test_each_system_learns_saves_and_loads(tmp_path, monkeypatch, features, name, filtered_rows):
    seen, fit = [], SparseFiltering.fit
    monkeypatch.setattr(SparseFiltering, "fit", lambda m, X: seen.append(len(X)) or fit(m, X))
    model = fitted(small(features), X_extra=X[600:900])
    assert (model.leaderboard_.candidate[0], seen) == (name, filtered_rows)
    assert model.score(X[TEST], y[TEST]) > 0.65
    assert ("extra rows were not used" in str(model.summary_.notices)) == (900 not in seen)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict_proba(X[TEST]), model.predict_proba(X[TEST]))


def test_predicts_the_most_common_class_among_the_fold_nets():
    model = fitted(small())
    (vote,) = [part for part in model.fitted_.predictor.walk() if isinstance(part, Vote)]
    features = model.fitted_.head.representation.apply(X[TEST])
    ballots = np.array([net.apply(features).argmax(axis=1) for net in vote.parts])
    assert ballots.shape[0] == 5
    assert model.predict(X[TEST]).tolist() == [np.bincount(row).argmax() for row in ballots.T]


def test_the_estimate_is_not_the_score_that_was_selected_on():
    rng = np.random.default_rng(0)
    model = small("raw", hidden_layer_sizes=(9,), n_folds=40, n_restarts=3)
    with pytest.warns(BlindfitWarning, match="accuracy of one fold net"):
        model.fit(rng.normal(size=(400, 20)), rng.integers(2, size=400))
    assert model.estimate_.low < 0.5 < model.estimate_.high
    assert not model.summary_.learned
    assert model.leaderboard_.score[1] > 0.6


def test_the_thread_count_and_a_cluster_change_nothing():
    distributed = pytest.importorskip("distributed")
    loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    expected = fitted(small("raw", hidden_layer_sizes=9, n_jobs=1)).predict_proba(X[TEST])
    model = small("raw", hidden_layer_sizes=9)
    np.testing.assert_array_equal(fitted(model).predict_proba(X[TEST]), expected)
    with distributed.Client(processes=False, n_workers=2, **loopback):
        np.testing.assert_array_equal(fitted(model).predict_proba(X[TEST]), expected)


@pytest.mark.parametrize("features", ["raw", "main"])
def test_takes_sorted_classes_categories_and_gaps(features):
    frame = pd.DataFrame({"kind": ["a"] * 60 + ["b"] * 60, "x": np.sin(np.arange(120))})
    frame.loc[::9, "x"] = np.nan
    labels = ["no"] * 60 + ["yes"] * 60
    assert small(features).fit(frame, labels).score(frame, labels) == 1


def test_ctrl_c_keeps_the_folds_that_had_finished(interrupt_at):
    interrupt_at(0.4)
    model = fitted(small("raw", hidden_layer_sizes=20))
    assert model.summary_.interrupted
    assert np.isfinite(model.oof_predictions_[:, 0]).sum() == 160
    assert model.score(X[TEST], y[TEST]) > 0.65


def test_ctrl_c_with_nothing_to_keep_goes_on_up(interrupt_at):
    interrupt_at(0)
    with pytest.raises(KeyboardInterrupt):
        fitted(small())


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"features": "all"}, {}, "features must be one of"),
        ({"features": "whole"}, {}, "needs extra unlabelled rows"),
        ({"features": "joined"}, {"X_extra": X[:0]}, "needs extra unlabelled rows"),
        ({"features": "whole"}, {"X_extra": X[:9, :5]}, "In the extra rows"),
        ({"hidden_layer_sizes": (100, 0)}, {}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": 10**10}, {}, "GB of memory"),
        ({"n_components": 2.5}, {}, "n_components"),
        ({"n_folds": 401}, {}, "more than the 400 labelled rows"),
        ({"n_restarts": 0}, {}, "n_restarts"),
    ],
)
def test_mistakes_are_refused_before_any_work(monkeypatch, options, rows, message):
    monkeypatch.delattr(SparseFiltering, "fit")
    with pytest.raises(InputError, match=message):
        fitted(small(**options), **rows)


def test_a_blind_guess_comes_from_the_epoch_that_the_other_rows_prefer():
    guesses = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]])
    assert blind_guesses(guesses, np.ones(3, int)).tolist() == [0, 0, 0]


def test_a_row_s_label_never_changes_its_blind_guess():
    rng = np.random.default_rng(0)
    guesses, answers = rng.integers(3, size=(40, 12)), rng.integers(3, size=12)
    expected = blind_guesses(guesses, answers)
    for row in range(12):
        changed = (answers + (np.arange(12) == row)) % 3
        assert blind_guesses(guesses, changed)[row] == expected[row]


def test_more_restarts_keep_the_best_net():
    rng = np.random.default_rng(0)
    X, y, held_out = rng.normal(size=(120, 20)), rng.integers(3, size=120), np.arange(120) < 40
    net, scores = SigmoidNet((20, 5, 3), 0.3, 5), []
    for restarts in range(1, 9):
        voter = train_voter(net, X, y, held_out, restarts, (0, 0), Deadline())
        assert (evaluate(voter.operation, X[:40]).argmax(axis=1) == voter.selected).all()
        scores.append(np.mean(voter.selected == y[:40]))
    assert scores == sorted(scores)
    assert scores[-1] > scores[0]
