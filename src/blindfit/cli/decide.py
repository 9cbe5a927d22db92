import math
import re
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from blindfit.cli import options
from blindfit.cli.options import given, text_option
from blindfit.cli.outputs import check_output, check_suffix, saving
from blindfit.errors import InputError


def _share(help: str) -> Any:
    return text_option("SHARE", help)


def decide(
    *,
    model_file: options.ModelFile,
    output: Annotated[
        Path | None,
        text_option("MODEL", "Where to save the copy. Default: only show it.", "-o", "--output"),
    ] = None,
    precision: Annotated[
        float | None, _share("At least this share of the flagged rows is positive.")
    ] = None,
    recall: Annotated[
        float | None, _share("At least this share of the positive rows is flagged.")
    ] = None,
    share: Annotated[float | None, _share("Flag this share of the rows, such as 0.05.")] = None,
    costs: Annotated[
        list[str] | None,
        text_option(
            "MATRIX",
            "Such as '0,1;5,0': a row for each true class and a column for each predicted one, "
            "in sorted order.",
        ),
    ] = None,
    accuracy: Annotated[
        float | None, _share("Mark rows for review, so that the others are this accurate.")
    ] = None,
    confidence: Annotated[
        float | None, _share("Meet the aim with this probability, not just on average.")
    ] = None,
    class_shares: Annotated[
        list[str] | None,
        text_option(
            "CLASS=SHARE", "A class's true share, if the labels over- or understate it; or 'pool'."
        ),
    ] = None,
    unlabeled: Annotated[
        str | None, text_option("FILE", "Rows like those to come. Default: those given to `fit`.")
    ] = None,
    target: options.OneTarget = None,
    encoder: options.ModelEncoder = None,
    reading: options.FileOptions,
    as_json: options.Json = False,
) -> None:
    """Set a threshold for a precision, a recall, a budget or costs.

    Give one aim. `predict` and `export` follow the rule of the saved copy.
    """
    from blindfit.cli import models
    from blindfit.cli.terminal import note, say, show, show_json, show_saved
    from blindfit.findings.decision import costs_of_mistakes
    from blindfit.io.columns import model_columns, open_for
    from blindfit.io.table import RowSelection
    from blindfit.loading import load
    from blindfit.model.account import account_of

    if output:
        check_output(output, [model_file, unlabeled])
        check_suffix(output, "decide saves a model", ".blindfit")
    aim = given(precision=precision, recall=recall, share=share, accuracy=accuracy)
    aim |= given(costs=costs and _matrix(costs), confidence=confidence)
    model = models.chosen_target(load(model_file, encoder=encoder), target, "decide")
    if not model.fitted_.head.classes:
        raise InputError(
            f"decide needs a model of classes, and {model_file} predicts a number. For error bars, "
            "give `predict --coverage`."
        )
    X = None
    if unlabeled is not None:
        table = open_for(unlabeled, reading.options(), model.schema_)
        if not table.n_rows:
            raise InputError(f"{table.name} has no rows. Give some, or leave out --unlabeled.")
        X = RowSelection([table]).streamed(*model_columns(model.schema_, table))
    with table.locating() if unlabeled is not None else nullcontext():
        if class_shares:
            model = model.with_class_shares(_shares(class_shares), X_unlabeled=X, keep_aim=not aim)
        if aim or not class_shares:
            model = model.decide(**aim, X_unlabeled=X)
    note(*table.notices if unlabeled is not None else ())
    if output:
        with saving(output):
            model.save(output)
    if as_json:
        show_json(models.as_json(model) | {"model": output and str(output)})
        return
    (account,) = account_of(model.fitted_).targets
    show(*account.corrections())
    if costs:
        show(costs_of_mistakes(account.classes, aim["costs"]))
    if output:
        what = "the model with this rule" if account.decision else "the corrected model"
        show_saved(what, output)
    else:
        say("Nothing was saved. To keep this, give -o.")


def _matrix(texts: list[str]) -> list[list[str]]:
    """A square of the numbers, however their rows are marked off."""
    cells = re.findall(r"[^\s,;/\[\]]+", " ".join(texts))
    size = math.isqrt(len(cells)) or 1
    return [cells[start : start + size] for start in range(0, len(cells), size)] or [[]]


def _shares(texts: list[str]) -> Any:
    if texts == ["pool"]:
        return "pool"
    # A class's name may hold a comma or "=", and a share holds neither.
    pairs = [pair for text in texts for pair in re.findall(r"(.+?)=([^=,]*)(?:,|$)", text)]
    if len(dict(pairs)) < len(pairs) or not all(re.search("=[^=,]+$", text) for text in texts):
        raise InputError(
            "--class-shares takes CLASS=SHARE, such as fraud=0.03, once for a class; or the word "
            f"pool; got {' '.join(texts)!r}."
        )
    return dict(pairs)
