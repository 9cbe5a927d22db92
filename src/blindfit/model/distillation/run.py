"""Distillation from start to finish."""

import math
import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.fusion import fuse
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Run
from blindfit.model.distillation.forms import forms
from blindfit.model.distillation.training import train_copy
from blindfit.model.distillation.variations import variations
from blindfit.model.fitted import Fitted
from blindfit.problem.agreement import Agreement
from blindfit.problem.estimate import Estimate
from blindfit.problem.rows import Rows, row_keys, sample_positions, stacked
from blindfit.problem.scorer import Scorer, wilson
from blindfit.problem.target import Target
from blindfit.runtime import progress
from blindfit.runtime.threads import limited
from blindfit.search.summary import Standing, Summary
from blindfit.tables.cells import shown
from blindfit.tables.frames import Batches, SparseFrame, as_frame
from blindfit.tables.schema import Schema

_FEWEST_ROWS, _FEW_ROWS = 20, 200
_MOST_ROWS, _MOST_CELLS, _ROWS_WHATEVER_THE_WIDTH = 100_000, 2**26, 2000
_WANTED_ROWS, _ROWS_PER_COLUMN = 16_000, 4000
_HELD_SHARE, _MOST_HELD, _FAR_LESS = 0.2, 2000, 0.1


def encoded(schema: Schema, original: Fitted, X: Any) -> Rows:
    """`X` in the form that the original was made for."""
    is_sparse = not isinstance(X, Batches) and isinstance(as_frame(X), SparseFrame)
    if not original.takes_sparse:
        return schema.encode(X)
    if isinstance(X, Batches):
        return stacked([encoded(schema, original, batch) for batch in X.read()])
    return schema.encode_sparse(X) if is_sparse else sparse.csr_array(schema.encode(X))


def distil(
    original: Fitted,
    summary: Summary,
    schema: Schema,
    target: Target,
    pool: Rows,
    seed: int,
    threads: int,
) -> tuple[Fitted, Summary]:
    """A copy that no label has scored yet, and its account."""
    started, rng = time.time(), np.random.default_rng(seed)
    if pool.shape[0] < _FEWEST_ROWS:
        raise InputError(
            f"Distilling needs at least {_FEWEST_ROWS} rows, and there are {pool.shape[0]:,}. Give "
            "all the rows that you have; they need no labels."
        )
    width = pool.size / pool.shape[0]  # of a sparse row, its entries
    most = int(np.clip(_MOST_CELLS / max(width, 1), _ROWS_WHATEVER_THE_WIDTH, _MOST_ROWS))
    pool = pool[sample_positions(pool.shape[0], most)]
    held = _held_back(pool, rng)
    real, wanted = pool[~held], min(most, _WANTED_ROWS, _ROWS_PER_COLUMN * pool.shape[1])
    with limited(threads):
        progress.report("asking the original", 0)
        made = variations(real, schema.level_counts, max(wanted - real.shape[0], 0), rng)
        rows = stacked([real, made])
        taught = original.all_outputs(rows)
        tried = forms(real, rows, taught, schema.level_counts)
        net, description = train_copy(tried, rows, taught, original.n_classes, Run(seed))
        copy = _copy(original, net, real)
        agreement, notices = _agreement(original, copy, target, pool[held], summary.estimate)
    seconds, nothing = time.time() - started, (math.nan,) * 3
    if real.shape[0] < _FEW_ROWS:
        notices.append(
            f"The copy saw only {real.shape[0]:,} real rows, and may differ from the original on "
            "rows unlike them. Give more; they need no labels."
        )
    return copy, Summary(
        n_labelled=0,
        n_unlabeled=real.shape[0],
        estimate=Estimate(summary.estimate.metric, *nothing),
        baseline=math.nan,
        learned=summary.learned,
        leaderboard=(Standing("copy", *nothing, 1.0, seconds, "done", description),),
        seconds=seconds,
        notices=tuple(notices),
        agreement=agreement,
    )


def _held_back(pool: Rows, rng: np.random.Generator) -> Array:
    """A mask of the rows that only measure the agreement. Copies of a row go with it."""
    distinct, kind = np.unique(row_keys(pool), return_inverse=True)
    if len(distinct) < _FEWEST_ROWS:  # New rows will be copies too.
        kind = np.arange(len(kind))
    n_kinds = kind.max() + 1
    return np.asarray(rng.permutation(n_kinds)[kind] < min(_HELD_SHARE * n_kinds, _MOST_HELD))


def _copy(original: Fitted, net: Operation, rows: Rows) -> Fitted:
    """With the original's rule and outline of the rows, and nothing of its labelled rows."""
    copy = Fitted(
        predictor=fuse(net),
        embedding=None,
        n_inputs=original.n_inputs,
        n_classes=original.n_classes,
        decision_weights=original.decision_weights,
        labelled=np.zeros(0, bool),
        y=np.zeros(0, original.y.dtype),
        weights=np.zeros(0),
        oof=np.zeros((0, original.oof.shape[1])),
        scores=np.zeros(0),
        familiarity=original.familiarity,
        error_model=None,
        takes_sparse=original.takes_sparse,
        positive=original.positive,
        rows_agree_by_chance=original.rows_agree_by_chance,
        rule=original.rule,
    )
    return replace(copy, pool=copy._sampled_outputs(rows)) if copy.n_classes else copy


def _agreement(
    original: Fitted, copy: Fitted, target: Target, rows: Rows, expected: Estimate
) -> tuple[Agreement, list[str]]:
    theirs, own = original.all_outputs(rows), copy.all_outputs(rows)
    if target.classes is None:
        name, y, difference = "r2", theirs[:, 0], float(np.sqrt(np.square(theirs - own).mean()))
        notices = []
    else:
        name, y, codes, difference = "accuracy", original.decide(theirs), copy.decide(own), None
        own, notices = target.matrix(codes), _weakest_class(y, codes, target.classes)
    copies = np.unique(row_keys(rows), return_inverse=True)[1]
    found = asdict(Scorer(target, target.metric(name), y, np.ones(len(y)), copies).estimate(own))
    return Agreement(**found, n_rows=len(y), original=expected, difference=difference), notices


def _weakest_class(theirs: Array, own: Array, classes: Array) -> list[str]:
    """Agreement over all rows hides a rare class that the copy loses."""
    same = theirs == own
    counts, kept = np.bincount(theirs), np.bincount(theirs, same)
    ceilings = [wilson(k / n, n)[1] if n else 1 for k, n in zip(kept, counts, strict=True)]
    code = int(np.argmin(ceilings))
    if ceilings[code] > same.mean() - _FAR_LESS:
        return []
    return [
        f"Of the {counts[code]:,} held-back rows that the original labels {shown(classes[code])}, "
        f"the copy agrees on only {kept[code]:,.0f}. Give more such rows, or keep the original."
    ]
