"""The labels that look wrong to models that had not seen them."""

from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.model.fitted import Fitted, normalised

_LEAD = 0.5
ODD_MISS = 4


@dataclass(frozen=True)
class Suspects:
    """The most suspect first.

    Attributes:
        among_labelled: Positions in `Fitted.y`.
        rows: Positions in the training table.
    """

    among_labelled: Array
    rows: Array

    @classmethod
    def of(cls, fitted: Fitted) -> "Suspects":
        if fitted.suspects is not None:
            return cls(fitted.suspects, np.flatnonzero(fitted.labelled)[fitted.suspects])
        scored = np.flatnonzero(fitted.scored)
        if fitted.n_classes:
            rows = fitted.scored_rows
            excess = class_excess(rows.probabilities, rows.y, rows.class_shares())
        else:
            excess = number_excess(fitted.oof[scored, 0], fitted.y[scored])
        found = scored[np.argsort(-excess, kind="stable")[: np.sum(excess > 0)]]
        return cls(found, np.flatnonzero(fitted.labelled)[found])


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
