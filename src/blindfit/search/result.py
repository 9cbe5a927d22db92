"""What the search, or a recipe, hands to the model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from blindfit.arrays import Array
from blindfit.inference.operation import Operation
from blindfit.problem.problem import Problem
from blindfit.search.summary import Summary

if TYPE_CHECKING:  # A loaded model predicts without the training code.
    from blindfit.search.blending.blend import Blend
    from blindfit.search.contender import CandidateFit


@dataclass(frozen=True)
class Result:
    """What a fit leaves behind.

    Attributes:
        oof: For every labelled row, NaN if it is never held out. No row's blend was chosen with
            that row's label.
        embedding: Encoded rows to the winning representation.
        novelty: Encoded rows to one column, above 1 for a row in a cluster that holds no label.
        is_rare: The plan found one of two classes to be rare.
        is_chosen: The plan found the labelled rows harder than the pool's, as chosen ones are.
        candidates: Every candidate of the search, as it was trained. They hold rows.
        blend: How `predictor` joins those of them that are `in_blend`.
    """

    predictor: Operation
    oof: Array
    summary: Summary
    decision_weights: Array | None = None
    embedding: Operation | None = None
    novelty: Operation | None = None
    is_rare: bool = False
    is_chosen: bool = False
    candidates: "tuple[CandidateFit, ...]" = ()
    blend: "Blend | None" = None


@dataclass(frozen=True)
class Results:
    """A problem and a result for each target. `predictor` gives all their outputs side by side."""

    predictor: Operation
    problems: list[Problem]
    results: list[Result]
