"""A fitted model of several targets: one predictor, and a whole model of each target on top."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.evaluator import apply, evaluate
from blindfit.model.base import TableModel
from blindfit.model.classifier import TableClassifier
from blindfit.model.fitted import Fitted, normalised
from blindfit.model.prediction import Prediction
from blindfit.model.regressor import TableRegressor
from blindfit.model.several_storage import StoredTargets, reading_columns
from blindfit.model.several_summary import SeveralSummary
from blindfit.problem.problem import Problem
from blindfit.problem.rows import sample_rows
from blindfit.tables.cells import shown

if TYPE_CHECKING:
    from blindfit.search.several.run import Results

Reading = Callable[[Prediction], Array]
_FEWEST_POOL_ROWS, _MOST_POOL_ROWS = 100, 500


@dataclass(frozen=True)
class _Shared(Prediction):
    """`last` picks this target's outputs from `outputs_of_all`."""

    last: Fitted
    whole: Prediction
    outputs_of_all: Array

    @cached_property
    def outputs(self) -> Array:
        return self.last.outputs(self.outputs_of_all)

    @cached_property
    def remoteness(self) -> Array:
        return self.whole.remoteness


@dataclass(frozen=True, eq=False)
class Targets:
    """`models` holds each target's model by its name. They all run `stored.predictor`."""

    stored: StoredTargets
    models: dict[str, Any]

    @classmethod
    def of(cls, stored: StoredTargets) -> Self:
        models = {
            name: (TableRegressor if each.classes is None else TableClassifier)()._adopt(each)
            for name, each in stored.each().items()
        }
        return cls(stored, models)

    @staticmethod
    def finished(problem: Problem, found: "Results", started: float) -> StoredTargets:
        """The model that a search found. What does not depend on the labels is made once."""
        first = found.results[0]
        with np.errstate(all="ignore"):
            blank = replace(first, predictor=found.predictor, oof=problem.y, embedding=None)
            whole = Fitted.build(problem, blank)
            pool = evaluate(whole.predictor, sample_rows(problem.unlabeled, _MOST_POOL_ROWS))
        parts, widths = [], [own.target.n_outputs for own in found.problems]
        for own, result, last in zip(
            found.problems, found.results, reading_columns(widths), strict=True
        ):
            target, known = own.target, own.labelled[problem.labelled]
            sample = None
            if target.n_classes and len(pool) >= _FEWEST_POOL_ROWS:
                sample = normalised(np.nan_to_num(last.apply(pool), nan=1.0))
                sample = sample[np.argsort(sample[:, 0])]  # The order would tell which rows.
            fitted = replace(
                whole,
                predictor=last,
                embedding=result.embedding,
                n_classes=target.n_classes,
                decision_weights=result.decision_weights,
                labelled=own.labelled,
                y=own.y,
                weights=own.weights,
                oof=normalised(result.oof) if target.n_classes else result.oof,
                positive=target.positive if target.n_classes == 2 else None,
                groups=None if whole.groups is None else whole.groups[known],
                row_keys=None if whole.row_keys is None else whole.row_keys[known],
                pool=sample,
            )
            model = TableClassifier() if target.n_classes else TableRegressor()
            parts.append(model._completed(own, fitted, result.summary, started))
        return StoredTargets("", {}, problem.schema, whole.predictor, tuple(parts))

    @property
    def first(self) -> TableModel:
        return next(iter(self.models.values()))  # type: ignore[no-any-return]

    @cached_property
    def summary(self) -> SeveralSummary:
        labelled = np.any([model.fitted_.labelled for model in self.models.values()], axis=0)
        return SeveralSummary.of(
            {name: model.summary_ for name, model in self.models.items()}, int(labelled.sum())
        )

    def find(self, name: str) -> Any:
        """The model of the target that a user names."""
        if name not in self.models:
            raise InputError(f"The model has no target {shown(name)}. It has {self.listed}.")
        return self.models[name]

    @property
    def listed(self) -> str:
        names = list(self.models)
        return ", ".join(map(shown, names[:5])) + f" and {len(names) - 5:,} more" * (len(names) > 5)

    def derive(self, X: Any, readings: Sequence[Sequence[Reading]]) -> list[list[Array]]:
        """For each target its readings, all from one pass of the predictor over `X`."""
        current: list[Prediction] = []

        def reader(position: int, reading: Reading) -> Reading:
            def read(whole: Prediction) -> Array:
                if not current or current[0].rows is not whole.rows:
                    current[:] = self._predictions(whole)
                return reading(current[position])

            return read

        readers = [reader(k, reading) for k, own in enumerate(readings) for reading in own]
        found = iter(self.first._derive(X, *readers))
        return [[next(found) for _ in own] for own in readings]

    def _predictions(self, whole: Prediction) -> list[Prediction]:
        outputs = apply(self.stored.predictor, whole.rows)
        return [
            _Shared(model.fitted_, whole.rows, part.fitted, whole, outputs)
            for model, part in zip(self.models.values(), self.stored.parts, strict=True)
        ]


def targets_of(model: TableModel) -> Targets | None:
    """None for a model of one target."""
    return vars(model).get("several_")
