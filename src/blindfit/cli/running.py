"""What surrounds every command: shared options, notices, and how a failure ends."""

import dataclasses
import functools
import inspect
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import typer
from typer.core import TyperCommand

from blindfit.errors import BlindfitWarning, InputError

FAILED, BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The last `--target` would win, and the others might silently become features."""
        takes_one = any("--target" in each.opts and not each.multiple for each in self.params)
        if takes_one and sum(argument.partition("=")[0] == "--target" for argument in args) > 1:
            ctx.fail(f"{self.name} takes one --target. Only fit and evaluate take several.")
        for at, (word, following) in enumerate(pairwise([*args, ""])):
            if word == "--tags" and not re.fullmatch(r"[^\w.-]+", following):  # It needs no mark.
                args[at] = "--tags="
        return super().parse_args(ctx, args)


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """For Typer. A parameter whose type is a dataclass becomes one option for each field."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(function)
    def command(**values: Any) -> None:
        with _endings(), _notices():
            for name, group in groups.items():
                own = {field.name: values.pop(field.name) for field in dataclasses.fields(group)}
                values[name] = group(**own)
            function(**values)

    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    command.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return command


@contextmanager
def _endings() -> Iterator[None]:
    from blindfit.cli.terminal import complain

    try:
        yield
        sys.stdout.flush()
    except InputError as error:
        complain(str(error))
        raise typer.Exit(BAD_INPUT) from None
    except BrokenPipeError:
        _abandon_standard_output()
        raise typer.Exit(CLOSED_PIPE) from None
    except OSError as error:
        complain(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.")
        _abandon_standard_output()
        raise typer.Exit(FAILED) from None
    except MemoryError:
        complain("The memory ran out. Use fewer rows or columns, or close other programs.")
        raise typer.Exit(FAILED) from None
    except KeyboardInterrupt:
        complain("Interrupted before there was a result. No output file was changed.")
        raise typer.Exit(INTERRUPTED) from None


def _abandon_standard_output() -> None:
    """Otherwise Python fails again as it exits, flushing what could not be written."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _notices() -> Iterator[None]:
    """Show each kind of warning once, as a sentence, however many batches raise it."""
    from blindfit.cli.terminal import note

    seen = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        kind = re.sub(r"such as .*|[\d,]+", "", str(message))
        if kind not in seen:
            seen.add(kind)
            note(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", BlindfitWarning)
        warnings.showwarning = show
        yield
