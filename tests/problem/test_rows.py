import numpy as np
from scipy import sparse

from blindfit.problem.rows import column_moments, row_keys


def test_a_rows_key_depends_on_its_values_and_not_on_their_form():
    rows = np.array([[0, 1.5, np.nan], [0, 0, 0], [-0.0, 1.5, np.nan], [1.5, 0, np.nan]])
    keys = row_keys(rows)
    assert keys[0] == keys[2]
    assert len(set(keys)) == 3
    for form in (rows.astype("f4"), sparse.csr_array(rows), np.asfortranarray(rows)):
        assert row_keys(form).tolist() == keys.tolist()


def test_rows_of_small_whole_numbers_and_signs_do_not_collide():
    rows = np.stack(np.meshgrid(*[[-2.0, -1, 0, 1, 2]] * 7), axis=-1).reshape(-1, 7)
    assert len(np.unique(row_keys(rows))) == len(rows)


def test_matches_numpy_across_chunks_despite_gaps_and_offsets(monkeypatch):
    monkeypatch.setattr("blindfit.problem.rows._MOMENT_CELLS", 30)
    rows = np.random.default_rng(0).normal(size=(55, 3)) + np.array([0, 1.7e9, np.nan])
    rows[::7, 0] = np.nan
    means, spreads = column_moments(rows)
    np.testing.assert_allclose(means, [*np.nanmean(rows[:, :2], axis=0), 0], rtol=1e-12)
    np.testing.assert_allclose(spreads, [*np.nanstd(rows[:, :2], axis=0), 0], rtol=1e-9)
