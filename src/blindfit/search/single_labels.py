"""Classes with a single label, which a fold can learn or score but not both."""

from dataclasses import replace

import numpy as np

from blindfit.problem.problem import Problem


def learning_single_labels(problem: Problem) -> Problem:
    """With such rows in every fold's training. If half of the classes are such, none is scored."""
    if problem.target.classes is None or problem.times is not None:
        return problem
    counts = np.bincount(problem.y, problem.weights > 0)
    if not (is_single := counts == 1).any():
        return problem
    if 2 * is_single.sum() >= np.count_nonzero(counts):
        is_single[:] = True
    return replace(problem, folds=problem.folds.always_training_on(is_single[problem.y]))
