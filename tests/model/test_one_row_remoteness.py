import numpy as np

from blindfit.model.familiarity import Familiarity
from blindfit.problem.dataset import prepare


def test_a_row_alone_is_as_remote_as_among_others():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(200, 30)), rng.integers(3, size=200)]
    dataset = prepare(X, X[:, 0], task="regression", categorical_features=[30])
    familiarity, rows = Familiarity.fit(dataset), dataset.X[:5].astype(float)
    rows[1, :20], rows[2, 3], rows[3, 4], rows[4, 30] = np.nan, 500, 1.7e308, np.nan
    with np.errstate(all="ignore"):
        alone = np.concatenate([familiarity.remoteness(row[None]) for row in rows])
        np.testing.assert_allclose(alone, familiarity.remoteness(rows), rtol=1e-9)
    assert (alone > 1).tolist() == [False, True, True, True, False]
