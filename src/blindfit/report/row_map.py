"""A two-dimensional map of the rows, as the winning representation sees them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn.manifold import TSNE
from sklearn.utils.extmath import randomized_svd

from blindfit.arrays import Array
from blindfit.findings.blocks import figure as written
from blindfit.report.drawing import (
    COLOURS,
    Picture,
    canvas,
    legend_below,
    picture,
    short_names,
)

_MIN_FOR_TSNE, _MAX_DIMENSIONS = 40, 30
_RANGE_COLOURS = ("#8a4fb0", "#4673c4", "#21918c", "#5ec962", "#e0c400")
_OTHER = "#c9ced4"
_CLASS_STYLES = [(colour, marker) for marker in "o^s" for colour in COLOURS]


class Group(NamedTuple):
    name: str
    rows: Array
    colour: str
    marker: str = "o"


def map_picture(represented: Array, values: Array, classes: Array | None, source: str) -> Picture:
    """`values` are class codes or targets; `source` says whether they are true or predicted."""
    points, method = _layout(represented)
    groups = _ranges(values) if classes is None else _classes(values, classes)
    figure, axes = canvas(4.3 + 0.09 * len(groups))
    for _, rows, colour, marker in groups:
        style = {"markersize": 3.8, "markeredgewidth": 0, "zorder": 1 + (colour != _OTHER)}
        axes.plot(*points[rows].T, marker, color=colour, alpha=0.8, **style)
    axes.set(xticks=[], yticks=[], xlabel=f"{method} 1", ylabel=f"{method} 2")
    title = f"{source} {'value' if classes is None else 'class'}"
    legend_below(figure, list(axes.lines), [g.name for g in groups], title=title, markerscale=2)
    caption = (
        f"{len(points):,} rows. Neighbours here are alike to the model; the axes have no units."
    )
    return picture(figure, "Map of the rows", caption)


def _layout(represented: Array) -> tuple[Array, str]:
    centred = represented - represented.mean(axis=0)
    centred = np.pad(centred / (np.abs(centred).max() or 1), ((0, 0), (0, 1)))
    n_axes = min(_MAX_DIMENSIONS, *centred.shape)
    points = centred @ randomized_svd(centred, n_axes, random_state=0)[2].T
    if len(np.unique(points, axis=0)) < _MIN_FOR_TSNE or represented.shape[1] <= 2:
        return points[:, :2], "principal component"
    tsne = TSNE(perplexity=min(30, len(points) / 5), max_iter=400, random_state=0)
    return tsne.fit_transform(points), "t-SNE axis"


def _classes(codes: Array, classes: Array) -> list[Group]:
    counts = np.bincount(codes, minlength=len(classes))
    n_shown = min(len(_CLASS_STYLES), np.count_nonzero(counts))
    common = np.sort(np.argsort(-counts, kind="stable")[:n_shown])
    groups = [
        Group(name, codes == k, *style)
        for k, name, style in zip(
            common, short_names(classes[common], 20), _CLASS_STYLES, strict=False
        )
    ]
    rest = ~np.isin(codes, common)
    others = np.unique(codes[rest])
    if len(others):
        groups.append(Group(f"{len(others)} more", rest, _OTHER))
    return groups


def _ranges(values: Array) -> list[Group]:
    edges = np.unique(np.quantile(values, np.linspace(0, 1, len(_RANGE_COLOURS) + 1)))
    if len(edges) == 1:
        return [Group(written(edges[0]), np.ones(len(values), bool), _RANGE_COLOURS[0])]
    digits = next(
        (d for d in range(3, 15) if len({written(e, d) for e in edges}) == len(edges)), 15
    )
    band = np.searchsorted(edges[1:-1], values)
    return [
        Group(f"{written(low, digits)} to {written(high, digits)}", band == i, _RANGE_COLOURS[i])
        for i, (low, high) in enumerate(pairwise(edges))
    ]
