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

    def __post_init__(self) -> None:
        if self.proba and not self._classes:
            raise InputError("--proba needs a model of classes. For error bars, give --coverage.")

    @property
    def notices(self) -> list[str]:
        if not self.proba or len(self._classes) != 2:
            return []
        positive = self._classes[self.model._target.positive]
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
    def _target(self) -> str:
        return self.model.schema_.roles.target or "prediction"

    def _columns(self, X: Any) -> Iterator[pl.Series]:
        model, target, classes = self.model, self._target, self._classes
        if not self.proba:
            labels = model.predict(X)
            yield pl.Series(target, labels.tolist() if classes else labels)
        elif len(classes) == 2:
            yield pl.Series(target, model.predict_proba(X)[:, model._target.positive])
        else:
            yield from map(pl.Series, map(str, classes), model.predict_proba(X).T)
        if self.coverage is not None and classes:
            sets = model.predict_set(X, self.coverage)
            members = ("|".join(str(classes[k]) for k in row.nonzero()[0]) for row in sets)
            yield pl.Series(f"{target}_set", list(members))
        elif self.coverage is not None:
            names = (f"{target}_low", f"{target}_high")
            yield from map(pl.Series, names, model.predict_interval(X, self.coverage).T)
        if self.unfamiliar:
            yield pl.Series("unfamiliar", model.unfamiliar(X))


def _whole(predictions: Predictions, part: Table) -> pl.DataFrame:
    return pl.concat(predictions.of(part))
