from typing import Annotated, Any

from typer import Option

from blindfit.cli import options
from blindfit.cli.options import text_option
from blindfit.cli.outputs import check_output, check_replaceable, save_table, table_path


def transform(
    *,
    file: options.TableFile,
    output: options.TableOutput = None,
    representation: Annotated[
        str,
        Option(
            metavar="NAME",
            help="normal_scores, whitening, or a name that `fit` uses, such as standard, "
            "gauss_rank, whitened or derivative.",
        ),
    ] = "normal_scores",
    settings: Annotated[
        list[str] | None,
        text_option("NAME=VALUE", "A setting, such as n_components=50. Repeatable.", "--set"),
    ] = None,
    fit_on: Annotated[
        list[str] | None, text_option("FILE", "Fit on these rows, not on FILE's. Repeatable.")
    ] = None,
    target: Annotated[str | None, text_option("COLUMN", "A column to copy unchanged.")] = None,
    id_column: options.Id = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    categorical: options.Categorical = None,
    escape_formulas: options.EscapeFormulas = True,
    machine: options.Machine,
    reading: options.FileOptions,
) -> None:
    """Rewrite a table's numbers in another representation.

    The id, the target and categories are copied as they are.
    """
    from blindfit.cli.terminal import note, progress_bar
    from blindfit.cli.transformation import Transformation
    from blindfit.io.writing import check_format
    from blindfit.problem.representations import pipeline_steps
    from blindfit.runtime import progress
    from blindfit.runtime.threads import limited, thread_count
    from blindfit.tables.roles import Roles

    output = table_path(output)
    check_output(output, [file, *(fit_on or ())])
    check_format(output)
    check_replaceable(output)
    transformer = _transformer(representation.replace("-", "_"))
    for step in pipeline_steps(transformer):
        own = step.get_params().keys()
        step.set_params(**{k: v for k, v in machine.settings().items() if k in own})
    options.apply_settings(transformer, settings)
    roles = Roles(target=target, id=id_column, drop=tuple(drop or ()), keep=tuple(keep or ()))
    with limited(thread_count(machine.n_jobs)):
        with progress_bar(not machine.verbose), progress.shown(machine.verbose):
            work = Transformation(file, reading.options(), roles, categorical or ())
            progress.report(f"fitting {representation}", 0)
            work.fit(transformer, fit_on or ())
        save_table(work.batches(), output, escape_formulas)
    note(*work.notices)


def _transformer(name: str) -> Any:
    from sklearn.base import clone

    from blindfit.features.gauss_rank import GaussRank
    from blindfit.features.whitening import Whitening
    from blindfit.runtime.options import one_of
    from blindfit.search.representations import REPRESENTATIONS

    # The search uses these two only together with a scaling.
    known = {"normal_scores": GaussRank(), "whitening": Whitening()} | REPRESENTATIONS
    return clone(known[one_of("--representation", name, known)])
