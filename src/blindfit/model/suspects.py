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
        scored = np.flatnonzero(fitted.scored)
        excess = _class_excess(fitted) if fitted.n_classes else _number_excess(fitted)
        found = scored[np.argsort(-excess, kind="stable")[: np.sum(excess > 0)]]
        return cls(found, np.flatnonzero(fitted.labelled)[found])

    def positions_in(self, fitted: Fitted, keys: Array) -> list[int | None]:
        """Where each stands among rows with these `keys`, where that is beyond doubt."""
        if fitted.row_keys is None:
            return [None] * len(self.rows)
        places = np.flatnonzero(fitted.labelled)
        inside = places < len(keys)
        if inside.any() and (keys[places[inside]] == fitted.row_keys[inside]).all():
            return [int(row) if row < len(keys) else None for row in self.rows]
        distinct, first, counts = np.unique(keys, return_index=True, return_counts=True)
        known = dict(zip(distinct[counts == 1].tolist(), first[counts == 1].tolist(), strict=True))
        own = fitted.row_keys[self.among_labelled].tolist()
        return [None if fitted.rows_agree_by_chance else known.get(key) for key in own]


def _class_excess(fitted: Fitted) -> Array:
    """A rare class is seldom the likeliest, so the lead must also hold among equal classes."""
    rows = fitted.scored_rows
    shares = rows.class_shares()
    balanced = normalised(rows.probabilities / np.where(shares > 0, shares, np.inf) + 1e-300)
    own, rival = (np.arange(len(rows.y)), rows.y), rows.probabilities.argmax(axis=1)
    leads = [p[own[0], rival] - p[own] for p in (rows.probabilities, balanced)]
    return np.asarray(np.min(leads, axis=0) - _LEAD)


def _number_excess(fitted: Fitted) -> Array:
    y = fitted.y[fitted.scored]
    misses = np.abs(y - fitted.oof[fitted.scored, 0])
    # The mean miss is 0.8 standard deviations, and is less swayed by the odd rows themselves.
    return np.asarray(misses - ODD_MISS * misses.mean() / 0.8 - 1e-12 * np.abs(y))
