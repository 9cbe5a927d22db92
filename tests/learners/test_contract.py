"""What every learner promises, whatever its algorithm."""

import time
from dataclasses import replace

import numpy as np
import pytest

from blindfit.inference.evaluator import evaluate
from blindfit.learners.boosting import Boosting
from blindfit.learners.contract import ExtraRows, Run, TrainingData
from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.learners.linear import Linear
from blindfit.learners.nets import Nets
from blindfit.learners.spectra import PartialLeastSquares
from blindfit.learners.wrappers import Screened, SquareRootTarget
from blindfit.problem.folds import Folds
from blindfit.runtime.deadline import Deadline

NETS = Nets(hidden=(16,), learning_rate=0.05, batch_size=32, epochs=40)
SCHEDULED = [NETS, Boosting(rounds=40, learning_rate=0.2), ExtraTrees(trees=12)]
GENERAL = [*SCHEDULED, Linear(), GaussianProcess(relevance=1.0), Screened(Linear(), keep=2)]
CASES = [(learner, n_classes) for learner in GENERAL for n_classes in (0, 2, 3)]
CASES += [(PartialLeastSquares(), 0), (SquareRootTarget(NETS), 0)]


def named(value):
    return value if isinstance(value, int) else type(value).__name__


def table(n_classes, n_rows=90):
    X = np.random.default_rng(0).normal(size=(n_rows, 4)).astype("f4")
    y = 10 + 2 * X[:, 0].astype(float)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    held_out = np.arange(n_rows) % 3 == np.arange(3)[:, None]
    return TrainingData(X, y, n_classes, np.ones(n_rows), Folds(~held_out, held_out))


def loss(data, trained):
    """The squared error as a share of a constant's."""
    targets = data.targets()
    return np.square(trained.oof - targets).sum() / np.square(targets - targets.mean(0)).sum()


@pytest.mark.parametrize(("learner", "n_classes"), CASES, ids=named)
def test_it_learns_and_its_members_give_its_out_of_fold_predictions(learner, n_classes):
    data = table(n_classes)
    trained = learner.train(data, Run())
    assert loss(data, trained) < 0.6
    assert trained.state is None
    for member, rows in zip(trained.members, data.folds.held_out, strict=True):
        assert member.width(4) == data.n_outputs
        np.testing.assert_array_equal(evaluate(member, data.X[rows]), trained.oof[rows])
    if n_classes:
        np.testing.assert_allclose(trained.oof.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize(("learner", "n_classes"), CASES, ids=named)
def test_the_label_of_a_row_without_weight_changes_nothing(learner, n_classes):
    data = replace(table(n_classes), weights=np.r_[np.zeros(10), np.ones(80)])
    wrong = np.r_[data.y[10:20], data.y[10:]]
    changed = learner.train(replace(data, y=wrong), Run())
    np.testing.assert_array_equal(changed.oof, learner.train(data, Run()).oof)


@pytest.mark.parametrize("learner", GENERAL, ids=named)
def test_heavy_rows_win_where_labels_conflict(learner):
    data = table(2)
    held_out = np.tile(data.folds.held_out, 2)
    both = TrainingData(
        np.tile(data.X, (2, 1)),
        np.r_[data.y, 1 - data.y],
        2,
        np.repeat([1.0, 30.0], 90),
        Folds(~held_out, held_out),
    )
    assert np.mean(learner.train(both, Run()).oof[:90].argmax(axis=1) != data.y) > 0.8


@pytest.mark.parametrize("learner", GENERAL[:5], ids=named)
def test_extra_rows_teach_only_their_own_fold(learner):
    data = table(2)
    rows = np.random.default_rng(1).normal(size=(400, 4)).astype("f4")
    right = np.eye(2)[(rows[:, 0] > 0).astype(int)]
    extra = ExtraRows(rows, np.stack([right, 1 - right, right]), np.ones((3, 400)))
    correct = learner.train(replace(data, extra=extra), Run()).oof.argmax(axis=1) == data.y
    by_fold = [correct[rows].mean() for rows in data.folds.held_out]
    assert min(by_fold[0], by_fold[2]) > 0.8
    assert by_fold[1] < 0.6


@pytest.mark.parametrize("learner", SCHEDULED, ids=named)
def test_training_goes_on_from_a_part_of_the_budget(learner):
    data = table(0)
    part = learner.train(data, Run(budget=0.1))
    whole = learner.train(data, Run(), part)
    assert part.state is not None
    assert whole.state is None
    assert loss(data, whole) < loss(data, part)
    np.testing.assert_array_equal(learner.train(data, Run(), part).oof, whole.oof)


@pytest.mark.parametrize("learner", GENERAL, ids=named)
def test_with_no_time_there_is_no_model(learner):
    with pytest.raises(TimeoutError):
        learner.train(table(2), Run(deadline=Deadline(0)))


@pytest.mark.parametrize("learner", GENERAL, ids=named)
def test_a_class_that_a_fold_has_not_seen_keeps_its_column(learner):
    data = table(2)
    oof = learner.train(replace(data, y=np.r_[1, 2 * data.y[1:]], n_classes=3), Run()).oof
    assert oof.shape == (90, 3)
    assert oof[0, 1] < 0.2
    assert np.mean(oof.argmax(axis=1) == 2 * data.y) > 0.8


@pytest.mark.parametrize("learner", [*SCHEDULED[1:], Screened(Linear())], ids=named)
def test_a_step_that_cannot_end_in_time_is_not_begun(learner, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0.0)  # The deadline itself never passes.
    data = replace(table(2, 3000), X=np.zeros((3000, 500), "f4"))
    with pytest.raises(TimeoutError):
        learner.train(data, Run(deadline=Deadline(0.01)))
