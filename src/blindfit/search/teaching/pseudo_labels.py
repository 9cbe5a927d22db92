"""A teacher's probabilities for the unlabelled rows, turned into a student's targets."""

import math

import numpy as np

from blindfit.arrays import Array
from blindfit.learners.class_shares import aligned
from blindfit.learners.contract import ExtraRows, TrainingData


def pseudo_labels(
    data: TrainingData,
    rows: Array,
    taught: Array,
    allowed: Array,
    *,
    share: float,
    power: float,
    align: bool,
) -> ExtraRows:
    """Keep the most confident `share` of each class, with probabilities raised to `power`.

    `taught` is (folds, rows, classes). Each fold uses only its own teacher, its own labels, and
    its rows in the mask `allowed`. With `align`, the probabilities are first bent to that fold's
    class shares.
    """
    targets, weights = np.zeros(taught.shape, np.float32), np.zeros(taught.shape[:2])
    for fold in np.flatnonzero(allowed.any(axis=1)).tolist():
        own = np.flatnonzero(allowed[fold])
        probabilities = taught[fold, own] + 1e-6
        if align:
            probabilities = aligned(probabilities, data.class_shares(fold))
        label, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        for members in (np.flatnonzero(label == c) for c in range(data.n_classes)):
            surest = np.argsort(-confidence[members], kind="stable")
            weights[fold, own[members[surest[: math.ceil(share * len(members))]]]] = 1
        sharpened = probabilities**power
        targets[fold, own] = sharpened / sharpened.sum(axis=1, keepdims=True)
    return ExtraRows(rows, targets, weights)
