"""The rows whose labels differ between files, and that the page has not yet settled."""

from blindfit.findings.agreement import GivenLabel
from blindfit.io.labels.agreement import given_labels
from blindfit.io.labels.conflicts import disputed, left_by_page
from blindfit.io.labels.page_file import seen_by
from blindfit.labelling.store import LabelStore
from blindfit.tables.cells import as_level, as_number


def open_conflicts(store: LabelStore) -> dict[int, list[GivenLabel]]:
    """By row. A line that was saved without sight of another file's label is one side of it."""
    source, found = store.source, {}
    meaning = as_number if store.task == "regression" else as_level
    for row in sorted(source.disputed | (store.lines.keys() & source.given.keys())):
        if (line := store.lines.get(row)) is None:
            found[row] = given_labels(disputed(source.given[row]))
            continue
        others = left_by_page(source.given[row], seen_by(line))
        values = {cell.number if meaning is as_number else meaning(cell.given) for cell in others}
        if values - {meaning(line.label)}:
            own = GivenLabel(line.label or "", store.path.name, str(store.path))
            found[row] = [*given_labels(others), own]
    return found
