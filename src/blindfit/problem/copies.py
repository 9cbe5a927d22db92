"""Rows that are of one sample, which must not be both learned and scored.

They are equal, or have one id, one text or one picture, or are near-copies.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from blindfit.arrays import Array, issparse
from blindfit.problem.rows import Matrix, busiest_columns, row_keys, sample_positions, sample_rows
from blindfit.tables.frames import Frame
from blindfit.tables.schema import Schema
from blindfit.tables.targets import (
    present,
)

_FEWEST_DISTINCT_ROWS = 10
_COMPARED_COLUMNS = 256
_LARGEST_SAMPLE = 100
_ID_NAME = re.compile(r"(?i:(^|[\W_])(uu|gu)?id$)|[a-z](Id|ID)$")
_FEWEST_UNNAMED_IDS, _ROWS_AN_UNNAMED_ID = 20, 5

_COLUMNS, _SCALED_ROWS, _CHUNK_CELLS = 128, 2000, 2**21
_PROBES, _FEWEST_PROBES, _BLOCK_ROWS, _BLOCKINGS = 300, 50, 1500, 3
_FEWEST_ROWS, _FEWEST_SAMPLES, _MOST_NEAR_COPIES = 16, 15, (4, 50)
# As shares of the distance to the next row, and of that between any two rows.
_GAP, _LOOSE_GAP, _NEAR = 0.2, 0.5, 0.12
_LEAST_SHARE, _LEAST_SHARE_BUT_FOR_COLUMNS = 0.05, 0.15
_ODDS, _OWN_VALUES = 5, 0.9
_COLUMN_PARTS, _MOST_ODD_COLUMNS = 8, 3


def sample_ids(frame: Frame, schema: Schema, labelled: Array) -> tuple[Array, ...]:
    """For each column that looks like an id and repeats, a code for each labelled row.

    It is given as the id, or is called one, or holds words of which each has only a few rows.
    """
    columns = [] if frame.ids is None else [(frame.ids, True)]
    for position, column in enumerate(schema.columns):
        if column.name in schema.roles.hints:
            continue
        is_named = bool(_ID_NAME.search(column.name)) and column.kind != "list"
        if is_named or (column.kind in ("category", "ignored") and not frame.is_numeric(position)):
            columns.append((frame.cells(position), is_named))
    found = []
    for every_cell, is_named in columns:
        if (cells := every_cell[labelled]).ndim > 1:
            continue
        known, seen = present(cells), dict[str, int]()
        codes = -1 - np.arange(len(cells))
        codes[known] = [seen.setdefault(str(cell), len(seen)) for cell in cells[known].tolist()]
        fewest = max(_FEWEST_UNNAMED_IDS, known.sum() / _ROWS_AN_UNNAMED_ID)
        if (_FEWEST_DISTINCT_ROWS if is_named else fewest) <= len(seen) < known.sum():
            found.append(codes)
    return tuple(found)


def samples_of(parts: list[Matrix], schema: Schema, ids: Sequence[Array] = ()) -> Array:
    """For each row of the `parts`, the number of its sample. The `ids` are for the first part.

    A sign is passed over if it would chain rows into more than a sample can be.
    """
    samples = _ranks(np.concatenate([row_keys(part) for part in parts]))
    # Equal rows count once here, and are joined only at the end, as they may agree by chance.
    distinct, is_linked = np.unique(samples, return_index=True)[1], np.zeros(len(samples), bool)
    largest = np.clip(len(distinct) // _FEWEST_DISTINCT_ROWS, 4, _LARGEST_SAMPLE)
    for links in (*map(_among_equal, ids), *_by_vectors(parts, schema), *near_copies(parts)):
        joined = _joined(samples, links)
        if np.bincount(joined[distinct]).max() <= largest:
            samples, is_linked[links[:, links[0] != links[1]]] = joined, True
    own = distinct[distinct < parts[0].shape[0]]
    if len(distinct) < len(samples) and agree_by_chance(parts[0][own]):
        is_alone = ~np.isin(samples, samples[is_linked])
        samples = np.where(is_alone, -1 - np.arange(len(samples)), samples)
    return _ranks(samples)


def equal_rows(X: Matrix) -> Array:
    """As `samples_of`, by the one sign of being equal."""
    _, first, key = np.unique(row_keys(X), return_index=True, return_inverse=True)
    return np.arange(len(key)) if agree_by_chance(X[first]) else key


def with_samples_grouped(samples: Array, groups: Array | None) -> tuple[Array | None, int]:
    """`groups`, merged so that each sample lies in one, and how many rows repeat a sample."""
    if not (n_copies := len(samples) - len(np.unique(samples))):
        return groups, 0
    return _joined(samples, _among_equal(samples if groups is None else groups)), n_copies


def _by_vectors(parts: list[Matrix], schema: Schema) -> Iterator[Array]:
    """Links between rows with one text or picture. An empty or very common one names no sample."""
    for _, span in schema.vector_spans:
        vectors = [part[:, span.start : span.stop] for part in parts]
        keys = _ranks(np.concatenate([row_keys(each) for each in vectors]))
        is_filled = np.concatenate([(np.abs(each) > 0).any(axis=1) for each in vectors])
        most = np.clip(len(keys) // _FEWEST_DISTINCT_ROWS, 4, _LARGEST_SAMPLE)
        yield _among_equal(keys)[:, is_filled & (np.bincount(keys)[keys] <= most)]


def _among_equal(codes: Array) -> Array:
    """Links from each row to the first with its code."""
    _, first, code = np.unique(codes, return_index=True, return_inverse=True)
    return np.array([np.arange(len(codes)), first[code]])


def _joined(samples: Array, links: Array) -> Array:
    """`samples`, merged along the links, and numbered in the order of their first rows."""
    ends = np.hstack([_among_equal(samples), links])
    graph = scipy.sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(samples),) * 2)
    return np.asarray(scipy.sparse.csgraph.connected_components(graph, directed=False)[1])


def _ranks(codes: Array) -> Array:
    return np.unique(codes, return_inverse=True)[1]


def agree_by_chance(distinct: Matrix) -> bool:
    """Whether the columns have so few values that equal rows are no sign of copying."""
    if distinct.shape[0] < _FEWEST_DISTINCT_ROWS:
        return True
    rows = sample_rows(distinct)
    if issparse(rows):
        busiest = busiest_columns(rows, _COMPARED_COLUMNS)
        rows = scipy.sparse.csr_array(rows)[:, busiest].toarray()
    expected_matches = float(distinct.shape[0])
    for column in rows.T:
        expected_matches *= ((np.unique(column, return_counts=True)[1] / len(rows)) ** 2).sum()
        if expected_matches <= 0.5:
            return False
    return True


def near_copies(parts: list[Matrix]) -> Iterator[Array]:
    """Arrays (2, links) of positions in the stacked `parts`, of which the first is at issue.

    A few rows are near-copies if a wide gap parts them from all others, perhaps but for a column
    or two. Such gaps also arise by chance, most of all in few dimensions, so they count only in a
    table that has clearly more than its share. The more generous links come first.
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
    found = [_links(points, probes, distinct, _LEAST_SHARE)]
    # The more rows there are, and the more columns are left out, the more agree and are no copies.
    least = _LEAST_SHARE_BUT_FOR_COLUMNS * (len(points) / parts[0].shape[0]) ** 0.25
    for count in range(1, len(odd) + 1):
        rest = np.delete(points, odd[:count], axis=1)
        share = min(least * count**0.5, 0.5)
        found += [
            _links(rest, probes, distinct, share),
            _equal_links(rest, probes, distinct, share),
        ]
    # The best evidence comes first: stray links could chain the true samples into too many rows.
    for _, links in sorted(found, key=lambda each: -each[0]):
        yield from links


def _points(parts: list[Matrix]) -> Array:
    """The columns that vary, on one scale. A wide table's are added up, with random signs."""
    width, centre = parts[0].shape[1], 0.0
    with np.errstate(all="ignore"):
        if issparse(parts[0]):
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
        adding = scipy.sparse.csr_array(cells, (width, min(len(varying), _COLUMNS)))
        if issparse(parts[0]):
            pieces = [(part @ adding).toarray() for part in parts]
        else:
            step = _CHUNK_CELLS // width + 1
            chunks = (p[at : at + step] for p in parts for at in range(0, len(p), step))
            pieces = [_centred(chunk, centre) @ adding for chunk in chunks]
    return np.asarray(np.nan_to_num(np.concatenate(pieces)).clip(-1e3, 1e3))


def _centred(rows: Array, centre: Array | float) -> Array:
    """Zero where a cell is missing. In column order, which a sparse product need not copy."""
    centred = np.array(rows, float, order="F")
    centred -= centre
    centred[np.isnan(centred)] = 0
    return centred


def _odd_columns(points: Array, probes: Array, among: Array) -> list[int]:
    """The columns, such as a timestamp, that most often part two rows that otherwise agree."""
    width, others = points.shape[1], points[among]
    most = min(_MOST_ODD_COLUMNS, width // 2, width - 2)
    if most < 1:
        return []
    probes = probes[sample_positions(len(probes), max(_FEWEST_PROBES, _CHUNK_CELLS // len(among)))]
    rows, is_self = points[probes], probes[:, None] == among
    if width <= _COLUMN_PARTS:
        twins = _twins_by_columns(rows, others, is_self)
    else:
        twins = _twins_by_parts(rows, others, is_self, most)
    best = np.square(others[twins] - rows)
    rest = np.sort(best)[:, :-most].sum(axis=1)
    stands_out = best * _GAP**2 > rest[:, None] + 1e-12
    votes = (np.minimum(best, 1) * stands_out)[rest < _near(points)].sum(axis=0)
    order = np.argsort(-votes, kind="stable")[:most]
    return [column for column in order.tolist() if votes[column] > 0.02 * len(probes)]


def _twins_by_columns(rows: Array, others: Array, is_self: Array) -> Array:
    """For each row, the other with the least product of gaps, which no one column can spoil."""
    product = np.where(is_self, np.inf, 1.0)
    for own, column in zip(rows.T, others.T, strict=True):
        # To agree in a column of few values says little.
        by_chance = np.square(np.unique(column, return_counts=True)[1] / len(column)).sum()
        product *= np.square(own[:, None] - column) + by_chance**2
    return np.asarray(product.argmin(axis=1))


def _twins_by_parts(rows: Array, others: Array, is_self: Array, most: int) -> Array:
    """For each row, its nearest other, once the right part of the columns is left out."""
    whole, found = np.where(is_self, np.inf, _squared(rows, others)), []
    for part in range(_COLUMN_PARTS):
        own = _squared(rows[:, part::_COLUMN_PARTS], others[:, part::_COLUMN_PARTS])
        found.append(np.subtract(whole, own, out=own).argmin(axis=1))
    twins = np.array(found)
    rests = np.sort(np.square(others[twins] - rows), axis=2).cumsum(axis=2)
    best = (rests[..., -most - 1] + 1e-3 * rests[..., -2]).argmin(axis=0)
    return np.asarray(twins[best, np.arange(len(rows))])


def _links(points: Array, probes: Array, among: Array, least: float) -> tuple[int, list[Array]]:
    """How many probes have near-copies, and the links: none if under the share `least` do."""
    count, near = int(np.clip(len(among) // _FEWEST_SAMPLES, *_MOST_NEAR_COPIES)), _near(points)
    reach, by_chance = _evidence(points, probes, among, count, near)
    if len(reach) < max(least * len(probes), 4, by_chance + 6 * np.sqrt(by_chance)):
        return 0, []
    # Columns with few values make rows agree by chance, and still do once each is shuffled.
    shuffled = np.random.default_rng(0).permuted(points, axis=0)
    real, by_chance = (
        int(np.sum(_reach(_nearest(each, probes, among, count)[1], _GAP, near) > 0))
        for each in (points, shuffled)
    )
    if real * (len(probes) - by_chance) <= _ODDS * by_chance * (len(probes) - real):
        return 0, []
    # Now that the size of a sample is known, it also serves where samples crowd each other.
    usual, loose, strict = min(4 * np.median(reach), near), list[Array](), list[Array]()
    for block in _blocks(points, among):
        neighbours, squared = _nearest(points, block, block, count)
        sure = _reach(squared, _GAP, near)
        likely = np.maximum(_reach(squared, _LOOSE_GAP, 4 * usual), usual)
        for links, limit in ((strict, sure), (loose, np.maximum(sure, likely))):
            row, rank = np.nonzero(squared <= limit[:, None])
            links.append(np.array([block[row], neighbours[row, rank]]))
    return len(reach), [np.hstack(loose), np.hstack(strict)]


def _equal_links(
    points: Array, probes: Array, among: Array, least: float
) -> tuple[int, list[Array]]:
    """As `_links`, for rows that are equal. A sample may then be too large to show its gap."""
    _, first, key = np.unique(row_keys(points[among]), return_index=True, return_inverse=True)
    sizes = np.bincount(key)
    count = int(np.sum(sizes[key[np.isin(among, probes)]] > 1))
    if count < max(least * len(probes), 4) or len(first) < _FEWEST_DISTINCT_ROWS:
        return 0, []
    # Codes agree by chance. Measurements, which nearly all differ, do not.
    n_values = [len(np.unique(column)) for column in points[among[first]].T]
    is_measured = np.sum(np.array(n_values) >= _OWN_VALUES * len(first)) >= 2
    return (count, [among[_among_equal(key)]]) if is_measured else (0, [])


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
    # Each chunk reads all the others, so thin ones would spend their time waiting for memory.
    step = max(_FEWEST_PROBES, _CHUNK_CELLS // len(among))
    for chunk in np.array_split(rows, -(-len(rows) // step)):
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
