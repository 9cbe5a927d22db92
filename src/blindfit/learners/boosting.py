"""Gradient-boosted trees, by LightGBM."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Rescale
from blindfit.inference.composite import Mean, chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Softmax
from blindfit.inference.trees import Tree, Trees, join_trees
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.problem.stand_ins import round_between
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.threads import thread_count

# The rest of a fold's time goes on binning its rows and on running its trees.
_BOOSTING_SHARE = 0.7


@dataclass(frozen=True)
class _State:
    rounds: int
    stages: tuple[tuple[Trees, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Boosting:
    """LightGBM with a fixed number of rounds, so that no held-out label decides when to stop.

    `leaves=None` grows the trees with the number of rows. `random_splits` draws each threshold
    at random, which smooths the fit on few rows.
    """

    rounds: int = 300
    learning_rate: float = 0.04
    leaves: int | None = None
    min_leaf_rows: int = 3
    column_share: float = 0.5
    row_share: float = 0.8
    l2: float = 1.0
    random_splits: bool = False

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        if resume is not None and resume.state is None:
            return resume
        state = resume.state if resume else _State(0, ((),) * len(data.folds))
        goal = min(self.rounds, math.ceil(run.budget * self.rounds))
        if resume is not None and goal <= state.rounds:
            return resume
        run.deadline.require(len(data.folds) * data.X.size)  # Each fold sorts its cells into bins.
        members, stages = [], []
        for fold, earlier in enumerate(state.stages):
            X, targets, weights = data.fold_rows(fold)
            start = np.average(targets, axis=0, weights=weights)
            if data.n_classes:
                start = np.log(np.maximum(start, 1e-4))
            scores = start + sum((trees.apply(X) for trees in earlier), np.zeros(targets.shape))
            # The folds share what time is left, so that all of them get about as far.
            deadline = run.deadline.part(_BOOSTING_SHARE / (len(data.folds) - fold))
            seed = run.seed + 1000 * state.rounds + fold
            run.deadline.check()
            stage = self._boost(X, targets, weights, scores, goal - state.rounds, seed, deadline)
            stages.append((*earlier, stage if run.store_rows else _with_round_splits(stage, X)))
            members.append(_member(stages[-1], start, data, fold))
        next_state = _State(goal, tuple(stages)) if goal < self.rounds else None
        return Trained.from_members(members, data, next_state)

    def _boost(
        self,
        X: Array,
        targets: Array,
        weights: Array,
        scores: Array,
        rounds: int,
        seed: int,
        deadline: Deadline,
    ) -> Trees:
        import lightgbm

        n_outputs = targets.shape[1]
        options = self._options(len(X), n_outputs) | {"seed": seed % 2**31}
        label = targets.argmax(axis=1) if n_outputs > 1 else targets[:, 0]
        start = scores[:, 1] - scores[:, 0] if n_outputs == 2 else scores.ravel(order="F")
        rows = lightgbm.Dataset(X, label, weight=weights, init_score=start, params=options)
        booster = lightgbm.Booster(options, rows)
        for _ in range(rounds):
            booster.update()
            if deadline.passed:
                break
        return lower_booster(booster, n_outputs)

    def _options(self, n_rows: int, n_outputs: int) -> dict[str, Any]:
        return {
            "objective": {1: "regression", 2: "binary"}.get(n_outputs, "multiclass"),
            "num_class": n_outputs if n_outputs > 2 else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves or int(np.clip(n_rows**0.5 / 2, 4, 48)),
            "min_data_in_leaf": min(self.min_leaf_rows, max(1, n_rows // 8)),
            "min_data_in_bin": 1,
            "max_bin": 63 if n_rows < 2000 else 255,
            "feature_fraction_bynode": self.column_share,
            "bagging_fraction": self.row_share if n_rows >= 10 else 1.0,
            "bagging_freq": 1,
            "lambda_l2": self.l2,
            "extra_trees": self.random_splits,
            "feature_pre_filter": False,
            "use_missing": False,
            "num_threads": thread_count(),
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }


def lower_booster(booster: Any, n_outputs: int) -> Trees:
    """A booster's raw scores. With two classes the first score is 0, so softmax is the sigmoid."""
    text = booster.model_to_string().partition("end of trees")[0]
    trees = []
    for index, block in enumerate(text.split("\nTree=")[1:]):
        fields = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
        feature, threshold, left, right, values = (
            np.array(fields[name].split(), float)
            for name in ("split_feature", "threshold", "left_child", "right_child", "leaf_value")
        )
        offset = 1 if n_outputs == 2 else index % n_outputs
        trees.append(Tree(feature, threshold, left, right, values[:, None], offset))
    return join_trees(trees, n_outputs)


def _with_round_splits(trees: Trees, X: Array) -> Trees:
    """The same splits of `X`, each at a round number in its gap between two values.

    LightGBM splits midway, and from several folds' midpoints the values could be worked out.
    """
    thresholds = trees.threshold.copy()
    for column in np.unique(trees.feature):
        values, own = np.unique(X[:, column]).astype(float), trees.feature == column
        above = np.searchsorted(values, thresholds[own], side="right").clip(1, len(values) - 1)
        low, high = values[above - 1], values[above]
        rounded = round_between(low, high).astype(thresholds.dtype)
        thresholds[own] = np.where((low <= rounded) & (rounded < high), rounded, thresholds[own])
    return replace(trees, threshold=thresholds)


def _member(stages: tuple[Trees, ...], start: Array, data: TrainingData, fold: int) -> Operation:
    return chain(
        Mean(stages, np.ones(len(stages))),
        Rescale(-start, np.ones(len(start))),
        Softmax() if data.n_classes else data.target_units(fold),
    )
