"""Rank a rare class by random walks over the neighbour graph of all rows."""

from dataclasses import dataclass

import numpy as np

from blindfit.features.neighbours import links, nearest
from blindfit.inference.columns import Rescale
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Distances, Softmax
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.learners.ranking import as_probabilities
from blindfit.problem.stand_ins import local_means

_LINKS, _SCALE_NEIGHBOUR, _DECAY = 7, 10, 3.0
_STEPS, _SURVIVAL = 60, 0.99
_FLOOR, _SHARPNESS = 0.3, 8.0


@dataclass(frozen=True)
class AbsorbingWalk:
    """Walks start at the labelled rows of class `rare`, and end at those of the other.

    An extra row scores by how often it is visited, and any other row by the extra rows near it.
    """

    rare: int

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        assert data.extra is not None
        pool = data.extra.X
        neighbours, squared = nearest(
            np.concatenate([data.X, pool]), _SCALE_NEIGHBOUR, run.deadline
        )
        graph = links(neighbours[:, :_LINKS], squared[:, :_LINKS], _DECAY)
        degree, reach = graph.sum(axis=1), max(np.median(squared[:, -1]), 1e-12)
        sharpness = Rescale(np.zeros(len(pool)), np.full(len(pool), -_SHARPNESS / reach))
        stored = local_means(pool, np.arange(len(pool)), run.store_rows)
        closeness = chain(Distances((stored @ pool).astype(pool.dtype)), sharpness, Softmax())

        def fit(fold: int) -> Operation:
            rows = data.training_rows(fold)
            is_rare = data.y[rows] == self.rare
            source, passes = np.zeros(len(degree)), np.full(len(degree), _SURVIVAL)
            source[rows[is_rare]], passes[rows[~is_rare]] = data.weights[rows[is_rare]], 0
            visits = source / degree
            for _ in range(_STEPS):
                visits = (source + passes * (graph @ visits)) / degree
            scores = stored @ np.log(visits + _FLOOR * visits.mean() + 1e-300)[len(data.X) :]
            scores -= scores.mean()
            return chain(closeness, as_probabilities(scores, scores, self.rare))

        return train_each_fold(fit, data, run, resume)
