import warnings
from dataclasses import replace

import numpy as np
import pytest

from blindfit import BlindfitClassifier, load
from blindfit.errors import BlindfitWarning, InputError
from blindfit.model.class_shares import counted_shares


@pytest.fixture(params=["by class", "by columns"])
def unfair(request, shifted_rows, calibrated):
    """Labels that are rich in fraud, and a pool with 5% of it."""
    pool = shifted_rows(1000, 0.05)[0]
    if request.param == "by class":
        (X, y, _), share = shifted_rows(800, 0.5), 0.5
    else:
        (X, y, p), share = shifted_rows(6000, 0.05), 0.05
        X, y = (part[(p > 0.1) | (np.arange(6000) < 150)] for part in (X, y))
    with pytest.warns(BlindfitWarning, match="no fair sample.*'fraud'"):
        return calibrated(X, y, share, X_unlabeled=pool, positive="fraud")


@pytest.mark.parametrize("shares", [{"fraud": 0.05}, [0.05, 0.95], "pool"])
def test_the_shares_make_probabilities_and_precision_right(unfair, shares, shifted_rows, tmp_path):
    X, y, p = shifted_rows(20_000, 0.05)
    unfair.with_class_shares(shares).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert np.abs(model.predict_proba(X)[:, 0] - p).mean() < 0.015
    assert model.summary_.baseline == pytest.approx(0.95, abs=0.02)
    assert not any("fair" in notice for notice in model.summary_.notices)
    decided = model.decide(share=0.05)
    flagged = decided.predict(X) == "fraud"
    assert flagged.mean() == pytest.approx(0.05, abs=0.02)
    assert decided.decision_.precision.value == pytest.approx(
        np.mean(y[flagged] == "fraud"), abs=0.13
    )


def test_with_no_pool_the_odds_change_by_the_ratio_of_the_shares(shifted_rows, calibrated):
    model = calibrated(*shifted_rows(100, 0.5)[:2], 0.5)
    X, _, p = shifted_rows(100, 0.05)
    np.testing.assert_allclose(model.with_class_shares({"ok": 0.95}).predict_proba(X)[:, 0], p)
    with pytest.raises(InputError, match="too few unlabelled rows"):
        model.with_class_shares("pool")
    for shares in (0.05, [0.5, 0.4], {"ok": 1.0}, {"ok": "x"}, [0, 1], "pol", {}):
        with pytest.raises(InputError, match="add up to 1"):
            model.with_class_shares(shares)


def test_a_rule_for_balanced_accuracy_stays_where_it_was(shifted_rows, calibrated):
    model = calibrated(*shifted_rows(200, 0.5)[:2], 0.5)
    estimate = replace(model.estimate_, metric="balanced_accuracy")
    head = replace(model.fitted_.head, summary=replace(model.summary_, estimate=estimate))
    model.fitted_ = model.fitted_.with_head(replace(head, decision_weights=np.ones(2)))
    X = shifted_rows(300, 0.5)[0]
    assert (model.with_class_shares({"fraud": 0.05}).predict(X) == model.predict(X)).all()


def test_a_fair_sample_gets_no_notice(shifted_rows, calibrated):
    for share in [0.03, 0.3] * 10:
        pool = shifted_rows(500, share)[0]
        model = calibrated(*shifted_rows(300, share)[:2], share, X_unlabeled=pool)
        assert not any("fair" in notice for notice in model.summary_.notices)


@pytest.fixture
def with_random_rows(shifted_rows):
    """A table with 30% fraud. Of its labels 200 are random, and 300 more were found by class."""
    X, y, _ = shifted_rows(4000, 0.3, gap=1.5)
    at_random = np.arange(4000) < 200
    labelled = at_random | (y == "fraud") & (np.cumsum((y == "fraud") & ~at_random) <= 300)
    model = BlindfitClassifier(candidates=["linear"], random_state=0, n_jobs=1)
    with warnings.catch_warnings(action="ignore", category=BlindfitWarning):
        return model.fit(X, np.where(labelled, y, None), at_random=at_random), X, y


def test_random_rows_count_the_pool_and_keep_the_estimate_true(with_random_rows):
    model, X, y = with_random_rows
    assert model.predict_proba(X)[:, 0].mean() > 0.45
    corrected = model.with_class_shares("pool")
    share = corrected.fitted_.head.class_shares[0]
    assert share.low < 0.3 < share.high < share.low + 0.15
    assert corrected.predict_proba(X)[:, 0].mean() == pytest.approx(share.value, abs=0.05)
    assert corrected.score(X, y) > model.score(X, y)
    assert corrected.estimate_.value == pytest.approx(corrected.score(X, y), abs=0.04)
    assert model.with_class_shares("pool", X_unlabeled=X).fitted_.head.class_shares[0] == share


def test_the_random_rows_do_not_speak_for_another_table(with_random_rows, shifted_rows):
    other = shifted_rows(2000, 0.8, gap=1.5)[0]
    corrected = with_random_rows[0].with_class_shares("pool", X_unlabeled=other)
    assert corrected.fitted_.head.class_shares[0].value == pytest.approx(0.8, abs=0.12)


def test_a_column_made_from_the_labels_does_not_narrow_the_count(shifted_rows, tmp_path):
    X, y, _ = shifted_rows(1000, 0.3, gap=0)
    at_random = np.arange(1000) < 100
    X[:, 1] = np.where(at_random, y == "fraud", np.nan)
    with pytest.warns(BlindfitWarning):
        model = BlindfitClassifier(candidates=["linear"], random_state=0, n_jobs=1)
        model.fit(X, np.where(at_random, y, None), at_random=True).save(tmp_path / "m")
    found = counted_shares(load(tmp_path / "m").fitted_.head).whole
    assert found.value[0] == pytest.approx(np.mean(y[:100] == "fraud"))
    assert found.low[0] < 0.3 < found.high[0] > found.low[0] + 0.15
