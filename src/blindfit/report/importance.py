"""Permutation importance: what is lost when a column's values are shuffled among the rows."""

from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.model.fitted import Fitted
from blindfit.problem.metrics import Metric
from blindfit.problem.spectrum import is_spectrum
from blindfit.report.given import Sample

_MAX_COLUMNS, _MAX_BANDS = 16, 40
# The rows predicted in each of the two stages, which bounds the time.
ROW_BUDGET = 20_000


@dataclass(frozen=True)
class Importance:
    """`values[i]` belongs to the columns `groups[i]`: one, an encoder's, or a spectrum's band."""

    groups: list[Array]
    values: Array
    measure: str
    is_spectrum: bool
    n_rows: int


def importance(
    fitted: Fitted, metric: Metric, sample: Sample, budget: int = ROW_BUDGET
) -> Importance:
    schema, head = fitted.schema, fitted.head
    columns = np.flatnonzero(~schema.in_vector)
    if spectral := not schema.vector_spans and is_spectrum(schema, sample.rows):
        groups = np.array_split(columns, min(_MAX_BANDS, len(columns)))
    else:
        if len(columns) > _MAX_COLUMNS:
            rough = _screen(fitted, sample.rows, budget)
            columns = columns[np.argsort(-rough[columns], kind="stable")]
        groups = [*columns[:_MAX_COLUMNS, None], *map(np.concatenate, schema.view_spans)]
    n_rows = min(len(sample.rows), budget // len(groups))
    repeats = min(5, budget // (n_rows * len(groups)))
    rows, rng = sample.rows[:n_rows], np.random.default_rng(0)
    before = fitted.outputs(rows)
    orders = [rng.permutation(n_rows) for _ in range(repeats)]

    def harm(group: Array, order: Array) -> float:
        shuffled = rows.copy()
        shuffled[:, group] = rows[np.ix_(order, group)]
        after = fitted.outputs(shuffled)
        if sample.y is None:
            return float(_change(fitted, before, after).mean())
        y = sample.y[:n_rows]
        scores = [metric.score(y, head.as_scored_by(metric, own)) for own in (before, after)]
        return metric.sign * (scores[0] - scores[1])

    values = np.array([np.mean([harm(group, order) for order in orders]) for group in groups])
    if sample.y is not None:
        measure = f"{metric.name} worsens by"
    else:
        measure = "probability that moves" if fitted.head.classes else "mean change of prediction"
    return Importance(groups, values, measure, spectral, n_rows)


def _screen(fitted: Fitted, rows: Array, budget: int) -> Array:
    """A rough importance of every column, from a few rows each."""
    n_columns = rows.shape[1]
    few = rows[: np.clip(budget // n_columns, 2, len(rows))]
    donors, before = rows[::-1][: len(few)], fitted.outputs(few)
    step = max(1, fitted.chunk_rows // len(few))
    changes = []
    for columns in np.split(np.arange(n_columns), range(step, n_columns, step)):
        copies = np.repeat(few[None], len(columns), axis=0)
        copies[np.arange(len(columns)), :, columns] = donors[:, columns].T
        after = fitted.outputs(copies.reshape(-1, n_columns))
        after = after.reshape(len(columns), len(few), -1)
        changes.append(_change(fitted, before, after).mean(axis=1))
    return np.concatenate(changes)


def _change(fitted: Fitted, before: Array, after: Array) -> Array:
    return np.asarray(np.abs(after - before).sum(axis=-1) / (2 if fitted.head.classes else 1))
