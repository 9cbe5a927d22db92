import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from blindfit.cli import options
from blindfit.errors import InputError

if TYPE_CHECKING:
    from blindfit.findings.evaluation import RivalScore, TargetScore
    from blindfit.findings.tags import TagScore
    from blindfit.io.datasets import ScoringFile
    from blindfit.model.evaluation import Evaluation
    from blindfit.model.fitted import Fitted

_MOST_CLASSES, _MOST_PAIRS = 12, 3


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
    corrections: options.Corrections = None,
    metric: options.Metric = None,
    positive: Annotated[
        str | None, options.text_option("CLASS", "The positive class. Default: the model's.")
    ] = None,
    against: Annotated[
        Path | None, options.text_option("MODEL", "Compare with this model, row by row.")
    ] = None,
    encoder: options.ModelEncoder = None,
    reading: options.FileOptions,
    as_json: options.Json = False,
) -> None:
    """Score a model on labelled rows that it has not seen."""
    from blindfit.cli.models import one_target
    from blindfit.cli.terminal import note, section, show, show_json
    from blindfit.findings import evaluation, notices
    from blindfit.findings.account import classes_as_json
    from blindfit.findings.agreement import agreement_json
    from blindfit.findings.tags import macro_average, tags_grid
    from blindfit.io.datasets import ScoringFile
    from blindfit.loading import load

    labels = options.with_corrections(labels, corrections)
    if against and file == "-":
        raise InputError("--against reads the rows twice, so it needs a file. Save them to one.")
    model, rival, names = (
        load(model_file, encoder=encoder),
        against and load(against),
        targets or [],
    )
    if len(names) > 1 and not model.fitted_.has_several:
        raise InputError(f"{model_file} predicts one target. Give one --target.")
    target = names[0] if len(names) == 1 else None
    flag = "--against" if against else "--positive" if positive else ""
    fitted = one_target(model, target, flag).fitted_
    rows = ScoringFile(file, reading.options(), fitted.schema, target, labels)
    names = [] if fitted.tags and target else names
    each, n_rows, found = _evaluations(fitted, rows, names, positive)
    n_seen = max(own.answers.n_seen for own in each)
    found += [notices.seen_rows(n_seen, n_rows, str(model_file))] * bool(n_seen)
    data: dict[str, Any] = {"n_rows": n_rows, "n_seen": n_seen} | agreement_json(
        rows.agreements.values()
    )
    if fitted.tags:
        by_tag = [_tag_score(own, metric) for own in each]
        blocks: list[Any] = [tags_grid(f"Scores on {n_rows:,} labelled rows", by_tag)]
        mean, baseline = macro_average([(own.score, own.baseline) for own in by_tag])
        data |= asdict(mean) | {"baseline": baseline, "tags": list(map(asdict, by_tag))}
    elif fitted.has_several:
        by_target = [_target_score(own, metric, {e.target.task for e in each}) for own in each]
        blocks = [evaluation.scores_by_target(by_target)]
        data["targets"] = [
            {
                "target": t.target,
                "n_rows": t.n_rows,
                **asdict(t.score),
                "expected": t.expected and asdict(t.expected),
            }
            for t in by_target
        ]
    else:
        (own,), expected = each, fitted.head.summary.estimate
        scores = list(map(own.score, own.metrics(metric)))
        by_class, decision = own.class_scores(), own.decision()
        if not metric and own.head.metric.name != expected.metric:
            found.append(notices.scorer_not_stored(expected.metric))
        blocks = [evaluation.scores(scores, n_rows, own.head.summary, own.positive)]
        blocks += by_class.grids(_MOST_CLASSES, _MOST_PAIRS) if by_class else []
        blocks += decision.blocks(own.head.positive, "On these rows") if decision else []
        data |= asdict(scores[0]) | {"scores": list(map(asdict, scores)), "against": None}
        data |= {"expected": None if math.isnan(expected.value) else asdict(expected)}
        data |= {"positive": own.positive, **classes_as_json(by_class, decision)}
        if against:
            other = one_target(rival, own.head.name or target, "--against").fitted_
            same_rows = ScoringFile(file, reading.options(), other.schema, None, ())
            theirs, seen = _compared(own, other, same_rows, rows.labelled, metric)
            found += [notices.seen_rows(seen, n_rows, str(against))] * bool(seen)
            counts = len(own.head.classes), len(other.head.classes)
            differing = notices.other_classes(str(model_file), counts[0], str(against), counts[1])
            found += [differing] * (counts[0] != counts[1])
            blocks.insert(0, evaluation.comparison(scores, theirs, str(model_file), str(against)))
            data["against"] = {
                "n_seen": seen,
                "scores": list(map(asdict, theirs)),
                "model": str(against),
            }
    note(*dict.fromkeys(rows.table.notices), *found)
    if as_json:
        show_json(data)
        return
    show(*blocks)
    section("Read", [rows.table.describe()])


def _evaluations(
    fitted: "Fitted", rows: "ScoringFile", names: list[str], positive: str | None
) -> "tuple[list[Evaluation], int, list[str]]":
    """One for each target that the file labels, the number of labelled rows, and notices."""
    import numpy as np

    from blindfit.findings.notices import targets_without_labels
    from blindfit.model.evaluation import Answers, Evaluation

    each = {fitted.heads[0]: rows}
    if fitted.has_several:
        each = {fitted.of_target(n).head: rows.of_target(n) for n in names or fitted.names}
    if not (mask := np.any([own.labelled for own in each.values()], axis=0)).any():
        how = f"Add columns named like the targets ({fitted.listed})"
        is_one = len(rows.schema.roles.all_targets) < 2
        how = "Name their column with --target" if is_one else how
        raise InputError(
            f"{rows.table.name} has no labels. {how}, or give a file of them with --labels."
        )
    with rows.locating(mask):
        answers = Answers.of(fitted, rows.batches(mask))
    found = []
    for said in answers:
        if (own := each.get(said.head)) and own.labelled.any():
            classes, said = said.head.target.classes, said.on(own.labelled[mask])
            y, new_classes = own.codes(classes), own.new_classes(classes)
            found.append(Evaluation(said, y, *own.weights_and_groups(), new_classes, positive))
    unlabelled = [head.name or "" for head, own in each.items() if not own.labelled.any()]
    return found, int(mask.sum()), [targets_without_labels(unlabelled)] * bool(unlabelled)


def _tag_score(own: "Evaluation", metric: str | None) -> "TagScore":
    from blindfit.findings.tags import TagScore

    score, by_class = (
        own.score(own.metrics(metric and metric.replace("f1_macro", "f1"))[0]),
        own.class_scores(),
    )
    assert by_class is not None
    return TagScore(own.head.name or "", score, score.baseline, by_class.per_class[1])


def _target_score(own: "Evaluation", metric: str | None, tasks: set[str]) -> "TargetScore":
    """`metric` applies to the targets of its task, or if there are none, to all."""
    from blindfit.findings.evaluation import TargetScore
    from blindfit.problem.several import naming
    from blindfit.problem.target import task_of_metric

    summary, name = own.head.summary, own.head.name or ""
    expected, task = (summary.ranking or summary).estimate, metric and task_of_metric(metric)
    used = own.target.metric_or_default(expected.metric)
    if metric and (task == own.target.task or task not in tasks):
        with naming(name):
            used = own.target.metric(metric)
    promised = expected if expected.metric == used.name and summary.is_measured else None
    return TargetScore(name, len(own.answers.keys), own.score(used), promised)


def _compared(
    own: "Evaluation", rival: "Fitted", rows: "ScoringFile", mask: Any, metric: str | None
) -> "tuple[list[RivalScore], int]":
    """The rival's scores on the same rows, and how many of them it has seen."""
    from blindfit.model.evaluation import Answers

    with rows.locating(mask):
        (answers,) = Answers.of(rival, rows.batches(mask))
    return [own.against(answers, each) for each in own.metrics(metric)], answers.n_seen
