"""Pictures of the columns: which ones matter, and what the representation makes of them."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from blindfit.arrays import Array
from blindfit.problem.spectrum import spectrum_axis
from blindfit.report.drawing import BLUE, GREY, Picture, canvas, picture, short_names
from blindfit.report.importance import Importance
from blindfit.tables.schema import Schema

_SHOWN_COLUMNS = 3


def importance_picture(found: Importance, schema: Schema, rows: Array, source: str) -> Picture:
    """`source` is a sentence on the rows that it was measured on."""
    if found.is_spectrum:
        return _importance_curve(found, schema, rows, source)
    order = np.argsort(-found.values, kind="stable")
    figure, axes = canvas(0.9 + 0.24 * len(order))
    axes.barh(range(len(order)), found.values[order], color=BLUE, height=0.65)
    called = dict(enumerate(schema.feature_names))
    called |= {at.start: column.name for column, at in schema.vector_spans}
    names = short_names([called[found.groups[i][0]] for i in order], 22)
    axes.set_yticks(range(len(order)), names)
    axes.set_ylim(len(order) - 0.4, -0.6)
    axes.set_xlabel(found.measure, loc="right")
    axes.xaxis.set_major_formatter("{x:g}")  # A common factor would cover the axis's name.
    axes.locator_params(axis="x", nbins=4)
    caption = "The effect of shuffling one column. Columns that repeat each other share the credit."
    if found.values.min() < 0:
        caption += " Bars below zero show the size of the noise."
    if len(order) < schema.n_features:
        caption += (
            f" These {len(order)} of {schema.n_features:,} columns move the predictions most."
        )
    return picture(figure, "Importance of the columns", f"{caption} {source}")


def _importance_curve(found: Importance, schema: Schema, rows: Array, source: str) -> Picture:
    named = spectrum_axis(schema)
    axis = np.arange(1, rows.shape[1] + 1) if named is None else named
    figure, (above, below) = canvas(4.2, 2, sharex=True, height_ratios=[1, 1.7])
    above.plot(axis, np.ma.masked_invalid(rows).mean(axis=0), color=GREY, linewidth=1.2)
    above.set_ylabel("mean value")
    middles = [axis[band].mean() for band in found.groups]
    below.fill_between(middles, found.values, color=BLUE, alpha=0.2, linewidth=0)
    below.plot(middles, found.values, color=BLUE, linewidth=1.5)
    below.set(xlabel="column number" if named is None else "column name", ylabel=found.measure)
    below.locator_params(nbins=5)
    figure.align_ylabels()
    caption = (
        "The columns look like a spectrum, so neighbours are shuffled together, in "
        f"{len(middles)} bands. Above: the mean spectrum."
    )
    return picture(figure, "Importance along the spectrum", f"{caption} {source}")


def before_and_after(
    found: Importance | None,
    schema: Schema,
    rows: Array,
    represented: Array,
    representation: str | None,
) -> Picture:
    ranked, which = list(range(rows.shape[1])), "the first ones"
    if found:
        groups = [found.groups[i] for i in np.argsort(-found.values, kind="stable")]
        ranked, which = [int(group[len(group) // 2]) for group in groups], "important ones"
    numeric = [column for column in ranked if not schema.level_counts[column]]
    columns = (numeric or ranked)[: min(_SHOWN_COLUMNS, represented.shape[1])]
    counterparts = [_counterpart(rows[:, column], represented) for column in columns]
    is_mixed = None in counterparts
    figure, grid = canvas(0.5 + 1.35 * len(columns), len(columns), 2, squeeze=False)
    names = short_names([schema.feature_names[column] for column in columns], 16)
    for place, (column, name, (left, right)) in enumerate(zip(columns, names, grid, strict=True)):
        _histogram(left, rows[:, column], GREY, f"{name}, before")
        after = represented[:, place if is_mixed else counterparts[place]]
        _histogram(right, after, BLUE, f"new column {place + 1}" if is_mixed else f"{name}, after")
        left.set_ylabel("rows")
    for axes in grid[-1]:
        axes.set_xlabel("value")
    subject = "The representation" + (f" ({representation})" if representation else "")
    caption = f"{subject} reshapes each column. These are {which}."
    if is_mixed:
        caption = (
            f"{subject} mixes the columns. Left: {which}. Right: the first of the "
            f"{represented.shape[1]:,} that it makes."
        )
    return picture(figure, "Columns before and after", caption)


def _counterpart(values: Array, represented: Array) -> int | None:
    """The column of `represented` that keeps the order of `values`, if one does."""
    known = np.isfinite(values)
    if known.sum() < 2:
        return None
    ranks = rankdata(np.column_stack([values, represented])[known], axis=0)
    ranks -= ranks.mean(axis=0)
    ranks /= np.linalg.norm(ranks, axis=0) + 1e-300
    agreement = ranks[:, 0] @ ranks[:, 1:]
    return int(agreement.argmax()) if agreement.max() > 0.995 else None


def _histogram(axes: Any, values: Array, colour: str, title: str) -> None:
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    margin = 0 if high - low > 1e-12 * abs(high) else max(0.5, 1e-6 * abs(high))
    counts, edges = np.histogram(values, np.linspace(low - margin, high + margin, 25))
    axes.stairs(counts, edges, fill=True, color=colour)
    axes.set_title(title, loc="right")
    axes.locator_params(nbins=3)
