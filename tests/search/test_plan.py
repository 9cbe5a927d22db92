"""What is planned for each kind of problem."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from blindfit import BlindfitClassifier, Candidate, InputError
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.problem.several_reading import prepare_several
from blindfit.runtime.deadline import Deadline
from blindfit.search.blending.blend import Blender
from blindfit.search.blending.stack import Stacker
from blindfit.search.options import Options
from blindfit.search.plan import Estimation, make_plans
from blindfit.search.plan import outline as outline_of
from blindfit.search.run import carry_out

WIDE = np.random.default_rng(0).normal(size=(500, 120))
X, VECTORS = WIDE[:, :5], WIDE / np.linalg.norm(WIDE, axis=1, keepdims=True)
SIDE, RARE = 1 * (X[:200, 0] > 0), 1 * (X[:200, 0] > 1.6)
POOL_MODELS = ["shallow_trees", "mixture"]
RARE_STUDENTS = ["walk", "tree_student", "shape_student"]


def plans_of(rows, y, time_column=None, **options):
    read = prepare_several if np.ndim(y) > 1 else prepare
    task = "regression" if np.asarray(y).dtype.kind == "f" else "classification"
    dataset = read(rows[: len(y)], y, task=task, X_unlabeled=rows[len(y) :])
    problem = build_problem(dataset, cv=3, seed=0, time_column=time_column)
    return make_plans(problem, Options(**options), task)


def students(plan):
    return [student.name for stage in plan.teaching for student in stage.students]


@pytest.mark.parametrize(
    ("rows", "y", "options", "taught", "blending"),
    [
        (X, SIDE, {}, [*POOL_MODELS, "graph_student"], Blender),
        (WIDE, SIDE, {}, [*POOL_MODELS, "student", "graph_student", "mixup_student"], Blender),
        (X, SIDE, {"candidates": ["linear"]}, [], Blender),
        (X, SIDE, {"time_column": 4}, [*POOL_MODELS, "mixup_student"], Blender),
        (X[:230], SIDE, {}, [], Blender),
        (X, X[:200, 0], {}, [], Blender),
        (X, RARE, {}, RARE_STUDENTS, Stacker),
        (X, SIDE[:14], {}, [*POOL_MODELS, "cluster_student"], Blender),
        (VECTORS, SIDE, {}, ["cluster_student"], Blender),
    ],
    ids=["usual", "wide", "named", "timed", "small pool", "number", "rare", "handful", "vectors"],
)
def test_each_regime_has_its_students_and_its_blend(rows, y, options, taught, blending):
    (plan,) = plans_of(rows, y, **options)
    assert (students(plan), plan.blending) == (taught, blending)
    assert plan.estimation is Estimation.HELD_OUT


@pytest.mark.parametrize("y", [RARE, np.c_[RARE, SIDE]], ids=["alone", "beside another"])
def test_a_rare_class_is_compared_by_its_ranking_and_reported_as_asked(y):
    plan = plans_of(X, y)[0]
    assert plan.profile.rare
    assert (plan.problem.metric.name, plan.metric.name) == ("average_precision", "accuracy")


def test_only_the_best_preset_under_a_time_limit_refines():
    settings = [{"preset": "best", "time_limit": 60}, {"preset": "best"}, {"time_limit": 60}]
    assert [plans_of(X, SIDE, **each)[0].refines for each in settings] == [True, False, False]


def test_a_users_candidate_gets_no_trait_from_its_name():
    (spec,) = plans_of(X, SIDE, candidates=Candidate("mirror_nets", None, "linear"))[0].candidates
    assert not spec.waits and not spec.sign_blind and spec.varied is None
    with pytest.raises(InputError, match="Two candidates are called 'graph_student'"):
        plans_of(X, SIDE, candidates=["default", Candidate("graph_student", None, "linear")])


@pytest.mark.parametrize("y", [RARE, pd.DataFrame({"rare": RARE, "side": SIDE})])
def test_the_outline_names_just_what_the_fit_then_runs(y):
    plans = plans_of(X, y, preset="fast")
    outline, results = outline_of(plans), carry_out(plans, 1, Deadline()).results
    json.dumps(asdict(outline))
    for own, result in zip(outline.targets, results, strict=True):
        names = [each["name"] for each in outline.shared + own["candidates"] + own["students"]]
        assert names == [fit.spec.name for fit in result.candidates]
        assert all(f"({name})" in str(outline) for name in names)
    assert "One class is rare." in str(outline)


def test_an_estimator_gives_its_plan_and_stays_unfitted():
    model = BlindfitClassifier(preset="fast", cv=3)
    outline = model.plan(X[:200], RARE, X_unlabeled=X[200:])
    assert [student["name"] for student in outline.targets[0]["students"]] == RARE_STUDENTS
    assert vars(model) == vars(BlindfitClassifier(preset="fast", cv=3))
