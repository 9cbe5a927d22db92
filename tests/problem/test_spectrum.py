import numpy as np
import pandas as pd
import pytest

from blindfit.problem.dataset import prepare
from blindfit.problem.spectrum import is_spectrum

NOISE = np.random.default_rng(0).normal(size=(100, 200))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (NOISE.cumsum(axis=1), True),
        (pd.DataFrame(NOISE, columns=range(1100, 1500, 2)), True),
        (NOISE, False),
        (pd.DataFrame(NOISE), False),
    ],
)
def test_a_spectrum_is_smooth_or_named_by_its_wavelengths(table, expected):
    dataset = prepare(table, NOISE[:, 0], task="regression")
    assert is_spectrum(dataset.schema, dataset.X) is expected
