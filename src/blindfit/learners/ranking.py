"""What the learners share that only rank the rarer of two classes."""

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Softmax

_USUAL_LOG_ODDS = -3.0


def as_probabilities(weight: Array, usual_scores: Array, rare: int) -> Operation:
    """From features to two probabilities, in the order of the score `features @ weight`.

    `usual_scores` set the scale, so that the folds' members agree on it. The blend calibrates.
    """
    scale, is_rare = 1 / (usual_scores.std() or 1.0), np.arange(2) == rare
    bias = _USUAL_LOG_ODDS - scale * usual_scores.mean()
    return chain(Affine(np.outer(scale * weight, is_rare).astype("f4"), bias * is_rare), Softmax())
