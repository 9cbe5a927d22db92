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
from blindfit.findings.blocks import Grid, figure, file_argument
from blindfit.findings.leaderboard import leaderboard
from blindfit.findings.summary import Headline
from blindfit.findings.tags import TagOverview
from blindfit.model.account import account_of
from blindfit.model.fitted import Fitted
from blindfit.problem.several import naming
from blindfit.report import columns, search, thresholds
from blindfit.report.classes import class_panels, confusion
from blindfit.report.counts import count_panels, tag_count_panels
from blindfit.report.drawing import Panel, styled
from blindfit.report.given import Given
from blindfit.report.importance import ROW_BUDGET, Importance, importance
from blindfit.report.mistakes import mistakes_gallery, suspects_grid
from blindfit.report.row_map import map_picture
from blindfit.report.targets import target_panels
from blindfit.tables.roles import Roles
from blindfit.tables.tags import known_flags
from blindfit.tables.targets import count_targets, target_columns

_ENVIRONMENT = Environment(
    loader=PackageLoader("blindfit.report", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_SCRIPT = files("blindfit.report").joinpath("slider.js").read_text("utf-8")
_MOST_DRAWN = 16
# The rows that may be predicted for the importances: for all targets, and at least for one.
_ALL_ROWS, _FEWEST_ROWS = 40_000, 3000


@dataclass
class _Part:
    """What the page says of one target. `sections` are by their headings."""

    name: str
    n_labelled: int
    headline: Headline | None
    findings: list[str]
    slider: thresholds.Slider | None = None
    sections: dict[str, list[Panel]] = field(default_factory=dict)


def render(
    fitted: Fitted,
    X: Any = None,
    y: Any = None,
    title: str | None = None,
    ids: Any = None,
    model_file: str = "model.blindfit",
) -> str:
    schema, several, count = fitted.schema, fitted.has_several, len(fitted.heads)
    account, labels = account_of(fitted), [y] * count
    if fitted.tags and y is not None:
        labels = list(known_flags(y, fitted.names, fitted.tags.separator).T)
    elif several and y is not None:
        if count_targets(y) != count:
            raise InputError(
                f"y needs a column for each of {count} targets; got {count_targets(y)}."
            )
        labels = [column.values for column in target_columns(y, fitted.names)]
    budget = int(np.clip(_ALL_ROWS // count, _FEWEST_ROWS, ROW_BUDGET))
    parts, given = list[_Part](), None
    each_target = list(zip(fitted.names, account.targets, labels, strict=True))
    if fitted.tags:
        each_target.sort(key=lambda own: -fitted.of_target(own[0]).head.evidence.y.sum())
    for name, told, own in each_target:
        each = fitted.of_target(name)
        summary = each.head.summary
        with styled(), np.errstate(all="ignore"), naming(name) if several else nullcontext():
            part = _Part(name, summary.n_labelled, summary.headline, told.result())
            if fitted.tags:  # One table has the scores of all.
                part = _Part(name, summary.n_labelled, None, [])
            if len(parts) < _MOST_DRAWN:
                if X is not None:
                    given = Given.of(each, X, own, ids, given.keys if given else None)
                _draw(part, each, given, budget, is_brief=several)
        parts.append(part)
    subject, of_tags = account.subject if several else parts[0].name, None
    if isinstance(overview := fitted.overview, TagOverview):
        with styled():
            grid: list[Panel] = [account.tags_grid()]
            sections = {"": grid, "The whole table": tag_count_panels(fitted)}
        of_tags = _Part("", 0, overview.headline, overview.findings(), None, sections)
        parts = [of_tags, *parts[:_MOST_DRAWN]]
    is_decided = model_file.endswith("decided.blindfit")
    return _ENVIRONMENT.get_template("page.html").render(
        title=title or (f"Predicting {subject}" if subject else "Model report"),
        description=account.description(),
        summary=fitted.overview,
        targets=several and not of_tags,
        several=count if several else 0,
        parts=parts,
        most_drawn=_MOST_DRAWN,
        has_data=X is not None,
        model_file=_as_arguments(model_file, schema.roles),
        decided_file="new.blindfit" if is_decided else "decided.blindfit",
        script=Markup(_SCRIPT),
        script_hash=b64encode(sha256(_SCRIPT.encode()).digest()).decode(),
        number=figure,
        version=version("blindfit"),
    )


def _draw(part: _Part, fitted: Fitted, given: Given | None, budget: int, is_brief: bool) -> None:
    """One of several targets gets only the first picture of its errors, and of its data."""
    head, summary = fitted.head, fitted.head.summary
    errors, data = list[Panel](), list[Panel]()
    if head.evidence.scored.any():
        if head.classes:
            errors = [confusion(head)] if is_brief else class_panels(head)
            if len(head.classes) == 2 and not is_brief:
                part.slider = thresholds.slider(head)
        else:
            errors = target_panels(head, given)[: 1 if is_brief else None]
        errors.append(suspects_grid(fitted, given))
    if given:
        errors += filter(None, [mistakes_gallery(given)])
        found, data = _importance(given, budget)
        data += [] if is_brief else _representation_panels(given, found)
    counts = [] if is_brief and fitted.schema.roles.tags else count_panels(head, given)
    if is_brief:
        part.sections = {"": errors + counts + data}
        return
    part.sections = {"The whole table": counts, "Where it goes wrong": errors, "The data": data}
    if not summary.agreement:
        pictures = filter(
            None, [search.leaderboard_picture(summary), search.curves_picture(summary)]
        )
        part.sections["What was tried"] = [*pictures, leaderboard(summary)]


def _as_arguments(model_file: str, roles: Roles) -> str:
    target = f" {shlex.quote(f'--target={roles.target}')}" * bool(roles.targets)
    return file_argument(model_file) + target


def _importance(given: Given, budget: int) -> tuple[Importance | None, list[Panel]]:
    if given.fitted.schema.n_features == 1:
        return None, []
    fitted, sample = given.fitted, given.unlearned_sample()
    if sample is None:
        reason = (
            "The model learned from these rows, and on those even a column of noise looks "
            "important. Give other rows as --data, with or without labels."
        )
        return None, [Grid("Importance is not measured", (), (), remarks=[reason])]
    # Shuffling a column hardly moves the accuracy of a rare class.
    head, ranking = fitted.head, fitted.head.summary.ranking
    metric = head.target.metric(ranking.estimate.metric) if ranking else head.metric
    found = importance(fitted, metric, sample, budget)
    unseen = " whose labels the model has not seen" * given.knows_its_rows
    source = f"Measured on {found.n_rows:,} rows{unseen}."
    return found, [columns.importance_picture(found, fitted.schema, sample.rows, source)]


def _representation_panels(given: Given, found: Importance | None) -> list[Panel]:
    fitted, sample = given.fitted, given.sample()
    head, schema, points = fitted.head, fitted.schema, fitted.represented(sample.rows)
    values = sample.y
    if values is None:
        predictions = fitted.outputs(sample.rows)
        values = head.decide(predictions) if head.classes else predictions[:, 0]
    representation = head.summary.representation if head.representation else "standardised"
    source = "predicted" if sample.y is None else "true"
    panels: list[Panel] = []
    if not schema.vector_spans:  # A vector's numbers mean nothing to a reader.
        panels += [columns.before_and_after(found, schema, sample.rows, points, representation)]
    return [*panels, map_picture(points, values, head.target.classes, source)]
