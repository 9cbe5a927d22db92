"""A model of several targets in the model file."""

import os
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.columns import Select
from blindfit.inference.composite import chain, refuse_foreign
from blindfit.inference.operation import Operation
from blindfit.inference.records import Unpacker
from blindfit.model import storage
from blindfit.model.fitted import Fitted
from blindfit.model.storage import Classes, Stored
from blindfit.search.summary import Summary
from blindfit.tables.schema import Schema
from blindfit.tables.target_columns import MAX_TARGETS, schema_of


@dataclass(frozen=True, kw_only=True)
class TargetRecord:
    classes: Classes | None = None
    summary: Summary
    fitted: Fitted


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The keys of `manifest.json`. The names of `targets` are among the schema's roles."""

    written_by: str = ""
    kind: str
    parameters: dict[str, Any]
    schema: dict[str, Any]
    predictor: Operation
    targets: tuple[TargetRecord, ...]


@dataclass(frozen=True)
class StoredTargets:
    """As `Stored`. The predictor of each of `parts` takes the outputs of `predictor`."""

    kind: str
    parameters: dict[str, Any]
    schema: Schema
    predictor: Operation
    parts: tuple[Stored, ...]

    def each(self) -> dict[str, Stored]:
        """A whole model of each target, by its name."""
        return {
            name: replace(
                part,
                schema=schema_of(self.schema, name),
                fitted=replace(part.fitted, predictor=chain(self.predictor, part.fitted.predictor)),
            )
            for name, part in zip(self.schema.roles.targets, self.parts, strict=True)
        }

    def write(self, path: str | os.PathLike[str]) -> None:
        refuse_foreign(self.predictor, "saved")
        targets = tuple(
            TargetRecord(
                classes=None if part.classes is None else Classes.of(part.classes),
                summary=part.summary,
                fitted=storage.without_foreign_embedding(part.fitted),
            )
            for part in self.parts
        )
        manifest = Manifest(
            written_by=version("blindfit"),
            kind=self.kind,
            parameters=storage.parameters_to_json(self.parameters),
            schema=self.schema.to_json(),
            predictor=self.predictor,
            targets=targets,
        )
        storage.write_checked(path, manifest, self.read)

    @classmethod
    def read(cls, data: dict[str, Any], arrays: dict[str, Array]) -> Self:
        """Check everything, before any of it is computed with."""
        manifest = Unpacker(arrays).unpack(Manifest, data)
        schema, records = Schema.from_json(manifest.schema), manifest.targets
        names = schema.roles.targets
        if not 1 < len(records) == len(names) == len(set(names)) <= MAX_TARGETS:
            raise InputError("The targets disagree with their names.")
        if len({record.fitted.labelled.shape for record in records}) > 1:
            raise InputError("The targets have different rows.")
        parts = tuple(
            Stored("", {}, schema, r.classes.to_array() if r.classes else None, r.summary, r.fitted)
            for r in records
        )
        parameters = storage.parameters_from_json(manifest.parameters)
        stored = cls(manifest.kind, parameters, schema, manifest.predictor, parts)
        for each in stored.each().values():
            each.check()
        return stored


def reading_columns(widths: list[int]) -> list[Operation]:
    """For outputs of these widths that stand side by side, the operation that picks each."""
    return [Select(np.arange(*ends)) for ends in pairwise(accumulate(widths, initial=0))]
