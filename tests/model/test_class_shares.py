from dataclasses import replace

import numpy as np
import pytest

from blindfit import load
from blindfit.errors import BlindfitWarning, InputError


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
