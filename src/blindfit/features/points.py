"""A quick map of any table, and a measure of doubt: all that choosing rows rests on."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.extmath import randomized_svd

from blindfit.arrays import Array
from blindfit.features.scaling import RobustStandardizer
from blindfit.features.vectors import Balance
from blindfit.inference.columns import Clip
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.rows import Affine, RowNorm
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.rows import sample_rows

_COMPONENTS, _EVENING, _FEWEST_FOR_DIRECTIONS = 48, 0.2, 10
_FITTED_ROWS = 3000


def points_of(
    rows: Array, level_counts: Sequence[int] | None = None, vectors: Sequence[range] = ()
) -> Array:
    """Coordinates to choose in: the leading components, partly evened out.

    With `level_counts`, the rows are as a schema encodes them, and are scaled first. `vectors`
    is from `vector_columns`.
    """
    sample, steps = sample_rows(rows, _FITTED_ROWS), []
    if level_counts is not None:
        encoding = indicator_encoding(sample, level_counts)
        scaler = Balance(vectors=vectors) if vectors else RobustStandardizer(scale="range")
        steps = [encoding, scaler.fit(evaluate(encoding, sample)).operation_]
        sample = evaluate(chain(*steps), sample, dtype=np.float32)
    centre, count = sample.mean(axis=0), min(_COMPONENTS, *sample.shape)
    _, sizes, axes = randomized_svd(sample - centre, count, n_iter=3, random_state=0)
    largest = float(sizes[0]) or 1.0
    real, gains = sizes > 1e-4 * largest, np.maximum(sizes / largest, 1e-4) ** (-2 * _EVENING)
    weight = axes.T.astype(float) * real * gains / largest
    steps.append(Affine(weight, -centre @ weight))
    if real.sum() >= _FEWEST_FOR_DIRECTIONS:
        steps.append(RowNorm())
    return np.nan_to_num(evaluate(chain(*steps, Clip(-1e3, 1e3)), rows, dtype=np.float32))


def class_doubt(probabilities: Array) -> Array:
    """1 minus the lead of the most likely class over the next."""
    top = np.partition(probabilities, -2, axis=1)
    return np.asarray(1 - (top[:, -1] - top[:, -2]))


def squared_distances(rows: Array, others: Array) -> Array:
    squared = rows @ (-2 * others).T
    squared += np.square(others).sum(axis=1)
    squared += np.square(rows).sum(axis=1, keepdims=True)
    return np.asarray(squared)
