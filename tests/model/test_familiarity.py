import numpy as np
import pytest

from blindfit.errors import BlindfitWarning

pytestmark = pytest.mark.filterwarnings("error::blindfit.errors.BlindfitWarning")

MIXING = np.random.default_rng(1).normal(size=(3, 60))


def rows(rng, n):
    return rng.normal(size=(n, 3)) @ MIXING + 0.1 * rng.normal(size=(n, 60))


@pytest.fixture
def model(regressor, rng):
    return regressor.fit(rows(rng, 300), rng.normal(size=300))


def test_ordinary_rows_are_rarely_flagged_and_raise_no_warning(model, rng):
    X = rows(rng, 3000)
    assert model.unfamiliar(X).mean() < 0.01
    assert len(model.predict(X)) == 3000


def test_each_way_of_being_odd_is_flagged(model, rng):
    X = rows(rng, 5)
    X[1] *= 20
    X[2, 7] = 1e6
    X[3] = np.nan
    X[4] = rng.normal(size=60) * 1.5  # Each value is usual, but they do not go together.
    assert model.unfamiliar(X).tolist() == [False, True, True, True, True]


def test_a_shifted_batch_and_one_absurd_row_raise_a_warning(model, rng):
    with pytest.warns(BlindfitWarning, match="50 of 50 rows are unlike.*units"):
        model.predict(rows(rng, 50) + 3)
    with pytest.warns(BlindfitWarning, match="1 of 1 rows"):
        model.predict(np.full((1, 60), 1e6))


def test_shifted_unlabelled_rows_do_not_become_familiar(regressor, rng):
    shifted = rows(rng, 2000) + 3
    model = regressor.fit(rows(rng, 300), rng.normal(size=300), X_unlabeled=shifted)
    assert model.unfamiliar(shifted).all()


def test_the_models_size_does_not_grow_with_the_cells(regressor, rng, tmp_path):
    X = rng.normal(size=(2000, 200))
    regressor.fit(X, X.sum(axis=1)).save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < X.nbytes / 10
