"""The manual's examples, run as written: `python` blocks and the `sh` lines between them."""

import re
import shlex
from pathlib import Path

import pytest

from blindfit.cli import main

DOCS = Path(__file__).parents[1] / "docs"
PAGES = ["../README.md", "uncertainty.md", "report.md", "export.md", "limits.md", "contributing.md"]
PAGES += [f"jobs/{job}.md" for job in ("contest", "spectra", "embeddings", "review-queue")]
PAGES += ["decisions.md", *(f"guide/{page.name}" for page in sorted(DOCS.glob("guide/*.md")))]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / page).read_text("utf-8")
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    namespace = {"__name__": "__main__"}
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page, "exec"), namespace)
            continue
        for program, *arguments in map(shlex.split, code.splitlines()):
            assert program == "blindfit"
            with pytest.raises(SystemExit) as ending:
                main(arguments)
            assert not ending.value.code, capsys.readouterr().err
