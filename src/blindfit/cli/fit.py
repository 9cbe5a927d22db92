import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blindfit.cli import options
from blindfit.cli.options import given, listed, text_option
from blindfit.cli.outputs import check_output, check_replaceable, check_suffix, partial_name, saving
from blindfit.cli.running import INTERRUPTED
from blindfit.errors import BlindfitWarning, InputError

if TYPE_CHECKING:
    from blindfit.findings.plan import Outline
    from blindfit.io.datasets import TrainingFiles
    from blindfit.model.fitted import Fitted, Head

_MOST_SUSPECTS = 3


class Recipe(StrEnum):
    romaszko = "romaszko"
    jahrer = "jahrer"


def fit(
    *,
    files: options.TableFiles,
    output: Annotated[
        Path | None, text_option("MODEL", "Where to save the model.", "-o", "--output")
    ] = None,
    labelled: options.LabelledWithTargets,
    known: options.Known,
    at_random: options.AtRandom = False,
    weight: Annotated[
        str | None, text_option("COLUMN", "The column that says how much each row counts.")
    ] = None,
    preset: Annotated[
        options.Preset | None,
        typer.Option(help="How many methods to try. Default: balanced.", show_default=False),
    ] = None,
    metric: options.Metric = None,
    positive: options.Positive = None,
    cv: options.Folds = None,
    time: Annotated[
        str | None,
        text_option("COLUMN", "Dates or numbers. Train on earlier rows, score later ones."),
    ] = None,
    candidates: Annotated[
        list[str] | None,
        text_option(
            "NAMES",
            "The methods to try: built-in names, or .json files from `tune`. "
            "`default` keeps the usual ones.",
        ),
    ] = None,
    time_limit: options.TimeLimit = None,
    store_rows: Annotated[
        bool | None,
        typer.Option(
            help="Let the model keep training rows, which can then be read from its file. "
            "Default: it keeps none.",
            show_default=False,
        ),
    ] = None,
    recipe: Annotated[
        Recipe | None,
        typer.Option(
            help="Run a published system, in place of the usual methods.", show_default=False
        ),
    ] = None,
    extra: Annotated[
        list[str] | None, text_option("FILE", "A recipe's extra unlabelled rows. Repeatable.")
    ] = None,
    settings: Annotated[
        list[str] | None, text_option("NAME=VALUE", "An option of the recipe. Repeatable.", "--set")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what the fit would do, and train nothing.")
    ] = False,
    machine: options.Machine,
    scheduler: options.Scheduler = None,
    reading: options.FileOptions,
    as_json: options.Json = False,
) -> None:
    """Learn from a table and save the model."""
    from blindfit.cli.models import as_json as model_as_json
    from blindfit.cli.terminal import progress_bar, show_json, show_saved
    from blindfit.findings.agreement import agreement_json

    tuned = [name for name in listed(candidates) or () if Path(name).is_file()]
    if output is not None:
        check_output(output, [*files, *labelled.files, *known.files, *(extra or ()), *tuned])
        check_suffix(output, "fit saves a model", ".blindfit")
        check_replaceable(output)
    elif not dry_run:
        raise InputError("Say where to save the model, as in -o model.blindfit.")
    searching = given(preset=preset and preset.value, time_limit=time_limit, candidates=candidates)
    searching |= given(store_rows=store_rows)
    if recipe and len(labelled.target or ()) > 1:
        raise InputError(f"--recipe {recipe} takes one --target. The search takes several.")
    if recipe:
        unused = searching | given(weight=weight, group=labelled.group, time=time)
        unused |= given(dry_run=dry_run or None, classes=known.classes, hint=known.hint)
        _refuse(
            unused | given(metric=metric if recipe == "romaszko" else None), f"--recipe {recipe}"
        )
    else:
        _refuse(given(extra=extra, set=settings), "the search; it needs --recipe")

    with options.cluster(None if dry_run else scheduler), progress_bar(not machine.verbose):
        unlabeled = [*(labelled.unlabeled or ()), *(extra or () if recipe == "jahrer" else ())]
        sources = replace(labelled, unlabeled=unlabeled)
        training = sources.load(files, reading, metric, weight, time, at_random, known)
        shared = machine.settings() | given(metric=metric, positive=positive)
        shared["categorical_features"] = training.columns.categorical or None
        rows = given(
            sample_weight=training.sample_weight,
            groups=training.groups,
            at_random=training.at_random,
        )
        if recipe:
            training.refuse_tags(f"--recipe {recipe}")
            model = _recipe(recipe, training.task, bool(extra)).set_params(**given(n_folds=cv))
            rows |= {"X_extra": training.rows_of(extra)} if extra and recipe == "romaszko" else {}
        else:
            searching |= known.settings(training)
            model = _search(
                training.task,
                searching | given(cv=cv, time_column=training.roles.time, tags=training.tags),
            )
        model.set_params(**shared)
        options.apply_settings(model, settings)
        # The summary lists the notices.
        with training.locating(), warnings.catch_warnings(), _keeping_the_best(model):
            warnings.simplefilter("ignore", BlindfitWarning)
            act = model.plan if dry_run else model.fit
            outline = act(training.X, training.y, X_unlabeled=training.X_unlabeled, **rows)
        if output is not None and not dry_run:
            with _uninterrupted():
                asked, output = (
                    output,
                    partial_name(output) if model.summary_.interrupted else output,
                )
                with saving(output):
                    model.save(output)

    if dry_run:
        _show_plan(outline, training, as_json)
        return
    assert output is not None
    if as_json:
        data = model_as_json(model, training.notices) | agreement_json(training.agreements)
        show_json(data | {"model": str(output)})
    else:
        _show(model.fitted_, training, str(output), [*files, *(labelled.unlabeled or ())][-1])
        what = "the best model so far" if model.summary_.interrupted else "the model"
        hint = f"Fitting took {model.summary_.seconds:,.0f} s."
        show_saved(what, output, hint + f" {asked} is unchanged." * (output != asked))
    if model.summary_.interrupted:
        raise typer.Exit(INTERRUPTED)


def _show_plan(outline: "Outline", training: "TrainingFiles", as_json: bool) -> None:
    from blindfit.cli.terminal import section, show, show_json
    from blindfit.findings.agreement import agreement_json

    if as_json:
        show_json(
            asdict(outline)
            | {"notices": list(training.notices)}
            | agreement_json(training.agreements)
        )
        return
    section("Read", [*training.describe(), *training.notices])
    show(*outline.sections())


def _show(fitted: "Fitted", training: "TrainingFiles", model_file: str, table_file: str) -> None:
    """One screen, which opens with the result. `inspect` has the rest."""
    from blindfit.cli.terminal import section, show
    from blindfit.findings.summary import next_steps
    from blindfit.model.account import account_of

    account = account_of(fitted)
    show(*account.result(training.notices))
    # One mistyped amount can be why nothing was learned.
    if account.only and (account.only.summary.learned or not account.only.classes):
        _show_suspects(fitted.head, training)
    section("Read", [*training.describe(), *account.data()])
    show(next_steps(fitted.overview, model_file, table_file))


def _show_suspects(head: "Head", training: "TrainingFiles") -> None:
    import numpy as np

    from blindfit.cli.terminal import show
    from blindfit.findings import suspects
    from blindfit.model.suspects import training_suspects

    known, id_column, found = head.evidence, training.roles.id, training_suspects(head)
    listed = found[:_MOST_SUSPECTS]
    rows = np.flatnonzero(known.labelled)[listed]
    names = [training.rows.place(row) for row in rows.tolist()]
    if id_column and all(id_column in table.names for table, _ in training.rows.parts):
        ids = np.asarray(training.rows.column(id_column, as_text=True))
        names = [
            n if ids[row] is None else f"{id_column} {ids[row]}"
            for n, row in zip(names, rows, strict=True)
        ]
    # The model keeps each row's class, but not its amount.
    y = known.y[listed] if head.classes else np.asarray(training.y)[rows]
    outputs = known.oof[listed]
    shown = suspects.verdicts(names, y, outputs, outputs.argmax(axis=1), head.target.classes)
    more = f"These are the first {len(listed)} of {len(found):,}. `report --data` lists more."
    show(suspects.suspect_labels(shown, "row", [more] * (len(found) > len(listed))))


def _refuse(unused: dict[str, Any], where: str) -> None:
    for name in unused:
        raise InputError(f"--{name.replace('_', '-')} does not apply to {where}.")


def _search(task: str, settings: dict[str, Any]) -> Any:
    from blindfit.estimators import BlindfitClassifier, BlindfitRegressor

    if names := listed(settings.get("candidates")):
        settings = settings | {"candidates": [_candidate(name) for name in names]}
    return (BlindfitClassifier if task == "classification" else BlindfitRegressor)(**settings)


def _candidate(name: str) -> Any:
    if not (name.lower().endswith(".json") or Path(name).is_file()):
        return name
    from blindfit.studies import load_candidate

    return load_candidate(name)


def _recipe(recipe: Recipe, task: str, has_extra: bool) -> Any:
    from blindfit import recipes

    if recipe == "jahrer":
        return recipes.Jahrer() if task == "classification" else recipes.JahrerRegressor()
    if task != "classification":
        raise InputError(
            "--recipe romaszko predicts classes, and the target looks like a quantity. "
            "Give --task classification if its values are classes."
        )
    return recipes.Romaszko(features="joined" if has_extra else "main")


@contextmanager
def _keeping_the_best(model: Any) -> Iterator[None]:
    """After Ctrl-C an estimator holds the best model so far, if there was one."""
    try:
        yield
    except KeyboardInterrupt:
        if not hasattr(model, "fitted_"):
            raise


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A second, impatient Ctrl-C must not cost the model that the first one kept."""
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in stops}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
