"""A sum of decision trees."""

from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.operation import Operation
from blindfit.inference.tree_kernels import SMALL_TREE, add_trees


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
        add_trees(columns, self.roots, self.offsets, *splits, self.values, totals, nodes, listed)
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
