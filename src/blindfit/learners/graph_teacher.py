"""Label a pool from a handful of labels, along its neighbour graph.

Pseudo-labels only learn a distance, in which the graph is built again. Each answer goes back to
the true labels, so it drifts little, and it assumes nothing about the classes' shares.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.special import softmax

from blindfit.arrays import Array
from blindfit.features.neighbours import averaging, links, nearest, smoothed, spectral_rows
from blindfit.inference.columns import FUNCTIONS
from blindfit.inference.rows import Distances, RowNorm
from blindfit.learners.gaussian_process import Posterior
from blindfit.runtime.deadline import Deadline

_NEIGHBOURS = 10
_NOISE, _LOGIT_SCALE = 0.05, 12.0
_FIRST_SCALE, _FIRST_SPECTRAL, _LATER_SCALE, _LATER_SPECTRAL = 0.5, 0.7, 0.6, 1.2
_REFITS, _RIDGE, _ANCHOR, _TRUST = 6, 0.3, 0.3, 0.8
_SMOOTHING_STEPS, _FROM_NEIGHBOURS = 10, 0.8
_LEAK, _SOLVING_STEPS, _POISSON_SCALE = 1e-5, 1000, 6.0
_LOWEST_LOGIT = -40  # Lower ones give subnormal numbers, which are slow.


@dataclass(frozen=True)
class GraphTeacher:
    """What needs no labels, so that all folds share it. Rows are the labelled ones, then the pool.

    Attributes:
        near: The columns in which neighbours are found.
        features: More of them, for the kernel and the discriminant.
        learns_distances: False for a table of few columns, whose classes no line may part. There
            the first graph is good, and the labels simply flow along it.
    """

    near: Array
    features: Array
    n_classes: int
    learns_distances: bool
    graph: Any
    spectral: Array
    clusters: Array

    @classmethod
    def of(
        cls,
        near: Array,
        features: Array,
        n_classes: int,
        learns_distances: bool,
        deadline: Deadline,
    ) -> "GraphTeacher":
        from sklearn.cluster import KMeans

        near, features = (
            rows / np.sqrt(np.mean(rows**2) * rows.shape[1]) for rows in (near, features)
        )
        graph = links(*nearest(near, _NEIGHBOURS, deadline))
        spectral = spectral_rows(graph, n_classes)
        count = min(2 * n_classes, len(np.unique(spectral[:, 0])))
        clusters = KMeans(count, n_init=1, max_iter=10, random_state=0).fit_predict(spectral)
        return cls(near, features, n_classes, learns_distances, graph, spectral, clusters)

    def teach(self, rows: Array, y: Array, deadline: Deadline) -> Array:
        """Probabilities for all rows, from the classes `y` of those at `rows`."""
        truth = np.eye(self.n_classes, dtype=np.float32)[y]
        if not self.learns_distances:
            return _probabilities(_poisson(self.graph, rows, truth, deadline))
        logits, answers = _process(self._first_columns(), rows, truth, _FIRST_SCALE), []
        # First with the clusters that hold no label as classes of their own: they may be.
        for spare in (np.setdiff1d(self.clusters, self.clusters[rows]), np.zeros(0)):
            learned = self._discriminant(logits, rows, truth, self.clusters[:, None] == spare)
            graph = links(*nearest(np.c_[learned, self.near], _NEIGHBOURS, deadline))
            spectral = _LATER_SPECTRAL * spectral_rows(graph, self.n_classes)
            logits = _process(np.c_[self.features, learned, spectral], rows, truth, _LATER_SCALE)
            answers.append(np.log(_smoothed(graph, _probabilities(logits), rows, truth) + 1e-4))
        return _probabilities(np.mean(answers, axis=0))

    def strangeness(self, rows: Array) -> Array:
        """For all rows: how little those at `rows` say about it. It is high in other clusters."""
        kernel = _kernel(self._first_columns(), rows, _LATER_SCALE)
        posterior = Posterior(kernel[rows], _NOISE, np.zeros((len(rows), 0)))
        start = 1 - posterior.explained_variance(kernel)
        return smoothed(averaging(self.graph), start, _FROM_NEIGHBOURS, _SMOOTHING_STEPS)

    def _first_columns(self) -> Array:
        return np.asarray(np.c_[self.features, _FIRST_SPECTRAL * self.spectral])

    def _discriminant(self, logits: Array, rows: Array, truth: Array, spare: Array) -> Array:
        """Coordinates that part the classes, refitted on soft labels that stay tied to `logits`."""
        basis = self.features - self.features.mean(axis=0)
        basis = basis @ _whitening(basis.T @ basis)
        leverage = np.square(basis).sum(axis=1, keepdims=True)
        anchor = _ANCHOR * (logits - logits.max(axis=1, keepdims=True))
        soft = np.c_[_probabilities(logits) * ~spare.any(axis=1, keepdims=True), spare]
        for _ in range(_REFITS):
            soft[rows] = np.pad(truth, [(0, 0), (0, spare.shape[1])])
            counts = soft.sum(axis=0) + 1e-3
            targets = (soft - counts / len(soft)) / np.sqrt(counts / len(soft))
            # Leave-one-out, so that no row confirms its own pseudo-label.
            places = (basis @ (basis.T @ targets) - leverage * targets) / (1 - leverage)
            means = soft.T @ places / counts[:, None]
            whitening = _whitening((places.T @ places - (means.T * counts) @ means) / len(soft))
            places, means = places @ whitening, means @ whitening
            scores = (
                _TRUST * (places @ means.T - np.square(means).sum(axis=1) / 2) + np.log(counts) / 2
            )
            scores[:, : self.n_classes] += anchor
            soft = _probabilities(scores)
        return RowNorm().apply(places)


def _whitening(scatter: Array) -> Array:
    variances, axes = np.linalg.eigh(scatter.astype(float))
    return np.asarray(
        axes / np.sqrt(variances.clip(0) + _RIDGE * abs(variances.mean()) + 1e-12), "f4"
    )


def _kernel(columns: Array, rows: Array, scale: float) -> Array:
    columns = columns * np.float32(scale / np.sqrt(columns.var(axis=0).sum() + 1e-12))
    return FUNCTIONS["matern"](Distances(columns[rows]).apply(columns))


def _process(columns: Array, rows: Array, truth: Array, scale: float) -> Array:
    """Logits from a Gaussian process through the true labels. So few could tune nothing."""
    kernel, level = _kernel(columns, rows, scale), truth.mean(axis=0)
    # Only the mean is needed, which a plain solve gives without the inverse of a `Posterior`.
    weight = np.linalg.solve(kernel[rows] + _NOISE * np.eye(len(rows), dtype="f4"), truth - level)
    # The process favours a class with more labels, though among so few that is mostly luck.
    counts = truth.sum(axis=0)
    scales = _LOGIT_SCALE * np.sqrt(counts.mean() / counts.clip(1))
    return np.where(counts > 0, scales * (kernel @ weight + level), _LOWEST_LOGIT / 2)


def _poisson(graph: Any, rows: Array, truth: Array, deadline: Deadline) -> Array:
    """Logits by Poisson learning (Calder et al., 2020), with each class as an equal source."""
    shares = truth / np.maximum(truth.sum(axis=0), 1)
    sources = np.zeros((graph.shape[0], truth.shape[1]))
    sources[rows] = shares - shares.mean(axis=1, keepdims=True)
    laplacian = sparse.diags_array(graph.sum(axis=1).astype(float) * (1 + _LEAK)) - graph
    potentials = []
    for source in sources.T:
        deadline.check()
        potentials.append(cg(laplacian, source, maxiter=_SOLVING_STEPS)[0])
    logits = np.array(potentials, np.float32).T
    return np.asarray(_POISSON_SCALE * logits / (np.median(np.ptp(logits, axis=1)) or 1))


def _smoothed(graph: Any, probabilities: Array, rows: Array, truth: Array) -> Array:
    start, openness = probabilities.copy(), np.full((len(probabilities), 1), _FROM_NEIGHBOURS, "f4")
    start[rows], openness[rows] = truth, 0
    return smoothed(averaging(graph), start, openness, _SMOOTHING_STEPS)


def _probabilities(logits: Array) -> Array:
    return np.asarray(
        softmax(np.maximum(logits - logits.max(axis=1, keepdims=True), _LOWEST_LOGIT), 1)
    )
