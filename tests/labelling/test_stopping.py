import numpy as np
import pytest
from scipy.stats import hypergeom

from blindfit.errors import InputError
from blindfit.labelling.stopping import assured_recall, may_stop, most_missed


def published_rule(read, n_unread, recall, confidence):
    """The paper's test, on every run of the latest rows."""
    lengths, held = np.arange(1, len(read) + 1), np.cumsum(read[::-1])
    too_many = np.floor(read.sum() / recall) + 1 - (read.sum() - held)
    if too_many[0] - held[0] > n_unread:
        return True
    return hypergeom.cdf(held, n_unread + lengths, too_many, lengths).min() < 1 - confidence


def test_it_stops_when_the_published_rule_does():
    rng, answers = np.random.default_rng(0), []
    for _ in range(150):
        n_read, n_unread = rng.integers(1, 400), rng.integers(0, 200)
        read = rng.random(n_read) < np.exp(-np.arange(n_read) / rng.uniform(5, 100))
        recall, confidence = rng.choice([0.8, 0.95, 1]), rng.choice([0.8, 0.95])
        answers.append(may_stop(read, n_unread, recall=recall, confidence=confidence))
        assert answers[-1] == published_rule(read, n_unread, recall, confidence)
    assert 30 < sum(answers) < 120


def test_the_bound_on_a_case_worked_by_hand():
    # Half of 200 rows miss all of 4 positives with chance 0.061, and all of 5 with 0.030.
    read = [True] * 16 + [False] * 100
    assert most_missed(read, 100) == 4
    assert assured_recall(read, 100) == 16 / 20
    assert assured_recall(read, 100, found_otherwise=20) == 36 / 40
    assert may_stop(read, 100, recall=0.8)
    assert not may_stop(read, 100, recall=0.81)


def test_before_the_first_row_and_after_the_last():
    assert (most_missed([], 50), assured_recall([], 50)) == (50, 0)
    assert not may_stop([], 50, found_otherwise=3)
    assert not may_stop([False] * 100, 100)
    assert may_stop([False, True], 0, recall=1)
    assert may_stop([], 0)


def test_the_recall_is_met_when_it_first_stops():
    rng, recalls = np.random.default_rng(0), []
    for _ in range(40):
        truth = np.arange(400) < 40
        truth = truth[np.argsort(-rng.normal(1.5 * truth))]
        n = next(n for n in range(20, 401, 20) if may_stop(truth[:n], 400 - n, recall=0.9))
        recalls.append((truth[:n].sum() / 40, n))
    assert np.mean([recall >= 0.9 for recall, _ in recalls]) >= 0.95
    assert np.mean([n for _, n in recalls]) < 340


@pytest.mark.parametrize("option", ["recall", "confidence"])
@pytest.mark.parametrize("value", [0, 95, float("nan")])
def test_a_share_out_of_range_is_refused(option, value):
    with pytest.raises(InputError, match=option):
        may_stop([True], 5, **{option: value})
