import numpy as np
from scipy import sparse

from blindfit.problem.rows import row_keys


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
