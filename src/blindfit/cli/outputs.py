"""Output files: checked before the work starts, and named when writing fails."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from blindfit.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from blindfit.io.overwriting import IsUnfilled

_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".pq", ".feather", ".npy", ".npz"}
_OTHER_SUFFIXES = {".blindfit", ".onnx", ".html", ".pdf", ".docx"}


def check_suffix(path: Path, what: str, suffix: str) -> None:
    """Refuse a name under which another program would try to open the file."""
    if (found := path.suffix.lower()) != suffix and found in _TABLE_SUFFIXES | _OTHER_SUFFIXES:
        like = "a table" if found in _TABLE_SUFFIXES else f"a {found} file"
        raise InputError(f"-o {path} is named like {like}, but {what}. Use {suffix}.")


def check_output(path: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse a place that cannot be written, or that the command's other files have."""
    from blindfit.io.reading import split_sheet

    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give -o the name of a file in it.")
    if path.exists() and not path.is_file():
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or change -o.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{path} cannot be written: permission denied. Choose another place.")
    for name in filter(None, inputs):
        source = split_sheet(str(name))[0]
        joins_data_set = path.suffix == ".parquet" and source.resolve() in path.resolve().parents
        if joins_data_set or (source.exists() and is_same_file(path, source)):
            raise InputError(f"-o {path} would change the input {name}. Choose another name.")


def is_same_file(path: Path, other: Path) -> bool:
    """Whether or not they exist yet."""
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()


def check_replaceable(path: Path | None, is_unfilled: "IsUnfilled | None" = None) -> None:
    """`saving` checks this. A command that first works for long checks it beforehand too."""
    from blindfit.io.overwriting import reason_to_keep

    if path and (reason := reason_to_keep(path, is_unfilled)):
        raise InputError(
            f"{path} {reason}, so it was left as it is. Choose another name for -o, or delete "
            "the file if you no longer need it."
        )


def partial_name(path: Path) -> Path:
    """Where the result of interrupted work goes: it never takes an earlier file's place."""
    from blindfit.io.overwriting import spare_name

    return spare_name(path, "-partial") if path.is_file() else path


@contextmanager
def saving(path: Path | None, is_unfilled: "IsUnfilled | None" = None) -> Iterator[None]:
    """Every command writes its output inside this."""
    check_replaceable(path, is_unfilled)
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        kept = ". Any earlier file there is unchanged" if path else ""
        reason = f"could not be written ({error.strerror or error}){kept}"
        raise OSError(error.errno, reason, str(path or "Standard output")) from None


def table_path(output: Path | None) -> Path | None:
    """None for standard output."""
    return None if output in (Path("-"), Path("/dev/stdout")) else output


def save_table(
    batches: "Iterable[pl.DataFrame]",
    path: Path | None,
    escape_formulas: bool,
    is_unfilled: "IsUnfilled | None" = None,
) -> None:
    from blindfit.cli.terminal import note
    from blindfit.io.overwriting import write_output

    with saving(path, is_unfilled):
        note(*write_output(batches, path, escape_formulas=escape_formulas))
