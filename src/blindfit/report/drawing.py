"""Matplotlib figures in the report's style, as inline SVG."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from blindfit.arrays import Array
from blindfit.problem.estimate import Estimate

BLUE, ORANGE, GREY, INK = "#2166ac", "#d9730d", "#9aa3ad", "#1f2933"
COLOURS = (
    BLUE,
    ORANGE,
    "#1b9e77",
    "#c0392b",
    "#7b52ab",
    "#8c564b",
    "#e377c2",
    "#a6a118",
    "#17becf",
)
# Narrow enough that text is still legible when a phone shrinks the picture.
_WIDTH = 4.6
_MAX_POINTS = 1000
_STYLE = {
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 5),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "blindfit",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: Markup


@dataclass(frozen=True)
class Table:
    """`numeric` holds the positions of the columns that are set to the right."""

    title: str
    caption: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    numeric: tuple[int, ...]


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
    return Picture(title, caption, Markup(f"<svg {box}>{body}"))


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


def number(value: float, digits: int = 4) -> str:
    if not math.isfinite(value):
        return "\N{EN DASH}"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"


def with_interval(rate: Estimate | None) -> str:
    if rate is None or math.isnan(rate.value):
        return "\N{EN DASH}"
    return f"{rate.value:.0%} ({100 * rate.low:.0f}\N{EN DASH}{100 * rate.high:.0f})"


def some(n: int) -> Array:
    """The positions of as many of `n` points as a picture has room for."""
    return np.random.default_rng(0).permutation(n)[:_MAX_POINTS]
