"""A `y` with several columns, as one data set and as a problem for each target."""

from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.notices import one_class_only, tags_left_out
from blindfit.problem.dataset import (
    MIN_LABELLED_ROWS,
    Dataset,
    prepare,
    require_rows,
    share_weights,
)
from blindfit.problem.drift import drift_notices
from blindfit.problem.folds import Folds
from blindfit.problem.problem import Problem
from blindfit.problem.several import Several, naming
from blindfit.problem.target import TARGETS, ClassTarget, NumberTarget, Target, task_of_metric
from blindfit.tables.cells import as_number
from blindfit.tables.tags import Tagged
from blindfit.tables.targets import (
    TargetColumn,
    count_targets,
    present,
    random_mask,
    schema_of,
    target_columns,
)

_YES = ("1", "1.0", "true", "yes", "y")


def prepare_several(
    X: Any,
    y: Any,
    *,
    task: str,
    columns: list[TargetColumn] | None = None,
    positive: Any = None,
    at_random: Any = None,
    **options: Any,
) -> Dataset:
    """As `prepare`. `task` is that of the `columns` whose values allow either."""
    columns = columns or target_columns(y)
    tasks = [_task(column, task) for column in columns]
    parts, cells = [], np.full((len(columns[0].values), len(columns)), np.nan)
    for position, column in enumerate(columns):
        with naming(column.name):
            part, codes, known = TARGETS[tasks[position] if task in tasks else task].read(
                column.values
            )
            if len(codes) < MIN_LABELLED_ROWS:
                raise InputError(
                    f"only {len(codes)} rows have a label. Label at least {MIN_LABELLED_ROWS}, "
                    "and a few dozen for a useful model, or leave the target out."
                )
        parts.append(part)
        cells[known, position] = codes
    marks: Any = np.where(np.isnan(cells).all(axis=1), np.nan, 0)
    if hasattr(y, "iloc"):  # With its index, so that rows in another order are noticed.
        import pandas as pd

        marks = pd.Series(marks, y.index)
    dataset = prepare(X, marks, task=NumberTarget.task, **options)
    names, cells = tuple(column.name for column in columns), cells[dataset.labelled]
    for position, own in enumerate(cells.T):
        parts[position] = _with_two_classes(parts[position], own, parts)
    if at_random is not None:  # One mask serves all targets, or each has its column.
        each = (
            [own.values for own in target_columns(at_random, names)]
            if count_targets(at_random) == len(names)
            else [at_random] * len(names)
        )
        at_random = np.array([random_mask(own, dataset.labelled) for own in each]).T
    masks = [None] * len(names) if at_random is None else at_random.T
    weights = [share_weights(dataset.weights, mask) for mask in masks]
    parts = _with_positives(parts, cells, weights, positive)
    roles = structs.replace(dataset.schema.roles, target=None, targets=names)
    schema = replace(dataset.schema, roles=roles)
    target = Several.of(names, parts, cells)
    return replace(dataset, schema=schema, target=target, y=cells, at_random=at_random)


def prepare_tags(tagged: Tagged, X: Any, y: Any, *, positive: Any, **options: Any) -> Dataset:
    """Each tag is a target, whose classes are False and True."""
    names, flags = tagged.names, tagged.flags
    if positive is not None:
        raise InputError(f"A positive class ({positive!r}) does not apply to tags. Remove it.")
    require_rows(int((~np.isnan(flags)).any(axis=1).sum()) if names else MIN_LABELLED_ROWS)
    if len(names) < 2 or not ((flags == 0).any(axis=0) & (flags == 1).any(axis=0)).any():
        raise InputError(
            "A model of tags needs two tags or more, and rows that differ in them. Label more "
            "rows; or, for a single tag, give its presence and absence as two classes."
        )
    columns = [TargetColumn(name, own) for name, own in zip(names, flags.T, strict=True)]
    dataset = prepare_several(X, y, columns=columns, **options)
    parts = [ClassTarget(np.array([False, True]), 1)] * len(names)
    roles = structs.replace(dataset.schema.roles, tags=dataset.schema.roles.tags or tagged.format)
    left_out = [tags_left_out(tagged.left_out, len(names))] * bool(tagged.left_out)
    return replace(
        dataset,
        schema=replace(dataset.schema, roles=roles),
        target=Several.of(names, parts, dataset.y),
        notices=(*dataset.notices, *left_out),
    )


def _task(column: TargetColumn, usual: str) -> str:
    values = column.values[present(column.values)].tolist()
    are_words = 2 * sum(as_number(value) is None for value in values) > len(values)
    if column.is_category or are_words or all(isinstance(v, bool | np.bool_) for v in values):
        return ClassTarget.task
    return NumberTarget.task if any(isinstance(v, Real) and v % 1 for v in values) else usual


def _with_two_classes(part: Target, cells: Array, parts: list[Target]) -> Target:
    """A flag that is never set takes the classes of another flag. `cells` is recoded in place."""
    if part.classes is None or part.n_classes > 1:
        return part
    for classes in (other.classes for other in parts if other.n_classes == 2):
        if classes is not None and part.classes[0] in classes.tolist():
            cells += classes.tolist().index(part.classes[0])
            return ClassTarget(classes)
    return part


def _with_positives(
    parts: list[Target], y: Array, weights: list[Array], label: Any
) -> list[Target]:
    """`label` wherever it is one of two classes; else a word for yes; else the rarer class."""
    found, is_used = [], label is None
    for part, cells, own in zip(parts, y.T, weights, strict=True):
        if part.classes is not None and part.n_classes == 2:
            known, yes = ~np.isnan(cells), [c for c in part.classes if str(c).lower() in _YES]
            part = part.with_default_positive(cells[known].astype(int), own[known])
            part = part.with_positive(yes[0]) if len(yes) == 1 else part
            if label is not None:
                with suppress(InputError):
                    part, is_used = part.with_positive(label), True
        found.append(part)
    if not is_used:
        raise InputError(f"The positive class {label!r} is not one of any target's two classes.")
    return found


def each_problem(problem: Problem, metric: Any, task: str) -> list[Problem]:
    """A problem for each target: the rows that it labels, in the folds that all share.

    `metric` applies to the targets of its kind, which is `task` if its name does not tell.
    """
    several = problem.target
    assert isinstance(several, Several)
    kind = (task_of_metric(metric) if isinstance(metric, str) else None) or task
    kinds, found = [part.task for part in several.parts], []
    for position, (name, part) in enumerate(zip(several.names, several.parts, strict=True)):
        with naming(name):
            own = metric if part.task == kind or kind not in kinds else None
            found.append(_problem_of(problem, name, part, position, own))
    return found


def _problem_of(whole: Problem, name: str, target: Target, position: int, metric: Any) -> Problem:
    cells = whole.y[:, position]
    known, labelled = ~np.isnan(cells), whole.labelled.copy()
    labelled[whole.labelled] = known
    y, weights = cells[known].astype(int if target.n_classes else float), whole.weights[known]
    folds = Folds(whole.folds.train[:, known], whole.folds.held_out[:, known])
    if not (folds.train @ weights > 0).all() or not weights[folds.scored].any():
        raise InputError(
            "its labels leave a fold nothing to train on, or none to score. Label it in more "
            "groups, or in both early and late rows, or fit it alone."
        )
    problem = replace(
        whole,
        schema=schema_of(whole.schema, name),
        target=target,
        X=whole.X if known.all() else whole.X[known],
        y=y,
        weights=weights,
        groups=None if whole.groups is None else whole.groups[known],
        at_random=None if whole.at_random is None else whole.at_random[known, position],
        labelled=labelled,
        folds=folds,
        metric=target.metric(metric),
        times=whole.times and (whole.times[0][known], whole.times[1]),
    )
    problem.metric.try_on(y, target.matrix(y), weights)
    notices = drift_notices(problem) if whole.times is None else []
    if target.n_classes == 2 and not np.ptp(y):
        notices.append(one_class_only())
    else:
        notices += target.check(y, weights)
    return replace(problem, notices=(*whole.notices, *notices))
