"""Several targets share their fits, and no held-out cell reaches one that is scored on it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from blindfit import BlindfitRegressor
from blindfit.learners.contract import Run, TrainingData
from blindfit.problem.problem import build_problem
from blindfit.problem.several_reading import prepare_several
from blindfit.runtime.deadline import Deadline
from blindfit.search.options import Options
from blindfit.search.several import run
from blindfit.search.several.filling import filled_outputs

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")


def table(n_columns, seed):
    """The columns are always the same, and so are the cells that are missing."""
    X, rng = np.random.default_rng(0).normal(size=(60, n_columns)), np.random.default_rng(seed)
    signal = X[:, :4] + rng.normal(size=(60, 4))
    y = pd.DataFrame({"size": np.exp(signal[:, 0]), "shift": signal[:, 1]})
    y["flag"] = (signal[:, 2] > 0).astype(object)
    y["kind"] = np.array(["a", "b", "c"], object)[np.digitize(signal[:, 3], [-0.5, 0.5])]
    return X, y.mask(np.random.default_rng(0).random(y.shape) < [0.1, 0, 0.2, 0.1])


def contenders(X, y, monkeypatch):
    """For each target and candidate, its predictions for the first fold and for the others."""
    dataset, found = prepare_several(X, y, task="regression"), {}

    def estimate(search, *others, original=run.estimate):
        first = search.problem.folds.held_out[0]
        for each in search.contenders:
            found[search.title, each.candidate.name] = each.oof[first], each.oof[~first]
        return original(search, *others)

    with monkeypatch.context() as patch:
        patch.setattr(run, "estimate", estimate)
        patch.setattr("blindfit.search.race._drop_stragglers", lambda search: None)
        problem = build_problem(dataset, cv=KFold(3), seed=0)
        run.run_several(problem, Options(preset="fast", n_jobs=1), "regression", Deadline())
    return found


@pytest.mark.parametrize(
    ("n_columns", "expected"),
    [
        (4, {"shared_root_kernel", "ranked_kernel"}),
        (41, {"shared_step_nets", "shared_extra_trees"}),
    ],
)
def test_no_held_out_cell_of_any_target_reaches_its_folds_members(n_columns, expected, monkeypatch):
    (X, y), (_, other) = table(n_columns, 1), table(n_columns, 2)
    before = contenders(X, y, monkeypatch)
    after = contenders(X, pd.concat([other[:20], y[20:]]), monkeypatch)
    assert before.keys() == after.keys() and expected <= {name for _, name in before}
    for key, (own, others) in before.items():
        np.testing.assert_allclose(after[key][0], own, rtol=1e-9, atol=1e-9, err_msg=str(key))
        assert not np.allclose(after[key][1], others), key


def test_no_held_out_cell_of_any_target_chooses_the_blend_that_is_scored_on_it(monkeypatch):
    X, y = table(4, 1)
    left_out, original = [], run._common_shares

    def watched(joint):
        common = original(joint)
        return lambda rows: left_out.append(~np.frombuffer(rows, bool)) or common(rows)

    monkeypatch.setattr(run, "_common_shares", watched)
    BlindfitRegressor(preset="fast", cv=KFold(3), n_jobs=1, random_state=0).fit(X, y)
    for known in y.notna().to_numpy().T:
        for fold in range(3):
            scored = known & (np.arange(60) // 20 == fold)
            assert any((mask == scored).all() for mask in left_out)


def test_a_target_with_few_labels_borrows_from_one_with_many():
    rng = np.random.default_rng(0)
    X, hidden = rng.normal(size=(150, 3)), rng.normal(size=150)
    truth = 2 * (X[:, 0] + hidden) + 5
    y = np.c_[X[:, 0] + hidden, np.where(np.arange(150) % 5 == 0, truth, np.nan)]
    problem = build_problem(prepare_several(X, y, task="regression"), cv=3, seed=0)
    data, train = TrainingData.of(problem, X.astype("f4")), problem.folds.train[0]
    filled = filled_outputs(data, problem.target, 0, Run())
    assert np.std((filled[:, 1] - truth)[train]) < 0.5  # The columns alone leave 2.
    assert not filled[~train].any()
    late = filled_outputs(data, problem.target, 0, replace(Run(), deadline=Deadline(0)))
    assert late[train & np.isnan(y[:, 1]), 1] == pytest.approx(np.nanmean(y[train, 1]))
