"""What a model keeps of its labelled rows, unless it may store them."""

import math
from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.rows import Distances
from blindfit.model.fitted import Fitted
from blindfit.model.suspects import Suspects
from blindfit.problem.problem import Problem
from blindfit.problem.stand_ins import FEWEST_ROWS, coarse, with_same_moments

# A whole hash could be searched for its row. With these, one row in 65,000 matches by chance.
_SPARE_KEY_BITS = 16


def without_rows(fitted: Fitted) -> Fitted:
    """`fitted`, with short hashes, rounded weights, and made-up amounts for the real ones."""
    if not len(fitted.y):
        return fitted
    fitted = replace(fitted, key_bits=math.ceil(math.log2(len(fitted.y))) + _SPARE_KEY_BITS)
    keys = None if fitted.row_keys is None else fitted.shortened(fitted.row_keys)
    fitted = replace(fitted, row_keys=keys, weights=coarse(fitted.weights))
    if fitted.n_classes:
        return fitted
    suspects = Suspects.of(fitted).among_labelled
    return replace(fitted, y=_made_up_amounts(fitted, suspects), suspects=suspects)


def stored_rows(fitted: Fitted, problem: Problem) -> int:
    """How many rows a model that may store them holds: the labelled ones, and its landmarks."""
    parts = [*fitted.predictor.walk(), *(fitted.novelty.walk() if fitted.novelty else ())]
    sizes = {len(part.rows) for part in parts if isinstance(part, Distances)}
    landmarks = sum(size for size in sizes if size > len(fitted.y))
    return len(fitted.y) + min(landmarks, int(problem.unlabeled.shape[0]))


def _made_up_amounts(fitted: Fitted, suspects: Array) -> Array:
    """Among rows with similar predictions, their errors have the real ones' mean and spread."""
    oof, usual = fitted.oof[:, 0], fitted.scored.copy()
    usual[suspects] = False  # An amount that is far off would show in its group's spread.
    amounts = np.where(np.isfinite(oof), oof, fitted.y.mean())
    if usual.sum() >= FEWEST_ROWS:
        rows = np.flatnonzero(usual)[np.argsort(oof[usual], kind="stable")]
        amounts[rows] += with_same_moments((fitted.y - oof)[rows])
    return amounts
