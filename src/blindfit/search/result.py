"""What the search, or a recipe, hands to the model."""

from dataclasses import dataclass

from blindfit.arrays import Array
from blindfit.inference.operation import Operation
from blindfit.search.summary import Summary


@dataclass(frozen=True)
class Result:
    """What a fit leaves behind.

    Attributes:
        oof: For every labelled row, NaN if it is never held out. No row's blend was chosen with
            that row's label.
        embedding: Encoded rows to the winning representation.
        novelty: Encoded rows to one column, above 1 for a row in a cluster that holds no label.
    """

    predictor: Operation
    oof: Array
    summary: Summary
    decision_weights: Array | None = None
    embedding: Operation | None = None
    novelty: Operation | None = None
