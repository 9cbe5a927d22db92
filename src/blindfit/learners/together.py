"""A learner of numbers, fitted to several targets at once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Clip, Elementwise, Rescale, Select
from blindfit.inference.composite import Join, Mean, chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import Learner, Run, Trained, TrainingData
from blindfit.problem.several import Several


@dataclass(frozen=True, kw_only=True)
class JointData(TrainingData):
    """Rows with several targets, which a learner sees as one number with many outputs.

    Attributes:
        filled: (folds, rows, outputs): each fold's training labels, with the missing cells filled
            in from those labels alone. It is 0 in the other rows.
        rooted: A mask (folds, outputs) of those of which `filled` holds the square root.
    """

    target: Several
    filled: Array
    rooted: Array | None = None

    @property
    def n_outputs(self) -> int:
        return self.target.n_outputs

    def targets(self) -> Array:
        return self.filled

    def target_scale(self, fold: int) -> tuple[Array, Array]:  # type: ignore[override]
        return self.target.scales(self.filled[fold], self.weights * self.folds.train[fold])

    def fold_rows(self, fold: int) -> tuple[Array, Array, Array]:
        rows, (centre, spread) = self.training_rows(fold), self.target_scale(fold)
        targets = (self.filled[fold, rows] - centre) / np.where(spread > 0, spread, 1)
        return self.X[rows], targets, self.weights[rows] / self.weights[rows].mean()

    def target_units(self, fold: int) -> Operation:
        centre, spread = self.target_scale(fold)
        units = Affine(np.diag(spread), centre)
        if self.rooted is None:
            return units
        squares = Join((chain(), chain(Elementwise("relu"), Elementwise("square"))))
        chosen = np.arange(self.n_outputs) + self.n_outputs * self.rooted[fold]
        return chain(units, squares, Select(chosen))

    def with_roots(self) -> Self:
        """With the square root of each number that is never negative in the fold's labels."""
        rooted = ~(self.folds.train @ (self.target.outputs(self.y) < 0))
        for part, block in zip(self.target.parts, self.target.blocks, strict=True):
            rooted[:, block] &= not part.n_classes
        filled = np.where(rooted[:, None], np.sqrt(self.filled.clip(0)), self.filled)
        return replace(self, filled=filled, rooted=rooted)


@dataclass(frozen=True)
class Together:
    """`learner` with one kernel, one set of splits or one net for all of the targets.

    The members answer in the user's units, and `oof` is in the standard units of `Several`.
    """

    learner: Learner
    on_roots: bool = False

    @property
    def takes(self) -> str:
        return getattr(self.learner, "takes", "dense")

    def train(self, data: JointData, run: Run, resume: Trained | None = None) -> Trained:
        if resume is not None and resume.state is None:
            return resume
        trained = self.learner.train(data.with_roots() if self.on_roots else data, run, resume)
        return replace(trained, oof=data.target.standardised(trained.oof, data.y))


def answer(target: Several, position: int, start: int = 0) -> Operation:
    """From the outputs of a `Together`, at column `start`, to one target's prediction.

    The 0/1 outputs of classes overshoot. A soft floor at 0 keeps their order, unlike clipping.
    """
    block, count = target.blocks[position], target.parts[position].n_classes
    own = Select(start + np.arange(block.start, block.stop))
    if not count:
        return own
    both = [Affine(np.array([[-1.0, 1.0]]), np.array([1.0, 0.0]))] * (count == 2)
    lifted = Rescale(np.full(count, -((0.2 / count) ** 2)), np.ones(count))
    size = chain(Elementwise("square"), lifted, Elementwise("sqrt"))
    floored = Mean((chain(), size), np.full(2, 0.5))
    return chain(own, *both, Clip(-100.0, 100.0), floored, Elementwise("log"), Softmax())
