from typing import Annotated, Any

from typer import Option

from blindfit.cli import options
from blindfit.cli.options import text_option
from blindfit.cli.outputs import check_output, save_table, table_path


def transform(
    *,
    file: options.TableFile,
    output: options.TableOutput = None,
    representation: Annotated[
        str,
        Option(
            metavar="NAME",
            help="gauss_rank, robust, whitening, sparse_filtering, autoencoder or "
            "random_projection.",
        ),
    ] = "gauss_rank",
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
    from blindfit.runtime import progress
    from blindfit.runtime.threads import limited, thread_count
    from blindfit.tables.roles import Roles

    output = table_path(output)
    check_output(output, [file, *(fit_on or ())])
    check_format(output)
    transformer = _transformer(representation)
    own = transformer.get_params().keys()
    transformer.set_params(**{k: v for k, v in machine.settings().items() if k in own})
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
    from importlib import import_module

    from blindfit.runtime.options import one_of

    kinds = {
        "gauss_rank": ("blindfit.features.gauss_rank", "GaussRank"),
        "robust": ("blindfit.features.scaling", "RobustStandardizer"),
        "whitening": ("blindfit.features.whitening", "Whitening"),
        "sparse_filtering": ("blindfit.features.sparse_filtering", "SparseFiltering"),
        "autoencoder": ("blindfit.features.autoencoder", "DenoisingAutoencoder"),
        "random_projection": ("sklearn.random_projection", "GaussianRandomProjection"),
    }
    module, kind = kinds[one_of("--representation", name.replace("-", "_"), kinds)]
    return getattr(import_module(module), kind)()
