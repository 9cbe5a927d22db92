"""The manual shows what the commands and the examples print today. `make manual` updates it."""

import re
import runpy
from collections import Counter
from pathlib import Path

import pytest

manual = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "manual.py"))

# A seeded fit repeats on one machine only. These parts can change with the last digits of a fit.
BY_CHANCE = [
    r"^(Labels that look wrong|Pairs most confused)\n(  .*\n)+",
    r"^  (The weakest class|The unlabelled rows|The best method).*\n(    .*\n)*",
    r"^[a-z]\d[\d-]*,.*",  # A row of an example table, with its prediction.
    r"\w*\d\w*",
]


def wording(text):
    """The words of a page's examples, in any order, since tables are sorted by their figures."""
    text = "".join(code for _, code in manual["BLOCK"].findall(text))
    for pattern in BY_CHANCE:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    return Counter(re.findall(r"-*[A-Za-z][\w-]*", text))


@pytest.mark.parametrize("page", manual["pages_with_examples"](), ids=lambda page: page.stem)
def test_the_examples_run_and_print_what_the_page_shows(page):
    text = page.read_text("utf-8")
    assert wording(manual["with_outputs"](text)) == wording(text), "Run `make manual`."


def test_other_figures_pass_and_other_words_do_not():
    page = "```console\n$ blindfit fit\nExpected accuracy: 0.91 (95% interval 0.8 to 1)\n```"
    assert wording(page) == wording(page.replace("0.91", "0.875"))
    assert wording(page) != wording(page.replace("Expected", "Measured"))


def test_the_reference_of_the_commands_is_their_help():
    text = manual["COMMANDS"].read_text("utf-8")
    assert manual["with_help"](text) == text, "Run `make manual`."
