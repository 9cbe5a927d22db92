"""The report's sections, put into its template."""

from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from blindfit.model import TableModel
from blindfit.report import columns, search
from blindfit.report.classes import class_panels
from blindfit.report.drawing import Picture, Table, number, styled
from blindfit.report.importance import importance, outputs
from blindfit.report.row_map import map_picture
from blindfit.report.sample import take_sample
from blindfit.report.targets import target_panels

_ENVIRONMENT = Environment(
    loader=PackageLoader("blindfit.report", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(model: TableModel, X: Any = None, y: Any = None, title: str | None = None) -> str:
    fitted, summary = model._fitted(), model.summary_
    sections: dict[str, list[Picture | Table]] = {}
    with styled(), np.errstate(all="ignore"):
        sections["What was tried"] = [
            search.leaderboard_picture(summary),
            *filter(None, [search.curves_picture(summary)]),
            search.leaderboard_table(summary),
        ]
        if fitted.scored.any():
            sections["Where it goes wrong"] = (
                class_panels(fitted, model.classes_) if fitted.n_classes else target_panels(fitted)
            )
        if X is not None:
            sections["The data"] = _data_panels(model, X, y)
    findings = summary.findings()
    if winner := search.what_won(summary):
        findings.insert(1 if summary.learned else len(findings), winner)
    target = model.schema_.roles.target
    return _ENVIRONMENT.get_template("page.html").render(
        title=title or (f"Predicting {target}" if target else "Model report"),
        description=_description(model),
        summary=summary,
        findings=findings,
        sections=sections,
        has_data=X is not None,
        number=number,
        version=version("blindfit"),
    )


def _description(model: TableModel) -> str:
    fitted, summary = model.fitted_, model.summary_
    task = f"Classification into {fitted.n_classes:,} classes" if fitted.n_classes else "Regression"
    unlabeled = f" and {summary.n_unlabeled:,} unlabelled" if summary.n_unlabeled else ""
    stopped = " The fit was interrupted; this is the best model until then."
    return (
        f"{task}, from {summary.n_labelled:,} labelled{unlabeled} rows of {fitted.n_inputs:,} "
        f"column{'s' * (fitted.n_inputs > 1)}.{stopped * summary.interrupted}"
    )


def _data_panels(model: TableModel, X: Any, y: Any) -> list[Picture | Table]:
    fitted, schema, summary = model.fitted_, model.schema_, model.summary_
    sample = take_sample(model, X, y)
    metric = model._metric
    found = importance(fitted, schema, metric, sample)
    embedded = fitted.embed(sample.rows)
    values = sample.y
    if values is None:
        predictions = outputs(fitted, sample.rows)
        values = fitted.decide(predictions) if fitted.n_classes else predictions[:, 0]
    representation = summary.representation if fitted.embedding else "standardised"
    source = "predicted" if sample.y is None else "true"
    return [
        columns.importance_picture(found, schema, sample.rows),
        columns.before_and_after(found, schema, sample.rows, embedded, representation),
        map_picture(embedded, values, getattr(model, "classes_", None), source),
    ]
