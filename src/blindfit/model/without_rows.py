"""What a model keeps of its labelled rows, unless it may store them."""

import math
from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.model.evidence import Evidence
from blindfit.model.fitted import Head
from blindfit.model.suspects import training_suspects
from blindfit.problem.stand_ins import FEWEST_ROWS, coarse, with_same_moments

# A whole hash could be searched for its row. With these, one row in 65,000 matches by chance.
_SPARE_KEY_BITS = 16


def without_rows(head: Head) -> Head:
    """`head`, with short hashes, rounded weights, and made-up amounts for the real ones."""
    known = head.evidence
    known = replace(known, key_bits=math.ceil(math.log2(len(known.y) or 1)) + _SPARE_KEY_BITS)
    keys = None if known.row_keys is None else known.shortened(known.row_keys)
    known = replace(known, row_keys=keys, weights=coarse(known.weights))
    if not head.target.n_classes:
        suspects = training_suspects(head)
        known = replace(known, y=_made_up_amounts(known, suspects), suspects=suspects)
    return replace(head, evidence=known)


def _made_up_amounts(known: Evidence, suspects: Array) -> Array:
    """Among rows with similar predictions, their errors have the real ones' mean and spread."""
    oof, usual = known.oof[:, 0], known.held_out.copy()
    usual[suspects] = False  # An amount that is far off would show in its group's spread.
    amounts = np.where(np.isfinite(oof), oof, known.y.mean())
    for part in (usual & known.scored, usual & ~known.scored):
        if part.sum() >= FEWEST_ROWS:
            rows = np.flatnonzero(part)[np.argsort(oof[part], kind="stable")]
            amounts[rows] += with_same_moments((known.y - oof)[rows])
    return amounts
