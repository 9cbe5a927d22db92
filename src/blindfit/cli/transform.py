from importlib import import_module
from typing import Annotated, Any

from typer import Option

from blindfit.cli import options
from blindfit.cli.options import text_option
from blindfit.cli.outputs import check_output, check_replaceable, save_table, table_path
from blindfit.errors import InputError

# Without the search's scaling around them, so that their own options decide the result.
_STEPS = {
    "gauss_rank": ("blindfit.features.gauss_rank", "GaussRank"),
    "whitening": ("blindfit.features.whitening", "Whitening"),
    "sparse_filtering": ("blindfit.features.sparse_filtering", "SparseFiltering"),
    "autoencoder": ("blindfit.features.autoencoder", "DenoisingAutoencoder"),
    "random_projection": ("sklearn.random_projection", "GaussianRandomProjection"),
}


def transform(
    *,
    file: options.TableFile,
    output: options.TableOutput = None,
    representation: Annotated[
        str,
        Option(
            metavar="NAME",
            help="A name from the search, such as standard, whitened or derivative; or one step "
            "alone: gauss_rank, whitening, sparse_filtering, autoencoder or random_projection.",
        ),
    ] = "gauss_rank",
    as_in_search: Annotated[
        bool,
        Option("--as-in-search", help="Add the scaling that the search puts around such a step."),
    ] = False,
    settings: Annotated[
        list[str] | None,
        text_option("NAME=VALUE", "An option of it, such as n_components=50. Repeatable.", "--set"),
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
    reading: options.Reading,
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
    transformer = _transformer(representation.replace("-", "_"), as_in_search)
    for step in pipeline_steps(transformer):
        own = step.get_params().keys()
        step.set_params(**{k: v for k, v in machine.settings().items() if k in own})
    if settings and hasattr(transformer, "steps"):
        raise InputError(
            f"--set does not apply to {representation}, which is several steps with fixed options. "
            f"It applies to one step alone: {', '.join(_STEPS)}."
        )
    options.apply_settings(transformer, settings)
    roles = Roles(target=target, id=id_column, drop=tuple(drop or ()), keep=tuple(keep or ()))
    with limited(thread_count(machine.n_jobs)):
        with progress_bar(not machine.verbose), progress.shown(machine.verbose):
            work = Transformation(file, reading.options(), roles, categorical or ())
            progress.report(f"fitting {representation}", 0)
            work.fit(transformer, fit_on or ())
        save_table(work.batches(), output, escape_formulas)
    note(*work.notices)


def _transformer(name: str, as_in_search: bool) -> Any:
    if name in _STEPS and not as_in_search:
        module, kind = _STEPS[name]
        return getattr(import_module(module), kind)()
    from sklearn.base import clone

    from blindfit.runtime.options import one_of
    from blindfit.search.representations import REPRESENTATIONS

    names = REPRESENTATIONS if as_in_search else REPRESENTATIONS | _STEPS
    return clone(REPRESENTATIONS[one_of("--representation", name, names)])
