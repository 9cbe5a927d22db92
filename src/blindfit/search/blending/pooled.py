"""A target's blend, pulled toward the one that suits all of the targets."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.scorer import Scorer
from blindfit.search.blending.blend import Blend, Blender
from blindfit.search.blending.greedy import without_crumbs

_PULLS = (0.75, 0.5, 0.25)
# On n rows, a blend that was chosen on them may look this many parts in n better than it is.
_FLATTERY = 30


class PooledBlender(Blender):
    """One target's few labels choose a noisy blend. It moves as far as they do not object.

    `common` maps a mask of the rows to the candidates' shares for all targets together, chosen
    without any label of the other rows.
    """

    def __init__(
        self, predictions: Sequence[Array], scorer: Scorer, common: Callable[[Array], Array]
    ) -> None:
        super().__init__(predictions, scorer)
        self._each, self._labels, self._common = predictions, scorer, common

    def choose(self, among: Array | None = None, rows: Array | None = None) -> Blend:
        own, scorer = super().choose(among, rows), self._labels
        rows = np.ones(len(scorer.y), bool) if rows is None else rows
        weights, truth = scorer.weights * rows, scorer.target.matrix(scorer.y)
        power = 1 if scorer.metric.name == "mae" else 2

        def error(blend: Blend) -> float:
            return float(weights @ (np.abs(blend.apply(self._each) - truth) ** power).sum(axis=1))

        common = self._common(rows)
        tolerated = error(own) * (1 + _FLATTERY / (np.count_nonzero(weights) or 1))
        for pull in _PULLS:
            blend = replace(own, weights=without_crumbs((1 - pull) * own.weights + pull * common))
            if error(blend) <= tolerated:
                return blend
        return own
