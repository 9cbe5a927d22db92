"""Bend probabilities to given class shares."""

import numpy as np

from blindfit.arrays import Array

_STEPS = 15


def aligned(probabilities: Array, shares: Array) -> Array:
    """Rescale the classes until their mean probabilities are `shares` (Sinkhorn's iteration)."""
    factors = np.ones(len(shares))
    for _ in range(_STEPS):
        factors = shares / ((1 / (probabilities @ factors)) @ probabilities)
    bent: Array = probabilities * factors
    return bent / bent.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
