"""Fill in the missing cells of several targets, in each fold from its own training labels."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import Run, TrainingData
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.problem.folds import Folds
from blindfit.problem.several import Several

_LEARNER = GaussianProcess(relevance=0.8)
_MOST_HELPERS, _MOST_ROWS = 5, 400


def filled_outputs(data: TrainingData, target: Several, fold: int, run: Run) -> Array:
    """The outputs of `target` for the fold's training rows, and 0 for the others.

    A missing cell is predicted from the columns, and then again with the targets that are most
    like its own. So a target with few labels borrows from those with many. At the deadline the
    cells keep what they have, which at first is the mean.
    """
    rows = data.training_rows(fold)
    X, y, weights = data.X[rows], data.y[rows], data.weights[rows]
    outputs = target.outputs(y)
    centre, spread = target.scales(outputs, weights)
    outputs, unit = np.where(np.isnan(outputs), centre, outputs), np.where(spread > 0, spread, 1)
    gaps = np.flatnonzero(np.isnan(y).any(axis=0)).tolist()

    def fill(position: int, inputs: Array) -> None:
        known, count = ~np.isnan(y[:, position]), target.parts[position].n_classes
        used = np.random.default_rng(run.seed).permutation(np.flatnonzero(known))[:_MOST_ROWS]
        labels = y[used, position].astype(int if count else float)
        whole = Folds(np.ones((1, len(used)), bool), np.zeros((1, len(used)), bool))
        own = TrainingData(inputs[used], labels, count, weights[used], whole)
        # This model is not kept, so it may hold rows.
        member = _LEARNER.train(own, replace(run, store_rows=True)).members[0]
        predicted = evaluate(member, inputs[~known])
        outputs[~known, target.blocks[position]] = predicted[:, count == 2 :]

    with suppress(TimeoutError):
        for position in gaps:
            fill(position, X)
        standard = (outputs - centre) / unit
        # Scaled so that each helper starts with a third of the say of all the columns.
        size = np.sqrt(X.var(axis=0).sum() / 3)
        for position in gaps:
            helpers = _helpers(standard[~np.isnan(y[:, position])], target.blocks[position])
            fill(position, np.c_[X, size * standard[:, helpers]].astype(np.float32))
    result = np.zeros((len(data.y), target.n_outputs))
    result[rows] = outputs
    return result


def _helpers(standard: Array, block: slice) -> Array:
    """The other outputs that vary most with those in `block`."""
    links = np.square((standard - standard.mean(axis=0)).T @ standard[:, block]).sum(axis=1)
    order = np.argsort(-links, kind="stable")
    others: Array = order[(order < block.start) | (order >= block.stop)]
    return others[:_MOST_HELPERS]
