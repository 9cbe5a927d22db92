"""Twelve labels of a class among 400: the summary, the sets and the suspect labels."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from blindfit.errors import BlindfitWarning
from blindfit.model.evidence import ScoredRows
from blindfit.model.significance import a_column_differs, errors_above_chance
from blindfit.model.suspects import training_suspects
from blindfit.problem.dataset import prepare

GAP_OF_AUC_08 = 1.19


def test_the_summary_leads_with_the_ranking_beside_chance(shifted_rows, calibrated):
    X, y, p = shifted_rows(400, 0.03)
    model = calibrated(X, y, 0.03)
    first, wanted = model.summary_.findings()[0], average_precision_score(y == "fraud", p)
    assert first.startswith("'fraud' is rare (3% of the rows)")
    assert (
        f"average_precision on new rows: {wanted:.4g}" in first and "Chance scores 0.0300." in first
    )
    assert model.estimate_.metric == "accuracy"


def test_noise_is_nothing_learned_and_a_modest_ranking_is_not(shifted_rows, calibrated):
    def times_learned(gap):
        tables = (shifted_rows(400, 0.03, gap)[:2] for _ in range(30))
        return sum(calibrated(*table, 0.03, GAP_OF_AUC_08).summary_.learned for table in tables)

    assert times_learned(0) <= 3 and times_learned(GAP_OF_AUC_08) >= 28


def test_a_fold_that_rates_every_row_lower_hides_no_ranking():
    fold, y = np.repeat([0, 1], 100), np.isin(np.arange(200), [*range(91, 100), 198, 199])
    p = (np.arange(200) + 1) / 1000
    rows = ScoredRows.of(y.astype(int), np.c_[1 - p, p], np.ones(200), None)
    assert errors_above_chance(rows, 1, 0 * fold) < 2 and errors_above_chance(rows, 1, fold) > 5


def test_replicates_of_a_rare_row_are_no_evidence_that_a_column_differs(shifted_rows):
    X, y, _ = shifted_rows(100, 0.04, gap=0)
    X[y == "fraud", 0] = 0.8
    rows = np.repeat(np.arange(100), 10)
    for groups, differs in ((None, True), (rows, False)):
        dataset = prepare(X[rows], y[rows], task="classification", groups=groups)
        assert a_column_differs(dataset) is differs


def test_sets_by_class_cover_the_rare_one_and_plain_sets_say_that_they_do_not(
    shifted_rows, calibrated
):
    X = shifted_rows(20_000, 0.03)
    fraud, others = X[0][X[1] == "fraud"], X[0][X[1] == "ok"][:600]
    models = [calibrated(*shifted_rows(400, 0.03)[:2], 0.03) for _ in range(20)]
    covered = [model.predict_set(fraud, 0.8, by_class=True)[:, 0].mean() for model in models]
    assert np.mean(covered) == pytest.approx(11 / 13, abs=0.05)
    assert models[0].predict_set(others, 0.8, by_class=True)[:, 0].mean() < 0.5
    with pytest.warns(BlindfitWarning, match=r"'fraud' in \d of its 12 rows"):
        models[0].predict_set(others, 0.9, by_class=False)
    with pytest.warns(BlindfitWarning, match=r"takes 19 .* in every set: 'fraud' \(12\)"):
        assert models[0].predict_set(others, 0.95, by_class=True)[:, 0].all()


def test_a_rare_label_is_suspect_only_where_it_looks_like_the_common_class(
    shifted_rows, calibrated
):
    X, y, _ = shifted_rows(400, 0.03)
    fraud = np.flatnonzero(y == "fraud")
    X[fraud, 0] = [-1.5, *np.linspace(0.8, 2, 11)]
    model = calibrated(X, y, 0.03)
    assert (model.predict_proba(X[fraud])[:, 0] < 0.25).all()
    assert np.intersect1d(training_suspects(model.fitted_.head), fraud).tolist() == [fraud[0]]


def test_the_table_of_classes_agrees_with_scikit_learn(shifted_rows, calibrated):
    X, y, _ = shifted_rows(400, 0.1)
    model = calibrated(X, y, 0.1)
    precision, recall, _, labels = precision_recall_fscore_support(y, model.predict(X))
    table = model.per_class_
    np.testing.assert_allclose(
        table[["precision", "recall", "labels"]].T, [precision, recall, labels]
    )
    assert (table.recall_low < table.recall).all() and (table.recall < table.recall_high).all()
