import itertools

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from blindfit.errors import InputError
from blindfit.model.counting import count_groups, count_rows


def classes(n_rows=600, strength=3.0, offsets=(0.0, 0.0, 0.0), seed=0):
    """Codes, and the probabilities of a model that is too fond of the classes with `offsets`."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n_rows, p=[0.5, 0.35, 0.15])
    scores = strength * np.eye(3)[y] + rng.normal(size=(n_rows, 3)) + offsets
    return y, softmax(2 * scores, axis=1)


def draws(y, n, repeats, among=None):
    """Pairs of the labels that a random sample shows, and its mask."""
    rng = np.random.default_rng(1)
    for _ in range(repeats):
        rows = rng.choice(len(y) if among is None else among, n, replace=False)
        at_random = np.isin(np.arange(len(y)), rows)
        yield np.where(at_random, y, np.nan), at_random


def coverage(counts, truth):
    return np.mean([(c.low - 1e-12 <= truth) & (truth <= c.high + 1e-12) for c in counts])


def width(counts):
    return np.mean([c.high - c.low for c in counts])


def by_hand(y, n, repeats):
    """The mean width of Wilson's intervals."""
    seen = [np.bincount(y[mask], minlength=3) for _, mask in draws(y, n, repeats)]
    ends = [binomtest(k, n).proportion_ci(method="wilson") for k in np.ravel(seen).tolist()]
    return np.mean([high - low for low, high in ends])


def test_a_good_model_narrows_the_interval_and_its_bias_does_not_reach_the_count():
    y, probabilities = classes(offsets=(0, 0, 1.5))
    truth = np.bincount(y) / len(y)
    counts = [count_rows(seen, probabilities, mask) for seen, mask in draws(y, 100, 300)]
    assert (probabilities.mean(axis=0) - truth)[2] > 0.08
    assert np.mean([c.value for c in counts], axis=0) == pytest.approx(truth, abs=0.005)
    assert coverage(counts, truth) >= 0.94
    assert width(counts) < 0.75 * by_hand(y, 100, 20)


@pytest.mark.parametrize("strength", [0, -3])
def test_a_useless_or_perverse_model_costs_nothing(strength):
    y, probabilities = classes(strength=strength)
    counts = [count_rows(seen, probabilities, mask) for seen, mask in draws(y, 30, 300)]
    assert coverage(counts, np.bincount(y) / len(y)) >= 0.93
    assert width(counts) < 1.05 * by_hand(y, 30, 50)


def test_a_rare_class_that_the_model_never_predicts_is_covered():
    y = (np.arange(1000) < 20).astype(int)
    counts = [count_rows(seen, np.eye(2)[0 * y], mask) for seen, mask in draws(y, 30, 300)]
    assert coverage(counts, [0.98, 0.02]) >= 0.95


def test_the_mean_over_every_possible_sample_is_the_tables():
    rng = np.random.default_rng(0)
    y = rng.lognormal(size=14)
    predictions = 5 + y + rng.normal(size=14)
    masks = [np.isin(range(14), rows) for rows in itertools.combinations(range(14), 11)]
    means = [count_rows(np.where(mask, y, np.nan), predictions, mask).value for mask in masks]
    assert np.mean(means) == pytest.approx(y.mean(), abs=0.05 * y.std())


def test_a_skewed_number_is_covered_and_a_model_narrows_its_interval():
    rng = np.random.default_rng(0)
    signal = rng.lognormal(size=2000)
    y = signal + rng.exponential(0.5, 2000)
    good, none = (
        [count_rows(seen, predictions, mask) for seen, mask in draws(y, 50, 300)]
        for predictions in (signal + 3, np.zeros(2000))
    )
    assert min(coverage(good, y.mean()), coverage(none, y.mean())) >= 0.93
    assert width(good) < 0.5 * width(none)


def test_equal_numbers_in_the_sample_do_not_prove_that_all_are_equal():
    counts = count_rows(np.r_[np.zeros(20), [np.nan] * 80], np.zeros(100), np.arange(100) < 20)
    assert (counts.value, counts.low, counts.high) == (0, -np.inf, np.inf)


@pytest.mark.parametrize("drawn_from_the_rest", [False, True])
def test_chosen_labels_do_not_mislead(drawn_from_the_rest):
    y, probabilities = classes(strength=0)
    chosen = (y == 2) | (y == 1) & (np.arange(len(y)) % 2 == 0)
    among = np.flatnonzero(~chosen) if drawn_from_the_rest else None
    counts = [
        count_rows(np.where(chosen, y, seen), probabilities, mask)
        for seen, mask in draws(y, 80, 200, among)
    ]
    assert coverage(counts, np.bincount(y) / len(y)) >= 0.94


def test_groups_are_covered_though_small_or_of_one_class():
    y, probabilities = classes(strength=1.5)
    groups = np.empty(len(y), int)
    groups[np.argsort(y, kind="stable")] = np.repeat(range(5), [10, 40, 100, 200, 250])
    each = [count_groups(seen, probabilities, mask, groups) for seen, mask in draws(y, 90, 150)]
    for group, counts in enumerate(zip(*each, strict=True)):
        own = y[groups == group]
        assert coverage(counts, np.bincount(own, minlength=3) / len(own)) >= 0.93


def test_a_group_without_a_random_row_has_all_that_is_possible():
    y = np.array([0, 1, 0, 1, np.nan, 1, np.nan, np.nan, np.nan])
    at_random, groups = np.arange(9) < 4, (np.arange(9) > 4).astype(int)
    shares = count_groups(y, np.tile([0.8, 0.2], (9, 1)), at_random, groups)[1]
    assert (shares.n_rows, shares.n_random) == (4, 0)
    assert np.allclose([shares.value, shares.low, shares.high], [[0.6, 0.4], [0, 0.25], [0.75, 1]])
    mean = count_groups(y, np.ones(9), at_random, groups)[1]
    assert (mean.value, mean.low, mean.high) == (1, -np.inf, np.inf)


def test_a_table_with_every_row_labelled_is_counted_exactly():
    y, probabilities = classes(50)
    for predictions, truth in [(probabilities, np.bincount(y) / 50), (y[::-1], [y.mean()])]:
        counts = count_rows(y, predictions, np.arange(50) < 10)
        assert np.allclose([counts.value, counts.low, counts.high], [truth] * 3)


def test_the_interval_narrows_as_the_table_runs_out_and_widens_with_the_confidence():
    y, probabilities = classes(2000, strength=0)
    at_random = np.arange(2000) < 100
    rows = np.where(at_random, y, np.nan), probabilities, at_random
    usual = width([count_rows(*rows)])
    assert width([count_rows(*(part[:130] for part in rows))]) < 0.55 * usual
    assert width([count_rows(*rows, 0.8)]) < 0.7 * usual
    with pytest.raises(InputError, match="between 0 and 1"):
        count_rows(*rows, 95)


def test_shares_add_up_and_lie_within_their_intervals():
    rng = np.random.default_rng(0)
    for _ in range(300):
        n_rows, n_classes = rng.integers(1, 30), rng.integers(1, 5)
        y = np.where(
            rng.random(n_rows) < rng.random(), rng.integers(n_classes, size=n_rows), np.nan
        )
        probabilities = rng.dirichlet(np.full(n_classes, 0.2), n_rows)
        with np.errstate(divide="raise", invalid="raise"):
            c = count_rows(y, probabilities, rng.random(n_rows) < 0.7)
        assert c.value.sum() == pytest.approx(1)
        assert (np.diff([0 * c.low, c.low, c.value, c.high, 0 * c.low + 1], axis=0) >= 0).all()


def test_a_sample_of_the_predictions_widens_the_interval_enough():
    y, probabilities = classes(5000, strength=6)
    rng, counts = np.random.default_rng(0), []
    for rows in (rng.permutation(5000)[:300] for _ in range(200)):
        at_random = np.arange(300) < 100
        seen = np.where(at_random, y[rows], np.nan)
        counts.append(count_rows(seen, probabilities[rows], at_random, n_omitted=4700))
    assert counts[0].n_rows == 5000 and coverage(counts, np.bincount(y) / 5000) >= 0.94
