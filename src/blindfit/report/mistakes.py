"""Single rows of the given table: labels that look wrong, and mistaken texts and pictures."""

import io
from base64 import b64encode
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.findings import suspects
from blindfit.findings.blocks import Grid
from blindfit.model.fitted import Fitted
from blindfit.model.suspects import training_suspects
from blindfit.report.drawing import Example, Gallery, short
from blindfit.report.given import Given
from blindfit.tables.cells import is_missing
from blindfit.tables.encoders.pictures import open_picture, read_picture

MOST_LISTED = 12
_MOST_CHARACTERS, _THUMBNAIL_SIDE = 320, 192


def suspects_grid(fitted: Fitted, given: Given | None) -> Grid:
    """Of training rows that are not given, it only tells how many look wrong."""
    head, sentences, shown = fitted.head, [], []
    if given and len(given.judged.y):
        found = given.suspects
        sentences.append(suspects.how_many(len(found), len(given.judged.y), "labels in the data"))
        listed = found[:MOST_LISTED]
        shown = _verdicts(given, listed, given.judged.outputs[listed].argmax(axis=1))
    if not given or not given.judged.n_training:
        count, n_scored = len(training_suspects(head)), int(head.evidence.held_out.sum())
        also = "Not listed here: " * bool(sentences and count)
        sentences.append(also + suspects.how_many(count, n_scored, "training labels"))
        sentences += ["To list them, give the training rows and labels as --data."] * bool(count)
    heading = "row" if not given or given.ids is None else short(fitted.schema.roles.id or "id")
    return suspects.suspect_labels(
        shown, heading, [*sentences, suspects.meaning(bool(head.classes))]
    )


def mistakes_gallery(given: Given) -> Gallery | None:
    """For a model of texts or pictures."""
    head, columns = given.fitted.head, [c for c in given.fitted.schema.columns if c.encoder]
    if not columns or not len((judged := given.judged).y):
        return None
    if head.classes:
        decided = head.decide(judged.outputs)
        own = judged.outputs[np.arange(len(decided)), judged.y]
        sizes = np.where(decided == judged.y, 0, 2 - own)
        caption = f"{np.count_nonzero(sizes):,} of {len(sizes):,} rows get the wrong class"
    else:
        decided, sizes = judged.y, np.abs(judged.y - judged.outputs[:, 0])
        caption = f"The largest errors among {len(sizes):,} rows"
    worst = np.argsort(-sizes, kind="stable")[: min(MOST_LISTED, np.count_nonzero(sizes))]
    examples = [
        Example(*vars(verdict).values()) for verdict in _verdicts(given, worst, decided[worst])
    ]
    for column in columns:
        for example, cell in zip(
            examples, given.cells(column, judged.positions[worst]), strict=True
        ):
            if is_missing(cell):
                continue
            if column.encoder and column.encoder.kind == "image":
                example.pictures.append(_thumbnail(cell))
            else:
                example.texts.append(_opening(cell))
    caption += ", from models that had not learned them." if given.knows_its_rows else "."
    return Gallery("Mistakes", caption + " The worst come first." * bool(examples), examples)


def _verdicts(given: Given, listed: Array, codes: Array) -> list[suspects.SuspectRow]:
    judged, classes = given.judged, given.fitted.head.target.classes
    names = list(map(given.name, judged.positions[listed]))
    return suspects.verdicts(names, judged.y[listed], judged.outputs[listed], codes, classes)


def _opening(cell: Any) -> str:
    text = " ".join(str(cell).split())
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"


def _thumbnail(cell: Any) -> str:
    picture = open_picture(read_picture(cell)[1], _THUMBNAIL_SIDE)
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.info.clear()  # A JPEG's comment would be copied.
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return f"data:image/jpeg;base64,{b64encode(content.getvalue()).decode()}"
