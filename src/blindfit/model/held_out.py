"""A model's predictions for a table that may hold rows from which it has learned."""

from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.model.evaluation import Answers
from blindfit.model.fitted import Fitted


def held_out_outputs(fitted: Fitted, X: Any, labelled: Array, copies_split: bool = False) -> Array:
    """The only head's outputs, but out-of-fold ones for its training rows and their copies.

    `labelled` marks the rows of `X` that have labels. Equal ones are paired with the equal
    training rows in their order. An unlabelled copy must be predicted as a labelled one would be.
    So it keeps the model's output if `copies_split`: that is, if the folds split copies up.
    """
    (answers,) = Answers.of(fitted, X)
    return held_out(answers, labelled, copies_split)


def held_out(answers: Answers, labelled: Array, copies_split: bool = False) -> Array:
    """The same, from what any one head has answered."""
    outputs, known = answers.outputs, answers.head.evidence
    if known.row_keys is None or not len(known.y):
        return outputs
    # A row that no fold held out gets a prediction that says nothing about it.
    oof = np.where(np.isfinite(known.oof), known.oof, outputs.mean(axis=0))
    order = np.argsort(known.row_keys, kind="stable")
    keys, first, sizes = np.unique(known.row_keys[order], return_index=True, return_counts=True)
    seen = np.flatnonzero(np.isin(own := known.shortened(answers.keys), keys))
    key = np.searchsorted(keys, own[seen])
    if not (copies_split or known.rows_agree_by_chance):
        outputs[seen] = (np.add.reduceat(oof[order], first) / sizes[:, None])[key]
    seen, key = seen[labelled[seen]], key[labelled[seen]]
    seen, key = seen[np.argsort(key, kind="stable")], np.sort(key)
    earlier_copies = np.arange(len(key)) - np.searchsorted(key, key)
    paired = earlier_copies < sizes[key]
    outputs[seen[paired]] = oof[order[(first[key] + earlier_copies)[paired]]]
    return outputs
