"""Several targets share their fits, and no held-out cell reaches one that is scored on it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import KFold

from blindfit import BlindfitClassifier, suggest
from blindfit.inference.columns import Select
from blindfit.learners.contract import Trained
from blindfit.problem.problem import build_problem
from blindfit.problem.several_reading import prepare_several
from blindfit.runtime.deadline import Deadline
from blindfit.search.options import Options
from blindfit.search.plan import make_plans
from blindfit.search.run import carry_out
from blindfit.search.traits import CandidateSpec

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
FAST = {"preset": "fast", "random_state": 0, "n_jobs": 1}


def table(n_columns, seed):
    """The columns are always the same, and so are the cells that are missing."""
    X, rng = np.random.default_rng(0).normal(size=(60, n_columns)), np.random.default_rng(seed)
    signal = X[:, :4] + rng.normal(size=(60, 4))
    y = pd.DataFrame({"size": np.exp(signal[:, 0]), "shift": signal[:, 1]})
    y["flag"] = (signal[:, 2] > 0).astype(object)
    y["kind"] = np.array(["a", "b", "c"], object)[np.digitize(signal[:, 3], [-0.5, 0.5])]
    return X, y.mask(np.random.default_rng(0).random(y.shape) < [0.1, 0, 0.2, 0.1])


def plans_of(X, y):
    problem = build_problem(prepare_several(X, y, task="regression"), cv=KFold(3), seed=0)
    return make_plans(problem, Options(preset="fast", cv=KFold(3)), "regression")


def predictions(X, y):
    """For each target and candidate, its predictions for the first fold and for the others."""
    plans, found = plans_of(X, y), {}
    for plan, result in zip(plans, carry_out(plans, 1, Deadline()).results, strict=True):
        first = plan.problem.folds.held_out[0]
        for fit in result.candidates:
            if fit.in_blend:  # Whether a half-trained one is dropped does depend on all labels.
                found[plan.target, fit.spec.name] = fit.oof[first], fit.oof[~first]
    return found


@pytest.mark.parametrize(
    ("n_columns", "expected"),
    [
        (4, {"shared_root_kernel", "ranked_kernel"}),
        (41, {"shared_mixup_nets", "shared_extra_trees"}),
    ],
)
def test_no_held_out_cell_of_any_target_reaches_its_folds_members(n_columns, expected):
    (X, y), (_, other) = table(n_columns, 1), table(n_columns, 2)
    before, after = predictions(X, y), predictions(X, pd.concat([other[:20], y[20:]]))
    finished = before.keys() & after.keys()
    assert expected <= {name for _, name in finished}
    for key in finished:
        np.testing.assert_allclose(after[key][0], before[key][0], 1e-9, 1e-9, err_msg=str(key))
        assert not np.allclose(after[key][1], before[key][1]), key


@dataclass(frozen=True)
class Echo:
    """Learns nothing: its predictions for the four numbers are four of the columns."""

    first: int

    def train(self, data, run, resume=None):
        member = Select(self.first + np.arange(4))
        return Trained.from_members([member] * len(data.folds), data)


def test_no_held_out_cell_of_any_target_chooses_the_blend_that_is_scored_on_it():
    X = np.random.default_rng(0).normal(size=(60, 12))
    y = X[:, :4] + 0.5 * X[:, 4:8]
    specs = [CandidateSpec(None, Echo(first), name=str(first)) for first in (0, 4, 8)]

    def blended(y):
        """Both fits are told the same scales, which serve only to compare the targets."""
        plans = plans_of(X, y)
        problem = replace(plans[0].sharing.problem, target=unscaled)
        sharing = replace(plans[0].sharing, problem=problem, candidates=specs)
        plans = [replace(plan, sharing=sharing, candidates=()) for plan in plans]
        return np.hstack([result.oof for result in carry_out(plans, 1, Deadline()).results])

    unscaled = replace(plans_of(X, y)[0].sharing.problem.target, centre=0, spread=1)
    changed = y.copy()
    changed[:20, 1:] = 3 * X[:20, 9:]
    before, after = blended(y), blended(changed)
    np.testing.assert_array_equal(after[:20], before[:20])
    assert not np.allclose(after[20:, 0], before[20:, 0])  # The other targets do have a say.


@pytest.mark.parametrize("is_complete", [False, True], ids=["same rows", "other has all rows"])
def test_on_chosen_labels_a_target_gets_the_same_estimate_beside_another_as_alone(is_complete):
    X, y = (part[:800] for part in load_digits(return_X_y=True))
    known = np.isin(np.arange(len(y)), suggest(X, 40, random_state=0))
    first = BlindfitClassifier(candidates=["linear"], **FAST).fit(X[known], y[known])
    known[first.suggest(X, 80)] = True
    labels = pd.DataFrame({"digit": y, "odd": y % 2})[known].reindex(range(len(y)))
    labels["odd"] = y % 2 if is_complete else labels.odd
    alone = BlindfitClassifier(**FAST).fit(X, labels.digit).summary_
    beside = BlindfitClassifier(**FAST).fit(X, labels).targets_["digit"].summary_
    assert alone.is_corrected and beside.is_corrected
    assert beside.estimate.value == pytest.approx(alone.estimate.value, abs=0.03)


def test_a_single_positive_gives_no_estimate_beside_another_target_as_alone():
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = pd.DataFrame({"once": np.arange(60) == 0, "half": X[:, 0] > 0})
    targets = BlindfitClassifier(**FAST).fit(X, y).targets_
    assert np.isnan(targets["once"].estimate_.value) and targets["half"].estimate_.value > 0.8
