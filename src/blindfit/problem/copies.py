"""Rows that are copies of each other, which must not be both learned and scored."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from blindfit.arrays import Array
from blindfit.problem.rows import Rows, busiest_columns, row_keys, sample_rows

_FEWEST_DISTINCT_ROWS = 10
_COMPARED_COLUMNS = 256


def with_copies_grouped(X: Rows, groups: Array | None) -> tuple[Array | None, int]:
    """`groups`, merged so that copies of a row share one, and the number of copies."""
    _, first, key = np.unique(row_keys(X), return_index=True, return_inverse=True)
    n_copies = len(key) - len(first)
    if not n_copies or agree_by_chance(X[first]):
        return groups, 0
    rows = np.arange(len(key))
    _, leader, group = np.unique(key if groups is None else groups, True, True)
    links = (np.r_[rows, rows], np.r_[first[key], leader[group]])
    graph = sparse.coo_array((np.ones(2 * len(key)), links), (len(key), len(key)))
    return connected_components(graph, directed=False)[1], n_copies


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
