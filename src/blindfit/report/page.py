"""The report's sections, put into its template."""

import shlex
from base64 import b64encode
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from blindfit.model import TableModel
from blindfit.problem.classes import Classes
from blindfit.problem.metrics import Metric
from blindfit.report import columns, search, thresholds
from blindfit.report.classes import class_panels
from blindfit.report.drawing import Picture, Table, number, styled, with_interval
from blindfit.report.importance import importance
from blindfit.report.row_map import map_picture
from blindfit.report.sample import take_sample
from blindfit.report.suspects import suspects_table
from blindfit.report.targets import target_panels
from blindfit.search.summary import Estimate, Summary
from blindfit.tables.roles import Roles

_ENVIRONMENT = Environment(
    loader=PackageLoader("blindfit.report", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_SCRIPT = files("blindfit.report").joinpath("slider.js").read_text("utf-8")
_MOST_SHARES = 10


def render(
    model: TableModel,
    X: Any = None,
    y: Any = None,
    title: str | None = None,
    ids: Any = None,
    model_file: str = "model.blindfit",
) -> str:
    fitted, summary, target = model._fitted(), model.summary_, model._target
    sections: dict[str, list[Picture | Table]] = {}
    slider = None
    with styled(), np.errstate(all="ignore"):
        if not summary.agreement:
            sections["What was tried"] = [
                *filter(
                    None, [search.leaderboard_picture(summary), search.curves_picture(summary)]
                ),
                search.leaderboard_table(summary),
            ]
        data = [] if X is None else _data_panels(model, X, y)
        if fitted.scored.any():
            sections["Where it goes wrong"] = [
                *(
                    class_panels(fitted, target)
                    if isinstance(target, Classes)
                    else target_panels(fitted)
                ),
                suspects_table(model, X, ids),
            ]
            if isinstance(target, Classes) and target.n_classes == 2:
                slider = thresholds.slider(fitted, target)
    name = model.schema_.roles.target
    decided_file = (
        "decided.blindfit" if not model_file.endswith("decided.blindfit") else "new.blindfit"
    )
    return filled(
        "page.html",
        title=title or (f"Predicting {name}" if name else "Model report"),
        description=_description(model),
        summary=summary,
        headline=headline(summary),
        findings=findings(model),
        slider=slider,
        script=Markup(_SCRIPT),
        model_file=_as_arguments(model_file, model.schema_.roles),
        decided_file=decided_file,
        sections=sections | ({"The data": data} if data else {}),
        has_data=X is not None,
    )


def _as_arguments(model_file: str, roles: Roles) -> str:
    words = [f"./{model_file}" if model_file.startswith("-") else model_file]
    return shlex.join(words + [f"--target={roles.target}"] * bool(roles.targets))


def filled(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(
        **values,
        script_hash=b64encode(sha256(_SCRIPT.encode()).digest()).decode(),
        number=number,
        version=version("blindfit"),
    )


def telling_metric(model: TableModel) -> Metric:
    """Shuffling a column hardly moves the accuracy of a rare class."""
    ranking = model.summary_.ranking
    return model._target.metric(ranking.estimate.metric) if ranking else model._metric


def headline(summary: Summary) -> tuple[Estimate, str, float] | None:
    """The score that comes first, and the name and the score of what it has to beat."""
    if summary.ranking:
        return summary.ranking.estimate, "Chance", summary.ranking.chance
    if np.isnan(summary.estimate.value):
        return None
    return summary.estimate, "The same answer for every row", summary.baseline


def findings(model: TableModel) -> list[str]:
    summary, fitted = model.summary_, model.fitted_
    found, positive = summary.findings(), getattr(model, "positive_", None)
    if not summary.agreement and (winner := search.what_won(summary)):
        found.append(winner)
    if fitted.class_shares:
        pairs = zip(model.classes_.tolist()[:_MOST_SHARES], fitted.class_shares, strict=False)
        shares = ", ".join(f"{label!r} {share.value:.1%}" for label, share in pairs)
        found.append(f"Probabilities and scores are corrected to the true class shares: {shares}.")
    if decision := fitted.decision:
        figures = (
            f"{number(own.value) if own.metric == 'cost' else with_interval(own)} {meaning}"
            for own, meaning in decision.figures(positive)
        )
        found.append(f"{decision.in_words(positive)} Then {'; '.join(figures)}.")
    return found


def _description(model: TableModel) -> str:
    fitted, summary = model.fitted_, model.summary_
    task = f"Classification into {fitted.n_classes:,} classes" if fitted.n_classes else "Regression"
    unlabeled = f" and {summary.n_unlabeled:,} unlabelled" if summary.n_unlabeled else ""
    width = f"{model.schema_.n_features:,} column{'s' * (model.schema_.n_features > 1)}"
    if summary.agreement:
        return f"{task}: a distilled copy, from {summary.n_unlabeled:,} rows of {width}."
    stopped = " The fit was interrupted; this is the best model until then."
    return (
        f"{task}, from {summary.n_labelled:,} labelled{unlabeled} rows of {width}."
        f"{stopped * summary.interrupted}"
    )


def _data_panels(model: TableModel, X: Any, y: Any) -> list[Picture | Table]:
    fitted, schema, summary = model.fitted_, model.schema_, model.summary_
    sample = take_sample(model, X, y)
    found = importance(fitted, schema, telling_metric(model), sample)
    embedded = fitted.embed(sample.rows)
    values = sample.y
    if values is None:
        predictions = fitted.all_outputs(sample.rows)
        values = fitted.decide(predictions) if fitted.n_classes else predictions[:, 0]
    representation = summary.representation if fitted.embedding else "standardised"
    source = "predicted" if sample.y is None else "true"
    panels: list[Picture | Table] = [columns.importance_picture(found, schema, sample.rows)]
    if not schema.encoded_spans:  # A vector's numbers mean nothing to a reader.
        panels += [columns.before_and_after(found, schema, sample.rows, embedded, representation)]
    return [*panels, map_picture(embedded, values, getattr(model, "classes_", None), source)]
