"""What the search, or a recipe, hands to the model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from blindfit.arrays import Array
from blindfit.findings.summary import Summary
from blindfit.inference.operation import Operation
from blindfit.problem.problem import Problem

if TYPE_CHECKING:  # A loaded model predicts without the training code.
    from blindfit.search.blending.blend import Blend
    from blindfit.search.candidate_fit import CandidateFit


@dataclass(frozen=True)
class Result:
    """What a fit leaves behind.

    Attributes:
        oof: For every labelled row, NaN if it is never held out. No row's blend was chosen with
            that row's label.
        representation: Encoded rows to the winning representation.
        novelty: Encoded rows to one column, above 1 for a row in a cluster that holds no label.
        decided: `oof`, times the weights of a rule that was chosen without each row.
        unhinted: `decided`, for the same rows without their hints. None if they have none.
        is_chosen: The plan found the labelled rows harder than the pool's, as chosen ones are.
        candidates: Every candidate of the search, as it was trained. They hold rows.
        blend: How `predictor` joins those of them that are `in_blend`.
    """

    predictor: Operation
    oof: Array
    summary: Summary
    decision_weights: Array | None = None
    representation: Operation | None = None
    novelty: Operation | None = None
    decided: Array | None = None
    unhinted: Array | None = None
    is_chosen: bool = False
    candidates: "tuple[CandidateFit, ...]" = ()
    blend: "Blend | None" = None


@dataclass(frozen=True)
class Results:
    """A problem and a result for each target. `predictor` gives all their outputs side by side."""

    predictor: Operation
    problems: list[Problem]
    results: list[Result]
