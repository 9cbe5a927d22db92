"""A fitted estimator's place in the model file."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.archive import write_archive
from blindfit.inference.composite import Foreign, refuse_foreign
from blindfit.inference.limits import WHOLE_NUMBER, LimitError
from blindfit.inference.records import Packer, Unpacker
from blindfit.model.fitted import Fitted
from blindfit.search.summary import Summary
from blindfit.tables.schema import Schema

_LABEL_TYPES: dict[str, type] = {"bool": bool, "str": str, "object": str}
_LABEL_TYPES |= {f"{kind}{bits}": int for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
_LABEL_TYPES |= {f"float{bits}": float for bits in (16, 32, 64)}
_MAX_PARAMETER_DEPTH = 8
_RENAMED_SINCE_VERSION_1 = {"geometry": "familiarity", "spread": "error_model"}


@dataclass(frozen=True)
class Classes:
    """The class labels, with the name of the type that they were given in."""

    dtype: str
    values: list[Any]

    @classmethod
    def of(cls, classes: Array) -> "Classes":
        dtype, values = "str" if classes.dtype.kind == "U" else classes.dtype.name, classes.tolist()
        if not all(isinstance(value, _LABEL_TYPES.get(dtype, ())) for value in values):
            raise InputError(
                f"This model cannot be saved: its classes are {dtype} values. Give the labels as "
                "text, numbers or booleans, or pickle the model."
            )
        return cls(dtype, [str(v) if isinstance(v, str) else v for v in values])

    def to_array(self) -> Array:
        dtype, values = self.dtype, self.values
        if dtype not in _LABEL_TYPES:
            raise InputError("The type of the classes is unknown.")
        if set(map(type, values)) != {_LABEL_TYPES[dtype]} or not 1 < len(values) == len({*values}):
            raise InputError("The classes are not two or more distinct values of one type.")
        # A fixed-width array gives every class the room of the longest.
        if dtype == "str" and len(values) * max(map(len, values)) > 2**24:
            dtype = "object"
        return np.array(values, dtype)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The keys of `manifest.json`. A new field, here or in a record inside, needs a default."""

    written_by: str = ""
    kind: str
    parameters: dict[str, Any]
    schema: dict[str, Any]
    classes: Classes | None = None
    summary: Summary
    fitted: Fitted


@dataclass(frozen=True)
class Stored:
    """What a model file holds. `kind` is the estimator's class name."""

    kind: str
    parameters: dict[str, Any]
    schema: Schema
    classes: Array | None
    summary: Summary
    fitted: Fitted

    def write(self, path: str | os.PathLike[str]) -> None:
        refuse_foreign(self.fitted.predictor, "saved")
        manifest = Manifest(
            written_by=version("blindfit"),
            kind=self.kind,
            parameters=parameters_to_json(self.parameters),
            schema=self.schema.to_json(),
            classes=None if self.classes is None else Classes.of(self.classes),
            summary=self.summary,
            fitted=without_foreign_embedding(self.fitted),
        )
        write_checked(path, manifest, self.read)

    @classmethod
    def read(cls, data: dict[str, Any], arrays: dict[str, Array]) -> "Stored":
        """Check everything, before any of it is computed with."""
        manifest = Unpacker(arrays).unpack(Manifest, _migrated(data))
        stored = cls(
            kind=manifest.kind,
            parameters=parameters_from_json(manifest.parameters),
            schema=Schema.from_json(manifest.schema),
            classes=None if manifest.classes is None else manifest.classes.to_array(),
            summary=manifest.summary,
            fitted=manifest.fitted,
        )
        stored.check()
        return stored

    def check(self) -> None:
        if self.fitted.n_inputs != len(self.schema.feature_names):
            raise InputError("The columns disagree with the operations.")
        if self.fitted.n_classes != (0 if self.classes is None else len(self.classes)):
            raise InputError("The classes disagree with the operations.")
        self.fitted.check()


def write_checked(path: str | os.PathLike[str], manifest: Any, read: Callable[..., Any]) -> None:
    """Never write a file that `read` would refuse."""
    packer = Packer()
    data = packer.pack(manifest)
    try:
        read(data, packer.arrays)
        write_archive(path, data, packer.arrays)
    except LimitError as error:
        raise InputError(f"This model cannot be saved: {error} Pickle it instead.") from None


def without_foreign_embedding(fitted: Fitted) -> Fitted:
    """Only the predictor must be complete."""
    if fitted.embedding and any(isinstance(part, Foreign) for part in fitted.embedding.walk()):
        return replace(fitted, embedding=None, embedded_rows=None)
    return fitted


def _migrated(data: dict[str, Any]) -> dict[str, Any]:
    """A manifest of any version, with today's keys."""
    if data.get("format_version") != 1 or not isinstance(data.get("fitted"), dict):
        return data
    fitted = {_RENAMED_SINCE_VERSION_1.get(key, key): v for key, v in data["fitted"].items()}
    return data | {"fitted": fitted}


def parameters_to_json(parameters: dict[str, Any]) -> dict[str, Any]:
    """Parameters that are not plain data are left out, and come back as their defaults."""
    plain = {}
    for name, value in parameters.items():
        try:
            plain[name] = _to_plain(value)
        except TypeError:
            continue
    return plain


def parameters_from_json(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: _from_plain(value) for name, value in parameters.items()}


def _to_plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list):
        return [_to_plain(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [_to_plain(item) for item in value]}
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int) and abs(value) < WHOLE_NUMBER:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise TypeError


def _from_plain(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_PARAMETER_DEPTH:
        raise InputError("A parameter is nested too deeply.")
    if isinstance(value, dict):
        return tuple(_from_plain(value["tuple"], depth + 1))
    return [_from_plain(item, depth + 1) for item in value] if isinstance(value, list) else value
