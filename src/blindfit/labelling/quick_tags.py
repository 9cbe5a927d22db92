"""The quick model of rows that have any number of classes."""

from collections.abc import Sequence

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.estimate import Estimate
from blindfit.findings.tags import macro_average
from blindfit.labelling.quick_model import FEWEST_FOR_ESTIMATE, Learned, QuickModel, affordable
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import ClassTarget
from blindfit.search.decision import f1_threshold
from blindfit.tables.tags import flags_of, joined, other_tags, tags_in

_FAR_OFF, _SUSPECTS = 0.85, 30


class LearnedTags(Learned):
    """`y` and all outputs have a column for each tag, which is learned as a number from 0 to 1."""

    def __init__(self, points: Array, labels: list[tuple[int, str]]) -> None:
        rows, texts = np.array([row for row, _ in labels]), [text for _, text in labels]
        self.names = other_tags(map(tags_in, set(texts)), ())
        y = self.encoded(texts)
        rarest = np.where(y, y.sum(axis=0), np.inf).argmin(axis=1)
        kept = affordable(rarest, len(self.names))
        self.rows, self.y, self._points = rows[kept], y[kept], points
        self.model = QuickModel(points[self.rows], self.y, 0)

    def encoded(self, labels: Sequence[str]) -> Array:
        return flags_of(list(map(tags_in, labels)), self.names)

    def opinions(self, rows: Sequence[int] | Array) -> Array:
        return np.asarray(super().opinions(rows).clip(0, 1))

    def labels_from(self, outputs: Array) -> Array:
        distinct, which = np.unique(self.guessed(outputs), axis=0, return_inverse=True)
        return np.array([joined(np.array(self.names)[own]) for own in distinct], object)[which]

    def guessed(self, outputs: Array) -> Array:
        return outputs >= 0.5

    def doubt(self, outputs: Array) -> Array:
        chances = outputs.clip(0, 1)
        return np.asarray(np.square(2 * np.minimum(chances, 1 - chances)).max(axis=1))

    def score(self, y: Array, outputs: Array) -> Estimate:
        """With thresholds as in a full fit."""
        target, each = ClassTarget(np.arange(2)), []
        for k, truth in enumerate(y.T.astype(int)):
            threshold = f1_threshold(
                self.y[:, k] > 0, self.model.held_out[:, k].clip(0, 1), np.ones(len(self.y))
            )
            scorer = Scorer(target, target.metric("f1"), truth, np.ones(len(y)))
            found = scorer.estimate(target.matrix(outputs[:, k] >= threshold))
            each.append((found, float(truth.mean())))
        return macro_average(each)[0]

    def suspects(self) -> list[tuple[int, str]]:
        """A rare tag is often missed, so that casts no doubt on a row that has it."""
        held_out = self.model.held_out
        misses = (np.abs(self.y - held_out) * (self.y.mean(axis=0) > 0.2) ** self.y).max(axis=1)
        count = np.sum(misses > _FAR_OFF) * (len(self.y) >= FEWEST_FOR_ESTIMATE)
        worst = np.argsort(-misses, kind="stable")[: min(count, _SUSPECTS)]
        return list(zip(self.rows[worst].tolist(), self.labels_from(held_out[worst]), strict=True))
