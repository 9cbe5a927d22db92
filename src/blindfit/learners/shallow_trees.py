"""Small decision trees, drawn from their posterior, which find a threshold from a few labels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from blindfit.arrays import Array
from blindfit.inference.operation import Operation
from blindfit.inference.trees import Tree, join_trees
from blindfit.learners.contract import Run, Trained, TrainingData, train_each_fold
from blindfit.problem.rows import sample_rows
from blindfit.problem.stand_ins import round_between

_POOL_ROWS, _KNOTS, _QUESTIONS = 400, 24, 512
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class ShallowTrees:
    """Trees are grown at random from the top, and averaged by their marginal likelihood.

    The labels' likelihood is divided by the share that a tree gives their class in the pool (the
    extra rows). Five rows of one class within the top 2% of a column are then no coincidence.

    Attributes:
        growth: The prior chance that a node below the root is split.
        mixing: The labels that each leaf is given beforehand. Few favour pure leaves.
        trust: The power of the trees' weights. Below 1, more of the trees count.
    """

    trees: int = 32
    growth: float = 0.7
    mixing: float = 0.3
    trust: float = 0.5

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        return train_each_fold(lambda fold: self._fit(data, fold, run), data, run, resume)

    def _fit(self, data: TrainingData, fold: int, run: Run) -> Operation:
        rng, rows = np.random.default_rng([run.seed, fold]), data.training_rows(fold)
        X, truth = data.X[rows], data.targets()[rows].astype(np.float32)
        pool = sample_rows(data.pool_rows(fold), _POOL_ROWS)
        column, threshold, prior = _questions(X, pool, rng)
        goes_left = np.r_[X, pool][:, column] <= threshold
        base = self.mixing * (truth.sum(axis=0) + 1) / (len(X) + data.n_classes)
        asked, leaves, evidence = self._grow(goes_left, truth, prior, base, run, rng)
        truth = truth * (data.weights[rows] / data.weights[rows].mean())[:, None]
        trees = []
        for own, leaf, weight in zip(asked, leaves, softmax(self.trust * evidence), strict=True):
            own = own[: 2 * np.count_nonzero(own >= 0) + 1]
            is_split = own >= 0
            number = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split))
            counts = (leaf == np.flatnonzero(~is_split)[:, None]) @ truth + base
            values = weight * counts / counts.sum(axis=1, keepdims=True)
            splits = column[own[is_split]], threshold[own[is_split]]
            trees.append(Tree(*splits, number[1::2], number[2::2], values))
        return join_trees(trees, data.n_classes)

    def _grow(
        self,
        goes_left: Array,
        truth: Array,
        prior: Array,
        base: Array,
        run: Run,
        rng: np.random.Generator,
    ) -> tuple[Array, Array, Array]:
        """For each tree: its nodes' questions (-1 in a leaf), the labels' leaves, its log weight.

        Nodes are numbered breadth first, and all trees decide on the same node at once. Arrays of
        counts are (trees, classes, questions).
        """
        (n_labels, n_classes), each = truth.shape, np.arange(self.trees)
        labelled, unlabelled = np.split(goes_left.astype(np.float32), [n_labels])
        totals, steps = truth.sum(axis=0), np.arange(n_labels + 1)
        by_class = (gammaln(steps + base[:, None]) - gammaln(base[:, None])).astype(np.float32)
        by_size = (gammaln(steps + base.sum()) - gammaln(base.sum())).astype(np.float32)

        def likelihood(counts: Array) -> Array:
            counts = counts.astype(int)
            of_classes = by_class.take(counts + len(steps) * np.arange(n_classes)[:, None])
            return np.asarray(of_classes.sum(axis=1) - by_size[counts.sum(axis=1)])

        def chances(counts: Array) -> Array:
            return np.asarray((counts + base[:, None]) / (counts.sum(axis=1) + base.sum())[:, None])

        n_decided = 2 * n_classes + 3
        asked, evidence = np.full((self.trees, 2 * n_decided + 1), -1), np.zeros(self.trees)
        node_of, n_nodes = np.zeros((self.trees, len(goes_left)), int), np.ones(self.trees, int)
        shares = chances(np.tile(totals[:, None], (self.trees, 1, 1))) + _LEAST_SHARE
        for node in range(n_decided):
            run.deadline.check()
            if not (inside := node_of == node).any():
                break
            members = inside[:, None, :n_labels] * truth.T
            counts, left = members.sum(axis=2, keepdims=True), members @ labelled
            mass = inside[:, None, n_labels:] / np.float32(max(len(unlabelled), 1))
            left_mass, mass = (mass[:, 0] @ unlabelled)[:, None], mass.sum(axis=2, keepdims=True)
            after = shares - mass * chances(counts) + left_mass * chances(left)
            after += (mass - left_mass) * chances(counts - left)
            gain = likelihood(left) + likelihood(counts - left) - likelihood(counts)
            gain -= totals @ np.log(after / shares)
            offered = prior * (left.any(axis=1) & (counts > left).any(axis=1))
            growth = self.growth if node else 0.95
            offered = growth * offered / (offered.sum(axis=1, keepdims=True) + 1e-30)
            scores = np.c_[gain + np.log(offered + 1e-300), np.log(1 - offered.sum(axis=1))]
            scores[:, :-1][offered == 0] = -np.inf
            evidence += logsumexp(scores, axis=1)
            drawn = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
            split = each[drawn < len(prior)]
            asked[split, node] = drawn = drawn[split]
            child = n_nodes[split, None] + ~goes_left.T[drawn]
            node_of[split] = np.where(inside[split], child, node_of[split])
            shares[split, :, 0], n_nodes[split] = after[split, :, drawn], n_nodes[split] + 2
        return asked, node_of[:, :n_labels], evidence


def _questions(X: Array, pool: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Columns, thresholds, and their prior: equal for each column, and larger in a wide gap."""
    quantiles = np.quantile(np.r_[X, pool], np.linspace(0, 1, _KNOTS), axis=0, method="nearest")
    knots = np.sort(np.r_[quantiles, rng.permutation(X)[:_KNOTS]], axis=0).astype(float)
    knots = knots.clip(X.min(axis=0), X.max(axis=0))
    gap, column = np.nonzero(np.diff(knots, axis=0))
    low, high = knots[gap, column], knots[gap + 1, column]
    prior = (high - low) / np.ptp(knots, axis=0)[column] + 1 / np.bincount(column)[column]
    kept = np.argsort(rng.exponential(size=len(prior)) / prior)[:_QUESTIONS]
    return column[kept], round_between(low[kept], high[kept]), prior[kept]
