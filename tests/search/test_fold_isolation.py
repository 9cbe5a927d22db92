"""No label that a fold holds out reaches that fold's member, of any candidate or student."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from blindfit import Candidate
from blindfit.inference.evaluator import evaluate
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.runtime.deadline import Deadline
from blindfit.search.blending.blend import Blend, Blender
from blindfit.search.catalogue import CANDIDATES, PRESETS, Preset
from blindfit.search.options import Options
from blindfit.search.plan import TEACHING, make_plans
from blindfit.search.profile import Profile
from blindfit.search.run import carry_out
from blindfit.search.teaching.self_training import SelfTraining
from blindfit.search.teaching.views import ViewTeaching

ROWS = np.random.default_rng(0).normal(size=(140, 45))
ROWS[:, -1] = np.random.default_rng(0).permutation(140)
SIDE = (ROWS[:60, 0] > 0.3).astype(int)
ROWS[:, 1:20] += 3 * np.sign(ROWS[:, :1] - 0.3)
HELD_OUT = np.arange(60) % 3 == np.arange(3)[:, None]
CLASSES, AMOUNTS = np.digitize(ROWS[:60, 0], [-0.5, 0.5]), np.exp(ROWS[:60, 0])
VALIDATIONS = {
    "shuffled": {"cv": [(np.flatnonzero(~h), np.flatnonzero(h)) for h in HELD_OUT]},
    "time column": {"cv": 3, "time_column": -1},
    "time splitter": {"cv": TimeSeriesSplit(3)},
}
USERS = Candidate("own", None, make_pipeline(SelectKBest(k=3), SVC()))
SHORT = Preset(folds=3, effort=0.03, rounds=2, pool=80)


@pytest.fixture(autouse=True)
def short_preset(monkeypatch):
    monkeypatch.setitem(PRESETS, "balanced", SHORT)


class EqualWeights(Blender):
    """A teacher's few weights are chosen on all labels. These tests are about everything else."""

    def choose(self, among=None, rows=None):
        count = len(self._predictions)
        return Blend(self._target, np.full(count, 1 / count), np.ones(count))


def plan_of(y, candidates, validation="shuffled"):
    dataset = prepare(ROWS[:60], y, task=None, X_unlabeled=ROWS[60:])
    problem = build_problem(dataset, seed=0, **VALIDATIONS[validation])
    options = Options(candidates=candidates, cv=VALIDATIONS[validation]["cv"])
    return replace(make_plans(problem, options, problem.target.task)[0], blending=EqualWeights)


def predictions(plan, name, **changes):
    """The held-out predictions of the candidate `name`, for each fold."""
    plan = replace(plan, problem=replace(plan.problem, **changes))
    (result,) = carry_out([plan], 1, Deadline()).results
    (fit,) = [fit for fit in result.candidates if fit.spec.name == name]
    return [fit.trained.oof[rows] for rows in plan.problem.folds.held_out]


def assert_isolated(plan, name, every=1):
    """Change the labels that fold 0 does not train on: in time order, the later ones too."""
    y, rows = plan.problem.y.copy(), np.flatnonzero(~plan.problem.folds.train[0])[::every]
    y[rows] = y.max() - y[rows]
    before, after = predictions(plan, name), predictions(plan, name, y=y)
    np.testing.assert_array_equal(after[0], before[0])
    assert not np.array_equal(after[1], before[1])


CASES = [(name, "shuffled") for name in CANDIDATES if name != "text_views"]  # See test_views.py.
CASES += [(name, "time column") for name in ("linear", "lightgbm", "kernel", "nets")]
CASES += [(USERS, validation) for validation in VALIDATIONS]


@pytest.mark.parametrize(("candidate", "validation"), CASES, ids=lambda c: getattr(c, "name", c))
def test_a_folds_labels_never_reach_a_candidates_predictions_for_it(candidate, validation):
    targets = [AMOUNTS] * (candidate is not USERS) + [CLASSES] * (
        candidate not in ("pls", "filter_ridge", "msc_ridge", "root_kernel")
    )
    for y in targets:
        assert_isolated(plan_of(y, [candidate], validation), getattr(candidate, "name", candidate))


def stages(profile):
    """Every teaching stage of the plan's table, once for each of its students."""
    for kind in (k for k in TEACHING if k is not ViewTeaching):  # See test_views.py.
        stage = kind.planned(profile, SHORT, list(CANDIDATES.values()))
        yield from (replace(stage, students=[student]) for student in stage.students)


def taught_plan(stage, validation="shuffled"):
    """The teachers claim to be sign-blind if the student is, so that it is wanted."""
    plan = plan_of(SIDE, ["linear", "kernel", USERS], validation)
    teachers = [replace(spec, sign_blind=stage.students[0].sign_blind) for spec in plan.candidates]
    if isinstance(stage, SelfTraining):  # After a second round, all labels decide whether it stops.
        stage = replace(stage, students=[replace(stage.students[0], repeats=1)])
    return replace(plan, candidates=teachers, teaching=(stage,))


STAGES = list(stages(Profile(60, 200, 2, smallest_class=1)))
BY_NAME = {stage.students[0].name: stage for stage in STAGES}
STUDENT_CASES = [(stage, "shuffled") for stage in STAGES]
STUDENT_CASES += [(BY_NAME[name], "time column") for name in ("student", "shallow_trees")]
STUDENT_CASES += [
    (s, "shuffled") for s in stages(Profile(1000, 200, 2)) if isinstance(s, SelfTraining)
]


@pytest.mark.parametrize(
    ("stage", "validation"),
    STUDENT_CASES,
    ids=[f"{s.students[0].name}, {v}" for s, v in STUDENT_CASES],
)
def test_a_folds_labels_never_reach_a_students_predictions_for_it(stage, validation):
    # With more of them changed, the teacher would no longer be good enough to teach.
    assert_isolated(taught_plan(stage, validation), stage.students[0].name, every=8)


def test_in_time_order_a_student_learns_only_from_earlier_unlabelled_rows():
    """Representations do see later rows, so neither the teacher nor the student has one."""
    stage = BY_NAME["mixup_student"]
    student = replace(stage.students[0], representation=None, first_share=1.0)
    plan = plan_of(SIDE, [USERS], "time column")
    plan = replace(plan, teaching=(replace(stage, students=[student]),))
    pool, start = plan.problem.pool, ROWS[:60, -1][plan.problem.folds.held_out[0]].min()
    is_later = pool[:, -1:] >= start
    before, later, earlier = (
        predictions(plan, student.name, pool=pool + changed)[0]
        for changed in (0, is_later, ~is_later)
    )
    np.testing.assert_array_equal(later, before)
    assert not np.array_equal(earlier, before)


def test_the_predictor_is_made_of_the_members_that_were_scored():
    X, y = load_digits(return_X_y=True)
    problem = build_problem(prepare(X[:60], y[:60], task=None, X_unlabeled=X[60:]), cv=4, seed=0)
    (plan,) = make_plans(problem, Options(preset="fast"), "classification")
    (result,) = carry_out([plan], 1, Deadline()).results
    board = {row.candidate: row for row in result.summary.leaderboard}
    fits, outputs = [fit for fit in result.candidates if fit.in_blend], []
    assert any(fit.is_student and board[fit.spec.name].weight for fit in fits)
    for fit in fits:
        members = np.array([evaluate(m, fit.view.labelled) for m in fit.trained.members])
        held_out = members[plan.problem.folds.held_out.argmax(axis=0), np.arange(60)]
        assert np.mean(held_out.argmax(axis=1) == y[:60]) == pytest.approx(
            board[fit.spec.name].score
        )
        outputs.append(members.mean(axis=0))
    predicted = evaluate(result.predictor, problem.X)
    np.testing.assert_allclose(predicted, result.blend.apply(outputs), atol=1e-4)
