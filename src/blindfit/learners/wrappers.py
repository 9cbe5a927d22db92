"""Learners that change the columns or the target, and then train another learner."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from blindfit.arrays import Array
from blindfit.inference.columns import Elementwise, Select
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Learner, Run, Trained, TrainingData, train_each_fold
from blindfit.problem.folds import Folds

_SCREENING_ROWS = 2000


@dataclass(frozen=True)
class Screened:
    """`learner` on the `keep` columns that extra trees use most, which notices interactions too."""

    learner: Learner
    keep: int = 12

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        return train_each_fold(lambda fold: self._fit(data, fold, run), data, run, resume)

    def _fit(self, data: TrainingData, fold: int, run: Run) -> Operation:
        X, targets, weights = data.fold_rows(fold)
        rows = np.random.default_rng(run.seed).permutation(len(X))[:_SCREENING_ROWS]
        columns = np.arange(X.shape[1])
        # Among fewer columns the trees meet the interacting ones more often, so narrow twice.
        for count in (4 * self.keep, self.keep):
            if len(columns) > count:
                # The forest cannot be interrupted.
                run.deadline.require(5 * len(rows) * len(columns) * data.n_outputs)
                use = _importance(X[np.ix_(rows, columns)], targets[rows], weights[rows], run.seed)
                columns = np.sort(columns[np.argsort(-use, kind="stable")[:count]])
        alone = Folds(data.folds.train[[fold]], data.folds.held_out[[fold]])
        narrowed = replace(data, X=data.X[:, columns], folds=alone, extra=None)
        member = self.learner.train(narrowed, replace(run, budget=1.0)).members[0]
        return chain(Select(columns), member)


def _importance(X: Array, targets: Array, weights: Array, seed: int) -> Array:
    forest = ExtraTreesRegressor(30, max_features=0.3, min_samples_leaf=3, random_state=seed)
    forest.fit(X, targets if targets.shape[1] > 2 else targets[:, -1], sample_weight=weights)
    return np.asarray(forest.feature_importances_)


@dataclass(frozen=True)
class SquareRootTarget:
    """`learner` on sqrt(y). Unlike a logarithm, this allows zeros and magnifies errors little."""

    learner: Learner

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        if data.n_classes or data.y.min() < 0:
            raise ValueError("it needs a numeric target that is never negative")
        if resume is not None and resume.state is None:
            return resume
        inner = self.learner.train(replace(data, y=np.sqrt(data.y)), run, resume and resume.state)
        members: list[Operation] = [
            chain(member, Elementwise("relu"), Elementwise("square")) for member in inner.members
        ]
        state = None if inner.state is None else inner
        return Trained.from_members(members, data, state, inner.curve)
