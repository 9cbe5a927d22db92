"""Every figure rests on the rows drawn at random. Without them it is a guess."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

import blindfit
from blindfit import BlindfitClassifier, BlindfitRegressor, Candidate, InputError
from blindfit.learners.nets import Nets

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.BlindfitWarning")
QUICK = {"candidates": ["linear"], "random_state": 0, "n_jobs": 1}


def table(n=3000, share=0.5, gap=3.0, seed=0):
    rng = np.random.default_rng(seed)
    y = 1.0 * (rng.random(n) < share)
    return rng.normal(size=(n, 3)) + np.outer(y, [gap, 0, 0]), y


def labelled(y, chosen, n_random):
    """`y` for the first rows, which are random, and for the `chosen` ones; and the first's mask."""
    at_random = np.arange(len(y)) < n_random
    return np.where(at_random | np.isin(np.arange(len(y)), chosen), y, np.nan), at_random


def hardest(X, n=150):
    return np.argsort(np.abs(X[:, 0] - 1.5))[:n]


@pytest.fixture(scope="module")
def measured():
    X, y = table()
    known, at_random = labelled(y, hardest(X), 80)
    return BlindfitClassifier(**QUICK).fit(X, known, at_random=at_random), y


def test_the_estimate_and_the_classes_rest_on_the_random_rows(measured):
    model, y = measured
    right = model.oof_predictions_[:80].argmax(axis=1) == y[:80]
    assert model.summary_.is_measured and not model.summary_.is_corrected
    assert model.estimate_.value == pytest.approx(right.mean())
    assert model.per_class_.recall[1] == pytest.approx(right[y[:80] == 1].mean())
    assert "the 80 rows that were drawn at random" in model.summary_.findings()[0]
    on_all = np.nanmean(np.abs(model.oof_predictions_[:, 1] - y).round())
    assert 1 - on_all < model.estimate_.low


def test_sets_and_rules_rest_on_them_too_and_survive_saving(measured, tmp_path):
    measured[0].save(tmp_path / "m.blindfit")
    model, (X, y) = blindfit.load(tmp_path / "m.blindfit"), table(seed=1)
    sets = model.predict_set(X, 0.95)
    assert sets[np.arange(len(y)), y.astype(int)].mean() > 0.92 and sets.sum(axis=1).mean() < 1.3
    rule = model.decide(recall=0.85, confidence=0.9)
    assert rule.decision_.is_measured and rule.predict(X[y == 1]).mean() >= 0.85
    with pytest.raises(InputError, match=r"Only the 80 rows that were drawn at random.*--check"):
        model.decide(recall=0.99, confidence=0.9)


@pytest.mark.parametrize("at_random", [None, "few", False])
def test_without_a_sample_it_is_a_guess_and_nothing_is_promised(at_random, tmp_path):
    X, y = table()
    known, few = labelled(y, hardest(X), 5)
    model = BlindfitClassifier(**QUICK).fit(X, known, at_random=few if at_random else at_random)
    assert not model.summary_.is_measured
    assert model.summary_.findings()[0].startswith("A guess at the accuracy")
    with pytest.raises(InputError, match=r"Label about \d+ rows drawn at random.*--check -n \d+"):
        model.decide(recall=0.9, confidence=0.9)
    assert not model.decide(recall=0.9).decision_.is_measured
    blindfit.write_report(model, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "A guess at the accuracy" in page and "Expected accuracy" not in page


def test_labels_found_by_searching_promise_nothing():
    X, y = table(share=0.03)
    known, _ = labelled(y, np.argsort(-X[:, 0])[:70], 100)
    with pytest.raises(InputError, match="no random sample"):
        BlindfitClassifier(**QUICK).fit(X, known).decide(recall=0.9, confidence=0.9)


def test_true_says_that_all_labels_are_random():
    X, y = table()
    known, _ = labelled(y, hardest(X), 0)
    assert BlindfitClassifier(**QUICK).fit(X, known, at_random=True).summary_.is_measured


def test_a_few_random_rows_do_not_hide_what_was_learned():
    X, y = table(share=0.2)
    known, at_random = labelled(y, np.arange(1000, 1200), 10)
    assert BlindfitClassifier(**QUICK).fit(X, known, at_random=at_random).summary_.learned


def test_a_sample_that_lacks_a_class_says_so():
    X, y = table(share=0.01, seed=2)
    y[:30] = 0
    known, at_random = labelled(y, np.argsort(-X[:, 0])[:60], 30)
    model = BlindfitClassifier(**QUICK).fit(X, known, at_random=at_random)
    assert any("None of the 30 rows drawn at random is 1" in n for n in model.summary_.notices)
    assert np.isnan(model.per_class_.recall[1]) and model.predict_set(X)[:, 1].all()


def test_a_numbers_estimate_and_intervals_rest_on_the_random_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 2))
    y = X[:, 0] + rng.normal(size=4000) * (0.1 + (np.arange(4000) % 2000 > 1800) * 5.0)
    known, at_random = labelled(y[:2000], np.arange(1801, 1900), 60)
    model = BlindfitRegressor(**QUICK).fit(X[:2000], known, at_random=at_random)
    errors = model.oof_predictions_[:60] - y[:60]
    assert model.estimate_.value == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert np.ptp(model.predict_interval(X[2000:3000], 0.8), axis=1).mean() < 4


def test_each_of_several_targets_has_its_own_sample():
    X, y = table(600)
    first, at_random = labelled(y, hardest(X, 60), 50)
    Y = pd.DataFrame({"a": first, "b": 1 - first})
    masks = pd.DataFrame({"b": np.zeros(600, bool), "a": at_random})
    model = BlindfitClassifier(**QUICK).fit(X, Y, at_random=masks)
    assert [own.summary_.is_measured for own in model.targets_.values()] == [True, False]
    both = model.fit(X, Y, at_random=at_random).targets_.values()
    assert all(own.summary_.is_measured for own in both)


@pytest.mark.parametrize("mask", [[True] * 5, ["yes"] * 40, [0.5] * 40, [None] * 40])
def test_a_bad_mask_is_refused(mask):
    with pytest.raises(InputError, match="at_random"):
        BlindfitClassifier(**QUICK).fit(*table(40), at_random=mask)


def test_a_rare_class_is_in_its_sets_by_default():
    (X, y), (new, truth) = table(1500, 0.03, gap=1.5), table(20_000, 0.03, gap=1.5, seed=1)
    model = BlindfitClassifier(**QUICK).fit(X, y)
    assert model.predict_set(new[truth == 1])[:, 1].mean() > 0.85
    assert model.predict_set(new[truth == 1], by_class=False)[:, 1].mean() < 0.5


def test_tuned_settings_do_not_enter_the_estimate():
    class Peeking(Nets):
        """As if tuning had found settings that fit these very labels."""

        def train(self, data, run, resume=None):
            trained = super().train(data, run, resume)
            return type(trained)(trained.members, data.targets().clip(0.01, 0.99), trained.state)

    X, y = table(80, gap=0)
    tuned = Candidate("tuned", "standard", Peeking(hidden=(4,), max_steps=5), is_tuned=True)
    model = BlindfitClassifier(candidates=[tuned], preset="fast", random_state=0).fit(X, y)
    assert model.leaderboard_.score[0] == 1 and model.estimate_.low < 0.5
    assert any("were tuned on labels" in notice for notice in model.summary_.notices)


def test_the_summary_says_which_rows_were_scored():
    model = BlindfitClassifier(cv=TimeSeriesSplit(3), **QUICK).fit(*table(60))
    assert "45 of the 60 labelled rows, each predicted from earlier" in model.summary_.validation


def test_the_positive_class_is_the_rarer_among_the_random_rows():
    X, y = table(share=0.1)
    known, at_random = labelled(y, np.argsort(-X[:, 0])[:150], 60)
    assert BlindfitClassifier(**QUICK).fit(X, known, at_random=at_random).positive_ == 1
    both = pd.DataFrame({"a": known + 2, "b": 3 - known})
    models = BlindfitClassifier(**QUICK).fit(X, both, at_random=at_random).targets_
    assert [model.positive_ for model in models.values()] == [3, 2]
