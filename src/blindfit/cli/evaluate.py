import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from blindfit.cli import figures, options
from blindfit.cli.figures import figure, interval
from blindfit.errors import InputError

if TYPE_CHECKING:
    from blindfit.model.evaluation import Answers, Evaluation
    from blindfit.problem.metrics import Metric


def evaluate(
    *,
    model_file: options.ModelFile,
    file: options.TableFile,
    targets: Annotated[
        list[str] | None,
        options.text_option(
            "COLUMN", "The labels; of several targets, those to score. Repeatable.", "--target"
        ),
    ] = None,
    labels: options.Labels = None,
    metric: options.Metric = None,
    positive: Annotated[
        str | None, options.text_option("CLASS", "The positive class. Default: the model's.")
    ] = None,
    against: Annotated[
        Path | None, options.text_option("MODEL", "Compare with this model, row by row.")
    ] = None,
    encoder: options.ModelEncoder = None,
    reading: options.Reading,
    as_json: options.Json = False,
) -> None:
    """Score a model on labelled rows that it has not seen."""
    from blindfit.cli.several import evaluate_each, one_target, targets_of
    from blindfit.cli.terminal import note, section, show_json
    from blindfit.labelling.scoring import ScoringRows
    from blindfit.loading import load
    from blindfit.model.evaluation import Evaluation

    if against and file == "-":
        raise InputError("--against reads the rows twice, so it needs a file. Save them to one.")
    model, rival = load(model_file, encoder=encoder), against and load(against)
    if (several := targets_of(model)) and len(targets or ()) != 1:
        for flag in options.given(against=against, positive=positive):
            one_target(model, None, f"--{flag}")
        rows = ScoringRows(file, reading.options(), model.schema_, None, labels or ())
        return evaluate_each(several, rows, targets or (), metric, as_json)
    if len(targets or ()) > 1:
        raise InputError(f"{model_file} predicts one target. Give one --target.")
    target = targets[0] if targets else None
    model = one_target(model, target)
    rival = rival and one_target(rival, model.schema_.roles.target or target, "--against")
    rows = ScoringRows(file, reading.options(), model.schema_, target, labels or ())
    if not (mask := rows.labelled).any():
        raise InputError(
            f"{rows.table.name} has no labels. Name their column with --target, or give a file of "
            "them with --labels."
        )
    y, n_rows = rows.codes(model._target.classes), int(mask.sum())
    new_classes = rows.new_classes(model._target.classes)
    with rows.locating(mask):
        found = Evaluation(model, rows.batches(mask), y, *rows.weights_and_groups(), positive)
    metrics, expected = found.metrics(metric), model.summary_.estimate
    scores = [asdict(score) | {"baseline": base} for score, base in map(found.estimate, metrics)]
    notices, comparison = _seen(found.answers, n_rows, model_file), None
    if against and rival:
        same_rows = ScoringRows(file, reading.options(), rival.schema_, None, ())
        with same_rows.locating(mask):
            answers = found.answers_of(rival, same_rows.batches(mask), new_classes)
        notices += _seen(answers, n_rows, against)
        if rival._target.n_classes != model._target.n_classes:
            notices.append(
                f"{model_file} has {model._target.n_classes:,} classes, and {against} has "
                f"{rival._target.n_classes:,}. Each gets every row of a class that it lacks wrong."
            )
        comparison = _comparison(found, answers, metrics) | {"model": str(against)}
    if not metric and model._metric.name != expected.metric:
        notices.append(
            f"The model was fitted for a scorer of your own ({expected.metric}), which its file "
            "does not hold. These are the built-in metrics."
        )
    note(*dict.fromkeys(rows.table.notices), *notices)
    table, decision = found.class_table(new_classes), found.decision()
    classes = found.target.classes
    sought = classes.tolist()[found.target.positive] if found.target.n_classes == 2 else None  # type: ignore[union-attr]
    if as_json:
        promised = None if math.isnan(expected.value) else asdict(expected)
        data = {"n_rows": n_rows, **scores[0], "scores": scores, "expected": promised}
        data |= {"positive": sought, "n_seen": found.answers.n_seen, "against": comparison}
        show_json(data | figures.classes_as_json(table, decision))
        return
    section("Read", [rows.table.describe()])
    _show_scores(scores, n_rows, expected, sought)
    if table:
        figures.show_classes(table)
    if decision:
        figures.show_decision(decision, model.positive_, "On these rows")
    if comparison:
        _show_comparison(comparison, scores, model_file)


def _seen(answers: "Answers", n_rows: int, model_file: Path) -> list[str]:
    return [
        f"{answers.n_seen:,} of these {n_rows:,} rows were in the training data of {model_file}, "
        "so its scores may be too good. Evaluate on rows that it has not seen."
    ] * bool(answers.n_seen)


def _comparison(found: "Evaluation", rival: "Answers", metrics: "list[Metric]") -> dict[str, Any]:
    pairs = ((metric.name, *found.against(rival, metric)) for metric in metrics)
    scores = [{"metric": name, "value": value, "gain": asdict(gain)} for name, value, gain in pairs]
    return {"n_seen": rival.n_seen, "scores": scores}


def _show_scores(scores: list[dict[str, Any]], n_rows: int, expected: Any, positive: Any) -> None:
    from blindfit.cli.terminal import show_table

    remarks = ["A constant: the score of giving every row the same answer."]
    if positive is not None:
        remarks.append(f"The positive class is {positive!r}.")
    if not math.isnan(expected.value):
        span = interval(expected.low, expected.high)
        remarks.append(
            f"At training, the expected {expected.metric} was {figure(expected.value)} ({span})."
        )
    show_table(
        f"Scores on {n_rows:,} labelled rows",
        ["metric", ">score", ">95% interval", ">a constant"],
        (
            [s["metric"], figure(s["value"]), interval(s["low"], s["high"]), figure(s["baseline"])]
            for s in scores
        ),
        remarks,
    )


def _show_comparison(comparison: dict[str, Any], scores: list[Any], model_file: Path) -> None:
    from blindfit.cli.terminal import show_table

    def cells(own: dict[str, Any], other: dict[str, Any]) -> list[str]:
        lead, low, high = other["gain"].values()
        values = map(figure, (own["value"], other["value"]))
        return [own["metric"], *values, f"{lead:+.3g}", f"{low:+.3g} to {high:+.3g}"]

    first, rival = comparison["scores"][0], comparison["model"]
    verdict = "neither model is clearly better"
    if first["gain"]["low"] > 0 or first["gain"]["high"] < 0:
        verdict = f"{model_file if first['gain']['low'] > 0 else rival} is better"
    show_table(
        f"Against {rival}, on the same rows",
        ["metric", ">this", ">other", ">lead", ">95% interval"],
        map(cells, scores, comparison["scores"]),
        [
            f"A lead above 0 favours {model_file}. If its interval holds 0, it may be chance.",
            f"By {first['metric']}, {verdict}.",
        ],
    )
