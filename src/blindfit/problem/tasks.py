"""The kinds of target, by the name of their task."""

from numbers import Real

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.classes import Classes
from blindfit.problem.number import Number
from blindfit.problem.target import Target
from blindfit.problem.user_metric import scores_numbers
from blindfit.tables.labels import present
from blindfit.tables.tasks import guess_task

TARGETS: dict[str, type[Target]] = {kind.task: kind for kind in (Classes, Number)}


def target_of(classes: Array | None, positive: int | None = None) -> Target:
    """The target of a fitted model, from its `classes_`."""
    return Number() if classes is None else Classes(classes, positive)


def task_of_metric(name: str) -> str | None:
    """The task to which a built-in metric or a scikit-learn scorer belongs; None if unknown."""
    for target in (Number(), Classes(np.arange(2))):
        if name in [metric.name for metric in target.metrics()]:
            return target.task
    return {True: Number.task, False: Classes.task, None: None}[scores_numbers(name)]


def implied_task(y: Array) -> str:
    values = y[present(y)].tolist()
    are_numbers = all(isinstance(value, Real) for value in values)
    return guess_task(values if are_numbers else None, is_shown=False)[0]
