"""A fitted model scored on labelled rows, alone or beside another."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.classes import ClassScores
from blindfit.findings.decision import Decision
from blindfit.findings.evaluation import RivalScore, Score
from blindfit.model.class_scores import scores_of
from blindfit.model.decision import measured
from blindfit.model.evidence import ScoredRows
from blindfit.model.fitted import Fitted, Head
from blindfit.model.prediction import answer
from blindfit.problem.metrics import Metric
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import ClassTarget


@dataclass(frozen=True)
class Answers:
    """What one head says of some rows: its `outputs`, and the rows' hashes."""

    head: Head
    outputs: Array
    keys: Array

    @classmethod
    def of(cls, fitted: Fitted, X: Any) -> list[Self]:
        """For each head, from one pass over `X`."""
        found = answer(fitted, X, lambda p: p.outputs, lambda p: p.chunk.keys)
        return [cls(head, *own) for head, own in zip(fitted.heads, found, strict=True)]

    def on(self, rows: Array) -> Self:
        return replace(self, outputs=self.outputs[rows], keys=self.keys[rows])

    @property
    def n_seen(self) -> int:
        """How many of the rows equal a labelled training row."""
        known = self.head.evidence
        return 0 if known.rows_agree_by_chance else int(known.recognises(self.keys).sum())

    def as_scored_by(self, metric: Metric, positions: Sequence[int], width: int) -> Array:
        """With the head's classes at `positions`, among `width` of them."""
        placed = np.zeros((len(self.outputs), width))
        placed[:, positions] = self.head.as_scored_by(metric, self.outputs)
        return placed


class Evaluation:
    """`y` holds amounts, or positions among the head's classes and then the `new_classes`."""

    def __init__(
        self,
        answers: Answers,
        y: Array,
        weights: Array,
        groups: Array | None,
        new_classes: Sequence[Any] = (),
        positive: Any = None,
    ) -> None:
        self.answers, self.head, self._labels = answers, answers.head, (y, weights, groups)
        self._classes = [*self.head.classes, *new_classes]
        self._own = list(range(self.head.target.n_outputs))
        target = self.head.target if positive is None else self.head.target.with_positive(positive)
        self.target = (
            target.with_unknown(len(self._classes)) if isinstance(target, ClassTarget) else target
        )

    @property
    def positive(self) -> Any:
        return self._classes[self.target.positive] if len(self._classes) == 2 else None

    def metrics(self, wanted: str | None) -> list[Metric]:
        """The one that is wanted; or else the model's own, then the others."""
        if wanted:
            return [self.target.metric(wanted)]
        own = self.target.metric_or_default(self.head.summary.estimate.metric)
        return [own, *(metric for metric in self.target.metrics() if metric.name != own.name)]

    def score(self, metric: Metric) -> Score:
        scorer = Scorer(self.target, metric, *self._labels)
        found = scorer.estimate(self.answers.as_scored_by(metric, self._own, self.target.n_outputs))
        return Score(**asdict(found), baseline=scorer.score(scorer.best_constant))

    def against(self, rival: Answers, metric: Metric) -> RivalScore:
        target, (positions, width) = self.target, self._positions_of(rival.head)
        if isinstance(target, ClassTarget) and metric.is_users:  # A scorer is told the classes.
            metric = target.with_unknown(width).metric(metric.name)
        ours = self.answers.as_scored_by(metric, self._own, width)
        scorer, theirs = (
            Scorer(target, metric, *self._labels),
            rival.as_scored_by(metric, positions, width),
        )
        return RivalScore(metric.name, scorer.score(theirs), scorer.gain(ours, theirs))

    def class_scores(self) -> ClassScores | None:
        if not self._classes:
            return None
        return scores_of(self._rows(), self.head.decide(self.answers.outputs), self._classes)

    def decision(self) -> Decision | None:
        """The model's decision, with the figures that it reaches on these rows."""
        head = self.head
        if not head.rule or not head.decision or len(self._classes) != len(head.classes):
            return None
        return replace(
            head.decision, **measured(self._rows(), None, head.rule, head.target.positive)
        )

    def _positions_of(self, other: Head) -> tuple[list[int], int]:
        """Where another head's outputs stand, and among how many. Classes new here come last."""
        if bool(self._classes) != bool(other.classes):
            raise InputError(
                "The two models predict different things: one a class, and the other a number. "
                "Compare models of the same target."
            )
        known, positions = ClassTarget(np.array(self._classes, object)), []
        spare = count(self.target.n_outputs)
        for label in other.classes:
            try:
                positions.append(known.position(label, "The other model's class"))
            except InputError:
                positions.append(next(spare))
        return positions or [0], next(spare)

    def _rows(self) -> ScoredRows:
        y, weights, groups = self._labels
        outputs = np.pad(self.answers.outputs, [(0, 0), (0, len(self._classes) - len(self._own))])
        return ScoredRows.of(y, outputs, weights, groups)
