"""Classes with a single label, which a fold can learn or score but not both."""

from dataclasses import replace

import numpy as np

from blindfit.problem.problem import Problem


def learning_single_labels(problem: Problem) -> Problem:
    """With such rows in every fold's training. If half of the classes are such, none is scored."""
    if problem.target.classes is None or problem.times is not None:
        return problem
    counted = problem.weights > 0
    counts = np.bincount(problem.y, counted)
    if (groups := problem.groups) is not None:  # Copies of its one label give a class no other.
        group, label = np.unique([groups[counted], problem.y[counted]], axis=1)
        is_shared = np.bincount(label, np.bincount(group)[group] > 1, len(counts)) > 0
        counts = np.where(is_shared, counts, np.bincount(label, minlength=len(counts)))
    if not (is_single := counts == 1).any():
        return problem
    if 2 * is_single.sum() >= np.count_nonzero(counts):
        is_single[:] = True
    return replace(problem, folds=problem.folds.always_training_on(is_single[problem.y]))
