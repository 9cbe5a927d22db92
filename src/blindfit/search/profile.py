"""The few facts about a table that decide which candidates are worth running."""

from dataclasses import dataclass, replace

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.problem import Problem
from blindfit.problem.rows import sample_rows
from blindfit.problem.spectrum import is_spectrum

_DENSE_COLUMNS = 256
_HANDFUL = 8
_FEWEST_DIMENSIONS, _ENCODER_DIMENSIONS, _LENGTH_TOLERANCE = 16, 100, 0.02


@dataclass(frozen=True)
class Profile:
    """`columns` counts a category once for each indicator; `classes` is 0 for regression.

    Attributes:
        spectral: The columns are points along a spectrum.
        skewed: The target is never negative and has a long upper tail.
        sparse: The rows are a sparse matrix.
        embedded: Every row has length 1, as an encoder's vectors do.
        mixed: A text or image column stands beside other columns.
        rare: The labelled rows of a class that is rare, or 0 if none is.
        handful: The classes have a handful of labels each, and the folds are not in time order.
        timed: The folds are in time order.
        chosen: The labelled rows are harder than the pool's, as those from `suggest` are.
    """

    rows: int
    columns: int
    classes: int
    spectral: bool = False
    skewed: bool = False
    sparse: bool = False
    embedded: bool = False
    mixed: bool = False
    rare: int = 0
    handful: bool = False
    timed: bool = False
    chosen: bool = False

    @property
    def encoded(self) -> bool:
        """Unit vectors so long that no single column is likely to mean anything."""
        return self.embedded and self.columns >= _ENCODER_DIMENSIONS and not self.spectral

    @classmethod
    def of(cls, problem: Problem) -> "Profile":
        y, schema, X, target = (
            problem.y[problem.weights > 0],
            problem.schema,
            problem.X,
            problem.target,
        )
        timed = problem.times is not None
        table = cls(len(y), _DENSE_COLUMNS, target.n_classes, sparse=problem.is_sparse, timed=timed)
        if len(y) <= _HANDFUL * target.n_classes and not timed:
            table = replace(table, handful=True)
        elif target.is_rare(problem.y, problem.weights):
            table = replace(table, rare=int(np.bincount(y).min()))
        if table.sparse:
            return table
        has_vectors = bool(schema.encoded_spans)
        return replace(
            table,
            columns=indicator_encoding(X, schema.level_counts).width(X.shape[1]),
            spectral=not has_vectors and is_spectrum(schema, X),
            skewed=target.is_skewed(y) and problem.y.min() >= 0,
            embedded=schema.n_features == 1 if has_vectors else _has_unit_rows(X),
            mixed=has_vectors and schema.n_features > 1,
        )


def _has_unit_rows(X: Array) -> bool:
    lengths = np.linalg.norm(sample_rows(X, 100), axis=1)
    return X.shape[1] >= _FEWEST_DIMENSIONS and bool(
        (np.abs(lengths - 1) < _LENGTH_TOLERANCE).all()
    )
