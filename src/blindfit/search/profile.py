"""The few facts about a table that decide which candidates are worth running."""

from dataclasses import dataclass

import numpy as np

from blindfit.problem.dataset import Dataset
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.spectrum import is_spectrum

_DENSE_COLUMNS = 256


@dataclass(frozen=True)
class Profile:
    """`columns` counts a category once for each indicator; `classes` is 0 for regression.

    `spectral`: the columns are points along a spectrum. `skewed`: the target is never negative
    and has a long upper tail. `sparse`: the rows are a sparse matrix. `rare`: the labelled rows
    of a class that is rare, or 0 if none is.
    """

    rows: int
    columns: int
    classes: int
    spectral: bool = False
    skewed: bool = False
    sparse: bool = False
    rare: int = 0

    @classmethod
    def of(cls, dataset: Dataset) -> "Profile":
        y, schema, X = dataset.y[dataset.weights > 0], dataset.schema, dataset.X
        rare = 0
        if dataset.target.is_rare(dataset.y, dataset.weights):
            rare = int(np.bincount(y).min())
        if dataset.is_sparse:
            return cls(len(y), _DENSE_COLUMNS, dataset.target.n_classes, sparse=True, rare=rare)
        return cls(
            rows=len(y),
            columns=indicator_encoding(X, schema.level_counts).width(X.shape[1]),
            classes=dataset.target.n_classes,
            rare=rare,
            spectral=is_spectrum(schema, X),
            skewed=dataset.target.is_skewed(y) and dataset.y.min() >= 0,
        )
