"""Extremely randomised trees, by scikit-learn."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from blindfit.arrays import Array
from blindfit.inference.composite import Mean, chain
from blindfit.inference.operation import Operation
from blindfit.inference.trees import Tree, join_trees
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.problem.stand_ins import pooled_columns

# The rest of the time goes on packing the trees and running them.
_GROWING_SHARE = 0.6


@dataclass(frozen=True, kw_only=True)
class ExtraTrees:
    """`trees` for each fold. Each split looks at columns^`column_power` of the columns."""

    trees: int = 60
    column_power: float = 0.7
    min_leaf_rows: int = 1

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        if resume is not None and resume.state is None:
            return resume
        forests = (
            [list(trees) for trees in resume.state] if resume else [[] for _ in data.folds.train]
        )
        n_columns = math.ceil(data.X.shape[1] ** self.column_power)
        # Each fold needs a tree, and a tree cannot be interrupted.
        cells = data.folds.train.sum() * n_columns * (1 + data.n_outputs / 20)
        run.deadline.require(3 * cells)
        folds = [data.fold_rows(fold) for fold in range(len(data.folds))]
        folds = [_padded(*own) if len(own[0]) < 2 * data.n_classes else own for own in folds]
        kind = ExtraTreeClassifier if data.n_classes else ExtraTreeRegressor
        labels = [t.argmax(axis=1) if data.n_classes else t for _, t, _ in folds]
        if not data.n_classes and not run.store_rows:  # A leaf often holds one row's target.
            # On a grid, equal targets have no variance at all, so rounding splits no leaf.
            labels = [np.round(pooled_columns(own) * 2**14) / 2**14 for own in labels]
        random = np.random.RandomState()  # A new one, like the checks, costs as much as a tree.
        growing = run.deadline.part(_GROWING_SHARE)
        for index in range(len(forests[0]), min(self.trees, math.ceil(run.budget * self.trees))):
            for fold, (X, _, weights) in enumerate(folds):
                if (growing if forests[fold] else run.deadline).passed:
                    break
                random.seed((run.seed + index * len(folds) + fold) % 2**32)
                # Larger leaves on large tables bound the size of the model.
                leaf_rows = max(self.min_leaf_rows, len(X) // 4000)
                tree = kind(max_features=n_columns, min_samples_leaf=leaf_rows, random_state=random)
                with config_context(skip_parameter_validation=True):
                    tree.fit(X, labels[fold], sample_weight=weights, check_input=False)
                forests[fold].append(lower_tree(tree, data.n_outputs))
            if growing.passed:
                break
        if not all(forests):
            raise TimeoutError
        members = [_member(trees, data, fold) for fold, trees in enumerate(forests)]
        return Trained.from_members(
            members, data, forests if len(forests[0]) < self.trees else None
        )


def _padded(X: Array, targets: Array, weights: Array) -> tuple[Array, Array, Array]:
    """With a weightless copy of each row, which changes no tree.

    Under two rows a class, scikit-learn warns for every tree that the labels may be amounts.
    """
    return np.r_[X, X], np.r_[targets, targets], np.r_[weights, 0 * weights]


def lower_tree(estimator: Any, n_outputs: int) -> Tree:
    nodes = estimator.tree_
    split = nodes.children_left >= 0
    number = np.where(split, np.cumsum(split) - 1, -np.cumsum(~split))
    values = np.zeros((np.count_nonzero(~split), n_outputs))
    # A fold may lack a rare class.
    outputs = getattr(estimator, "classes_", slice(None))
    values[:, outputs] = nodes.value[~split].reshape(len(values), -1)
    return Tree(
        nodes.feature[split],
        nodes.threshold[split],
        number[nodes.children_left[split]],
        number[nodes.children_right[split]],
        values,
    )


def _member(trees: list[Tree], data: TrainingData, fold: int) -> Operation:
    average = Mean((join_trees(trees, data.n_outputs),), np.array([1 / len(trees)]))
    return average if data.n_classes else chain(average, data.target_units(fold))
