"""A fitted model and its data, for a person and as JSON."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from blindfit.cli import figures
from blindfit.cli.figures import figure, interval, percent
from blindfit.cli.several import show_targets, targets_of
from blindfit.cli.terminal import say, section, show_table
from blindfit.labelling.training import Training
from blindfit.tables.schema import Schema

if TYPE_CHECKING:
    from blindfit.model import TableModel
    from blindfit.model.class_table import ClassTable
    from blindfit.search.summary import Standing, Summary

_KINDS = {"number": "numeric", "category": "categorical", "date": "date", "list": "list"}
_MOST_STANDINGS, _MOST_SUSPECTS, _MOST_CLASSES = 8, 5, 10


def show_data(training: Training, schema: Schema | None = None) -> None:
    lines = [table.describe() for table in training.tables]
    section("Read", [*lines, *([describe_columns(schema)] if schema else [])])


def describe_task(training: Training) -> str:
    return "; ".join(describe_tasks(training))


def describe_tasks(training: Training) -> list[str]:
    """A line for each task and reason."""
    alike: dict[tuple[str, str], list[str]] = {}
    for name, choice in training.tasks.items():
        alike.setdefault(choice, []).append(repr(name))
    lines = []
    for (task, reason), names in alike.items():
        other = "regression" if task == "classification" else "classification"
        doubt = f"; --task {other} overrides this" if "whole" in reason else ""
        lines.append(f"{task.capitalize()} of {', '.join(names)} ({reason}{doubt})")
    return lines


def describe_columns(schema: Schema) -> str:
    kinds = Counter(column.kind for column in schema.columns if not column.encoder)
    counts = [f"{kinds[kind]:,} {word}" for kind, word in _KINDS.items() if kinds[kind]]  # type: ignore[index]
    counts += [
        f"{column.encoder.kind} {column.name!r} (by {column.encoder.name})"
        for column in schema.columns
        if column.encoder
    ]
    roles = schema.roles
    named = {"id": roles.id, "weight": roles.weight, "group": roles.group}
    others = [f"{role} {name!r}" for role, name in named.items() if name]
    others += [f"{len(roles.drop):,} dropped"] if roles.drop else []
    return "; ".join([f"Columns used: {', '.join(counts)}", *others])


def describe_rows(model: "TableModel") -> list[str]:
    summary = model.summary_
    lines = [f"{summary.n_labelled:,} labelled and {summary.n_unlabeled:,} unlabelled rows"]
    if targets_of(model):
        return lines
    classes = classes_of(model)
    if summary.agreement:
        lines = [f"Distilled on {summary.n_unlabeled:,} rows"]
    if classes:
        counts = Counter(model.fitted_.y.tolist())
        sizes = [
            str(label) if summary.agreement else f"{label} ({counts[code]:,})"
            for code, label in enumerate(classes[:_MOST_CLASSES])
        ]
        more = ", ..." * (len(classes) > _MOST_CLASSES)
        lines.append(f"{len(classes):,} classes: {', '.join(sizes)}{more}")
    if len(classes) == 2:
        lines.append(
            f"The positive class, the one looked for, is {classes[model._target.positive]!r}"
        )
    return lines


def describe_stored_rows(model: "TableModel") -> list[str]:
    """Nothing if the model holds none. A file of an earlier format does not say how many."""
    if not model.summary_.stores_rows:
        return []
    several = targets_of(model)
    summaries = several.summary.targets.values() if several else [model.summary_]
    n = max(summary.n_stored_rows for summary in summaries)
    how_many = f"{n:,}" if n else "some"
    return [
        f"The model holds {how_many} of your rows (transformed): share it as you would the data."
    ]


def show_result(model: "TableModel", notices: list[str], training: Training | None = None) -> None:
    summary = model.summary_
    notes = (f"- {notice}" for notice in [*notices, *summary.notices])
    if several := targets_of(model):
        show_targets(several)
        section("Notes", notes, "bold yellow")
        section("Result", [several.summary.verdict])
        return
    if not summary.agreement:
        _show_leaderboard(summary)
    if table := _class_table(model):
        figures.show_classes(table)
    if training:
        _show_suspects(model, training)
    section("Notes", notes, "bold yellow")
    section("Result", summary.findings())
    show_corrections(model)


def show_corrections(model: "TableModel") -> None:
    """What `decide` has set."""
    fitted = model.fitted_
    if shares := fitted.class_shares:
        lines = [
            f"{label!r}: {percent(share.value)}"
            + f" (estimated: {percent(share.low)} to {percent(share.high)})"
            * (share.low < share.high)
            for label, share in zip(classes_of(model)[:_MOST_CLASSES], shares, strict=False)
        ]
        section("Corrected to these class shares", lines + ["..."] * (len(shares) > len(lines)))
    if fitted.decision:
        positive = getattr(model, "positive_", None)
        figures.show_decision(fitted.decision, positive, "To expect on new rows")


def show_saved(what: str, path: object, hint: str = "") -> None:
    say(f"Saved {what} to {path}.{hint and ' ' + hint}", "green")


def classes_of(model: "TableModel") -> list[Any]:
    return list(model.classes_.tolist()) if hasattr(model, "classes_") else []


def as_json(model: "TableModel", notices: list[str]) -> dict[str, Any]:
    if several := targets_of(model):
        return {
            "kind": type(model).__name__,
            "task": "several targets",
            **vars(several.summary),
            "targets": [as_json(each, []) for each in several.models.values()],
            "notices": [*notices, *several.summary.notices],
            "findings": several.summary.findings(),
        }
    summary, shares = asdict(model.summary_), model.fitted_.class_shares
    del summary["curves"]
    return {
        "kind": type(model).__name__,
        "task": "classification" if classes_of(model) else "regression",
        "target": model.schema_.roles.target,
        "classes": classes_of(model) or None,
        "positive": getattr(model, "positive_", None),
        **summary,
        **figures.classes_as_json(_class_table(model), model.fitted_.decision),
        "class_shares": shares and list(map(asdict, shares)),
        "notices": [*notices, *model.summary_.notices],
        "findings": model.summary_.findings(),
    }


def _class_table(model: "TableModel") -> "ClassTable | None":
    from blindfit.model import TableClassifier

    return model._class_table() if isinstance(model, TableClassifier) else None


def _show_leaderboard(summary: "Summary") -> None:
    """The best candidates and those in the blend. The others are only named."""
    board = summary.leaderboard
    room = _MOST_STANDINGS - sum(row.weight > 0 for row in board)
    passed_over = [row for row in board if not row.weight][max(room, not board[0].weight) :]
    others = ", ".join(row.candidate for row in passed_over)

    def cells(row: "Standing") -> list[str]:
        title = row.title if row.status == "done" else f"{row.title}: {row.status}"
        weight = f"{row.weight:.0%}" if row.weight else ""
        return [figure(row.score), interval(row.low, row.high), weight, title]

    show_table(
        "Leaderboard: the methods that were tried, and their weights in the model",
        [f">{summary.compared_by}", ">95% interval", ">weight", "method"],
        (cells(row) for row in board if not any(row is other for other in passed_over)),
        [f"Also tried, and given no weight (--json has them): {others}."] * bool(others),
    )


def _show_suspects(model: "TableModel", training: Training) -> None:
    from blindfit.model.suspects import Suspects

    fitted, classes, id_column = model.fitted_, classes_of(model), training.roles.id
    if not fitted.scored.any() or not model.summary_.learned:
        return
    if not len((suspects := Suspects.of(fitted)).rows):
        return
    rows = suspects.rows[:_MOST_SUSPECTS].tolist()
    has_ids = id_column and all(id_column in table.names for table, _ in training.rows.parts)
    ids = training.rows.column(id_column, as_text=True) if has_ids else None
    lines = []
    for row, at in zip(rows, suspects.among_labelled, strict=False):
        is_named = ids is not None and ids[row] is not None
        name = (
            f"{id_column} {ids[row]}" if ids is not None and is_named else training.rows.place(row)
        )
        y, outputs = fitted.y[at] if classes else training.y[row], fitted.oof[at]
        given, likely = figure(y), figure(outputs[0])
        if classes:
            given, likely = repr(classes[y]), f"{classes[outputs.argmax()]!r} ({outputs.max():.0%})"
        lines.append(f"{name}: labelled {given}, but looks like {likely}")
    some = f" (the first {len(rows)} of {len(suspects.rows):,})" * (len(suspects.rows) > len(rows))
    section(f"Labels worth a second look{some}", lines)
