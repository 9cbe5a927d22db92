import numpy as np
import pytest

from blindfit.errors import BlindfitWarning, InputError
from blindfit.model.error_bars import threshold


def overlapping_classes(rng, n):
    y = rng.integers(3, size=n)
    return 1.5 * np.eye(3)[y] + rng.normal(size=(n, 3)), y


def uneven_noise(rng, n):
    X = rng.uniform(0, 1, size=(n, 4))
    return X, X[:, 1] + X[:, 2] + rng.normal(size=n) * (0.05 + X[:, 0])


def inside(intervals, y):
    return (intervals[:, 0] <= y) & (y <= intervals[:, 1])


@pytest.mark.parametrize(
    ("n", "coverage", "rank"),
    [(9, 0.9, 9), (19, 0.9, 18), (20, 0.9, 19), (99, 0.07, 7), (9, np.float32(0.8), 8)],
)
def test_the_rank_allows_for_the_new_row(n, coverage, rank):
    assert threshold(np.arange(1.0, n + 1), coverage) == rank


def test_too_few_labels_for_the_coverage_says_how_many_are_needed():
    with pytest.raises(
        InputError, match=r"at least 99 labelled rows.*on 50\. Ask for at most 0\.98"
    ):
        threshold(np.arange(50.0), 0.99)


@pytest.mark.parametrize("coverage", [0, 1, 90, "0.9", np.nan])
def test_a_coverage_that_is_no_share_is_refused(coverage):
    with pytest.raises(InputError, match="between 0 and 1"):
        threshold(np.arange(50.0), coverage)


def test_sets_cover_hold_the_prediction_and_shrink_to_one_when_sure(classifier, rng):
    model = classifier.fit(*overlapping_classes(rng, 1000))
    X, y = overlapping_classes(rng, 5000)
    sets = model.predict_set(X)
    assert 0.88 < sets[np.arange(len(y)), y].mean() < 0.92
    assert sets[np.arange(len(y)), model.predict(X)].all()
    assert model.predict_set(X, 0.01).sum(axis=1).tolist() == [1] * len(y)
    assert model.predict_set([[4, 0, 0], [0.5, 0.5, 0.5]]).sum(axis=1).tolist() == [1, 3]


def test_intervals_cover_and_are_wider_where_the_noise_is(regressor, rng):
    model = regressor.fit(*uneven_noise(rng, 600))
    X, y = uneven_noise(rng, 5000)
    intervals = model.predict_interval(X)
    widths = np.ptp(intervals, axis=1)
    assert 0.88 < inside(intervals, y).mean() < 0.93
    assert widths[X[:, 0] > 0.8].mean() > 2 * widths[X[:, 0] < 0.2].mean()
    with pytest.warns(BlindfitWarning):
        assert np.ptp(model.predict_interval([[0.5, 99, 0.5, 0.5]])) > widths.max()


@pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
def test_coverage_holds_with_twenty_labels(classifier, rng):
    X, y = overlapping_classes(rng, 500)
    covered = []
    for _ in range(60):
        model = classifier.fit(*overlapping_classes(rng, 20))
        covered.append((model.predict_set(X) & (model.classes_ == y[:, None])).any(axis=1).mean())
    assert np.mean(covered) > 0.89


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-9)])
def test_intervals_follow_the_targets_units(regressor, rng, shift, scale):
    X, y = uneven_noise(rng, 100)
    plain = np.ptp(regressor.fit(X, y).predict_interval(X), axis=1)
    moved = np.ptp(regressor.fit(X, y * scale + shift).predict_interval(X), axis=1)
    assert np.median(moved / scale / plain) == pytest.approx(1, abs=0.1)


def test_a_constant_target_gets_an_interval_of_no_width(regressor, rng):
    X = rng.normal(size=(30, 2))
    np.testing.assert_allclose(regressor.fit(X, np.full(30, 7.0)).predict_interval(X), 7)


def test_rows_of_weight_zero_do_not_widen_the_intervals(regressor, rng):
    X, y = uneven_noise(rng, 200)
    y[100:] += 1000
    model = regressor.fit(X, y, sample_weight=np.arange(200) < 100)
    assert np.ptp(model.predict_interval(X), axis=1).max() < 10
