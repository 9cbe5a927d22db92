"""A sum of decision trees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.operation import Operation
from blindfit.runtime.jit import quickest

# Up to here, trying every split on every row with vector instructions beats walking.
SMALL_TREE, _MANY_ROWS = 32, 16
_u = np.uint64


@dataclass(frozen=True, eq=False)
class Trees(Operation):
    """Tree t adds its leaf's row of `values` to the outputs from column `offsets[t]` on.

    A row goes left where its float32 `feature` is at most `threshold`, or is NaN and
    `missing_left` is set. In `roots`, `left` and `right`, an entry i >= 0 is a split, which
    comes after its parent, and i < 0 is the leaf with `values[~i]`.
    """

    roots: Array
    offsets: Array
    feature: Array
    threshold: Array
    missing_left: Array
    left: Array
    right: Array
    values: Array
    n_outputs: int

    def apply(self, x: Array) -> Array:
        splits = (self.feature, self.threshold, self.missing_left, self.left, self.right)
        columns = np.ascontiguousarray(x.T, np.float32)
        totals = np.zeros((self.n_outputs, len(x)))
        nodes, listed = np.empty(len(x), np.int32), np.empty(len(x) + SMALL_TREE + 2, np.int32)
        add = quickest(add_trees, 30 * len(self.roots) * len(x))
        add(columns, self.roots, self.offsets, *splits, self.values, totals, nodes, listed)
        return np.ascontiguousarray(totals.T, x.dtype)

    def width(self, n_inputs: int) -> int:
        # The kernels check no bounds, so everything that they rely on is checked here.
        splits = (self.feature, self.threshold, self.missing_left, self.left, self.right)
        indices = (self.roots, self.offsets, self.feature, self.left, self.right)
        self._require(all(a.dtype == np.int32 and a.ndim == 1 for a in indices), "int32 indices")
        self._require(self.threshold.dtype == self.values.dtype == np.float32, "float32 numbers")
        self._require(self.missing_left.dtype == np.bool_, "boolean missing_left")
        self._require(len({a.shape for a in splits}) == 1, "one entry a split")
        self._require(self.roots.shape == self.offsets.shape, "one offset a tree")
        self._require(self.values.ndim == 2, "a matrix of leaf values")
        self._require(((self.feature >= 0) & (self.feature < n_inputs)).all(), "no such column")
        last_offset = self.n_outputs - self.values.shape[1]
        self._require(((self.offsets >= 0) & (self.offsets <= last_offset)).all(), "bad offset")
        for nodes in (self.roots, self.left, self.right):
            inside = (nodes >= -len(self.values)) & (nodes < len(self.feature))
            self._require(inside.all(), "no such node")
        for nodes in (self.left, self.right):
            self._require(((nodes < 0) | (nodes > np.arange(len(nodes)))).all(), "a cycle")
        # These two keep the time for a row in proportion to the size of the arrays.
        reached = np.concatenate([self.roots, self.left, self.right])
        self._require(np.bincount(reached[reached >= 0]).max(initial=0) <= 1, "a shared split")
        self._require(0 < len(self.roots) * self.values.shape[1] <= 2**26, "no trees, or too many")
        return self.n_outputs


def float32_thresholds(thresholds: Array) -> Array:
    """Round down, so that every float32 falls on the same side as of the float64 threshold."""
    limit = np.finfo(np.float32).max
    rounded = np.clip(thresholds, -limit, limit).astype(np.float32)
    with np.errstate(over="ignore"):
        return np.where(rounded > thresholds, np.nextafter(rounded, -np.inf), rounded)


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

    No branch depends on the data, since a mispredicted one costs more than a split. It is one
    function without slices, because helpers and slices triple the time to compile it. Unsigned
    positions spare Numba its test for negative indices.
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


class Tree(NamedTuple):
    """One tree, numbered as in `Trees`. Its values go to the outputs from `offset` on."""

    feature: Array
    threshold: Array
    left: Array
    right: Array
    values: Array
    offset: int = 0


def join_trees(trees: Sequence[Tree], n_outputs: int) -> Trees:
    """Equal leaves are stored once, which shrinks a forest of pure leaves many times over."""
    leaves = np.concatenate([tree.values for tree in trees]).astype(np.float32)
    as_bytes = leaves.view(f"V{leaves.itemsize * leaves.shape[1]}").ravel()
    _, first, slot = np.unique(as_bytes, return_index=True, return_inverse=True)
    n_splits = np.array([len(tree.feature) for tree in trees])
    n_leaves = np.array([len(tree.values) for tree in trees])
    first_split, first_leaf = np.cumsum(n_splits) - n_splits, np.cumsum(n_leaves) - n_leaves

    def renumber(nodes: Array, owner: Array) -> Array:
        nodes = nodes.astype(int)
        leaf = slot[first_leaf[owner] + np.maximum(~nodes, 0)]
        return np.asarray(np.where(nodes >= 0, first_split[owner] + nodes, ~leaf), np.int32)

    owner = np.repeat(np.arange(len(trees)), n_splits)
    return Trees(
        roots=renumber(np.where(n_splits > 0, 0, -1), np.arange(len(trees))),
        offsets=np.array([tree.offset for tree in trees], np.int32),
        feature=np.concatenate([tree.feature for tree in trees]).astype(np.int32),
        threshold=float32_thresholds(np.concatenate([tree.threshold for tree in trees])),
        missing_left=np.zeros(len(owner), bool),
        left=renumber(np.concatenate([tree.left for tree in trees]), owner),
        right=renumber(np.concatenate([tree.right for tree in trees]), owner),
        values=leaves[first],
        n_outputs=n_outputs,
    )
