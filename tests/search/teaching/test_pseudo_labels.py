import numpy as np

from blindfit.learners.contract import TrainingData
from blindfit.problem.folds import Folds
from blindfit.search.teaching.pseudo_labels import class_shares_differ, pseudo_labels

ROWS = np.random.default_rng(0).normal(size=(60, 2))
HELD_OUT = np.arange(60) % 3 == np.arange(3)[:, None]
FOLDS = Folds(~HELD_OUT, HELD_OUT)


def test_other_class_shares_are_noticed():
    def rows(n_first, n_second):
        return np.repeat([[0.9, 0.1], [0.1, 0.9]], [n_first, n_second], axis=0)

    assert class_shares_differ(rows(100, 100), rows(800, 200), np.ones(200))
    assert not class_shares_differ(rows(100, 100), rows(530, 470), np.ones(200))


def test_the_surest_of_each_class_are_kept_and_aligned_only_when_asked():
    data = TrainingData(ROWS, np.arange(60) // 30, 2, np.ones(60), FOLDS)
    second = np.linspace(0.35, 0.95, 20)
    taught = np.tile(np.c_[1 - second, second], (3, 1, 1))
    for align, kept in ((False, [0, 1, 2, *range(12, 20)]), (True, [*range(6), *range(15, 20)])):
        extra = pseudo_labels(
            data, ROWS[:20], taught, np.ones((3, 20), bool), share=0.5, power=2, align=align
        )
        assert np.flatnonzero(extra.weights[0]).tolist() == kept
