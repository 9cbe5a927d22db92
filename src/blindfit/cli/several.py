"""A model of several targets, as the commands show it."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from blindfit.cli.figures import figure, interval
from blindfit.cli.terminal import note, section, show_json, show_table
from blindfit.errors import InputError

if TYPE_CHECKING:
    from blindfit.labelling.scoring import ScoringRows
    from blindfit.model.several import Targets

_CONSTANT = "A constant: the score of giving every row the same answer."


def targets_of(model: Any) -> "Targets | None":
    from blindfit.model import several

    return several.targets_of(model)


def one_target(model: Any, name: str | None, needed_by: str = "") -> Any:
    """The model of the target that --target names, or else `model`, unless one is `needed_by`."""
    if (several := targets_of(model)) is None:
        return model
    if name is None and needed_by:
        raise InputError(
            f"{needed_by} works on one target, and the model has several: {several.listed}. Name "
            "one with --target."
        )
    return model if name is None else several.find(name)


def chosen_target(model: Any, name: str | None, needed_by: str = "") -> Any:
    """The same, for a command whose --target has no other meaning."""
    if not targets_of(model) and name not in (None, model.schema_.roles.target):
        raise InputError(f"The model has one target, which is not {name!r}. Leave out --target.")
    return one_target(model, name, needed_by)


def show_targets(several: "Targets") -> None:
    def cells(name: str, model: Any) -> list[str]:
        summary = model.summary_
        found, baseline = summary.estimate, summary.baseline
        if summary.ranking:
            found, baseline = summary.ranking.estimate, summary.ranking.chance
        heaviest = max(summary.leaderboard, key=lambda row: row.weight)
        scores = figure(found.value), interval(found.low, found.high), figure(baseline)
        best = f"{heaviest.candidate} ({heaviest.weight:.0%})"
        return [name, f"{summary.n_labelled:,}", found.metric, *scores, best]

    show_table(
        "Each target: the score to expect on new rows",
        ["target", ">labels", "metric", ">score", ">95% interval", ">a constant", "leading method"],
        (cells(*pair) for pair in several.models.items()),
        [_CONSTANT, "`blindfit inspect MODEL --target NAME` tells all about one target."],
    )


def evaluate_each(
    several: "Targets", rows: "ScoringRows", names: Sequence[str], metric: str | None, as_json: bool
) -> None:
    """One score for each target that the file labels, from one pass of the model."""
    import numpy as np

    from blindfit.model.evaluation import Answers, Evaluation
    from blindfit.problem.several import naming
    from blindfit.problem.tasks import task_of_metric

    each = {name: rows.of_target(name) for name in names or several.models if several.find(name)}
    unlabelled = [name for name, own in each.items() if not own.labelled.any()]
    if len(unlabelled) == len(each):
        raise InputError(
            f"{rows.table.name} has no labels. Add columns named like the targets "
            f"({several.listed}), or give a file of them with --labels."
        )
    mask = np.any([own.labelled for own in each.values()], axis=0)
    with rows.locating(mask):
        read = several.derive(rows.batches(mask), [Answers.READINGS] * len(several.models))
    kinds = {several.models[name]._target.task for name in each}
    scores, kind, n_seen = [], metric and task_of_metric(metric), 0
    for (name, model), readings in zip(several.models.items(), read, strict=True):
        if name not in each or name in unlabelled:
            continue
        own = each[name]
        answers = Answers.from_readings(model, *(part[own.labelled[mask]] for part in readings))
        y = own.codes(model._target.classes)
        found = Evaluation(model, answers, y, *own.weights_and_groups())
        expected = (model.summary_.ranking or model.summary_).estimate
        used = found.target.metric_or_default(expected.metric)
        if metric and (kind == model._target.task or kind not in kinds):
            with naming(name):
                used = found.target.metric(metric)
        score, baseline = found.estimate(used)
        promised = asdict(expected) if expected.metric == score.metric else None
        head = {"target": name, "n_rows": int(own.labelled.sum())}
        scores.append(head | asdict(score) | {"baseline": baseline, "expected": promised})
        n_seen = max(n_seen, answers.n_seen)
    notices = [f"No row has a label of {', '.join(map(repr, unlabelled))}."] * bool(unlabelled)
    notices += [
        f"{n_seen:,} of these rows were in the model's training data, so its scores may be too "
        "good. Evaluate on rows that it has not seen."
    ] * bool(n_seen)
    note(*rows.table.notices, *notices)
    if as_json:
        show_json({"n_rows": int(mask.sum()), "n_seen": n_seen, "targets": scores})
        return
    section("Read", [rows.table.describe()])
    show_table(
        "Scores on the labelled rows",
        ["target", ">labels", "metric", ">score", ">95% interval", ">a constant", ">at training"],
        map(_score_cells, scores),
        [_CONSTANT, "With one --target, there are all of its metrics and classes."],
    )


def _score_cells(score: dict[str, Any]) -> list[str]:
    expected = score["expected"]["value"] if score["expected"] else math.nan
    head = [score["target"], f"{score['n_rows']:,}", score["metric"], figure(score["value"])]
    return [
        *head,
        interval(score["low"], score["high"]),
        figure(score["baseline"]),
        figure(expected),
    ]
