"""Everything that reaches the terminal. Text is never read as markup, nor passed on as escapes."""

import json
import logging
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import TextWrapper
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from blindfit.findings.blocks import Block

# Control characters, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def _console(*, stderr: bool = False) -> Console:
    console = _Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.width = min(console.width, 110) if console.is_terminal else 1000
    return console


def _text(text: str, style: str = "") -> Text:
    escaped = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    return Text(escaped, style=style, overflow="fold")


def say(text: str = "", style: str = "") -> None:
    _console().print(_text(text, style), soft_wrap=True)


def section(title: str, lines: Iterable[str], style: str = "bold") -> None:
    if parts := _wrapped(lines):
        say(title, style)
        for part in [*parts, ""]:
            say(part)


def _wrapped(lines: Iterable[str]) -> list[str]:
    # Flags and paths stay whole, so that they can be copied.
    wrapper = TextWrapper(
        _console().width, "  ", "    ", break_long_words=False, break_on_hyphens=False
    )
    return [part for line in lines for part in wrapper.wrap(_text(line).plain)]


def show_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], remarks: Iterable[str] = ()
) -> None:
    """A heading that starts with ">" is set to the right."""
    table = Table(box=None, header_style="dim", pad_edge=False)
    for heading in headings:
        right = heading.startswith(">")
        name = _text(heading.removeprefix(">"))
        if right and "_" in heading:  # A metric's long name would take the room of the text.
            name = Text(name.plain.replace("_", "\n"))
        table.add_column(name, justify="right" if right else "left", no_wrap=right)
    for row in rows:
        table.add_row(*map(_text, row))
    say(title, "bold")
    _console().print(Padding(table, (0, 0, 0, 2), expand=False))
    for part in _wrapped(remarks):
        say(part, "dim")
    say()


def show(*blocks: "Block") -> None:
    from blindfit.findings.blocks import Section

    for block in blocks:
        if isinstance(block, Section) and block.are_commands:
            say(block.title, "bold")
            for line in [*(f"  {line}" for line in block.lines), ""]:
                say(line)
        elif isinstance(block, Section):
            section(block.title, block.lines, "bold yellow" if block.warns else "bold")
        elif block.rows:
            headings = [">" * (at in block.numeric) + h for at, h in enumerate(block.headings)]
            show_table(block.title, headings, block.rows, block.remarks)


def show_saved(what: str, path: object, hint: str = "") -> None:
    say(f"Saved {what} to {path}.{hint and ' ' + hint}", "green")


def show_json(data: Any) -> None:
    sys.stdout.write(json.dumps(_finite(data), indent=2, default=str) + "\n")


def _finite(data: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_finite(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data


def note(*notices: str) -> None:
    for notice in notices:
        _console(stderr=True).print(Text.assemble(("Note: ", "yellow"), _text(notice)))


def complain(message: str) -> None:
    text = Text.assemble(("Error: ", "bold red"), _text(message))
    _console(stderr=True).print(text, soft_wrap=True)


class _BarHandler(logging.Handler):
    def __init__(self, bar: Progress) -> None:
        super().__init__()
        self.bar, self.task = bar, bar.add_task("starting", total=1, best="")

    def emit(self, record: logging.LogRecord) -> None:
        if event := getattr(record, "progress", None):
            best = {} if event.best is None else {"best": f"best {event.metric} {event.best:.4g}"}
            stage = _text(event.stage).plain
            self.bar.update(self.task, description=stage, completed=event.fraction, **best)  # type: ignore[arg-type]


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[None]:
    """Draw the library's progress on standard error, if that is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    bar = Progress(
        BarColumn(20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[best]}", markup=False),
        TextColumn("{task.description}", style="dim", markup=False),
        console=_console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    logger, handler = logging.getLogger("blindfit"), _BarHandler(bar)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with bar:
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
