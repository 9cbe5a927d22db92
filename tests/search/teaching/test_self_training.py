import numpy as np
import pytest

from blindfit.learners.contract import TrainingData
from blindfit.problem.folds import Folds
from blindfit.runtime.deadline import Deadline
from blindfit.search.catalogue import CANDIDATES, PRESETS
from blindfit.search.profile import Profile
from blindfit.search.teaching.self_training import (
    SelfTraining,
    is_hopeless,
    neighbour_graph,
    propagate,
)

ROWS = np.random.default_rng(0).normal(size=(140, 2))
HELD_OUT = np.arange(60) % 3 == np.arange(3)[:, None]
FOLDS = Folds(~HELD_OUT, HELD_OUT)


@pytest.mark.parametrize(
    ("weights", "timed", "wanted"),
    [
        ([0.6, 0.4, 0], False, {""}),
        ([0.4, 0.3, 0.3], False, {"", "graph_", "mixup_"}),
        ([0.4, 0.3, 0.3], True, {"", "mixup_"}),
        ([0.3, 0.7, 0], False, {"graph_", "mixup_"}),
    ],
)
def test_sign_blind_nets_are_self_trained_wherever_they_lead(weights, timed, wanted):
    teachers = [CANDIDATES[name] for name in ("mirror_nets", "kernel", "linear")]
    stage = SelfTraining.planned(Profile(1000, 200, 3, timed=timed), PRESETS["balanced"], teachers)
    assert {each.name.removesuffix("student") for each in stage.wanted(teachers, weights)} == wanted


@pytest.mark.parametrize(
    ("before", "error", "stops"), [(1.6, 1.2, False), (1.2, 1.8, True), (1.0, 1.1, False)]
)
def test_a_student_is_stopped_only_when_it_is_behind_and_losing_ground(before, error, stops):
    assert is_hopeless(error, before, teacher_error=1.0) == stops


def test_labels_spread_through_their_cluster():
    side = np.arange(140) % 2
    rows = (ROWS[:, :2] + 20 * side[:, None]).astype("f4")
    data = TrainingData(rows[:60], side[:60], 2, np.ones(60), FOLDS)
    smoothed = propagate(
        neighbour_graph(rows, Deadline()), data, np.full((3, 80, 2), 0.5), Deadline()
    )
    assert (smoothed.argmax(axis=2) == side[60:]).all()
