import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import get_scorer

from blindfit import BlindfitClassifier, load

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    return X, rng.random(len(X)) < expit(5 * X[:, 0])


def fit(rows, known, **options):
    X, y = rows
    model = BlindfitClassifier(candidates=["linear"], random_state=0, **options)
    return model.fit(X[known], y[known], X_unlabeled=np.delete(X, known, axis=0))


def hard(rows):
    return np.r_[:40, 40 + np.flatnonzero(np.abs(rows[0][40:, 0]) < 0.3)[:160]]


@pytest.mark.parametrize("metric", ["accuracy", "f1", "roc_auc", "neg_log_loss"])
def test_the_estimate_survives_labels_that_were_chosen_for_being_hard(rows, metric):
    model = fit(rows, hard(rows), metric=metric)
    estimate, truth = model.estimate_, get_scorer(metric)(model, *rows)
    assert model.summary_.is_corrected and model.summary_.learned
    assert estimate.low < truth < estimate.high
    assert estimate.value == pytest.approx(truth, abs=0.07)


def test_a_corrected_estimate_says_so_and_outlasts_a_file_and_a_decision(rows, tmp_path):
    fit(rows, known := hard(rows)).save(tmp_path / "model")
    model = load(tmp_path / "model")
    held_out = np.mean(model.oof_predictions_.argmax(axis=1) == rows[1][known])
    assert model.estimate_.value > held_out + 0.1
    assert "confidence on the unlabelled rows" in model.summary_.findings()[0]
    strict = model.decide(share=0.2)
    assert strict.estimate_.value == pytest.approx(strict.score(*rows), abs=0.05)


def test_random_labels_keep_their_held_out_score(rows):
    model = fit(rows, np.arange(200))
    assert not model.summary_.is_corrected
    assert model.estimate_.value == np.mean(model.oof_predictions_.argmax(axis=1) == rows[1][:200])
