import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from blindfit import load
from blindfit.errors import InputError
from blindfit.model.fitted import normalised

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")


@pytest.fixture
def model(shifted_rows, calibrated):
    return calibrated(*shifted_rows(600, 0.2)[:2], 0.2, X_unlabeled=shifted_rows(900, 0.2)[0])


@pytest.mark.parametrize(
    "aim", [{"recall": 0.9}, {"precision": 0.8}, {"share": 0.1}, {"costs": [[0, 5], [1, 0]]}]
)
def test_the_copy_follows_its_rule_as_its_figures_say(model, shifted_rows, aim, tmp_path):
    X, y, _ = shifted_rows(5000, 0.2)
    before = model.predict(X)
    model.decide(**aim).save(tmp_path / "m")
    decided = load(tmp_path / "m")
    assert decided.decision_ == model.decide(**aim).decision_
    flagged, fraud = decided.predict(X) == "fraud", y == "fraud"
    found = {"precision": fraud[flagged], "recall": flagged[fraud], "share": flagged}
    for name, rows in (found | {"accuracy": flagged == fraud}).items():
        said = getattr(decided.decision_, name)
        assert said.metric == name and said.low - 0.02 < rows.mean() < said.high + 0.02
    assert decided.estimate_.value == pytest.approx(decided.decision_.accuracy.value, abs=0.002)
    assert decided.predict_set(X)[np.arange(len(X)), 1 - flagged].all()
    assert (model.predict(X) == before).all() and not hasattr(model, "decision_")


def test_costs_are_by_true_then_predicted_class(model, shifted_rows):
    X, _, p = shifted_rows(500, 0.2)
    named = pd.DataFrame([[0, 1], [5, 0]], index=["ok", "fraud"], columns=["ok", "fraud"])
    for costs in ([[0, 5], [1, 0]], named):
        assert ((model.decide(costs=costs).predict(X) == "fraud") == (p > 1 / 6)).all()


def test_a_share_of_given_rows_is_exact(model, shifted_rows):
    X = shifted_rows(3000, 0.2)[0]
    assert (model.decide(share=0.05, X_unlabeled=X).predict(X) == "fraud").sum() == 150


def test_a_shares_figures_allow_for_held_out_probabilities_being_more_spread_out(model):
    wanted, head = model.decide(share=0.03).decision_, model.fitted_.head
    evidence = replace(head.evidence, oof=normalised(head.evidence.oof**1.4))
    model.fitted_ = model.fitted_.with_head(replace(head, evidence=evidence))
    assert model.decide(share=0.03).decision_ == wanted


def test_a_model_of_version_1_flags_the_class_with_a_plus_sign(classifier, shifted_rows):
    X, y, _ = shifted_rows(200, 0.6)
    model = classifier.fit(X, np.where(y == "fraud", "+", "-"))
    head = model.fitted_.head
    model.fitted_ = model.fitted_.with_head(replace(head, target=replace(head.target, sought=None)))
    assert np.mean(model.decide(recall=0.9).predict(X[y == "fraud"]) == "+") > 0.85


def test_review_and_costs_work_for_three_classes(classifier, rng):
    y = np.arange(4600) % 3
    X = rng.normal(size=(4600, 3)) + 2 * np.eye(3)[y]
    model, X, y = classifier.fit(X[:600], y[:600]), X[600:], y[600:]
    decided = model.decide(accuracy=0.95)
    review, right = decided.needs_review(X), decided.predict(X) == y
    assert right.mean() < 0.9 and right[~review].mean() == pytest.approx(0.95, abs=0.02)
    assert decided.decision_.share.value == pytest.approx(review.mean(), abs=0.05)
    assert not model.decide(accuracy=0.5).needs_review(X).any()
    costs = np.array([[0, 9, 9], [1, 0, 1], [1, 1, 0]])
    paid = costs[y, (cheap := model.decide(costs=costs)).predict(X)].mean()
    assert cheap.decision_.cost.low < paid < cheap.decision_.cost.high
    assert paid < 0.8 * costs[y, model.predict(X)].mean()
    with pytest.raises(InputError, match="recall needs two classes"):
        model.decide(recall=0.9)
    with pytest.raises(InputError, match="no rule for review"):
        cheap.needs_review(X)


def test_what_a_refusal_offers_can_be_had(shifted_rows, calibrated):
    model = calibrated(*shifted_rows(200, 0.3, 1.5)[:2], 0.3, 1.5)
    with pytest.raises(InputError, match="out of reach") as refusal:
        model.decide(precision=0.99)
    most = float(re.search(r"bear out is ([\d.]+),", str(refusal.value))[1])
    assert model.decide(precision=most).decision_.precision.value >= most
    with pytest.raises(InputError, match=r"200 labels: .* would take about [\d,]+\.") as refusal:
        model.decide(precision=most - 0.03, confidence=0.95)
    sure = float(re.search(r"can be had is ([\d.]+) with", str(refusal.value))[1])
    assert model.decide(precision=sure, confidence=0.95).decision_.precision.value > sure > 0.5


@pytest.mark.parametrize(
    ("aim", "message"),
    [
        ({}, "exactly one aim.*got none"),
        ({"recall": 0.9, "share": 0.1}, "got recall and share"),
        ({"recall": 90}, "below 1, such as 0.9; got 90"),
        ({"share": float("nan")}, "share must be above 0"),
        ({"recall": 0.9, "confidence": 0}, "confidence must be above 0"),
        ({"share": 0.1, "confidence": 0.9}, "applies to a floor"),
        ({"costs": [1, 5]}, "2 rows of 2 .* order 'fraud', 'ok'"),
        ({"costs": [[1, 1], [2, 2]]}, "Give mistakes a cost"),
    ],
)
def test_a_bad_aim_is_refused(model, aim, message):
    with pytest.raises(InputError, match=message):
        model.decide(**aim)
