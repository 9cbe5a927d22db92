"""The report on a model of several targets: a table of all, and a short section for each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from blindfit.errors import InputError
from blindfit.model.several import Targets
from blindfit.problem.classes import Classes
from blindfit.problem.several import naming
from blindfit.report import page
from blindfit.report.classes import class_panels
from blindfit.report.columns import importance_picture
from blindfit.report.drawing import Picture, Table, styled
from blindfit.report.importance import importance
from blindfit.report.sample import take_sample
from blindfit.report.suspects import suspects_table
from blindfit.report.targets import target_panels
from blindfit.tables.target_columns import count_targets, target_columns

_MOST_DRAWN = 16
# The rows that may be predicted for the importances: for all targets, and at least for one.
_ROW_BUDGET, _FEWEST_ROWS = 40_000, 3000


@dataclass(frozen=True)
class _Section:
    name: str
    n_labelled: int
    headline: Any
    findings: list[str]
    panels: list[Picture | Table]


def render(several: Targets, X: Any, y: Any, title: str | None, ids: Any) -> str:
    summary, count = several.summary, len(several.models)
    if y is not None and count_targets(y) != count:
        raise InputError(f"y needs a column for each of {count} targets; got {count_targets(y)}.")
    labels = [None] * count if y is None else [c.values for c in target_columns(y, several.models)]
    budget, sections = max(_ROW_BUDGET // count, _FEWEST_ROWS), list[_Section]()
    for (name, model), own in zip(several.models.items(), labels, strict=True):
        with styled(), np.errstate(all="ignore"), naming(name):
            panels = _panels(model, X, own, ids, budget) if len(sections) < _MOST_DRAWN else []
        headline, n_labelled = page.headline(model.summary_), model.summary_.n_labelled
        sections.append(_Section(name, n_labelled, headline, page.findings(model), panels))
    unlabeled = f" and {summary.n_unlabeled:,} unlabelled" * bool(summary.n_unlabeled)
    return page.filled(
        "several.html",
        title=title or f"Predicting {count:,} targets",
        description=f"One model of {count:,} targets, from {summary.n_labelled:,} labelled"
        f"{unlabeled} rows.",
        summary=summary,
        targets=sections,
        most_drawn=_MOST_DRAWN,
        has_data=X is not None,
    )


def _panels(model: Any, X: Any, y: Any, ids: Any, budget: int) -> list[Picture | Table]:
    fitted, target, schema = model.fitted_, model._target, model.schema_
    errors = class_panels(fitted, target) if isinstance(target, Classes) else target_panels(fitted)
    panels = [errors[0], suspects_table(model, X, ids)]
    if X is not None:
        sample = take_sample(model, X, y)
        found = importance(fitted, schema, page.telling_metric(model), sample, budget)
        panels.append(importance_picture(found, schema, sample.rows))
    return panels
