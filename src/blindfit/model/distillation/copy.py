"""A distilled copy of a model: its rows, its agreement with the original, and its own estimate."""

import math
import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings import notices
from blindfit.findings.estimate import Estimate
from blindfit.findings.summary import DONE, Agreement, Standing, Summary, kept_for_validation
from blindfit.inference.fusion import fuse
from blindfit.inference.operation import Operation
from blindfit.learners.contract import Run
from blindfit.model.assembly import with_pools
from blindfit.model.distillation.nets import forms, train_copy
from blindfit.model.distillation.variations import variations
from blindfit.model.error_bars import with_error_bars
from blindfit.model.estimate import judged
from blindfit.model.evidence import Evidence
from blindfit.model.fitted import Fitted, Head
from blindfit.model.without_rows import without_rows
from blindfit.problem.dataset import MIN_LABELLED_ROWS
from blindfit.problem.folds import Folds
from blindfit.problem.problem import Problem
from blindfit.problem.rows import Matrix, row_keys, sample_positions, stacked
from blindfit.problem.scorer import Scorer, wilson
from blindfit.runtime import progress
from blindfit.runtime.threads import limited
from blindfit.tables.frames import Batches, SparseFrame, as_frame
from blindfit.tables.targets import (
    aligned,
    checked_weights,
    encode_labels,
    group_codes,
)

_FEWEST_ROWS, _FEW_ROWS = 20, 200
_MOST_ROWS, _MOST_CELLS, _ROWS_WHATEVER_THE_WIDTH = 100_000, 2**26, 2000
_WANTED_ROWS, _ROWS_PER_COLUMN = 16_000, 4000
_HELD_SHARE, _MOST_HELD, _FAR_LESS = 0.2, 2000, 0.1


def distil(original: Fitted, X: Any, validation: Any, seed: int, threads: int) -> Fitted:
    """A copy of a model of one target, taught on the user's table `X`."""
    problem = None if validation is None else _validation_problem(validation, original)
    with np.errstate(all="ignore"):
        pool = _encoded(original, X)
        with limited(threads):
            copy = _taught(original, pool, seed)
        return copy if problem is None else _validated(copy, problem)


def _encoded(original: Fitted, X: Any) -> Matrix:
    """`X` in the form that the original was made for."""
    schema = original.schema
    if not original.takes_sparse:
        return schema.encode(X)
    if isinstance(X, Batches):
        return stacked([_encoded(original, batch) for batch in X.read()])
    is_sparse = isinstance(as_frame(X), SparseFrame)
    return schema.encode_sparse(X) if is_sparse else sparse.csr_array(schema.encode(X))


def _taught(original: Fitted, pool: Matrix, seed: int) -> Fitted:
    """A copy that no label has scored yet."""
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
    # A text's further views count as numbers here, since the original may rely on them.
    head, level_counts = original.head, [max(count, 0) for count in original.schema.level_counts]
    progress.report("asking the original", 0)
    rows = stacked([real, variations(real, level_counts, max(wanted - real.shape[0], 0), rng)])
    taught = original.outputs(rows)
    tried = forms(real, rows, taught, level_counts)
    net, description = train_copy(tried, rows, taught, head.target.n_classes, Run(seed))
    copy = with_pools(_blank_copy(original, net), [real])
    agreement, found = _agreement(original, copy, pool[held])
    found += [notices.few_rows_to_copy(real.shape[0])] * (real.shape[0] < _FEW_ROWS)
    seconds, nothing = time.time() - started, (math.nan,) * 3
    summary = Summary(
        n_labelled=0,
        n_unlabeled=real.shape[0],
        estimate=Estimate(head.summary.estimate.metric, *nothing),
        learned=head.summary.learned,
        is_measured=False,
        leaderboard=(Standing("copy", *nothing, 1.0, seconds, DONE, description),),
        seconds=seconds,
        notices=tuple(found),
        agreement=agreement,
    )
    return copy.with_head(replace(copy.head, summary=summary))


def _held_back(pool: Matrix, rng: np.random.Generator) -> Array:
    """A mask of the rows that only measure the agreement. Copies of a row go with it."""
    distinct, kind = np.unique(row_keys(pool), return_inverse=True)
    if len(distinct) < _FEWEST_ROWS:  # New rows will be copies too.
        kind = np.arange(len(kind))
    n_kinds = kind.max() + 1
    return np.asarray(rng.permutation(n_kinds)[kind] < min(_HELD_SHARE * n_kinds, _MOST_HELD))


def _blank_copy(original: Fitted, net: Operation) -> Fitted:
    """With the original's rule and outline of the rows, and nothing of its labelled rows."""
    head, known = original.head, original.head.evidence
    evidence = Evidence(
        labelled=np.zeros(0, bool),
        y=np.zeros(0, known.y.dtype),
        weights=np.zeros(0),
        oof=np.zeros((0, known.oof.shape[1])),
        rows_agree_by_chance=known.rows_agree_by_chance,
    )
    kept = ("name", "target", "summary", "decision_weights", "rule", "scorer")
    head = Head(**{name: getattr(head, name) for name in kept}, evidence=evidence)
    outline = replace(original.familiarity, neighbourhoods=())  # They would outweigh the net.
    return replace(original, predictor=fuse(net), familiarity=outline, heads=(head,))


def _agreement(original: Fitted, copy: Fitted, rows: Matrix) -> tuple[Agreement, list[str]]:
    theirs, own, head = original.outputs(rows), copy.outputs(rows), original.head
    if head.classes:
        name, y, codes, difference = "accuracy", head.decide(theirs), copy.head.decide(own), None
        own, found = head.target.matrix(codes), _weakest_class(y, codes, head.classes)
    else:
        name, y, difference = "r2", theirs[:, 0], float(np.sqrt(np.square(theirs - own).mean()))
        found = []
    copies = np.unique(row_keys(rows), return_inverse=True)[1]
    score = Scorer(head.target, head.target.metric(name), y, np.ones(len(y)), copies).estimate(own)
    expected = (head.summary.ranking or head.summary).estimate
    return Agreement(
        **asdict(score),
        n_rows=len(y),
        original=expected,
        difference=difference,
        is_original_measured=head.summary.is_measured,
    ), found


def _weakest_class(theirs: Array, own: Array, classes: list[Any]) -> list[str]:
    """Agreement over all rows hides a rare class that the copy loses."""
    same = theirs == own
    counts, kept = np.bincount(theirs), np.bincount(theirs, same)
    ceilings = [wilson(k / n, n)[1] if n else 1 for k, n in zip(kept, counts, strict=True)]
    code = int(np.argmin(ceilings))
    if ceilings[code] > same.mean() - _FAR_LESS:
        return []
    return [notices.class_lost_by_copy(classes[code], int(counts[code]), int(kept[code]))]


def _validation_problem(validation: Any, original: Fitted) -> Problem:
    """The rows as one fold, all held out. `validation` is X and y, and maybe weights and groups."""
    if not isinstance(validation, tuple | list) or not 2 <= len(validation) <= 4:
        raise InputError("validation must be a pair (X, y) of rows and their labels.")
    head, target = original.head, original.head.target
    rows, values, sample_weight, groups = [*validation, None, None][:4]
    try:
        X = _encoded(original, rows)
        y = encode_labels(aligned(values, "y", X.shape[0]), target.classes)
        every = np.ones(len(y), bool)
        weights = checked_weights(sample_weight, every)
        groups = group_codes(groups, every)
    except InputError as error:
        raise InputError(f"In the validation rows: {error}") from None
    new, found = _new_rows(head.evidence, original.schema.without_hints(X))
    if (count := np.count_nonzero(weights[new])) < MIN_LABELLED_ROWS:
        raise InputError(
            f"Only {count} of the {len(y):,} validation rows are new to the original, and a score "
            f"needs {MIN_LABELLED_ROWS} or more. Give labelled rows that it was not fitted on."
        )
    every, no_rows = every[new], X[:0]
    return Problem(
        schema=original.schema,
        target=target,
        X=X[new],
        y=y[new],
        weights=weights[new],
        groups=None if groups is None else np.unique(groups[new], return_inverse=True)[1],
        unlabeled=no_rows,
        labelled=every,
        notices=found,
        folds=Folds(~every[None], every[None]),
        metric=head.metric,
        seed=0,
        device="cpu",
        pool=no_rows,
        times=None,
    )


def _new_rows(known: Evidence, X: Matrix) -> tuple[Array, tuple[str, ...]]:
    """The copy repeats what the original learned by heart, so its rows would flatter the copy."""
    if known.row_keys is None or known.rows_agree_by_chance:
        return np.ones(X.shape[0], bool), (notices.validation_rows_unchecked(),)
    seen = known.recognises(row_keys(X))
    return ~seen, (notices.validation_rows_seen(int(seen.sum())),) * bool(seen.any())


def _validated(copy: Fitted, problem: Problem) -> Fitted:
    """The copy with the rows of `problem` as its evidence."""
    head = copy.head
    known = {name: getattr(problem, name) for name in ("labelled", "y", "weights", "groups")}
    summary = replace(
        head.summary,
        notices=(*head.summary.notices, *problem.notices),
        n_labelled=len(problem.y),
        validation=kept_for_validation(len(problem.y)),
    )
    evidence = replace(head.evidence, oof=copy.outputs(problem.X), **known)
    head = with_error_bars(
        replace(head, summary=summary, evidence=evidence), problem, copy.familiarity
    )
    return copy.with_head(without_rows(replace(head, summary=judged(head, problem))))
