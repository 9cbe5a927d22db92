import numpy as np
import pytest

from blindfit import BlindfitRegressor
from blindfit.problem.metrics import RMSE
from blindfit.report.given import Given
from blindfit.report.importance import importance

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")


def measured(X, y, *, with_labels):
    model = BlindfitRegressor(candidates=["linear"], cv=3, random_state=0).fit(X, y)
    sample = Given.of(model.fitted_, X, y if with_labels else None, None).sample()
    return importance(model.fitted_, RMSE, sample)


@pytest.mark.parametrize("with_labels", [True, False])
def test_the_columns_that_matter_are_found_among_many(with_labels):
    X = np.random.default_rng(0).normal(size=(300, 60))
    found = measured(X, 3 * X[:, 41] + 2 * X[:, 7], with_labels=with_labels)
    first, second, third = np.argsort(-found.values)[:3]
    assert not found.is_spectrum
    assert (found.groups[first], found.groups[second]) == ([41], [7])
    # Shuffling makes the error N(0, 2 * 3^2): that is its RMSE, and 0.8 of that its mean size.
    assert found.values[first] == pytest.approx(18**0.5 * (1 if with_labels else 0.8), rel=0.15)
    assert found.values[third] < 0.1


def test_a_spectrum_is_measured_in_bands_that_peak_at_the_signal():
    rng = np.random.default_rng(0)
    amounts = rng.uniform(size=(100, 5))
    peaks = np.exp(-(((np.arange(200) - np.arange(20, 200, 40)[:, None]) / 12) ** 2))
    X = amounts @ peaks + 0.02 * rng.normal(size=(100, 200))
    found = measured(X, amounts[:, 1], with_labels=True)
    assert found.is_spectrum
    assert abs(found.groups[found.values.argmax()].mean() - 60) < 12
