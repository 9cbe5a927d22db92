"""The fold-isolation rule, for every built-in candidate and student, and what students rest on."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from blindfit import BlindfitClassifier, Candidate, load
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import Folds, TrainingData
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers
from blindfit.search import run
from blindfit.search.blending.blend import Blend
from blindfit.search.catalogue import CANDIDATES, Preset
from blindfit.search.contender import attempt
from blindfit.search.options import Options
from blindfit.search.profile import Profile
from blindfit.search.selection import select_candidates
from blindfit.search.state import Search
from blindfit.search.teaching import handful, rare_class, self_training, student
from blindfit.search.teaching.catalogue import graph_lesson, rare_learners, students
from blindfit.search.teaching.graph import neighbour_graph, propagate
from blindfit.search.teaching.pseudo_labels import pseudo_labels

ROWS = np.random.default_rng(0).normal(size=(140, 45))
ROWS[:, -1] = np.random.default_rng(0).permutation(140)
HELD_OUT = np.arange(60) % 3 == np.arange(3)[:, None]
FOLDS = Folds(~HELD_OUT, HELD_OUT)
CLASSES, AMOUNTS = np.digitize(ROWS[:60, 0], [-0.5, 0.5]), np.exp(ROWS[:60, 0])
VALIDATIONS = {
    "shuffled": {"cv": [(np.flatnonzero(~h), np.flatnonzero(h)) for h in HELD_OUT]},
    "time column": {"cv": 3, "time_column": -1},
    "time splitter": {"cv": TimeSeriesSplit(3)},
}
USERS = Candidate("own", None, make_pipeline(SelectKBest(k=3), SVC()))


def problem_of(y, validation="shuffled"):
    dataset = prepare(ROWS[:60], y, task=None, X_unlabeled=ROWS[60:])
    return build_problem(dataset, seed=0, **VALIDATIONS[validation])


def trained_search(problem, candidates):
    """A search in which `candidates` have had a short training."""
    with Workers(1, Deadline()) as workers:
        search = Search(problem, Profile.of(problem), Preset(3, 0.03, 2, 80), workers)
        select_candidates(search, Options(candidates=candidates))
    for contender in search.contenders:
        contender.view = search.view(contender.candidate, Deadline())
        train, data = contender.candidate.learner.train, search.data(contender.view)
        contender.record(attempt(train, data, search.run_for(""), 1.0), problem)
        assert contender.status == "done"
    return search


def assert_isolated(predict, problem):
    """Change every label that fold 0 does not train on: in time order, all later ones."""
    folds, y = problem.folds, problem.y
    changed = replace(problem, y=np.where(folds.train[0], y, y.max() - y))
    vars(changed)["representations"] = problem.representations
    before, after = predict(problem), predict(changed)
    np.testing.assert_array_equal(after[folds.held_out[0]], before[folds.held_out[0]])
    assert not np.array_equal(after[folds.held_out[1]], before[folds.held_out[1]])


CASES = [(name, "shuffled") for name in CANDIDATES]
CASES += [(name, "time column") for name in ("linear", "lightgbm", "kernel", "nets")]
CASES += [(USERS, validation) for validation in VALIDATIONS]


@pytest.mark.parametrize(("candidate", "validation"), CASES, ids=lambda c: getattr(c, "name", c))
def test_a_folds_labels_never_reach_a_candidates_predictions_for_it(candidate, validation):
    targets = [AMOUNTS] * (candidate is not USERS) + [CLASSES] * (
        candidate not in ("pls", "filter_ridge", "msc_ridge", "root_kernel")
    )
    for y in targets:
        assert_isolated(
            lambda problem: trained_search(problem, [candidate]).contenders[0].trained.oof,
            problem_of(y, validation),
        )


STUDENTS = [
    student
    for rows, leader in [(60, "mirror_nets"), (60, "kernel"), (1000, "kernel")]
    for student in students(Profile(rows, 200, 3), Preset(3, 0.03, 2, 80), {leader: 1})
]
LESSONS = [(student, "shuffled") for student in STUDENTS] + [(STUDENTS[0], "time column")]


@pytest.mark.parametrize(
    ("shares", "timed", "wanted"),
    [
        ({"mirror_nets": 0.6, "kernel": 0.4}, False, {""}),
        ({"student": 0.9, "kernel": 0.1}, False, {""}),
        ({"mirror_nets": 0.4, "kernel": 0.3, "linear": 0.3}, False, {"", "graph_", "mixup_"}),
        ({"mirror_nets": 0.4, "kernel": 0.3, "linear": 0.3}, True, {"", "mixup_"}),
        ({"mirror_nets": 0.3, "kernel": 0.7}, False, {"graph_", "mixup_"}),
    ],
)
def test_sign_blind_nets_are_self_trained_wherever_they_lead(shares, timed, wanted):
    chosen = students(Profile(1000, 200, 3, timed=timed), Preset(5, 1.0, 2, 80), shares)
    assert {student.name.removesuffix("student") for student in chosen} == wanted


def taught_student(problem, student):
    search = trained_search(problem, ["linear", "kernel", USERS])
    blend = Blend(problem.target, np.ones(3) / 3, np.ones(3))
    taught = self_training.first_teacher(search, search.contenders, blend)
    (course,) = self_training._courses(search, [student], taught, True)
    for course.done in range(2):
        course.contender.trained = course.lesson().train(course.room, search.run_for(""))
    return course.contender.trained


@pytest.mark.parametrize(("student", "validation"), LESSONS, ids=lambda c: getattr(c, "name", c))
def test_a_folds_labels_never_reach_a_students_predictions_for_it(student, validation):
    assert_isolated(
        lambda problem: taught_student(problem, student).oof, problem_of(CLASSES, validation)
    )


@pytest.mark.parametrize("name", ["walk", "contrast", "tree_student", "shape_student"])
def test_a_folds_labels_never_reach_a_rare_class_learners_predictions_for_it(name):
    def predict(problem):
        search = trained_search(problem, ["linear"])
        blend = Blend(problem.target, np.ones(1), np.ones(1))
        ranking = self_training.first_teacher(search, search.contenders, blend)[..., 1]
        (learner,) = [each for each in rare_learners(search.table, 1) if each.name == name]
        rare_class._train(search, [learner], 1, ranking if learner.taught else None)
        return search.contenders[-1].trained.oof

    assert_isolated(predict, problem_of((ROWS[:60, 0] > 1).astype(int)))


def test_a_folds_labels_never_reach_the_cluster_students_predictions_for_it():
    def predict(problem):
        search = trained_search(problem, ["linear"])
        search.table, search.self_trains = replace(search.table, handful=True), True
        lesson = replace(
            graph_lesson(search.table, 1), nets=replace(STUDENTS[0].nets, max_steps=10)
        )
        with mock.patch.object(handful, "graph_lesson", return_value=lesson):
            handful.learn_from_the_graph(search)
        return search.contenders[-1].trained.oof

    assert_isolated(predict, problem_of(CLASSES))


def test_in_time_order_a_student_learns_only_from_earlier_unlabelled_rows():
    problem = problem_of(CLASSES, "time column")
    problem = replace(problem, folds=problem.folds.covering())
    with mock.patch("blindfit.learners.nets.Nets.train", autospec=True) as train:
        train.return_value.state = None
        with mock.patch.object(student, "fold_predictions", return_value=np.ones((4, 80, 3)) / 3):
            taught_student(problem, replace(STUDENTS[0], first_share=1.0))
    used = train.call_args.args[1].extra.weights > 0
    starts = [ROWS[:60, -1][held_out].min() for held_out in problem.folds.held_out[:3]]
    assert used.tolist() == (ROWS[60:, -1] < np.array([*starts, np.inf])[:, None]).tolist()


@pytest.mark.parametrize(
    ("errors", "rounds"), [([1.6, 1.2, 0.6], 3), ([1.2, 1.8, 0.6], 2), ([1.0, 1.1, 1.1], 3)]
)
def test_a_student_is_stopped_only_when_it_is_behind_and_losing_ground(errors, rounds):
    course = self_training._Course(STUDENTS[0], mock.Mock(status="training"), None)
    search = mock.Mock(**{"error.side_effect": errors})
    for course.done in (1, 2, 3):
        if not self_training._goes_on(search, course, teacher_error=1.0):
            break
    assert course.done == rounds


def test_the_surest_of_each_class_are_kept_and_aligned_only_when_asked():
    data = TrainingData(ROWS[:60], np.arange(60) // 30, 2, np.ones(60), FOLDS)
    second = np.linspace(0.35, 0.95, 20)
    taught = np.tile(np.c_[1 - second, second], (3, 1, 1))
    for align, kept in ((False, [0, 1, 2, *range(12, 20)]), (True, [*range(6), *range(15, 20)])):
        extra = pseudo_labels(
            data, ROWS[:20], taught, np.ones((3, 20), bool), share=0.5, power=2, align=align
        )
        assert np.flatnonzero(extra.weights[0]).tolist() == kept


def test_labels_spread_through_their_cluster():
    side = np.arange(140) % 2
    rows = (ROWS[:, :2] + 20 * side[:, None]).astype("f4")
    data = TrainingData(rows[:60], side[:60], 2, np.ones(60), FOLDS)
    smoothed = propagate(
        neighbour_graph(rows, Deadline()), data, np.full((3, 80, 2), 0.5), Deadline()
    )
    assert (smoothed.argmax(axis=2) == side[60:]).all()


def test_the_saved_model_is_made_of_the_members_that_were_scored(tmp_path):
    X, y = load_digits(return_X_y=True)
    model = BlindfitClassifier(preset="fast", random_state=0)
    with mock.patch.object(run, "estimate", wraps=run.estimate) as estimate:
        model.fit(X[:60], y[:60], X_unlabeled=X[60:]).save(tmp_path / "m")
    search, board = estimate.call_args.args[0], model.leaderboard_.set_index("candidate")
    contenders = search.in_blend()
    assert any(each.is_student and board.weight[each.candidate.name] for each in contenders)
    outputs = []
    for each in contenders:
        members = np.array([evaluate(m, each.view.labelled) for m in each.trained.members])
        held_out = members[search.problem.folds.held_out.argmax(axis=0), np.arange(60)]
        accuracy = np.mean(held_out.argmax(axis=1) == y[:60])
        assert accuracy == pytest.approx(board.score[each.candidate.name])
        outputs.append(members.mean(axis=0))
    saved = load(tmp_path / "m").predict_proba(X[:60])
    np.testing.assert_allclose(saved, search.blend_of(contenders).apply(outputs), atol=1e-4)
