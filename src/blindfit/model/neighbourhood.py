"""Where an encoder's vectors lay in training, to tell a text or a picture of a new kind.

Unit vectors never stray far from their mean, so an outline of the whole cloud misses such rows.
They fall into its gaps. This holds means of five neighbouring rows, and no row.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Distances, RowNorm
from blindfit.problem.dataset import Dataset
from blindfit.problem.rows import ENCODER_DIMENSIONS, has_unit_rows, sample_positions, sample_rows
from blindfit.problem.spectrum import is_spectrum
from blindfit.problem.stand_ins import local_means

_FALSE_ALARMS, _BESIDE_NOVELTY, _STRANGERS, _ANGLE_WEIGHT = 0.035, 0.005, 0.12, 1.5
_LABELLED_ROWS, _POOL_ROWS, _LANDMARKS, _AXES, _SHRINKAGE = 600, 3000, 600, 64, 3
_FOLDS, _FEWEST_ROWS, _FEWEST_POOL_ROWS, _ALIKE_ERRORS = 10, 20, 150, 2


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """A vector is remote if it is far from every landmark, and points away from every label.

    Attributes:
        start: The vector's first encoded column.
        landmarks: Means of neighbouring rows, less the `centre`.
        axes: Scaled directions in which rows of one class differ. Angles partly ignore them.
        directions: Those of the means of neighbouring labelled rows.
        weights: Of the distance and of the angle, such that their sum is seldom above 1.
    """

    start: int
    centre: Array
    landmarks: Array
    axes: Array
    directions: Array
    weights: Array

    @classmethod
    def of(cls, start: int, labelled: Array, classes: Array | None, others: Array) -> Self:
        """Not yet weighed. Without `classes`, each row's neighbours stand for its class."""
        centre = labelled.mean(axis=0)
        own, rows = labelled - centre, np.r_[labelled, others] - centre
        means = _means(own, len(own))
        same = None if classes is None else classes[:, None] == classes
        within = own - (means if same is None else same @ own / same.sum(axis=1, keepdims=True))
        squares, mixtures = np.linalg.eigh(within @ within.T)
        # As many axes as rows would span the rows themselves.
        leading = slice(-min(_AXES, len(own) // 4), None)
        floor = _SHRINKAGE * squares.sum() / len(centre) + 1e-9
        squares, mixtures = squares[leading].clip(1e-9), mixtures[:, leading]
        axes = within.T @ mixtures * np.sqrt((1 - np.sqrt(floor / (floor + squares))) / squares)
        axes = axes.astype(np.float32)
        landmarks = _means(rows, _LANDMARKS) if len(others) else means
        return cls(start, centre, landmarks, axes, _directions(means, axes), np.ones(2))

    def remoteness(self, rows: Array) -> Array:
        """For each encoded row, a number that is above 1 where it is unfamiliar. NaN if empty."""
        vectors = rows[:, self.start : self.start + len(self.centre)]
        return np.asarray(self.gaps(vectors) @ self.weights)

    def gaps(self, vectors: Array) -> Array:
        """The squared distance to the nearest landmark, and 1 less the largest cosine."""
        vectors = (vectors - self.centre).astype(np.float32)
        cosines = _directions(vectors, self.axes) @ self.directions.T
        nearest = Distances(self.landmarks).apply(vectors).min(axis=1)
        return np.column_stack([nearest, 1 - cosines.max(axis=1)])

    def weighed(self, usual: Array, false_alarms: float) -> Self:
        """`usual` holds the gaps of ordinary rows that it was not made from."""
        weights = _weights(usual)
        limit = np.quantile(usual @ weights, 1 - false_alarms, method="weibull")
        return replace(self, weights=weights / max(limit, 1))

    def check(self, n_inputs: int) -> int:
        """Raise if the fields disagree; otherwise return the widest step."""
        matrices, width = (self.landmarks, self.axes.T, self.directions), self.centre.size
        if not (
            0 <= self.start <= n_inputs - width
            and all(len(rows) and rows.shape[1:] == self.centre.shape for rows in matrices)
            and self.centre.ndim == 1
            and self.weights.shape == (2,)
        ):
            raise InputError("The landmarks of the training rows have the wrong shape.")
        return max(map(len, matrices))


def useful_novelty(dataset: Dataset, novelty: Operation | None) -> Operation | None:
    """On vectors, a test for clusters without a label only adds false alarms unless it has some."""
    if novelty is None or not _vector_spans(dataset):
        return novelty
    flagged = evaluate(novelty, sample_rows(dataset.unlabeled, _LANDMARKS)) > 1
    return novelty if flagged.sum() > _STRANGERS * len(flagged) else None


def neighbourhoods(dataset: Dataset, beside_novelty: bool) -> tuple[Neighbourhood, ...]:
    """One for each vector that enough rows have. All tests share the false alarms."""
    spans, share = _vector_spans(dataset), _BESIDE_NOVELTY if beside_novelty else _FALSE_ALARMS
    found = (_fitted(dataset, span, share / len(spans)) for span in spans)
    return tuple(each for each in found if each is not None)


def _vector_spans(dataset: Dataset) -> list[range]:
    """The columns of each text and picture, or all columns if they are a vector themselves."""
    if spans := dataset.schema.vector_spans:
        return [span for _, span in spans]
    rows = dataset.X
    is_long = not dataset.is_sparse and rows.shape[1] >= ENCODER_DIMENSIONS
    is_vector = is_long and has_unit_rows(rows) and not is_spectrum(dataset.schema, rows)
    return [range(rows.shape[1])] * is_vector


def _fitted(dataset: Dataset, span: range, false_alarms: float) -> Neighbourhood | None:
    at = np.flatnonzero((dataset.weights > 0) & ~np.isnan(dataset.X[:, span.start]))
    at = at[sample_positions(len(at), _LABELLED_ROWS)]
    labelled, pool = (
        np.nan_to_num(rows[~np.isnan(rows[:, span.start]), span.start : span.stop]).astype("f4")
        for rows in (dataset.X[at], sample_rows(dataset.unlabeled, _POOL_ROWS))
    )
    rng = np.random.default_rng(0)
    tried, others = np.split(rng.permutation(pool), [len(pool) // 3])
    has_pool = len(pool) >= _FEWEST_POOL_ROWS
    if len(labelled) < _FEWEST_ROWS:  # Too few to judge the pool by, so it stands in for them.
        if not has_pool:
            return None
        found = Neighbourhood.of(span.start, others[:_LANDMARKS], None, others[_LANDMARKS:])
        return found.weighed(found.gaps(tried), false_alarms)

    classes = dataset.y[at] if dataset.y.ndim == 1 and dataset.target.n_classes else None
    groups = at if dataset.groups is None else dataset.groups[at]
    groups = np.unique(groups, return_inverse=True)[1]
    folds = rng.permutation(len(at) if groups.max() < _FOLDS else groups.max() + 1) % _FOLDS
    folds = folds if groups.max() < _FOLDS else folds[groups]
    usual, in_pool = [], []
    for fold in range(_FOLDS):
        seen = folds != fold
        known = None if classes is None else classes[seen]
        part = Neighbourhood.of(span.start, labelled[seen], known, pool[:0])
        usual.append(part.gaps(labelled[~seen]))
        in_pool.append(part.gaps(tried[fold::_FOLDS]))
    # Rows from elsewhere must stay unfamiliar: the model has no labels there.
    if has_pool and _are_alike(np.concatenate(usual), np.concatenate(in_pool)):
        found = Neighbourhood.of(span.start, labelled, classes, others)
        return found.weighed(found.gaps(tried), false_alarms)
    found = Neighbourhood.of(span.start, labelled, classes, pool[:0])
    return found.weighed(np.concatenate(usual), false_alarms)


def _are_alike(labelled: Array, pool: Array) -> bool:
    """Whether the pool's gaps are no larger than the labelled rows', but for chance."""
    ours, theirs = (gaps @ _weights(labelled) for gaps in (labelled, pool))
    error = ours.std() * np.sqrt(1 / len(ours) + 1 / len(theirs))
    return bool(theirs.mean() - ours.mean() <= _ALIKE_ERRORS * error)


def _weights(gaps: Array) -> Array:
    return np.asarray([1, _ANGLE_WEIGHT] / (gaps.std(axis=0, dtype=float) + 1e-4))


def _means(rows: Array, most: int) -> Array:
    return np.asarray(local_means(rows, sample_positions(len(rows), most), False) @ rows, "f4")


def _directions(vectors: Array, axes: Array) -> Array:
    return RowNorm().apply(vectors - vectors @ axes @ axes.T)
