"""The table that `predict` writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from blindfit.cli.describing import classes_of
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
        if self.proba and not self._classes:
            raise InputError("--proba needs a model of classes. For error bars, give --coverage.")
        if self.by_class and (self.coverage is None or not self._classes):
            raise InputError("--by-class needs a model of classes, and --coverage, such as 0.9.")
        if self.positive is not None and self.proba:
            self.model._target.with_positive(self.positive)
        elif self.positive is not None:
            raise InputError(
                "--positive chooses the class whose probability --proba writes. Give both."
            )

    @property
    def notices(self) -> list[str]:
        if not self.proba or len(self._classes) != 2:
            return []
        positive = self._classes[self._positive]
        return [f"{self._target!r} holds the probability of {positive!r}."]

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
    def _classes(self) -> list[Any]:
        return classes_of(self.model)

    @property
    def _positive(self) -> int:
        target = self.model._target
        return int(
            (target if self.positive is None else target.with_positive(self.positive)).positive
        )

    @property
    def _target(self) -> str:
        return self.model.schema_.roles.target or "prediction"

    def _columns(self, X: Any) -> Iterator[pl.Series]:
        """They all derive from one pass of the model."""
        model, target, classes = self.model, self._target, self._classes
        readings = {"outputs": lambda p: p.codes if classes and not self.proba else p.outputs}
        if self.coverage is not None and classes:
            readings["sets"] = model._sets(self.coverage, self.by_class)
        elif self.coverage is not None:
            readings["intervals"] = lambda p: p.intervals(self.coverage)
        if classes and model._reviews:
            readings["review"] = lambda p: p.needs_review
        if self.unfamiliar:
            readings["unfamiliar"] = lambda p: p.unfamiliar
        found = dict(zip(readings, model._derive(X, *readings.values()), strict=True))
        outputs = found.pop("outputs")
        if not self.proba:
            yield pl.Series(target, model.classes_[outputs].tolist() if classes else outputs[:, 0])
        elif len(classes) == 2:
            yield pl.Series(target, outputs[:, self._positive])
        else:
            yield from map(pl.Series, map(str, classes), outputs.T)
        for name, values in found.items():
            if name == "sets":
                members = ("|".join(str(classes[k]) for k in row.nonzero()[0]) for row in values)
                yield pl.Series(f"{target}_set", list(members))
            elif name == "intervals":
                yield from map(pl.Series, (f"{target}_low", f"{target}_high"), values.T)
            else:
                yield pl.Series(name, values)


def _whole(predictions: Predictions, part: Table) -> pl.DataFrame:
    return pl.concat(predictions.of(part))
