"""The few facts about a problem on which its plan rests. Each is decided once."""

from dataclasses import dataclass, replace

import numpy as np

from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.problem import Problem
from blindfit.problem.rows import ENCODER_DIMENSIONS, has_unit_rows
from blindfit.problem.spectrum import is_spectrum

_DENSE_COLUMNS = 256
# Labels for each class. Chosen ones say less of which candidate is best on ordinary rows.
_HANDFUL, _CHOSEN_HANDFUL = 8, 16


@dataclass(frozen=True)
class Profile:
    """`columns` counts a category once for each indicator; `classes` is 0 for regression.

    Attributes:
        spectral: The columns are points along a spectrum.
        skewed: The target is never negative and has a long upper tail.
        sparse: The rows are a sparse matrix.
        unit_rows: Every row has length 1, as an encoder's vectors do.
        mixed: A text or image column stands beside other columns.
        views: A text column has further views beside its vector.
        timed: The folds are in time order.
        scored: Some labelled rows are held out, so that there are scores.
        rare: One of two classes is rare.
        smallest_class: The position of the class with the least weight.
        fewest_labels: The labelled rows of the class that has the fewest.
        chosen: The labelled rows are harder than the pool's, as those from `suggest` are.
        handful: The classes have a handful of labels each, and the folds are not in time order.
        named: The classes' names say something about the texts.
        hinted: Some columns hold hints.
    """

    rows: int
    columns: int
    classes: int
    spectral: bool = False
    skewed: bool = False
    sparse: bool = False
    unit_rows: bool = False
    mixed: bool = False
    views: bool = False
    timed: bool = False
    scored: bool = True
    rare: bool = False
    smallest_class: int = 0
    fewest_labels: int = 0
    chosen: bool = False
    handful: bool = False
    named: bool = False
    hinted: bool = False

    @classmethod
    def of(cls, problem: Problem, chosen: bool = False) -> "Profile":
        schema, X, target = problem.schema, problem.X, problem.target
        y, classes = problem.y[problem.weights > 0], target.n_classes
        timed, scored = problem.times is not None, bool(problem.folds.scored.any())
        profile = cls(
            len(y), _DENSE_COLUMNS, classes, sparse=problem.is_sparse, timed=timed, scored=scored
        )
        if classes:
            handful = not timed and len(y) <= _HANDFUL * classes
            prior, fewest = problem.prior, int(np.bincount(y, minlength=classes).min())
            rare = not handful and target.is_rare(problem.y, problem.weights)
            rare = rare and (fewest > 0 or prior is None)
            profile = replace(
                profile,
                rare=rare,
                smallest_class=int(np.bincount(problem.y, problem.weights, classes).argmin()),
                fewest_labels=fewest,
                named=prior is not None and prior.described is not None,
                hinted=prior is not None and prior.has_hints,
                chosen=chosen,
                handful=handful or (chosen and not rare and len(y) <= _CHOSEN_HANDFUL * classes),
            )
        if profile.sparse:
            return profile
        has_vectors = bool(schema.vector_spans)
        return replace(
            profile,
            columns=indicator_encoding(X, schema.level_counts).width(X.shape[1]),
            spectral=not has_vectors and is_spectrum(schema, X),
            skewed=target.is_skewed(y) and problem.y.min() >= 0,
            unit_rows=schema.n_features == 1 if has_vectors else has_unit_rows(X),
            mixed=has_vectors and schema.n_features > 1,
            views=any(len(spans) > 1 for spans in schema.view_spans),
        )

    @property
    def has_prior(self) -> bool:
        return self.named or self.hinted

    @property
    def needs_prior(self) -> bool:
        """A class has no label, so what learns from the labels alone would lose it."""
        return self.has_prior and not self.fewest_labels and (self.handful or self.classes == 2)

    @property
    def wide(self) -> bool:
        return self.columns > 40

    @property
    def narrow(self) -> bool:
        """Few enough columns to learn a length scale for each."""
        return self.columns <= 130

    @property
    def few_labels(self) -> bool:
        """So few that kernels do about as well as nets, and much sooner."""
        return self.rows <= 500

    @property
    def very_few_labels(self) -> bool:
        """So few that most candidates add nothing but noise and time."""
        return (self.rare and self.fewest_labels < 25) or (self.handful and self.few_labels)

    @property
    def vectors(self) -> bool:
        """Unit vectors so long that no single column is likely to mean anything."""
        return self.unit_rows and self.columns >= ENCODER_DIMENSIONS and not self.spectral

    @property
    def needs_clusters(self) -> bool:
        """The labels alone would give a poor teacher, so the pool's clusters teach."""
        are_vectors = self.vectors and self.few_labels and not self.timed and not self.rare
        return self.handful or are_vectors
