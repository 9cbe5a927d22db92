import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import blindfit
from blindfit import BlindfitClassifier, BlindfitWarning, InputError
from blindfit.model.held_out import held_out_outputs

N_ROWS = 600
AT_RANDOM = np.arange(N_ROWS) < 100


@pytest.fixture(scope="module")
def table():
    """Rows, their classes, and the classes of the first 100 rows alone."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 2)), columns=["a", "b"])
    y = pd.Series(np.where(X.a + rng.normal(0, 0.2, N_ROWS) > 0.5, "yes", "no"))
    return X, y, y.where(AT_RANDOM)


def quick():
    return BlindfitClassifier(candidates=["linear"], random_state=0, n_jobs=1)


def width(frame):
    return (frame.high - frame.low).mean()


def holds(frame, y):
    truth = frame["class"].map(y.value_counts(normalize=True)).fillna(0)
    return truth.between(frame.low, frame.high).all()


@pytest.mark.parametrize("model", [None, quick(), LogisticRegression(), LinearSVC()])
def test_shares_hold_the_truth_in_narrower_intervals_than_by_hand(table, model):
    X, y, seen = table
    found = blindfit.count(X, seen, at_random=True, model=model)
    assert list(found) == ["class", "share", "low", "high"]
    assert found["class"].tolist() == ["no", "yes"] and found.share.sum() == pytest.approx(1)
    assert holds(found, y) and width(found) < 0.7 * 0.18
    assert "100 of the 600 rows" in found.attrs["method"]
    assert "Angelopoulos" in found.attrs["method"]
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("model", [None, LinearRegression()])
def test_a_number_has_a_mean(table, model):
    X, amounts = table[0], 10 + table[0].a + table[0].b ** 2 / 10
    found = blindfit.count(X, amounts.where(AT_RANDOM), at_random=AT_RANDOM, model=model)
    assert list(found) == ["mean", "low", "high"]
    assert found.low[0] < amounts.mean() < found.high[0] and width(found) < 0.12


def test_chosen_labels_teach_but_do_not_count(table):
    X, y, _ = table
    seen = y.where(AT_RANDOM | (y == "yes") & (X.b > 0))
    assert holds(blindfit.count(X, seen, at_random=AT_RANDOM, model=LogisticRegression()), y)
    with pytest.warns(BlindfitWarning, match="do not look like a random sample"):
        blindfit.count(X, seen, at_random=True, model=LogisticRegression())


def test_a_fitted_model_that_saw_the_labels_counts_as_a_new_fit_does_in_any_order(table):
    X, _, seen = table
    new, fitted = blindfit.count(X, seen, at_random=True, model=quick()), quick().fit(X, seen)
    again = blindfit.count(X[::-1], seen[::-1], at_random=True, model=fitted)
    pd.testing.assert_frame_equal(new, again, atol=0.015)
    with pytest.raises(InputError, match="distilled"):
        blindfit.count(X, seen, at_random=True, model=fitted.distill(X))


def test_training_rows_and_their_copies_get_out_of_fold_predictions(table):
    X, _, seen = table
    model = quick().fit(X, seen)
    rows = pd.concat([X[::-1], X[:5]])
    outputs = held_out_outputs(model.fitted_, rows, np.r_[AT_RANDOM[::-1], [False] * 5])
    assert np.array_equal(outputs[500:], model.oof_predictions_[np.r_[99:-1:-1, 0:5]])
    assert np.allclose(outputs[:500], model.predict_proba(rows[:500]))


def test_a_model_that_knows_the_labels_by_heart_is_fitted_again(table):
    X = table[0]
    noise = pd.Series(np.random.default_rng(1).choice(["a", "b"], N_ROWS))
    tree = DecisionTreeClassifier(random_state=0).fit(X[AT_RANDOM], noise[AT_RANDOM])
    with pytest.warns(BlindfitWarning, match="fitted again"):
        found = blindfit.count(X, noise.where(AT_RANDOM), at_random=True, model=tree)
    assert holds(found, noise) and width(found) > 0.16


def test_the_classes_are_those_of_the_labels_and_of_the_model(table):
    X, y, _ = table
    codes = (y == "yes").astype(int)
    model = LogisticRegression().fit(X[100:], codes[100:].mask(X.b > 2.2, 7))
    truth = codes.mask(X.b < -1, 3)
    found = blindfit.count(X, truth.where(AT_RANDOM), at_random=True, model=model)
    assert found["class"].tolist() == [0, 1, 3, 7] and holds(found, truth)


def test_groups_come_from_a_column_or_an_array(table):
    X, y, seen = table
    sites = pd.Series(np.where(X.b > 0, "10", "9"), dtype=object).mask(X.b < -1)
    sites[590:] = "11"
    with pytest.warns(BlindfitWarning, match="No random row is in 11"):
        found = blindfit.count(X, seen, at_random=True, by=sites, model=LogisticRegression())
    assert list(found) == ["group", "class", "share", "low", "high"]
    assert found.group.fillna("").unique().tolist() == ["9", "10", "11", ""]
    for site, own in found.groupby(found.group.fillna("")):
        assert holds(own, y[sites.fillna("") == site])
    X = pl.from_pandas(X).with_columns(late=pl.col("b") > 0)
    named, given = (
        blindfit.count(X, seen, at_random=True, by=by, model=quick()) for by in ("late", X["late"])
    )
    pd.testing.assert_frame_equal(named, given)


def test_a_column_that_the_labeller_filled_in_is_refused(table):
    X, _, seen = table
    with pytest.raises(InputError, match="'note' is filled for 100% of the random rows"):
        blindfit.count(X.assign(note=seen), seen, at_random=True)
    without = quick().fit(X, seen)
    assert len(blindfit.count(X.assign(note=seen), seen, at_random=True, model=without)) == 2


def test_repeated_answers_narrow_the_intervals():
    answer = np.random.default_rng(0).integers(20, size=N_ROWS)
    X, y = pd.DataFrame({"answer": [f"a{k}" for k in answer]}), pd.Series(answer % 2)
    found = blindfit.count(X, y.where(AT_RANDOM), at_random=True, model=quick())
    assert holds(found, y) and width(found) < 0.1


def test_a_sparse_table_counts_as_a_dense_one(table):
    X, _, seen = table
    dense, thin = (
        blindfit.count(rows, seen.tolist(), at_random=True, model=LogisticRegression())
        for rows in (X.to_numpy(), sparse.csr_array(X))
    )
    pd.testing.assert_frame_equal(dense, thin, atol=1e-3)


def test_labels_that_cannot_teach_are_counted_as_they_are(table):
    X, y, _ = table
    found = blindfit.count(X, np.where(AT_RANDOM, "no", None), at_random=True)
    assert found.share[0] == 1 and 0.96 < found.low[0] < 0.98
    assert "Angelopoulos" not in found.attrs["method"]
    exact = blindfit.count(X, y, at_random=False)
    assert exact.low.tolist() == exact.high.tolist() == y.value_counts(normalize=True).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at_random": False}, "No labelled row was drawn at random"),
        ({"at_random": ~AT_RANDOM}, "No labelled row was drawn at random"),
        ({"at_random": np.arange(N_ROWS)}, "True or False"),
        ({"at_random": AT_RANDOM[:100]}, "600 rows and 100 values"),
        ({"by": "c"}, "no column 'c'"),
        ({"by": [1, 2]}, "600 rows and 2 values"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"model": "model.blindfit"}, "must be an estimator"),
    ],
)
def test_bad_arguments_are_named(table, options, message):
    with pytest.raises(InputError, match=message):
        blindfit.count(table[0], table[2], **{"at_random": True} | options)
