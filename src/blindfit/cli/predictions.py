"""The table that `predict` writes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from blindfit.errors import InputError
from blindfit.io.columns import model_batches
from blindfit.io.formats.parquet import ParquetTable
from blindfit.io.table import FileTable
from blindfit.model.fitted import Fitted, Head
from blindfit.model.prediction import Query, answer, sets_query
from blindfit.model.shift import ShiftWatch
from blindfit.runtime.cluster import current_client
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers
from blindfit.tables.tags import joined


@dataclass(frozen=True)
class Predictions:
    fitted: Fitted
    id_column: str | None
    proba: bool
    coverage: float | None
    unfamiliar: bool
    by_class: bool | None = None
    positive: str | None = None
    watch: ShiftWatch = field(default_factory=ShiftWatch)

    def __post_init__(self) -> None:
        has_classes = any(head.classes for head in self.fitted.heads)
        if self.proba and not has_classes:
            raise InputError("--proba needs a model of classes. For error bars, give --coverage.")
        if self.by_class and (self.coverage is None or not has_classes):
            raise InputError("--by-class needs a model of classes, and --coverage, such as 0.9.")
        if self.positive is not None and not self.proba:
            raise InputError(
                "--positive chooses the class whose probability --proba writes. Give both."
            )
        for head in self._binary or self.fitted.heads:
            self._positive(head)

    @property
    def notices(self) -> list[str]:
        named: dict[str, list[str]] = {}
        for head in self._binary if self.proba and not self.fitted.tags else ():
            positive = head.classes[self._positive(head)]
            named.setdefault(repr(positive), []).append(repr(_name(head)))
        return [
            f"{', '.join(names)} hold{'s' * (len(names) == 1)} the probability of {positive}."
            for positive, names in named.items()
        ]

    def of(self, table: FileTable) -> Iterator[pl.DataFrame]:
        start = 0
        for X, ids in model_batches(table, self.fitted.schema, self.id_column):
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

    def on_cluster(self, table: FileTable) -> Iterator[pl.DataFrame]:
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
    def _binary(self) -> list[Head]:
        return [head for head in self.fitted.heads if len(head.classes) == 2]

    def _positive(self, head: Head) -> int:
        target = head.target
        return (target if self.positive is None else target.with_positive(self.positive)).positive

    def _columns(self, X: Any) -> Iterator[pl.Series]:
        """They all derive from one pass of the model."""
        queries: dict[str, Query] = {
            "values": lambda p: p.outputs if self.proba and p.head.classes else p.values
        }
        if (coverage := self.coverage) is not None:
            queries["sets"] = sets_query(self.fitted, coverage, self.by_class)
            queries["intervals"] = lambda p: p.intervals(coverage)
        queries |= {"review": lambda p: p.needs_review, "shift": self.watch}
        if self.unfamiliar:
            last = self.fitted.heads[-1]
            queries["unfamiliar"] = lambda p: p.chunk.unfamiliar if p.head is last else None
        answers = answer(self.fitted, X, *queries.values())
        if (style := self.fitted.tags) and not self.proba:
            flags, tags = np.column_stack([own[0] for own in answers]), self.fitted.tag_values
            distinct, which = np.unique(flags, axis=0, return_inverse=True)
            cells = [joined(tags[row], style.separator) for row in distinct]
            yield pl.Series(style.column or "tags", cells, pl.String).gather(which)
            answers = [[None, *own[1:]] for own in answers]
        for head, found in zip(self.fitted.heads, answers, strict=True):
            for name, values in zip(queries, found, strict=True):
                yield from () if values is None else self._of_answer(head, name, values)

    def _of_answer(self, head: Head, name: str, values: Any) -> Iterator[pl.Series]:
        target, classes = _name(head), head.classes
        if name == "sets":
            members = ("|".join(str(classes[k]) for k in row.nonzero()[0]) for row in values)
            yield pl.Series(f"{target}_set", list(members))
        elif name == "intervals":
            yield from map(pl.Series, (f"{target}_low", f"{target}_high"), values.T)
        elif name != "values":
            yield pl.Series(name, values)
        elif not self.proba or not classes:
            yield pl.Series(target, values.tolist() if classes else values)
        elif len(classes) == 2:
            yield pl.Series(target, values[:, self._positive(head)])
        else:
            prefix = f"{target}_" * self.fitted.has_several
            yield from map(pl.Series, (f"{prefix}{label}" for label in classes), values.T)


def _name(head: Head) -> str:
    return head.name or "prediction"


def _whole(predictions: Predictions, part: FileTable) -> pl.DataFrame:
    return pl.concat(predictions.of(part))
