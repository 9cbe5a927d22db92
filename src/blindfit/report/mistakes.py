"""Single rows of the given table: labels that look wrong, and mistaken texts and pictures."""

import io
from base64 import b64encode
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.model import TableModel
from blindfit.model.suspects import ODD_MISS, Suspects, class_excess, number_excess
from blindfit.report.drawing import Example, Gallery, Table, number, short
from blindfit.report.given import Given
from blindfit.tables.cells import is_missing
from blindfit.tables.encoders.pictures import open_picture, read_picture

MOST_LISTED = 12
_MOST_CHARACTERS, _THUMBNAIL_SIDE = 320, 192


def suspects(given: Given) -> Array:
    """Positions in `given.judged`, the most suspect first."""
    fitted, judged = given.model.fitted_, given.judged
    if not len(judged.y):
        return np.empty(0, int)
    if fitted.n_classes:
        excess = class_excess(judged.outputs, judged.y, fitted.scored_rows.class_shares())
    else:
        excess = number_excess(judged.outputs[:, 0], judged.y)
    return np.argsort(-excess, kind="stable")[: np.sum(excess > 0)]


def suspects_table(model: TableModel, given: Given | None) -> Table:
    """Of training rows that are not given, it only tells how many look wrong."""
    fitted, sentences, rows = model.fitted_, [], list[tuple[str, ...]]()
    if given and len(given.judged.y):
        found = suspects(given)
        sentences.append(f"{len(found):,} of the {len(given.judged.y):,} labels in the data.")
        listed = found[:MOST_LISTED]
        rows += _verdicts(given, listed, given.judged.outputs[listed].argmax(axis=1))
    if not given or not given.judged.n_training:
        count = len(Suspects.of(fitted).rows)
        sentences.append(f"{count:,} of the {fitted.scored.sum():,} training labels.")
        sentences += ["To list them, give the training rows and labels as --data."] * bool(count)
    sentences.append(
        "A label looks wrong if models that had not seen its row "
        + (
            "put another class more than 50 points ahead, even allowing for the classes' sizes."
            if fitted.n_classes
            else f"miss it by more than {ODD_MISS} times the usual spread."
        )
    )
    sentences += ["Check these first."] * bool(rows)
    heading = "Row" if not given or given.ids is None else short(model.schema_.roles.id or "Id")
    header = (heading, "Label", "Looks like" if fitted.n_classes else "Predicted")
    numeric = () if fitted.n_classes else (1, 2)
    return Table("Labels that look wrong", " ".join(sentences), header, rows, numeric)


def mistakes_gallery(given: Given) -> Gallery | None:
    """For a model of texts or pictures."""
    fitted, columns = given.model.fitted_, [c for c in given.model.schema_.columns if c.encoder]
    if not columns or not len((judged := given.judged).y):
        return None
    if fitted.n_classes:
        decided = fitted.decide(judged.outputs)
        own = judged.outputs[np.arange(len(decided)), judged.y]
        sizes = np.where(decided == judged.y, 0, 2 - own)
        caption = f"{np.count_nonzero(sizes):,} of {len(sizes):,} rows get the wrong class"
    else:
        decided, sizes = judged.y, np.abs(judged.y - judged.outputs[:, 0])
        caption = f"The largest errors among {len(sizes):,} rows"
    worst = np.argsort(-sizes, kind="stable")[: min(MOST_LISTED, np.count_nonzero(sizes))]
    examples = [Example(*verdict) for verdict in _verdicts(given, worst, decided[worst])]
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


def _verdicts(given: Given, listed: Array, codes: Array) -> list[tuple[str, str, str]]:
    """Each row's name, label and prediction. For classes, `codes` are the predicted ones."""
    judged, classes = given.judged, given.model._target.classes
    y, outputs = judged.y[listed], judged.outputs[listed]
    if classes is None:
        # Enough digits to show the difference, however large the values.
        needed = np.log10(np.abs(y) / np.abs(y - outputs[:, 0])).max(initial=0) + 3
        digits = int(np.clip(np.nan_to_num(needed), 4, 15))
        cells = [[number(value, digits) for value in pair] for pair in np.c_[y, outputs]]
    else:
        cells = [
            [f"{classes[k]} ({own[k]:.0%})" for k in pair]
            for pair, own in zip(np.c_[y, codes], outputs, strict=True)
        ]
    names = map(given.name, judged.positions[listed])
    return [(name, label, said) for name, (label, said) in zip(names, cells, strict=True)]


def _opening(cell: Any) -> str:
    text = " ".join(str(cell).split())
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"


def _thumbnail(cell: Any) -> str:
    picture = open_picture(read_picture(cell)[1], _THUMBNAIL_SIDE)
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.info.clear()  # A JPEG's comment would be copied.
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return f"data:image/jpeg;base64,{b64encode(content.getvalue()).decode()}"
