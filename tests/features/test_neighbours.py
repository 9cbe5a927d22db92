import numpy as np
import pytest
from scipy.spatial.distance import cdist

from blindfit.features.neighbours import nearest
from blindfit.runtime.deadline import Deadline


@pytest.mark.parametrize(("n_rows", "count"), [(2, 5), (11, 10), (203, 5), (1501, 10)])
@pytest.mark.parametrize("copies", [False, True])
def test_it_finds_the_nearest_others(n_rows, count, copies):
    rows = np.random.default_rng(0).standard_normal((n_rows, 3), np.float32)
    rows = np.sign(rows) if copies else rows
    neighbours, squared = nearest(rows, count, Deadline())
    exact = cdist(rows, rows, "sqeuclidean") + np.diag(np.full(n_rows, np.inf))
    expected = np.sort(exact, axis=1)[:, : min(count, n_rows - 1)]
    np.testing.assert_allclose(squared, expected, atol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(exact, neighbours, 1), expected, atol=1e-4)
    assert (np.diff(np.sort(neighbours, axis=1)) > 0).all()
