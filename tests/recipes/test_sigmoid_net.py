import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import check_estimator

from blindfit.errors import InputError
from blindfit.recipes.sigmoid_net import SigmoidNet, SigmoidNetClassifier
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.options import draw_seed

libfann = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "libfann.py"))
pixels, y = load_digits(return_X_y=True)
X = pixels / 16


def flat_weights(model):
    layers = zip(model.coefs_, model.intercepts_, strict=True)
    return np.concatenate([np.vstack(layer).T.ravel() for layer in layers])


def fann_weights(hidden, rows, labels):
    """libfann's weights before and after an epoch, starting as `random_state=0` does."""
    if libfann["LIBRARY"] is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("needs libfann (Debian: libfann-dev)")
    sizes = (rows.shape[1], *hidden, int(labels.max()) + 1)
    start = SigmoidNet(sizes, 0.3, 1).starting_weights(draw_seed(0))
    with libfann["Fann"](sizes, 0.3, rows, labels) as fann:
        fann.set_weights(start)
        fann.train_epoch()
        return start, fann.weights()


@pytest.mark.parametrize("hidden", [(), (9,), (100,), (130, 20), (12, 30, 7)])
@pytest.mark.parametrize("dual", [False, True])
def test_weights_match_libfann_after_an_epoch(monkeypatch, hidden, dual):
    monkeypatch.setattr(SigmoidNet, "prefers_dual", lambda *_: dual)
    start, expected = fann_weights(hidden, X[:501], y[:501])
    model = SigmoidNetClassifier(hidden, max_epochs=1, random_state=0).fit(X[:501], y[:501])
    assert np.abs(expected - start).max() > 0.1
    np.testing.assert_allclose(flat_weights(model), expected, rtol=0, atol=1e-4)


def test_saturated_units_match_libfann():
    rows, labels = np.array([[4000.0], [4000], [-4000], [4000]]), np.array([0, 1, 1, 0])
    model = SigmoidNetClassifier((), max_epochs=1, random_state=0).fit(rows, labels)
    np.testing.assert_allclose(flat_weights(model), fann_weights((), rows, labels)[1], atol=1e-4)


def test_estimator_checks():
    check_estimator(SigmoidNetClassifier((5,), max_epochs=20, random_state=0), on_skip=None)


def test_learns_digits_and_runs_every_epoch():
    model = SigmoidNetClassifier((30,), max_epochs=15, random_state=0).fit(X[:1200], y[:1200])
    assert model.score(X[1200:], y[1200:]) > 0.9
    assert (model.best_epoch_, model.validation_scores_) == (15, [])


@pytest.mark.parametrize("dual", [False, True])
def test_keeps_the_first_of_the_most_accurate_epochs(monkeypatch, dual):
    monkeypatch.setattr(SigmoidNet, "prefers_dual", lambda *_: dual)
    model = SigmoidNetClassifier((9,), max_epochs=40, random_state=0)
    model.fit(X[:200], y[:200], validation=(X[1500:1520], y[1500:1520]))
    scores, kept = model.validation_scores_, flat_weights(model)
    assert len(scores) == 40
    assert scores.count(max(scores)) > 1
    assert model.best_epoch_ == scores.index(max(scores)) + 1
    assert model.score(X[1500:1520], y[1500:1520]) == max(scores)
    model.set_params(max_epochs=model.best_epoch_).fit(X[:200], y[:200])
    np.testing.assert_array_equal(flat_weights(model), kept)


def test_the_dual_form_is_for_few_wide_rows_and_many_epochs():
    assert SigmoidNet((1875, 200, 9), 0.3, 50).prefers_dual(1000)
    assert not SigmoidNet((1875, 200, 9), 0.3, 1).prefers_dual(1000)
    assert not SigmoidNet((1875, 200, 9), 0.3, 10**6).prefers_dual(4000)


def test_stops_after_one_epoch_at_the_deadline():
    assert SigmoidNet((64, 10), 0.3, 10**6).train(X, y, 0, deadline=Deadline.after(0)).epoch == 1


def test_far_queries_give_probabilities():
    model = SigmoidNetClassifier((), max_epochs=2, random_state=0).fit(X[:100], y[:100])
    np.testing.assert_allclose(model.predict_proba(np.full((1, 64), 1e6)).sum(), 1)


@pytest.mark.parametrize(
    ("options", "validation", "message"),
    [
        ({"hidden_layer_sizes": (10, 0)}, None, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, None, "GB of memory"),
        ({"learning_rate": 0}, None, "learning_rate"),
        ({}, (X[:1], ["7"]), "validation label '7'"),
    ],
)
def test_wrong_input_is_named(options, validation, message):
    with pytest.raises(InputError, match=message):
        SigmoidNetClassifier(**options).fit(X, y, validation=validation)
