"""Many alike rows at once: a class's likeliest rows, or a row's neighbours."""

from collections.abc import Collection
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.labelling.job import Job
from blindfit.labelling.quick_model import Learned
from blindfit.problem.rows import sample_positions
from blindfit.tables.tags import joined, tags_in

TILES, _EXAMPLES = 20, 2
# A grid shows the model's guess, so it leaves out the rows that are soon to test the model.
_MOST_RESERVED, _RESERVED_SHARE = 200, 0.25


def grid_of(job: Job, name: str, like: int | None, passed: Collection[int]) -> list[dict[str, Any]]:
    """Each tile's `row`, the `label` that confirming it would give, and whether it `is_ticked`.

    Args:
        job: With at least one class.
        name: The class.
        like: The row whose neighbours are wanted. It comes first, unless it has a label.
        passed: Rows to leave out.
    """
    labels, learned = job.labels, job.advice.learned
    free = np.setdiff1d(_offered(job), list(passed))
    if like is None and learned and name in learned.names:
        (free, chances), code = _judged(learned, free), learned.names.index(name)
        best = np.argsort(-chances[:, code], kind="stable")[:TILES]
        rows, ticks = free[best].tolist(), learned.guessed(chances[best])[:, code].tolist()
    else:
        own = [] if like is None or like in labels.seen or like in passed else [like]
        examples = labels.rows_of(name) if like is None else [like]
        rows = own + job.source.nearest(examples, np.setdiff1d(free, own), TILES - len(own))
        ticks = [True] * len(rows)
    given = [name] * len(rows)
    if labels.task == "tags":  # A label also says that the row has no other tag.
        guesses = learned.labels_from(np.nan_to_num(learned.opinions(rows))) if learned else given
        given = [joined([name, *tags_in(guess)]) for guess in guesses]
    return [
        {"row": row, "label": label, "is_ticked": is_ticked}
        for row, label, is_ticked in zip(rows, given, ticks, strict=True)
    ]


def effects(job: Job) -> list[dict[str, Any]]:
    """For each class, the `share` of the unlabelled rows that it gets, and the likeliest ones."""
    if not (learned := job.advice.learned):
        return []
    rows, chances = _judged(learned, _offered(job))
    excerpts, found = job.source.display.excerpts, []
    for code, name in enumerate(learned.names if len(rows) else ()):
        is_guessed = learned.guessed(chances)[:, code]
        best = rows[is_guessed][np.argsort(-chances[is_guessed, code])[:_EXAMPLES]]
        examples = excerpts.gather(best).to_list()
        found.append({"name": name, "share": float(is_guessed.mean()), "examples": examples})
    return found


def _offered(job: Job) -> Array:
    labels, n_rows = job.labels, len(job.source.points)
    count = min(int(_RESERVED_SHARE * (n_rows - len(labels.seen))), _MOST_RESERVED)
    reserved = labels.sample.upcoming(labels.answered, max(count, job.n_to_check))
    taken = [*labels.seen, *job.on_show, *job.source.damaged_rows, *reserved]
    return np.setdiff1d(np.arange(n_rows), taken)


def _judged(learned: Learned, rows: Array) -> tuple[Array, Array]:
    """As many of the rows as the model can judge in a moment, and their chances."""
    rows = rows[learned.knows(rows)]
    rows = rows[sample_positions(len(rows), learned.n_affordable)]
    return rows, learned.opinions(rows)
