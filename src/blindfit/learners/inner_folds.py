"""Choose among linear fits by cross-validation that keeps a sample's replicates together."""

from collections.abc import Callable

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.rows import Affine

_FOLDS = 5

Path = Callable[[Array, Array], Array]


def best_line(
    path: Path, X: Array, targets: Array, weights: Array, groups: Array
) -> tuple[Affine, Array]:
    """The best fit on all rows, and its held-out predictions.

    `path` takes centred rows and one centred target, and gives a column of coefficients for each
    setting. A single group has to be split.
    """
    X, codes = X.astype(float), np.unique(groups, return_inverse=True)[1]
    parts = (codes if codes.any() else np.arange(len(X))) % _FOLDS
    lines = _fitted(path, X, targets, weights)
    predictions = np.zeros((len(X), len(lines.bias)))
    for held in (parts == part for part in np.unique(parts)):
        if not held.all():
            inner = _fitted(path, X[~held], targets[~held], weights[~held])
            predictions[held] = inner.apply(X[held])
    best = [(weights @ (predictions - targets) ** 2).argmin()]
    return Affine(lines.weight[:, best], lines.bias[best]), predictions[:, best]


def _fitted(path: Path, X: Array, targets: Array, weights: Array) -> Affine:
    centre, level = (np.average(part, axis=0, weights=weights) for part in (X, targets))
    root = np.sqrt(weights)[:, None]
    coefficients = path(root * (X - centre), (root * (targets - level)).ravel())
    return Affine(coefficients, level - centre @ coefficients)
