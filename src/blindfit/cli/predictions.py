"""The table that `predict` writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from blindfit.cli.describing import classes_of
from blindfit.cli.several import targets_of
from blindfit.errors import InputError
from blindfit.io.matching import model_batches
from blindfit.io.parquet import ParquetTable
from blindfit.io.table import Table
from blindfit.runtime.cluster import current_client
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers


@dataclass(frozen=True)
class Predictions:
    model: Any
    id_column: str | None
    proba: bool
    coverage: float | None
    unfamiliar: bool
    by_class: bool = False
    positive: str | None = None

    def __post_init__(self) -> None:
        has_classes = any(map(classes_of, self._models))
        if self.proba and not has_classes:
            raise InputError("--proba needs a model of classes. For error bars, give --coverage.")
        if self.by_class and (self.coverage is None or not has_classes):
            raise InputError("--by-class needs a model of classes, and --coverage, such as 0.9.")
        if self.positive is not None and not self.proba:
            raise InputError(
                "--positive chooses the class whose probability --proba writes. Give both."
            )
        for model in self._binary or self._models:
            self._positive(model)

    @property
    def notices(self) -> list[str]:
        named: dict[str, list[str]] = {}
        for model in self._binary if self.proba else ():
            positive = classes_of(model)[self._positive(model)]
            named.setdefault(repr(positive), []).append(repr(_name(model)))
        return [
            f"{', '.join(names)} hold{'s' * (len(names) == 1)} the probability of {positive}."
            for positive, names in named.items()
        ]

    def of(self, table: Table) -> Iterator[pl.DataFrame]:
        start = 0
        for X, ids in model_batches(table, self.model.schema_, self.id_column):
            with table.locating(start):
                columns = [*([] if ids is None else [ids]), *self._columns(X)]
            named: dict[str, pl.Series] = {}
            for column in columns:
                name = column.name
                while name in named:
                    name += "_"
                named[name] = column
            yield pl.DataFrame(named)
            start += X.shape[0]

    def on_cluster(self, table: Table) -> Iterator[pl.DataFrame]:
        """Each worker reads its own parts. A few at a time, so that results do not pile up here."""
        if not isinstance(table, ParquetTable):
            raise InputError(
                f"--scheduler shares out the parts of a Parquet data set, and {table.name} is not "
                "one. Convert it, or leave out --scheduler."
            )
        parts = table.split()
        with Workers(1, Deadline()) as workers:
            shared, step = workers.share(self), 2 * sum(current_client().nthreads().values())
            for start in range(0, len(parts), step):
                yield from workers.map(_whole, [(shared, part) for part in parts[start:][:step]])

    @property
    def _models(self) -> list[Any]:
        """One for each target."""
        return list(self.model.targets_.values()) if targets_of(self.model) else [self.model]

    @property
    def _binary(self) -> list[Any]:
        return [model for model in self._models if len(classes_of(model)) == 2]

    def _positive(self, model: Any) -> int:
        target = model._target
        return int(
            (target if self.positive is None else target.with_positive(self.positive)).positive
        )

    def _columns(self, X: Any) -> Iterator[pl.Series]:
        """They all derive from one pass of the model."""
        readings = list(map(self._readings, self._models))
        if self.unfamiliar:
            readings[-1]["unfamiliar"] = lambda p: p.unfamiliar
        if several := targets_of(self.model):
            found = several.derive(X, [list(own.values()) for own in readings])
        else:
            found = [self.model._derive(X, *readings[0].values())]
        for model, names, values in zip(self._models, readings, found, strict=True):
            yield from self._of_target(model, dict(zip(names, values, strict=True)))

    def _readings(self, model: Any) -> dict[str, Any]:
        classes = classes_of(model)
        readings = {"outputs": lambda p: p.codes if classes and not self.proba else p.outputs}
        if self.coverage is not None and classes:
            readings["sets"] = model._sets(self.coverage, self.by_class)
        elif self.coverage is not None:
            readings["intervals"] = lambda p: p.intervals(self.coverage)
        if classes and model._reviews:
            readings["review"] = lambda p: p.needs_review
        return readings

    def _of_target(self, model: Any, found: dict[str, Any]) -> Iterator[pl.Series]:
        target, classes, outputs = _name(model), classes_of(model), found.pop("outputs")
        if not self.proba or not classes:
            yield pl.Series(target, model.classes_[outputs].tolist() if classes else outputs[:, 0])
        elif len(classes) == 2:
            yield pl.Series(target, outputs[:, self._positive(model)])
        else:
            prefix = "" if model is self.model else f"{target}_"
            yield from map(pl.Series, (f"{prefix}{label}" for label in classes), outputs.T)
        for name, values in found.items():
            if name == "sets":
                members = ("|".join(str(classes[k]) for k in row.nonzero()[0]) for row in values)
                yield pl.Series(f"{target}_set", list(members))
            elif name == "intervals":
                yield from map(pl.Series, (f"{target}_low", f"{target}_high"), values.T)
            else:
                yield pl.Series(name, values)


def _name(model: Any) -> str:
    return model.schema_.roles.target or "prediction"


def _whole(predictions: Predictions, part: Table) -> pl.DataFrame:
    return pl.concat(predictions.of(part))
