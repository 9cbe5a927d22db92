"""Rows that are of one sample, which must not be both learned and scored.

They are equal, or have one id, one text or one picture, or are near-copies.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from blindfit.arrays import Array
from blindfit.problem.near_copies import near_copies
from blindfit.problem.rows import Rows, busiest_columns, row_keys, sample_rows
from blindfit.tables import labels
from blindfit.tables.frames import Frame
from blindfit.tables.schema import Schema

_FEWEST_DISTINCT_ROWS = 10
_COMPARED_COLUMNS = 256
_LARGEST_SAMPLE = 100
_ID_NAME = re.compile(r"(?i:(^|[\W_])(uu|gu)?id$)|[a-z](Id|ID)$")
_FEWEST_UNNAMED_IDS, _ROWS_AN_UNNAMED_ID = 20, 5


def sample_ids(frame: Frame, schema: Schema, labelled: Array) -> tuple[Array, ...]:
    """For each column that looks like an id and repeats, a code for each labelled row.

    It is given as the id, or is called one, or holds words of which each has only a few rows.
    """
    columns = [] if frame.ids is None else [(frame.ids, True)]
    for position, column in enumerate(schema.columns):
        is_named = bool(_ID_NAME.search(column.name)) and column.kind != "list"
        if is_named or (column.kind in ("category", "ignored") and not frame.is_numeric(position)):
            columns.append((frame.cells(position), is_named))
    found = []
    for every_cell, is_named in columns:
        if (cells := every_cell[labelled]).ndim > 1:
            continue
        known, seen = labels.present(cells), dict[str, int]()
        codes = -1 - np.arange(len(cells))
        codes[known] = [seen.setdefault(str(cell), len(seen)) for cell in cells[known].tolist()]
        fewest = max(_FEWEST_UNNAMED_IDS, known.sum() / _ROWS_AN_UNNAMED_ID)
        if (_FEWEST_DISTINCT_ROWS if is_named else fewest) <= len(seen) < known.sum():
            found.append(codes)
    return tuple(found)


def samples_of(parts: list[Rows], schema: Schema, ids: Sequence[Array] = ()) -> Array:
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


def equal_rows(X: Rows) -> Array:
    """As `samples_of`, by the one sign of being equal."""
    _, first, key = np.unique(row_keys(X), return_index=True, return_inverse=True)
    return np.arange(len(key)) if agree_by_chance(X[first]) else key


def with_samples_grouped(samples: Array, groups: Array | None) -> tuple[Array | None, int]:
    """`groups`, merged so that each sample lies in one, and how many rows repeat a sample."""
    if not (n_copies := len(samples) - len(np.unique(samples))):
        return groups, 0
    return _joined(samples, _among_equal(samples if groups is None else groups)), n_copies


def _by_vectors(parts: list[Rows], schema: Schema) -> Iterator[Array]:
    """Links between rows with one text or picture. An empty or very common one names no sample."""
    for _, span in schema.encoded_spans:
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
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(samples),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


def _ranks(codes: Array) -> Array:
    return np.unique(codes, return_inverse=True)[1]


def agree_by_chance(distinct: Rows) -> bool:
    """Whether the columns have so few values that equal rows are no sign of copying."""
    if distinct.shape[0] < _FEWEST_DISTINCT_ROWS:
        return True
    rows = sample_rows(distinct)
    if sparse.issparse(rows):
        busiest = busiest_columns(rows, _COMPARED_COLUMNS)
        rows = sparse.csr_array(rows)[:, busiest].toarray()
    expected_matches = float(distinct.shape[0])
    for column in rows.T:
        expected_matches *= ((np.unique(column, return_counts=True)[1] / len(rows)) ** 2).sum()
        if expected_matches <= 0.5:
            return False
    return True
