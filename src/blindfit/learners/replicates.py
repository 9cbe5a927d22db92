"""Rows that measure one sample several times, and share its one label."""

import numpy as np

from blindfit.arrays import Array

_MOST_REPLICATES = 20


def replicates(groups: Array, targets: Array) -> tuple[Array, Array]:
    """The first row of each sample, in order, and for every row the count of its sample's rows.

    A small group whose rows have equal targets is one sample. Any other row is its own.
    """
    _, first, group, sizes = np.unique(groups, True, True, True)
    differing = np.bincount(group, (targets != targets[first[group]]).any(axis=1))
    is_sample = ((differing == 0) & (sizes <= _MOST_REPLICATES))[group]
    is_first = first[group] == np.arange(len(group))
    return np.flatnonzero(is_first | ~is_sample), np.where(is_sample, sizes[group], 1)
