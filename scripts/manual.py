"""Run the manual's examples, and write their output into it: `manual.py [PAGE...]`.

Each page runs from top to bottom in a folder of its own, which holds the files that
docs/examples.py writes. A block's language says what happens to it:

    console   each `$ blindfit ...` or `$ head -n N FILE` line is run, and its output follows it
    pycon     each `>>>` statement is run, and its output follows it
    sh        run, as console, but no output is shown
    python    run, and no output is shown

Other blocks are not run. An output that ends with a line `...` is cut to as many paragraphs as it
has now. The reference of the commands is made from their help texts.
tests/test_manual.py fails when a page is out of date.
"""

import doctest
import io
import os
import re
import runpy
import shlex
import sys
import tempfile
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

from typer import Context
from typer.main import get_command

from blindfit import BlindfitWarning
from blindfit.cli import app, main

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = ROOT / "docs" / "reference" / "commands.md"
BLOCK = re.compile(r"^```(console|pycon|sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PROMPT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
GENERATED = "<!-- scripts/manual.py writes the rest of this page. -->\n"
TERMINAL = {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "84"}


def pages_with_examples():
    pages = [ROOT / "README.md", ROOT / "docs" / "tutorial.md", ROOT / "docs" / "contributing.md"]
    pages += sorted(ROOT.glob("docs/guide/*.md"))
    return [page for page in pages if BLOCK.search(page.read_text("utf-8"))]


def with_outputs(text):
    """The page, with what its examples print today."""
    names = {"__name__": "__main__"}

    def run(block):
        language, code = block.groups()
        if language == "console":
            code = "".join(
                f"$ {line}\n{shortened(run_command(line), shown)}"
                for line, shown in PROMPT.findall(code)
            )
        elif language == "pycon":
            examples = doctest.DocTestParser().get_examples(code)
            code = "".join(run_statement(example.source, names) for example in examples)
        elif language == "sh":
            for line in re.findall(r"((?:.*\\\n)*.+)\n", code):
                run_command(line)
        else:
            printed(exec, compile(code, "<manual>", "exec"), names)
        return f"```{language}\n{code}```"

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        chdir(folder),
        mock.patch.dict(os.environ, TERMINAL),
        warnings.catch_warnings(action="ignore", category=BlindfitWarning),
    ):
        runpy.run_path(str(ROOT / "docs" / "examples.py"))
        return BLOCK.sub(run, text)


def run_command(line):
    match shlex.split(line.replace("\\\n", ""), comments=True):
        case ["blindfit", *arguments]:
            return printed(main, arguments)
        case ["head", "-n", count, name]:
            return "".join(Path(name).read_text("utf-8").splitlines(keepends=True)[: int(count)])
    raise ValueError(f"The manual cannot run: {line}")


def shortened(output, shown):
    if not shown.endswith("...\n"):
        return output
    return "\n\n".join(output.split("\n\n")[: shown.count("\n\n") + 1]).rstrip() + "\n...\n"


def run_statement(source, names):
    prompted = ">>> " + source.rstrip().replace("\n", "\n... ") + "\n"
    return prompted + printed(exec, compile(source, "<manual>", "single"), names)


def printed(function, *arguments):
    """What a terminal would show, without colours."""
    # Some commands write bytes, so this stream needs a buffer.
    screen = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    status = 0
    try:
        with redirect_stdout(screen), redirect_stderr(screen):
            function(*arguments)
    except SystemExit as ending:
        status = ending.code
    text = re.sub(r"\x1b\[[\d;]*m", "", screen.buffer.getvalue().decode()).rstrip()
    if status:
        raise RuntimeError(f"{arguments} ended with status {status}:\n{text}")
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines())


def with_help(text):
    """The reference of the commands. It does not depend on how Typer lays out its help."""
    commands = get_command(app).commands
    rows = {
        name: [help_row(each, Context(command)) for each in command.params]
        for name, command in commands.items()
    }
    readers = [own for own in rows.values() if any("--encoding" in row for row in own)]
    shared = [row for row in readers[0] if all(row in own for own in readers)]
    header = ["| Argument | Meaning |", "|---|---|"]
    lines = []
    for name, command in commands.items():
        files = [each.metavar for each in command.params if each.param_type_name == "argument"]
        usage = " ".join(["blindfit", name, *files, "[OPTIONS]"])
        lines += ["", f"## {name}", "", f"`{usage}`", "", command.help, "", *header]
        lines += [row for row in rows[name] if row not in shared]
        if rows[name] in readers:
            lines += ["", "It also takes [the options for reading files](#reading-files)."]
    lines += ["", "## Reading files", "", *header, *shared, ""]
    return text[: text.index(GENERATED)] + GENERATED + "\n".join(lines)


def help_row(parameter, context):
    if parameter.param_type_name == "argument":
        name = parameter.metavar
    else:
        name = re.sub(r"[][<>]", "", parameter.get_help_record(context)[0])
        name = re.sub(r" \w+\|.*", lambda m: f" {{{m[0][1:].replace('|', ',')}}}", name)
    meaning = parameter.help
    if parameter.required:
        meaning += " Required."
    elif parameter.default is True:
        meaning += " Default: on."
    elif parameter.default is not None and parameter.default is not False:
        meaning += f" Default: {getattr(parameter.default, 'value', parameter.default)}."
    # Outside code, a browser would be given `--` and `*` as typography and markup.
    meaning = re.sub(r"`[^`]*`|(--[a-z-]+)", lambda m: f"`{m[1]}`" if m[1] else m[0], meaning)
    return f"| `{name}` | {meaning} |"


if __name__ == "__main__":
    COMMANDS.write_text(with_help(COMMANDS.read_text("utf-8")), "utf-8")
    for page in [Path(name).resolve() for name in sys.argv[1:]] or pages_with_examples():
        print(page.name, flush=True)
        page.write_text(with_outputs(page.read_text("utf-8")), "utf-8")
