from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import kstest

from blindfit import BlindfitClassifier, suggest
from blindfit.errors import InputError
from blindfit.inference.rows import Affine


@pytest.fixture
def model(classifier, rng):
    X = rng.normal(size=(300, 3))
    return classifier.fit(X, X[:, 0] + X[:, 1] > 0)


def test_suggested_rows_are_near_the_boundary_and_far_from_each_other(model, rng):
    places = np.array([[-2, 2, 0], [0, 0, 0], [2, -2, 0], [2, 2, 0], [-2, -2, 0]])
    place = np.repeat(np.arange(5), [4, 6, 5, 600, 600])
    pool = places[place] + 0.01 * rng.normal(size=(len(place), 3))
    assert sorted(place[model.suggest(pool, 3)]) == [0, 1, 2]


def test_copies_of_one_doubtful_row_are_suggested_once(model, rng):
    pool = np.vstack([np.zeros((500, 3)), rng.normal(size=(100, 3))])
    assert (model.suggest(pool, 10) < 500).sum() <= 1


def test_every_row_can_be_asked_for_but_no_more(model):
    pool = np.zeros((4, 3))
    assert sorted(model.suggest(pool, 4)) == [0, 1, 2, 3]
    with pytest.raises(InputError, match="5 rows were asked for, and there are 4"):
        model.suggest(pool, 5)
    with pytest.raises(InputError, match="1 or more; got 0"):
        model.suggest(pool, 0)


def test_for_a_number_the_rows_are_a_random_sample(regressor, rng):
    X = rng.uniform(size=(2500, 3))
    y = X[:, 1] + X[:, 2] + rng.normal(size=2500) * X[:, 0] ** 2
    model = regressor.fit(X[:500], y[:500])
    for rows in (model.suggest(X, 300), suggest(X, 300, task="regression", random_state=0)):
        assert len(set(rows)) == 300
        assert min(kstest(column, "uniform").pvalue for column in X[rows].T) > 0.01


@pytest.mark.parametrize("options", [None, {}, {"find": True}])
def test_labelled_rows_and_their_copies_are_never_suggested(classifier, regressor, rng, options):
    X = rng.normal(size=(130, 6))
    y = X[:100, 0] + rng.normal(size=100)
    model = regressor.fit(X[:100], y) if options is None else classifier.fit(X[:100], y > 0)
    table = np.vstack([X[:100], X[:100], X[:100] + 0.01 * rng.normal(size=(100, 6)), X[100:]])
    assert sorted(model.suggest(table, 30, **options or {})) == list(range(300, 330))
    assert model.suggest(table, 5, **options or {}).min() >= 300
    with pytest.raises(InputError, match="all but 30 of the 330 are labelled already"):
        model.suggest(table, 31, **options or {})


def test_nor_are_the_few_near_copies_in_a_large_table_or_rows_labelled_since(classifier, rng):
    X = rng.normal(size=(3000, 6))
    model = classifier.fit(X[:40], X[:40].sum(axis=1) > 0)
    X[40:80] = X[:40] + 0.01 * rng.normal(size=(40, 6))
    assert model.suggest(X, 2880, find=True, labelled=np.arange(3000) // 20 == 4).min() == 100
    with pytest.raises(InputError, match="True or False for each of the 3,000 rows"):
        model.suggest(X, 5, labelled=[80, 81])


def test_rows_that_equal_labelled_ones_by_chance_can_be_suggested(classifier, rng):
    X = rng.integers(2, size=(200, 3))
    assert len(set(classifier.fit(X[:100], X[:100].sum(axis=1) > 1).suggest(X[100:], 9))) == 9


@pytest.mark.parametrize("answer", [np.nan, np.inf, -9.0])
def test_a_damaged_model_of_the_errors_still_gives_rows_and_ordered_intervals(
    regressor, rng, answer
):
    X = rng.normal(size=(40, 3))
    model = regressor.fit(X, X.sum(axis=1))
    errors = replace(
        model.fitted_.head.error_model, trees=Affine(np.zeros((5, 1)), np.array([answer]))
    )
    model.fitted_ = model.fitted_.with_head(replace(model.fitted_.head, error_model=errors))
    assert len(set(model.suggest(X + 1, 3))) == 3
    low, high = model.predict_interval(X).T
    assert (low <= high).all()


def clusters(rng, sizes, n_columns=12):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return 3 * rng.normal(size=(len(sizes), n_columns))[y] + rng.normal(size=(len(y), n_columns)), y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_the_first_rows_come_from_every_cluster_however_small(rng, form):
    X, y = clusters(rng, [1200, 500, 200, 40, 20])
    chosen = suggest(form(X), 12, random_state=0)
    assert len(set(chosen)) == 12 and set(y[chosen]) == set(y)
    assert chosen.tolist() == suggest(form(X), 12, random_state=0).tolist()


def test_the_first_rows_of_a_large_sparse_table_come_from_every_topic(rng):
    topic = np.repeat([0, 1, 2], [600, 300, 60])
    words = topic[:, None] * 30 + rng.integers(30, size=(len(topic), 12))
    cells = (np.ones(words.size), (np.arange(len(topic)).repeat(12), words.ravel()))
    X = sparse.csr_array(cells, (len(topic), 3000))
    assert set(topic[suggest(X, 6, random_state=0)]) == {0, 1, 2}


def test_the_first_rows_need_no_clean_numbers_and_may_be_all_rows(rng):
    X = pd.DataFrame({"size": [1e9, np.nan, 1e9, 1e9] * 100, "kind": list("abca") * 100})
    assert sorted(X.kind[suggest(X, 3, random_state=0)]) == list("abc")
    assert sorted(suggest(X, 400)) == list(range(400))
    with pytest.raises(InputError, match="401 rows were asked for, and there are 400"):
        suggest(X, 401)


@pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
def test_a_model_finds_a_small_class_that_has_no_label(rng):
    X, y = clusters(rng, [1000, 1000, 25])
    model = BlindfitClassifier(candidates=["whitened_kernel"], random_state=0)
    model.fit(X[:2000:40], y[:2000:40])
    assert 2 in y[model.suggest(X, 5)]


def test_find_gives_the_likeliest_rows_of_a_class_and_no_copies(model):
    pool = np.array([[-1.0, 0, 0], [0.4, 0, 0], [0.4, 0, 0], [0.1, 0, 0], [-0.2, 0, 0]])
    assert model.suggest(pool, 2, find=True).tolist() == [1, 3]
    assert model.suggest(pool, 2, find=False).tolist() == [0, 4]
