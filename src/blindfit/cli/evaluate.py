from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from blindfit.cli import options
from blindfit.errors import InputError

if TYPE_CHECKING:
    from blindfit.io.scoring import ScoringRows


def evaluate(
    *,
    model_file: options.ModelFile,
    file: options.TableFile,
    target: options.Target = None,
    labels: options.Labels = None,
    metric: options.Metric = None,
    positive: options.Positive = None,
    reading: options.Reading,
    as_json: options.Json = False,
) -> None:
    """Score a model on labelled rows that it has not seen."""
    from blindfit.cli.describing import figure, interval
    from blindfit.cli.terminal import note, say, section, show_json, show_table
    from blindfit.io.scoring import ScoringRows
    from blindfit.loading import load

    model = load(model_file)
    rows = ScoringRows(file, reading.options(), model.schema_, target, labels or ())
    if not rows.labelled.any():
        raise InputError(
            f"{rows.table.name} has no labels. Name their column with --target, or give a file of "
            "them with --labels."
        )
    scores = _scores(model, rows, metric, positive)
    n_rows, expected = int(rows.labelled.sum()), model.estimate_
    note(*rows.table.notices)
    if as_json:
        show_json({"n_rows": n_rows, **scores[0], "scores": scores, "expected": asdict(expected)})
        return
    section("Read", [rows.table.describe()])
    show_table(
        f"Scores on {n_rows:,} labelled rows",
        ["metric", ">score", ">95% interval", ">a constant"],
        (
            [s["metric"], figure(s["value"]), interval(s["low"], s["high"]), figure(s["baseline"])]
            for s in scores
        ),
    )
    span = interval(expected.low, expected.high)
    say(f"At training, the expected {expected.metric} was {figure(expected.value)} ({span}).")


def _scores(
    model: Any, rows: "ScoringRows", wanted: str | None, positive: str | None
) -> list[dict[str, Any]]:
    """The metric asked for; or else the model's own, then the others."""
    import numpy as np

    from blindfit.problem.classes import Classes
    from blindfit.problem.scorer import Scorer

    target = model._target if positive is None else model._target.with_positive(positive)
    y, (weights, groups) = rows.codes(target.classes), rows.weights_and_groups()
    if isinstance(target, Classes):
        target = target.with_unknown(int(y.max()) + 1)
    n_classes, own = target.n_classes, target.metric_or_default(model.estimate_.metric)
    metrics = [own, *(metric for metric in target.metrics() if metric.name != own.name)]
    with rows.locating(rows.labelled):
        X = rows.batches(rows.labelled)
        outputs = decisions = model.predict_proba(X) if n_classes else model.predict(X)[:, None]
    if n_classes:
        decisions = np.eye(n_classes)[model.fitted_.decide(outputs)]
        outputs = np.pad(outputs, [(0, 0), (0, n_classes - outputs.shape[1])])
    scores = []
    for metric in [target.metric(wanted)] if wanted else metrics:
        scorer = Scorer(target, metric, y, weights, groups)
        estimate = scorer.estimate(decisions if metric.uses_decisions else outputs)
        scores.append(asdict(estimate) | {"baseline": scorer.score(scorer.best_constant)})
    return scores
