"""Rows that are far nearer to each other than rows usually are, perhaps but for a column or two.

A few rows are near-copies if a wide gap parts them from all others. Such gaps also arise by chance,
most of all in few dimensions, so they count only in a table that has clearly more than its share.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.problem.rows import Rows, row_keys, sample_positions, sample_rows

_COLUMNS, _SCALED_ROWS, _CHUNK_CELLS = 128, 2000, 2**21
_PROBES, _BLOCK_ROWS, _BLOCKINGS = 300, 1500, 3
_FEWEST_ROWS, _FEWEST_SAMPLES, _LARGEST_SAMPLE = 16, 15, (4, 50)
# As shares of the distance to the next row, and of that between any two rows.
_GAP, _LOOSE_GAP, _NEAR = 0.2, 0.5, 0.12
_LEAST_SHARE, _LEAST_SHARE_BUT_FOR_COLUMNS = 0.05, 0.15
_ODDS = 5
_COLUMN_PARTS, _MOST_ODD_COLUMNS = 8, 3


def near_copies(parts: list[Rows]) -> Iterator[Array]:
    """Arrays (2, links) of positions in the stacked `parts`, of which the first is at issue.

    Where there is a choice, the more generous links come first.
    """
    if sum(part.shape[0] for part in parts) < _FEWEST_ROWS:
        return
    if not (points := _points(parts)).size:
        return
    distinct = np.unique(row_keys(points), return_index=True)[1]
    if len(distinct) < _FEWEST_ROWS:
        return
    probes = np.flatnonzero(np.isin(np.arange(parts[0].shape[0]), distinct))
    probes = probes[sample_positions(len(probes), _PROBES)]
    odd = _odd_columns(points, probes, distinct)
    yield from _links(points, probes, distinct, _LEAST_SHARE)
    # The more rows there are, and the more columns are left out, the more agree and are no copies.
    least = _LEAST_SHARE_BUT_FOR_COLUMNS * (len(points) / parts[0].shape[0]) ** 0.25
    for count in range(1, len(odd) + 1):
        rest = np.delete(points, odd[:count], axis=1)
        yield from _links(rest, probes, distinct, min(least * count**0.5, 0.5))


def _points(parts: list[Rows]) -> Array:
    """The columns that vary, on one scale. A wide table's are added up, with random signs."""
    width, centre = parts[0].shape[1], 0.0
    with np.errstate(all="ignore"):
        if sparse.issparse(parts[0]):
            spread = np.max([abs(p).max(axis=0).toarray().ravel() for p in parts if p.shape[0]], 0)
        else:
            most = int(np.clip(_CHUNK_CELLS // width, 50, _SCALED_ROWS))
            sample = np.ma.masked_invalid(np.vstack([sample_rows(p, most) for p in parts]), False)
            centre, spread = (s(0, float).filled(0) for s in (sample.mean, sample.std))
        varying = np.flatnonzero(np.isfinite(spread) & (spread > 1e-12 * np.abs(centre)))
        if not len(varying):
            return np.empty((0, 0))
        signs = np.random.default_rng(0).choice([-1, 1], len(varying))
        cells = (signs / spread[varying], (varying, np.arange(len(varying)) % _COLUMNS))
        adding = sparse.csr_array(cells, (width, min(len(varying), _COLUMNS)))
        if sparse.issparse(parts[0]):
            pieces = [(part @ adding).toarray() for part in parts]
        else:
            step = _CHUNK_CELLS // width + 1
            chunks = (p[at : at + step] for p in parts for at in range(0, len(p), step))
            pieces = [np.nan_to_num(chunk - centre) @ adding for chunk in chunks]
    return np.asarray(np.nan_to_num(np.concatenate(pieces)).clip(-1e3, 1e3))


def _odd_columns(points: Array, probes: Array, among: Array) -> list[int]:
    """The columns, such as a timestamp, that most often part two rows that otherwise agree."""
    width, others = points.shape[1], points[among]
    most = min(_MOST_ODD_COLUMNS, width // 2, width - 2)
    if most < 1:
        return []
    # A row's twin is likely to be its nearest, once the right part of the columns is left out.
    n_parts, twins = min(width, _COLUMN_PARTS), []
    probes = probes[sample_positions(len(probes), max(50, _CHUNK_CELLS // len(among)))]
    whole = _squared(points[probes], others)
    whole[probes[:, None] == among] = np.inf
    for part in range(n_parts):
        own = _squared(points[probes, part::n_parts], others[:, part::n_parts])
        twins.append(np.subtract(whole, own, out=own).argmin(axis=1))
    squares = np.square(others[np.array(twins)] - points[probes])
    rests = np.sort(squares, axis=2).cumsum(axis=2)
    twin = (rests[..., -most - 1] + 1e-3 * rests[..., -2]).argmin(axis=0), np.arange(len(probes))
    best, rest = squares[twin], rests[..., -most - 1][twin]
    stands_out = best * _GAP**2 > rest[:, None] + 1e-12
    votes = (np.minimum(best, 1) * stands_out)[rest < _near(points)].sum(axis=0)
    order = np.argsort(-votes, kind="stable")[:most]
    return [column for column in order.tolist() if votes[column] > 0.02 * len(probes)]


def _links(points: Array, probes: Array, among: Array, least: float) -> Iterator[Array]:
    """None, unless the share `least` of the probes have near-copies, and not by chance."""
    count, near = int(np.clip(len(among) // _FEWEST_SAMPLES, *_LARGEST_SAMPLE)), _near(points)
    reach, by_chance = _evidence(points, probes, among, count, near)
    if len(reach) < max(least * len(probes), 4, by_chance + 6 * np.sqrt(by_chance)):
        return
    # Columns with few values make rows agree by chance, and still do once each is shuffled.
    shuffled = np.random.default_rng(0).permuted(points, axis=0)
    by_chance = int(np.sum(_reach(_nearest(shuffled, probes, among, count)[1], _GAP, near) > 0))
    if len(reach) * (len(probes) - by_chance) <= _ODDS * by_chance * (len(probes) - len(reach)):
        return
    # Now that the size of a sample is known, it also serves where samples crowd each other.
    usual, loose, strict = min(4 * np.median(reach), near), list[Array](), list[Array]()
    for block in _blocks(points, among):
        neighbours, squared = _nearest(points, block, block, count)
        sure = _reach(squared, _GAP, near)
        likely = np.maximum(_reach(squared, _LOOSE_GAP, min(4 * usual, near)), usual)
        for links, limit in ((strict, sure), (loose, np.maximum(sure, likely))):
            row, rank = np.nonzero(squared <= limit[:, None])
            links.append(np.array([block[row], neighbours[row, rank]]))
    yield np.hstack(loose)
    yield np.hstack(strict)


def _evidence(
    points: Array, probes: Array, among: Array, count: int, near: float
) -> tuple[Array, float]:
    """The `_reach` of the probes that stand clearly apart, and how many would by chance."""
    neighbours, squared = _nearest(points, probes, among, count)
    reach = _reach(squared, _GAP, near)
    # A gap that is one column's step, from yes to no, say, sets nothing apart.
    beyond = neighbours[np.arange(len(probes)), (squared <= reach[:, None]).sum(axis=1)]
    steps = np.sort(np.square(points[beyond] - points[probes]))
    found = (reach > 0) & (steps[:, :-1].sum(axis=1) > np.maximum(reach, _GAP**2 * steps[:, -1]))
    # Nor do rows that are all but empty, which have the usual value in nearly every column.
    usual = np.median(sample_rows(points, _SCALED_ROWS), axis=0)
    found &= np.square(points[probes] - usual).sum(axis=1) > near
    gaps = np.sqrt(reach[found] / steps[found].sum(axis=1))
    gap = np.quantile(gaps, 0.9) if found.any() else _GAP
    # Among rows that lie at random, the dimension shows in how the distances grow with their rank.
    inner = count // 3
    growth = np.median(np.log(squared[:, -1] / squared[:, inner])) / 2
    dimension = max(np.log(count / (inner + 1)) / max(growth, 1e-3), 1)
    return reach[found], len(probes) * gap**dimension


def _reach(squared: Array, gap: float, near: float) -> Array:
    """For each row, the squared distance of the last neighbour before a gap; 0 if there is none."""
    inside = squared[:, :-1]
    return np.asarray((inside * ((inside < gap**2 * squared[:, 1:]) & (inside < near))).max(axis=1))


def _near(points: Array) -> float:
    return float(2 * _NEAR**2 * sample_rows(points, _SCALED_ROWS).var(axis=0).sum())


def _nearest(points: Array, rows: Array, among: Array, count: int) -> tuple[Array, Array]:
    """The `count` nearest others of each of the `rows`, and their squared distances, rising."""
    others, found = points[among], []
    for chunk in np.array_split(rows, len(rows) * len(among) // _CHUNK_CELLS + 1):
        squared = _squared(points[chunk], others)
        squared[chunk[:, None] == among] = np.inf
        least = np.argpartition(squared, count - 1, axis=1)[:, :count]
        found.append((among[least], np.take_along_axis(squared, least, axis=1)))
    positions, squared = map(np.concatenate, zip(*found, strict=True))
    # The floor makes rounding errors no gap.
    return np.take_along_axis(positions, squared.argsort(), 1), np.sort(squared).clip(1e-9)


def _blocks(points: Array, rows: Array) -> Iterator[Array]:
    """The `rows` in blocks of neighbours: a few times over, since any cut parts some twins."""
    rng = np.random.default_rng(0)
    waiting = [rows] * (_BLOCKINGS if len(rows) > _BLOCK_ROWS else 1)
    while waiting:
        if len(block := waiting.pop()) <= _BLOCK_ROWS:
            yield block
        else:
            along = points[block] @ rng.normal(size=points.shape[1])
            waiting += np.array_split(block[along.argsort()], 2)


def _squared(rows: Array, others: Array) -> Array:
    squared = (-2 * rows) @ others.T
    squared += np.einsum("ij,ij->i", others, others)
    squared += np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.asarray(squared)
