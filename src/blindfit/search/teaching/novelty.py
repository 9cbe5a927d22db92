"""Tell the rows of a class that nobody labelled, though the pool holds it."""

import numpy as np

from blindfit.inference.columns import Clip, Elementwise, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances, Softmax
from blindfit.learners.contract import TrainingData
from blindfit.learners.graph_teacher import GraphTeacher
from blindfit.problem.representations import View
from blindfit.problem.rows import sample_positions

_USUAL_SHARE = 0.97
_LANDMARKS, _POWER = 2500, 10.0


def novelty(teacher: GraphTeacher, data: TrainingData, near: View) -> Operation:
    """From encoded rows to a number that is above 1 where no label is near along the graph.

    Held-out labelled rows show how strange a row of a known class can seem. A new row takes the
    strangeness of the stored rows around it.
    """
    by_fold = np.array([teacher.strangeness(data.training_rows(k)) for k in range(len(data.folds))])
    known = by_fold[:, : len(data.y)][data.folds.held_out]
    limit = max(np.quantile(known, _USUAL_SHARE, method="higher"), 1e-9)
    rows = np.r_[near.labelled, near.unlabelled]
    kept = sample_positions(len(rows), _LANDMARKS)
    return chain(
        near.operation,
        Distances(rows[kept]),
        Clip(1e-6, 1e30),
        Elementwise("log"),
        Rescale(np.zeros(len(kept)), np.full(len(kept), -_POWER)),
        Softmax(),
        Affine(by_fold.mean(axis=0)[kept, None] / limit, np.zeros(1)),
    )
