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
from blindfit.problem.stand_ins import local_means

_USUAL_SHARE = 0.97
_LANDMARKS, _POWER = 2500, 10.0


def novelty(teacher: GraphTeacher, data: TrainingData, near: View, store_rows: bool) -> Operation:
    """From encoded rows to a number that is above 1 where no label is near along the graph.

    Held-out labelled rows show how strange a row of a known class can seem. A new row takes the
    strangeness of the landmarks around it.
    """
    by_fold = np.array([teacher.strangeness(data.training_rows(k)) for k in range(len(data.folds))])
    known = by_fold[:, : len(data.y)][data.folds.held_out]
    limit = max(np.quantile(known, _USUAL_SHARE, method="higher"), 1e-9)
    rows = np.r_[near.labelled, near.unlabelled]
    stored = local_means(rows, sample_positions(len(rows), _LANDMARKS), store_rows)
    return chain(
        near.operation,
        Distances((stored @ rows).astype(rows.dtype)),
        Clip(1e-6, 1e30),
        Elementwise("log"),
        Rescale(np.zeros(stored.shape[0]), np.full(stored.shape[0], -_POWER)),
        Softmax(),
        Affine(stored @ by_fold.mean(axis=0)[:, None] / limit, np.zeros(1)),
    )
