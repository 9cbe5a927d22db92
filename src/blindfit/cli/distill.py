import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from blindfit.cli import options
from blindfit.cli.options import text_option
from blindfit.cli.outputs import check_output, check_replaceable, check_suffix, saving
from blindfit.errors import BlindfitWarning, InputError

if TYPE_CHECKING:
    from blindfit.io.datasets import ScoringFile


def distill(
    *,
    model_file: options.ModelFile,
    file: options.TableFile,
    output: Annotated[Path, text_option("SMALL", "Where to save the copy.", "-o", "--output")],
    validation: Annotated[
        str | None,
        text_option("FILE", "Labelled rows that MODEL never saw, for an estimate and error bars."),
    ] = None,
    target: Annotated[
        str | None,
        text_option("COLUMN", "The target to copy, or the validation rows' labels."),
    ] = None,
    seed: options.Seed = 0,
    n_jobs: Annotated[
        int | None, text_option("N", "How many threads to use. Default: all cores.")
    ] = None,
    encoder: options.ModelEncoder = None,
    reading: options.FileOptions,
    as_json: options.Json = False,
) -> None:
    """Copy a model into one small, fast neural network.

    FILE holds rows like those that it will predict. They need no labels.
    """
    from blindfit.cli import models
    from blindfit.cli.terminal import progress_bar, section, show, show_json, show_saved
    from blindfit.io.datasets import ScoringFile
    from blindfit.loading import load
    from blindfit.model.account import account_of

    check_output(output, [model_file, file, validation])
    check_suffix(output, "distill saves a model", ".blindfit")
    check_replaceable(output)
    model = load(model_file, encoder=encoder)
    if target and not validation and not model.fitted_.has_several:
        raise InputError("--target needs --validation, the rows that the labels belong to.")
    model = models.one_target(model, target, "distill")
    pool = ScoringFile(file, reading.options(), model.schema_, None, ())
    tables, labelled = [pool.table], None
    if validation:
        rows = ScoringFile(validation, reading.options(), model.schema_, target, ())
        tables, labelled = [*tables, rows.table], _labelled(model, rows)
    # The summary lists the notices.
    with progress_bar(), warnings.catch_warnings(action="ignore", category=BlindfitWarning):
        small = model.distill(pool.batches(), validation=labelled, random_state=seed, n_jobs=n_jobs)
    with saving(output):
        small.save(output)

    notices = [notice for table in tables for notice in table.notices]
    if as_json:
        show_json(models.as_json(small, notices) | {"model": str(output)})
        return
    show(*account_of(small.fitted_).result(notices))
    section("Read", [table.describe() for table in tables])
    sizes = [f"{path.stat().st_size / 1e6:,.2f} MB" for path in (output, model_file)]
    show_saved("the copy", output, f"It takes {sizes[0]}, and the original {sizes[1]}.")


def _labelled(model: Any, rows: "ScoringFile") -> tuple[Any, ...]:
    import numpy as np

    if not rows.labelled.any():
        raise InputError(f"{rows.table.name} has no labels. Name their column with --target.")
    y = rows.codes(classes := model.fitted_.head.target.classes)
    if classes is not None:
        for label in (rows.labels[at] for at in np.flatnonzero(y >= len(classes))):
            assert label is not None
            raise label.error("is not a training class. Correct it or remove the row.")
        y = classes[y]
    return rows.batches(rows.labelled), y, *rows.weights_and_groups()
