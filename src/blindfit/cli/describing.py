"""A fitted model and its data, for a person and as JSON."""

import math
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from blindfit.cli.terminal import say, section, show_table
from blindfit.io.training import Training
from blindfit.tables.schema import Schema

if TYPE_CHECKING:
    from blindfit.model import TableModel

_KINDS = {"number": "numeric", "category": "categorical", "date": "date", "list": "list"}


def figure(value: float, sign: str = "") -> str:
    return "" if math.isnan(value) else f"{value:{sign}#.4g}".rstrip(".")


def interval(low: float, high: float, sign: str = "") -> str:
    return "" if math.isnan(low) else f"{figure(low, sign)} to {figure(high, sign)}"


def show_data(training: Training, schema: Schema | None = None) -> None:
    lines = [table.describe() for table in training.tables]
    section("Read", [*lines, *([describe_columns(schema)] if schema else [])])


def describe_task(training: Training) -> str:
    other = "regression" if training.task == "classification" else "classification"
    doubt = f"; --task {other} overrides this" if "whole" in training.task_reason else ""
    target = training.columns.roles.target
    return f"{training.task.capitalize()} of {target!r} ({training.task_reason}{doubt})"


def describe_columns(schema: Schema) -> str:
    kinds = Counter(column.kind for column in schema.columns)
    counts = [f"{kinds[kind]:,} {word}" for kind, word in _KINDS.items() if kinds[kind]]  # type: ignore[index]
    roles = schema.roles
    named = {"id": roles.id, "weight": roles.weight, "group": roles.group}
    others = [f"{role} {name!r}" for role, name in named.items() if name]
    others += [f"{len(roles.drop):,} dropped"] if roles.drop else []
    return "; ".join([f"Columns used: {', '.join(counts)}", *others])


def describe_rows(model: "TableModel") -> list[str]:
    summary = model.summary_
    lines = [f"{summary.n_labelled:,} labelled and {summary.n_unlabeled:,} unlabelled rows"]
    if classes := classes_of(model):
        counts = Counter(model.fitted_.y.tolist())
        sizes = [f"{label} ({counts[code]:,})" for code, label in enumerate(classes[:10])]
        lines.append(f"{len(classes):,} classes: {', '.join(sizes)}{', ...' * (len(classes) > 10)}")
        if len(classes) == 2:
            lines.append(
                f"The positive class, the one looked for, is {classes[model._target.positive]}"
            )
    return lines


def show_result(model: "TableModel", notices: list[str]) -> None:
    summary = model.summary_
    show_table(
        "Leaderboard",
        [
            "candidate",
            f">{summary.compared_by}",
            ">95% interval",
            ">weight",
            ">seconds",
            "status",
        ],
        (
            [
                row.candidate,
                figure(row.score),
                interval(row.low, row.high),
                f"{row.weight:.0%}" if row.weight else "",
                f"{row.seconds:.1f}",
                row.status,
            ]
            for row in summary.leaderboard
        ),
    )
    section("Notes", (f"- {notice}" for notice in [*notices, *summary.notices]), "bold yellow")
    section("Result", summary.findings())


def show_saved(what: str, path: object, hint: str = "") -> None:
    say(f"Saved {what} to {path}.{hint and ' ' + hint}", "green")


def classes_of(model: "TableModel") -> list[Any]:
    return list(model.classes_.tolist()) if hasattr(model, "classes_") else []


def as_json(model: "TableModel", notices: list[str]) -> dict[str, Any]:
    summary = asdict(model.summary_)
    del summary["curves"]
    return {
        "kind": type(model).__name__,
        "task": "classification" if classes_of(model) else "regression",
        "target": model.schema_.roles.target,
        "classes": classes_of(model) or None,
        "positive": getattr(model, "positive_", None),
        **summary,
        "notices": [*notices, *model.summary_.notices],
        "findings": model.summary_.findings(),
    }
