"""The report's sections, put into its template."""

import shlex
from base64 import b64encode
from contextlib import nullcontext
from dataclasses import dataclass, field
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from blindfit.errors import InputError
from blindfit.model import TableModel
from blindfit.model.several import targets_of
from blindfit.problem.classes import Classes
from blindfit.problem.several import naming
from blindfit.report import columns, search, thresholds
from blindfit.report.classes import ClassErrors
from blindfit.report.drawing import Panel, Table, number, styled, with_interval
from blindfit.report.given import Given
from blindfit.report.importance import ROW_BUDGET, Importance, importance
from blindfit.report.mistakes import mistakes_gallery, suspects_table
from blindfit.report.row_map import map_picture
from blindfit.report.targets import target_panels
from blindfit.search.summary import Estimate, Summary
from blindfit.tables.roles import Roles
from blindfit.tables.target_columns import count_targets, target_columns

_ENVIRONMENT = Environment(
    loader=PackageLoader("blindfit.report", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_SCRIPT = files("blindfit.report").joinpath("slider.js").read_text("utf-8")
_MOST_SHARES, _MOST_DRAWN = 10, 16
# The rows that may be predicted for the importances: for all targets, and at least for one.
_ALL_ROWS, _FEWEST_ROWS = 40_000, 3000


@dataclass
class _Part:
    """What the page says of one target. `sections` are by their headings."""

    name: str
    n_labelled: int
    headline: tuple[Estimate, str, float] | None
    findings: list[str]
    slider: thresholds.Slider | None = None
    sections: dict[str, list[Panel]] = field(default_factory=dict)


def render(
    model: TableModel,
    X: Any = None,
    y: Any = None,
    title: str | None = None,
    ids: Any = None,
    model_file: str = "model.blindfit",
) -> str:
    schema, several = model._schema(), targets_of(model)
    models = several.models if several else {schema.roles.target or "": model}
    count, labels = len(models), [y] * len(models)
    if several and y is not None:
        if count_targets(y) != count:
            raise InputError(
                f"y needs a column for each of {count} targets; got {count_targets(y)}."
            )
        labels = [column.values for column in target_columns(y, models)]
    budget = int(np.clip(_ALL_ROWS // count, _FEWEST_ROWS, ROW_BUDGET))
    parts, given = list[_Part](), None
    for (name, each), own in zip(models.items(), labels, strict=True):
        with styled(), np.errstate(all="ignore"), naming(name) if several else nullcontext():
            part = _Part(name, each.summary_.n_labelled, _headline(each.summary_), _findings(each))
            if len(parts) < _MOST_DRAWN:
                if X is not None:
                    given = Given.of(each, X, own, ids, given.keys if given else None)
                _draw(part, each, given, budget, is_brief=bool(several))
        parts.append(part)
    subject = f"{count:,} targets" if several else parts[0].name
    is_decided = model_file.endswith("decided.blindfit")
    return _ENVIRONMENT.get_template("page.html").render(
        title=title or (f"Predicting {subject}" if subject else "Model report"),
        description=_description(model),
        summary=several.summary if several else model.summary_,
        targets=bool(several),
        parts=parts,
        most_drawn=_MOST_DRAWN,
        has_data=X is not None,
        model_file=_as_arguments(model_file, schema.roles),
        decided_file="new.blindfit" if is_decided else "decided.blindfit",
        script=Markup(_SCRIPT),
        script_hash=b64encode(sha256(_SCRIPT.encode()).digest()).decode(),
        number=number,
        version=version("blindfit"),
    )


def _draw(part: _Part, model: TableModel, given: Given | None, budget: int, is_brief: bool) -> None:
    """One of several targets gets only the first picture of its errors, and of its data."""
    fitted, summary, target = model.fitted_, model.summary_, model._target
    errors, data = list[Panel](), list[Panel]()
    if fitted.scored.any():
        if isinstance(target, Classes):
            classes = ClassErrors(fitted, target)
            errors = [classes.confusion()] if is_brief else classes.panels()
            if target.n_classes == 2 and not is_brief:
                part.slider = thresholds.slider(fitted, target, summary.n_unlabeled)
        else:
            errors = target_panels(fitted, given)[: 1 if is_brief else None]
        errors.append(suspects_table(model, given))
    if given:
        errors += filter(None, [mistakes_gallery(given)])
        found, data = _importance(given, budget)
        data += [] if is_brief else _representation_panels(given, found)
    if is_brief:
        part.sections = {"": errors + data}
        return
    part.sections = {"Where it goes wrong": errors, "The data": data}
    if not summary.agreement:
        pictures = filter(
            None, [search.leaderboard_picture(summary), search.curves_picture(summary)]
        )
        part.sections["What was tried"] = [*pictures, search.leaderboard_table(summary)]


def _as_arguments(model_file: str, roles: Roles) -> str:
    words = [f"./{model_file}" if model_file.startswith("-") else model_file]
    return shlex.join(words + [f"--target={roles.target}"] * bool(roles.targets))


def _headline(summary: Summary) -> tuple[Estimate, str, float] | None:
    """The score that comes first, and the name and the score of what it has to beat."""
    if summary.ranking:
        return summary.ranking.estimate, "Chance", summary.ranking.chance
    if np.isnan(summary.estimate.value):
        return None
    return summary.estimate, "The same answer for every row", summary.baseline


def _findings(model: TableModel) -> list[str]:
    summary, fitted = model.summary_, model.fitted_
    found, positive = summary.findings(), getattr(model, "positive_", None)
    if isinstance(target := model._target, Classes) and fitted.scored.any():
        found[1:1] = ClassErrors(fitted, target).in_words()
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
            # The estimate at the top is then the same figure.
            if own.metric != summary.estimate.metric or decision.aim == "accuracy"
        )
        found.append(f"{decision.in_words(positive)} Then {'; '.join(figures)}.")
    return found


def _description(model: TableModel) -> str:
    several, schema = targets_of(model), model.schema_
    summary = several.summary if several else model.summary_
    name = f" of {schema.roles.target!r}" * bool(schema.roles.target)
    if several:
        task = f"One model of {len(several.models):,} targets"
    elif n_classes := model.fitted_.n_classes:
        task = f"Classification{name} into {n_classes:,} classes"
    else:
        task = f"Regression{name}"
    unlabeled = f" and {summary.n_unlabeled:,} unlabelled" if summary.n_unlabeled else ""
    width = f"{schema.n_features:,} column{'s' * (schema.n_features > 1)}"
    if not several and model.summary_.agreement:
        return f"{task}: a distilled copy, from {summary.n_unlabeled:,} rows of {width}."
    stopped = " The fit was interrupted; this is the best model until then."
    return (
        f"{task}, from {summary.n_labelled:,} labelled{unlabeled} rows of {width}."
        f"{stopped * summary.interrupted}"
    )


def _importance(given: Given, budget: int) -> tuple[Importance | None, list[Panel]]:
    if given.model.schema_.n_features == 1:
        return None, []
    model, sample = given.model, given.unlearned_sample()
    if sample is None:
        reason = (
            "The model learned from these rows, and on those even a column of noise looks "
            "important. Give other rows as --data, with or without labels."
        )
        return None, [Table("Importance is not measured", reason, (), [], ())]
    # Shuffling a column hardly moves the accuracy of a rare class.
    ranking = model.summary_.ranking
    metric = model._target.metric(ranking.estimate.metric) if ranking else model._metric
    found = importance(model.fitted_, model.schema_, metric, sample, budget)
    unseen = " whose labels the model has not seen" * given.knows_its_rows
    source = f"Measured on {found.n_rows:,} rows{unseen}."
    return found, [columns.importance_picture(found, model.schema_, sample.rows, source)]


def _representation_panels(given: Given, found: Importance | None) -> list[Panel]:
    model, sample = given.model, given.sample()
    fitted, schema, embedded = model.fitted_, model.schema_, model.fitted_.embed(sample.rows)
    values = sample.y
    if values is None:
        predictions = fitted.all_outputs(sample.rows)
        values = fitted.decide(predictions) if fitted.n_classes else predictions[:, 0]
    representation = model.summary_.representation if fitted.embedding else "standardised"
    source = "predicted" if sample.y is None else "true"
    panels: list[Panel] = []
    if not schema.encoded_spans:  # A vector's numbers mean nothing to a reader.
        panels += [columns.before_and_after(found, schema, sample.rows, embedded, representation)]
    return [*panels, map_picture(embedded, values, model._target.classes, source)]
