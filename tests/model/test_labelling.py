from dataclasses import replace

import numpy as np
import pytest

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


def test_a_regressor_asks_where_its_errors_are_large(regressor, rng):
    X = rng.uniform(size=(1500, 3))
    y = X[:, 1] + X[:, 2] + rng.normal(size=1500) * X[:, 0] ** 2
    chosen = regressor.fit(X[:500], y[:500]).suggest(X[500:], 20)
    assert len(set(chosen)) == 20
    assert X[500:][chosen, 0].mean() > 0.75


@pytest.mark.parametrize("answer", [np.nan, np.inf, -9.0])
def test_a_damaged_model_of_the_errors_still_gives_rows_and_ordered_intervals(
    regressor, rng, answer
):
    X = rng.normal(size=(40, 3))
    model = regressor.fit(X, X.sum(axis=1))
    errors = replace(model.fitted_.error_model, trees=Affine(np.zeros((5, 1)), np.array([answer])))
    model.fitted_ = replace(model.fitted_, error_model=errors)
    assert len(set(model.suggest(X, 3))) == 3
    low, high = model.predict_interval(X).T
    assert (low <= high).all()
