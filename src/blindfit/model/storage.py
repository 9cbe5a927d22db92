"""The fitted record in the model file."""

import math
import os
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.notices import Notice, kind_of
from blindfit.inference.archive import write_archive
from blindfit.inference.composite import Foreign, refuse_foreign
from blindfit.inference.limits import WHOLE_NUMBER, LimitError
from blindfit.inference.operation import Operation
from blindfit.inference.records import Packer, Unpacker
from blindfit.model.familiarity import Familiarity
from blindfit.model.fitted import Fitted, Head
from blindfit.model.migration import migrated
from blindfit.problem.target import TARGETS, ClassTarget, Target
from blindfit.tables.schema import Schema

_LABEL_TYPES: dict[str, type] = {"bool": bool, "str": str, "object": str}
_LABEL_TYPES |= {f"{kind}{bits}": int for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
_LABEL_TYPES |= {f"float{bits}": float for bits in (16, 32, 64)}
_MAX_PARAMETER_DEPTH = 8


@dataclass(frozen=True)
class ClassLabels:
    """The class labels, with the name of the type that they were given in."""

    dtype: str
    values: list[Any]

    @classmethod
    def of(cls, classes: Array) -> Self:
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


@dataclass(frozen=True)
class StoredTarget:
    """`task` names the kind of target. `positive` is a position among two `classes`."""

    task: str
    classes: ClassLabels | None = None
    positive: int | None = None

    @classmethod
    def of(cls, target: Target) -> Self:
        classes = None if target.classes is None else ClassLabels.of(target.classes)
        return cls(target.task, classes, target.positive if target.n_classes == 2 else None)

    def to_target(self) -> Target:
        if self.task not in TARGETS or (self.task == ClassTarget.task) != (
            self.classes is not None
        ):
            raise InputError("The classes disagree with the kind of target.")
        if self.positive not in (None, 0, 1):
            raise InputError("The positive class is not one of two.")
        if self.classes is None:
            return TARGETS[self.task]()
        return ClassTarget(self.classes.to_array(), self.positive)


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredHead(Head):
    """A head as plain data. `notice_kinds` belong to the summary's notices."""

    target: StoredTarget  # type: ignore[assignment]
    scorer: None = None
    notice_kinds: tuple[str, ...] = ()

    @classmethod
    def of(cls, head: Head) -> Self:
        parts = head.representation.walk() if head.representation else ()
        if any(isinstance(part, Foreign) for part in parts):  # Only the predictor must be whole.
            head = replace(head, representation=None, anchors=None)
        plain: dict[str, Any] = {"target": StoredTarget.of(head.target), "scorer": None}
        return cls(**vars(head) | plain, notice_kinds=tuple(map(kind_of, head.summary.notices)))

    def to_head(self) -> Head:
        fields: dict[str, Any] = vars(self) | {"target": self.target.to_target()}
        kinds = [*fields.pop("notice_kinds"), *[""] * len(self.summary.notices)]
        notices = tuple(map(Notice, self.summary.notices, kinds))
        return replace(Head(**fields), summary=replace(self.summary, notices=notices))


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The keys of `manifest.json`. A new field, here or in a record inside, needs a default."""

    written_by: str = ""
    kind: str
    parameters: dict[str, Any]
    schema: dict[str, Any]
    predictor: Operation
    familiarity: Familiarity
    takes_sparse: bool = False
    heads: tuple[StoredHead, ...]


@dataclass(frozen=True)
class ModelFile:
    """What a model file holds. `kind` and `parameters` are the estimator's."""

    kind: str
    parameters: dict[str, Any]
    fitted: Fitted

    def write(self, path: str | os.PathLike[str]) -> None:
        fitted, packer = self.fitted, Packer()
        refuse_foreign(fitted.predictor, "saved")
        manifest = Manifest(
            written_by=version("blindfit"),
            kind=self.kind,
            parameters=_parameters_to_json(self.parameters),
            schema=fitted.schema.to_json(),
            predictor=fitted.predictor,
            familiarity=fitted.familiarity,
            takes_sparse=fitted.takes_sparse,
            heads=tuple(map(StoredHead.of, fitted.heads)),
        )
        data = packer.pack(manifest)
        try:
            self.read(data, packer.arrays)  # Never write a file that would be refused.
            write_archive(path, data, packer.arrays)
        except LimitError as error:
            raise InputError(f"This model cannot be saved: {error} Pickle it instead.") from None

    @classmethod
    def read(cls, data: dict[str, Any], arrays: dict[str, Array]) -> Self:
        """Check everything, before any of it is computed with."""
        manifest = Unpacker(arrays).unpack(Manifest, migrated(data))
        fitted = Fitted(
            schema=Schema.from_json(manifest.schema),
            predictor=manifest.predictor,
            familiarity=manifest.familiarity,
            heads=tuple(head.to_head() for head in manifest.heads),
            takes_sparse=manifest.takes_sparse,
        )
        fitted.check()
        parameters = {name: _from_plain(value) for name, value in manifest.parameters.items()}
        return cls(manifest.kind, parameters, fitted)


def _parameters_to_json(parameters: dict[str, Any]) -> dict[str, Any]:
    """Parameters that are not plain data are left out, and come back as their defaults."""
    plain = {}
    for name, value in parameters.items():
        try:
            plain[name] = _to_plain(value)
        except TypeError:
            continue
    return plain


def _to_plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list):
        return [_to_plain(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [_to_plain(item) for item in value]}
    if isinstance(value, dict):
        return {"dict": _to_plain([list(pair) for pair in value.items()])}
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
    if isinstance(value, dict) and "dict" in value:
        return dict(_from_plain(value["dict"], depth + 1))
    if isinstance(value, dict):
        return tuple(_from_plain(value["tuple"], depth + 1))
    return [_from_plain(item, depth + 1) for item in value] if isinstance(value, list) else value
