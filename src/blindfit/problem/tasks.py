"""The kinds of target, by the name of their task."""

from numbers import Real

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.problem.classes import Classes
from blindfit.problem.number import Number
from blindfit.problem.target import Target
from blindfit.tables.labels import present

TARGETS: dict[str, type[Target]] = {kind.task: kind for kind in (Classes, Number)}
_MOST_NUMBERED_CLASSES = 20


def target_of(classes: Array | None, positive: int | None = None) -> Target:
    """The target of a fitted model, from its `classes_`."""
    return Number() if classes is None else Classes(classes, positive)


def task_of_metric(name: str) -> str | None:
    """The task to which a built-in metric belongs."""
    targets = (Number(), Classes(np.arange(2)))
    return next((t.task for t in targets if name in [m.name for m in t.metrics()]), None)


def implied_task(y: Array) -> str:
    values = y[present(y)].tolist()
    if not all(isinstance(value, Real) for value in values):
        return "classification"
    if not all(float(value).is_integer() for value in values):
        return "regression"
    if len(set(values)) > _MOST_NUMBERED_CLASSES:
        raise InputError(
            f"y holds {len(set(values)):,} different whole numbers, which could be classes or "
            "amounts. Give task='classification' or task='regression'."
        )
    return "classification"
