"""One round of one student: nets that go on learning from labels and pseudo-labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.learners.nets import CyclingNets
from blindfit.runtime.deadline import Deadline
from blindfit.search.teaching.graph import propagate
from blindfit.search.teaching.pseudo_labels import pseudo_labels

# Smoothing over a graph drifts, so each round starts partly from the first teacher again.
_FIRST_TEACHER_SHARE = 0.3


@dataclass(frozen=True)
class Classroom:
    """What a student keeps through all rounds. Probabilities are (folds, rows, classes).

    `allowed` is the mask (folds, rows) of the unlabelled rows that each fold may learn from.
    """

    data: TrainingData
    unlabelled: Array
    first_teacher: Array
    allowed: Array
    align: bool
    graph: Any = None


@dataclass(frozen=True)
class Lesson:
    """Cycle `number` of the nets, taught by the `previous` one, or first by the first teacher."""

    nets: CyclingNets
    number: int
    share: float
    power: float
    previous: Trained | None

    def train(self, room: Classroom, run: Run) -> Trained:
        taught = room.first_teacher
        if self.previous is not None:
            taught = fold_predictions(self.previous, room.unlabelled, run.deadline)
        if room.graph is not None:
            taught = taught + _FIRST_TEACHER_SHARE * (room.first_teacher - taught)
            taught = propagate(room.graph, room.data, taught, run.deadline)
        run.deadline.check()
        extra = pseudo_labels(
            room.data,
            room.unlabelled,
            taught,
            room.allowed,
            share=self.share,
            power=self.power,
            align=room.align,
        )
        run = replace(run, budget=sum(self.nets.cycles[: self.number + 1]) / sum(self.nets.cycles))
        trained = self.nets.train(replace(room.data, extra=extra), run, self.previous)
        if trained.state is not None and run.deadline.passed:
            raise TimeoutError  # The round before is better than half of this one.
        return trained


def fold_predictions(trained: Trained, rows: Array, deadline: Deadline) -> Array:
    """Each fold's member on all of `rows`, in their precision: as a rule, the quicker float32."""
    predictions = []
    for member in trained.members:
        deadline.check()
        predictions.append(evaluate(member, rows, precision=rows.dtype, dtype=np.float32))
    return np.stack(predictions)
