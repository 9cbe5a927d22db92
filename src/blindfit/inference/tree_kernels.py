"""Tree walks without a branch on the data, since a mispredicted branch costs more than a split.

It is one function without slices, because helpers and slices triple the time to compile it.
Unsigned positions spare Numba its test for negative indices.
"""

import math

import numpy as np

from blindfit.arrays import Array
from blindfit.runtime.jit import kernel

# Up to here, trying every split on every row with vector instructions beats walking.
SMALL_TREE, _MANY_ROWS = 32, 16
_u = np.uint64


@kernel
def add_trees(
    columns: Array,
    roots: Array,
    offsets: Array,
    feature: Array,
    threshold: Array,
    missing_left: Array,
    left: Array,
    right: Array,
    values: Array,
    totals: Array,
    nodes: Array,
    listed: Array,
) -> None:
    """All rows advance together through each tree. `columns` is the transposed input.

    `nodes` has room for a number a row, and `listed` for that and for `SMALL_TREE` + 2.
    """
    n_rows = len(nodes)
    for tree in range(len(roots)):
        listed[0] = root = roots[tree]
        for row in range(n_rows):
            nodes[row] = root
        # List the splits, parents first, until it is clear that the tree is not small.
        done, count = 0, 0 if root < 0 else 1 if n_rows >= _MANY_ROWS else SMALL_TREE + 1
        while (done < count) & (count <= SMALL_TREE):
            split = listed[done]
            listed[count] = left[split]
            count += left[split] >= 0
            listed[count] = right[split]
            done, count = done + 1, count + (right[split] >= 0)
        if count <= SMALL_TREE:
            for position in range(count):
                split = listed[position]
                column, limit = _u(feature[split]), threshold[split]
                low, high, takes_missing = left[split], right[split], missing_left[split]
                for row in range(n_rows):
                    cell, node = columns[column, row], nodes[row]
                    goes_left = (cell <= limit) | (math.isnan(cell) & takes_missing)
                    nodes[row] = (low if goes_left else high) if node == split else node
        else:
            for row in range(n_rows):
                listed[row] = row
            n_walking = n_rows
            while n_walking:
                n_before, n_walking = n_walking, 0
                for position in range(n_before):
                    lane = _u(listed[position])
                    at = _u(nodes[lane])
                    cell = columns[_u(feature[at]), lane]
                    goes_left = (cell <= threshold[at]) | (math.isnan(cell) & missing_left[at])
                    child = right[at] ^ ((left[at] ^ right[at]) & -np.int64(goes_left))
                    nodes[lane], listed[_u(n_walking)] = child, lane
                    n_walking += child >= 0
        for output in range(values.shape[1]):
            place = _u(offsets[tree] + output)
            for row in range(n_rows):
                totals[place, row] += values[_u(~nodes[row]), output]
