"""Tables in Markdown, and their places in the manual: from `<!-- table: NAME -->` to its end."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"


def markdown(header, rows):
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def fill(page, name, table):
    text = (DOCS / page).read_text("utf-8")
    found = re.search(rf"<!-- table: {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
    if found is None:
        raise SystemExit(f"docs/{page} has no place for the table {name!r}.")
    (DOCS / page).write_text(
        f"{text[: found.start(1)]}\n{table}\n\n{text[found.end(1) :]}", "utf-8"
    )
