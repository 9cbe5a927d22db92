"""A fitted model scored on labelled rows, alone or beside another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.model.base import TableModel
from blindfit.model.class_table import ClassTable
from blindfit.model.deciding import measured
from blindfit.model.decision import Decision
from blindfit.model.rates import ScoredRows
from blindfit.problem.classes import Classes
from blindfit.problem.estimate import Estimate, Gain
from blindfit.problem.metrics import Metric
from blindfit.problem.rows import row_keys
from blindfit.problem.scorer import Scorer
from blindfit.problem.target import Target


@dataclass(frozen=True)
class Answers:
    """What a model says of some rows.

    Attributes:
        outputs: Probabilities, or a column of targets.
        decisions: For classes, 1 for the predicted one and 0 for the others; else `outputs`.
        n_seen: How many of the rows equal a labelled training row.
    """

    outputs: Array
    decisions: Array
    n_seen: int

    READINGS = (lambda p: p.outputs, lambda p: row_keys(p.rows))

    @classmethod
    def of(cls, model: TableModel, X: Any) -> Self:
        return cls.from_readings(model, *model._derive(X, *cls.READINGS))

    @classmethod
    def from_readings(cls, model: TableModel, outputs: Array, keys: Array) -> Self:
        fitted = model._fitted()
        decisions = model._target.matrix(fitted.decide(outputs)) if fitted.n_classes else outputs
        if fitted.row_keys is None or fitted.rows_agree_by_chance:
            return cls(outputs, decisions, 0)
        return cls(outputs, decisions, int(fitted.recognises(keys).sum()))

    def placed(self, positions: Array, width: int) -> Self:
        """With the classes at `positions`, among `width` of them."""
        outputs, decisions = np.zeros((2, len(self.outputs), width))
        outputs[:, positions], decisions[:, positions] = self.outputs, self.decisions
        return replace(self, outputs=outputs, decisions=decisions)

    def suiting(self, metric: Metric) -> Array:
        return self.decisions if metric.uses_decisions else self.outputs


class Evaluation:
    """`y` holds targets, or positions in `classes_`; a class new to the model comes after those."""

    def __init__(
        self,
        model: TableModel,
        X: Any,
        y: Array,
        weights: Array,
        groups: Array | None,
        positive: Any = None,
    ) -> None:
        self._model, self._labels = model, (y, weights, groups)
        target = model._target if positive is None else model._target.with_positive(positive)
        self.target: Target = target
        if isinstance(target, Classes):
            self.target = target.with_unknown(int(y.max()) + 1)
        self.answers = self.answers_of(model, X)

    def answers_of(self, model: TableModel, X: Any, new_classes: Sequence[Any] = ()) -> Answers:
        """Any model's, with its classes in the order of the first's. `X` may be its answers.

        `new_classes` names those of `y` that the first lacks. Classes in neither come last.
        """
        own, other = self._model._target, model._target
        if (own.classes is None) != (other.classes is None):
            raise InputError(
                "The two models predict different things: one a class, and the other a number. "
                "Compare models of the same target."
            )
        positions, spare = list(range(own.n_outputs)), count(self.target.n_outputs)
        if model is not self._model and own.classes is not None and other.classes is not None:
            known = Classes(np.array([*own.classes.tolist(), *new_classes], object))
            positions = []
            for label in other.classes.tolist():
                try:
                    positions.append(known.position(label, "The other model's class"))
                except InputError:
                    positions.append(next(spare))
        answers = X if isinstance(X, Answers) else Answers.of(model, X)
        return answers.placed(np.array(positions), next(spare))

    def metrics(self, wanted: str | None) -> list[Metric]:
        """The one that is wanted; or else the model's own, then the others."""
        if wanted:
            return [self.target.metric(wanted)]
        own = self.target.metric_or_default(self._model.summary_.estimate.metric)
        return [own, *(metric for metric in self.target.metrics() if metric.name != own.name)]

    def estimate(self, metric: Metric) -> tuple[Estimate, float]:
        """The model's score, and that of the best constant."""
        scorer = Scorer(self.target, metric, *self._labels)
        return scorer.estimate(self.answers.suiting(metric)), scorer.score(scorer.best_constant)

    def against(self, rival: Answers, metric: Metric) -> tuple[float, Gain]:
        """The rival's score, and the model's paired lead over it."""
        target, width = self.target, rival.outputs.shape[1]
        ours = self.answers.placed(np.arange(target.n_outputs), width)
        if isinstance(target, Classes) and metric.is_users:  # A scorer is told the classes.
            metric = target.with_unknown(width).metric(metric.name)
        scorer, theirs = Scorer(target, metric, *self._labels), rival.suiting(metric)
        return scorer.score(theirs), scorer.gain(ours.suiting(metric), theirs)

    def class_table(self, new_classes: Sequence[Any]) -> ClassTable | None:
        """`new_classes` names those of `y` that the model lacks."""
        if (classes := self._model._target.classes) is None:
            return None
        labels = [*classes.tolist(), *new_classes]
        predicted = self.answers.decisions.argmax(axis=1)
        return ClassTable.of(self._rows(), predicted, np.array(labels, object))

    def decision(self) -> Decision | None:
        """The model's decision, with the figures that it reaches on these rows."""
        fitted = self._model.fitted_
        if not fitted.rule or not fitted.decision or self.target.n_classes != fitted.n_classes:
            return None
        figures = measured(self._rows(), None, fitted.rule, self._model._target.positive)
        return replace(fitted.decision, **figures)

    def _rows(self) -> ScoredRows:
        y, weights, groups = self._labels
        return ScoredRows.of(y, self.answers.outputs, weights, groups)
