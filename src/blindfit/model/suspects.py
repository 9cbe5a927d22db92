"""The labels that look wrong to models that had not seen them."""

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.suspects import ODD_MISS
from blindfit.model.fitted import Head, normalised

_LEAD = 0.5


def training_suspects(head: Head) -> Array:
    """Positions among the head's labelled rows, the most suspect first."""
    known = head.evidence
    if known.suspects is not None:
        return known.suspects
    scored = np.flatnonzero(known.held_out)
    return scored[suspects(head, known.y[scored], known.oof[scored])]


def suspects(head: Head, y: Array, outputs: Array) -> Array:
    """Positions among labels `y` with these held-out `outputs`, the most suspect first."""
    if not len(y):
        return np.empty(0, int)
    if head.target.n_classes:
        known = head.evidence  # The model learned its class shares from all the labels.
        totals = np.bincount(known.y, known.weights, head.target.n_classes)
        excess = class_excess(outputs, y, totals / totals.sum())
    else:
        excess = number_excess(outputs[:, 0], y)
    return np.argsort(-excess, kind="stable")[: np.sum(excess > 0)]


def class_excess(probabilities: Array, y: Array, shares: Array) -> Array:
    """Positive where a label looks wrong beside its held-out probabilities.

    A rare class is seldom the likeliest, so the lead must also hold among equal classes.
    """
    balanced = normalised(probabilities / np.where(shares > 0, shares, np.inf) + 1e-300)
    own, rival = (np.arange(len(y)), y), probabilities.argmax(axis=1)
    leads = [p[own[0], rival] - p[own] for p in (probabilities, balanced)]
    return np.asarray(np.min(leads, axis=0) - _LEAD)


def number_excess(predictions: Array, y: Array) -> Array:
    misses = np.abs(y - predictions)
    # The mean miss is 0.8 standard deviations, and is less swayed by the odd rows themselves.
    return np.asarray(misses - ODD_MISS * misses.mean() / 0.8 - 1e-12 * np.abs(y))
