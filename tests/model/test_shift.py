import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from blindfit import BlindfitClassifier
from blindfit.findings.notices import kind_of

NAMES, CENTRES = np.array(["billing", "login", "refund"]), 3 * np.eye(3)
LINEAR = {"candidates": ["linear"], "random_state": 0, "n_jobs": 1}


def rows(rng, n, shares=(0.5, 0.3, 0.2), apart=1.0):
    y = rng.choice(3, n, p=shares)
    return apart * CENTRES[y] + rng.normal(size=(n, 3)), NAMES[y]


def said(model, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(X)
    found = (warning.message.args[0] for warning in caught)
    return " ".join(notice for notice in found if kind_of(notice) == "batch_has_shifted")


@pytest.fixture(params=["pool", "labels alone", "chosen labels"])
def model(request, rng):
    (X, y), model = rows(rng, 2000), BlindfitClassifier(**LINEAR)
    if request.param == "labels alone":
        return model.fit(X[:400], y[:400])
    is_chosen = request.param == "chosen labels"
    order = np.argsort(np.ptp(X, axis=1)) if is_chosen else np.arange(2000)
    with warnings.catch_warnings(action="ignore"):
        known = order[:150]
        return model.fit(X[known], y[known], X_unlabeled=X[order[150:]], at_random=not is_chosen)


def test_ordinary_batches_of_any_size_pass(model, rng):
    sizes = [30, 100, 500] * 30 + [100_000]
    assert sum(bool(said(model, rows(rng, size)[0])) for size in sizes) <= 1


def test_another_mix_names_the_class_that_grew(model, rng):
    notice = said(model, rows(rng, 200, shares=(0.2, 0.2, 0.6))[0])
    assert "'refund'" in notice and "confidence" not in notice and "evaluate" in notice


def test_a_fall_in_confidence_is_noticed_but_not_in_a_few_rows(rng):
    model, (X, _) = BlindfitClassifier(**LINEAR).fit(*rows(rng, 400)), rows(rng, 200, apart=0.3)
    assert "confidence" in said(model, X)
    assert not said(model, X[:20])


def test_chosen_labels_alone_say_nothing_of_what_is_usual(rng):
    with warnings.catch_warnings(action="ignore"):
        model = BlindfitClassifier(**LINEAR).fit(*rows(rng, 300, (0, 0.5, 0.5)), at_random=False)
    assert not said(model, rows(rng, 500, (0, 0.9, 0.1))[0])


def test_of_several_targets_the_one_that_moved_is_named(rng):
    X = rng.normal(size=(600, 2))
    y = pd.DataFrame({"first": X[:, 0] > 0, "second": X[:, 1] > 0})
    model = BlindfitClassifier(**LINEAR).fit(X[:300], y[:300])
    assert "'second'" in said(model, X[300:] + np.array([0, 1]))


def test_new_rows_pass_although_the_model_is_surer_of_its_pool(rng):
    (X, y), new = rows(rng, 1000, apart=0.5), rows(rng, 2000, apart=0.5)[0]
    with warnings.catch_warnings(action="ignore"):
        model = BlindfitClassifier(**LINEAR).fit(
            X[:90], y[:90], X_unlabeled=X[90:], at_random=False
        )
    head, usual = model.fitted_.head, model.predict_proba(new)
    likeliest = usual == usual.max(axis=1, keepdims=True)
    for surer, is_said in ((0.08, False), (0.15, True)):
        step = surer / (1 - usual.max(axis=1).mean())
        evidence = replace(head.evidence, pool=usual + step * (likeliest - usual))
        model.fitted_ = model.fitted_.with_head(replace(head, evidence=evidence))
        assert ("confidence" in said(model, new)) == is_said
