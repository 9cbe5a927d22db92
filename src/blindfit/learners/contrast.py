"""A line that sets the rare class against all other rows, labelled or not."""

from dataclasses import dataclass

import numpy as np

from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Softmax
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.learners.linear import descend

_PENALTY, _WEIGHT_OF_THE_REST = 0.3, 3.0


@dataclass(frozen=True)
class Contrast:
    """Logistic regression with a fixed penalty, in which class `rare` weighs a quarter."""

    rare: int

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        return train_each_fold(lambda fold: self._fit(data, fold, run), data, run, resume)

    def _fit(self, data: TrainingData, fold: int, run: Run) -> Operation:
        X, targets, weights = data.fold_rows(fold)
        is_rare = targets[:, self.rare] > 0.5
        rest = _WEIGHT_OF_THE_REST * max(weights[is_rare].sum(), 1) / weights.sum()
        # Twice, since each of the two logits carries half of the line.
        penalty = 2 * _PENALTY * max(X.var(axis=0).sum(), 1e-9)
        line = descend(X, targets, weights * np.where(is_rare, 1, rest), penalty, run.deadline)
        return chain(line, Softmax())
