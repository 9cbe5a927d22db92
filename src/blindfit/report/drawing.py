"""Matplotlib figures in the report's style, as inline SVG."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from blindfit.arrays import Array
from blindfit.findings.blocks import Grid

BLUE, ORANGE, GREY, INK = "#2166ac", "#d9730d", "#9aa3ad", "#1f2933"
PAPER = "#ffffff"
# The page gives these other values in its dark theme.
_THEMED = {BLUE: "var(--blue)", INK: "var(--ink)", PAPER: "var(--paper)"}
COLOURS = (
    BLUE,
    ORANGE,
    "#1b9e77",
    "#c0392b",
    "#8f68c0",
    "#a06a5c",
    "#e377c2",
    "#a6a118",
    "#17becf",
)
# Narrow enough that text is still legible when a phone shrinks the picture.
_WIDTH = 4.6
_MAX_POINTS, _FEWEST_POOLED = 1000, 5
_STYLE = {
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 5),
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "savefig.transparent": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "blindfit",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": INK,
    "xtick.labelsize": 9,
    "ytick.color": INK,
    "ytick.labelsize": 9,
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: Markup


@dataclass(frozen=True)
class Example:
    """One row. `pictures` are data addresses."""

    name: str
    label: str
    predicted: str
    texts: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Gallery:
    title: str
    caption: str
    examples: list[Example]


Panel = Picture | Grid | Gallery


@contextmanager
def styled() -> Iterator[None]:
    """The report's style, whatever the user's own settings."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, so a glyph that Matplotlib's font lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def canvas(height: float = 3.6, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Any, Any]:
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def picture(figure: Figure, title: str, caption: str) -> Picture:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    root, body = text.getvalue().split("<svg", 1)[1].split(">", 1)
    box = re.findall(r'viewBox="[^"]*"', root)[0]
    # Matplotlib has escaped every text; its numbered group ids would repeat across pictures.
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"<[^>]*>", _themed, body)
    return Picture(title, caption, Markup(f"<svg {box}>{body}"))


def _themed(tag: re.Match[str]) -> str:
    return re.sub(r"#[0-9a-f]{6}\b", lambda colour: _THEMED.get(colour[0], colour[0]), tag[0])


def legend_below(figure: Figure, handles: list[Any], labels: list[str], **options: Any) -> None:
    """Labels are passed apart from handles, as Matplotlib hides those that begin with `_`."""
    columns = max(1, min(9, 54 // (max(map(len, labels)) + 6)))
    legend = figure.legend(
        handles,
        ["M" * len(label) for label in labels],
        loc="outside lower center",
        ncols=columns,
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.4,
        **options,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def short(value: object, length: int = 18) -> str:
    """A user's text on one line, with its middle left out if it is too long."""
    text = "".join(c if c.isprintable() else " " for c in str(value))
    if len(text) <= length:
        return text
    tail = (length - 1) // 2
    return f"{text[: length - 1 - tail]}…{text[-tail:]}"


def short_names(values: Iterable[object], length: int = 18) -> list[str]:
    """Like `short`, but each keeps the part that tells it from the others, and none are equal."""
    texts = [" ".join(short(value, 10_000).split()) for value in values]
    names = []
    for at, text in enumerate(texts):
        shared = max((_shared(text, other) for other in texts[:at] + texts[at + 1 :]), default=0)
        if len(text) <= length:
            names.append(text)
        elif shared < length - 4:
            names.append(f"{text[: length - 1]}…")
        else:
            head = length // 4
            room = length - head - 1
            word = text.rfind(" ", 0, shared) + 1
            start = min(word if shared - word < room - 3 else shared - 3, len(text) - room)
            rest = text[start:]
            names.append(f"{text[:head]}…{rest if len(rest) <= room else rest[: room - 1] + '…'}")
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} #{at + 1}" for at, name in enumerate(names)]


def _shared(text: str, other: str) -> int:
    """The length of the beginning that they have in common."""
    differing = (at for at, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    return next(differing, min(len(text), len(other)))


def pooled(values: Array, size: int, most: int) -> list[Array]:
    """Positions in groups of similar `values`, of about `size` rows and never of under five."""
    n = len(values)
    n_groups = min(max(n // size, 3), n // _FEWEST_POOLED, most)
    # Ties fall at random, since a table may be sorted by its labels.
    order = np.lexsort([np.random.default_rng(0).permutation(n), values])
    return np.array_split(order, n_groups) if n_groups else []


def some(n: int) -> Array:
    """The positions of as many of `n` points as a picture has room for."""
    return np.random.default_rng(0).permutation(n)[:_MAX_POINTS]
