"""When the labelled rows are no fair sample: the signs, and the correction."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings import notices
from blindfit.findings.counts import TableCounts
from blindfit.findings.estimate import Estimate
from blindfit.inference.columns import Rescale
from blindfit.inference.composite import chain
from blindfit.model.counting import count_rows
from blindfit.model.evidence import ScoredRows
from blindfit.model.fitted import Head, normalised
from blindfit.problem.target import ClassTarget, Target

_CLEAR_ERRORS, _CLEAR_ODDS, _ALIKE_ERRORS = 4.0, 1.5, 3.0
_BINS, _RAKINGS = 6, 30
_EM_STEPS, _LARGEST_ERROR = 200, 0.15


def unfair_class(rows: ScoredRows, pool: Array) -> int | None:
    """A class that the model expects far more, or less, often among the labelled rows."""
    (labelled, error), others = rows.mean(rows.probabilities), pool.mean(axis=0)
    # Few labels may miss a rare class's peak, so the pool's spread counts for them too.
    n_rows = rows.weights.sum() / rows.unit()
    variance = np.maximum(error**2, pool.var(axis=0) / n_rows) + pool.var(axis=0) / len(pool)
    gaps = (labelled - others) / np.sqrt(variance + 1e-12)
    odds = (labelled * (1 - others) + 1e-12) / (others * (1 - labelled) + 1e-12)
    is_clear = (np.abs(gaps) > _CLEAR_ERRORS) & (np.abs(np.log(odds)) > np.log(_CLEAR_ODDS))
    return int(np.where(is_clear, gaps, -np.inf).argmax()) if is_clear.any() else None


def unfair_notices(head: Head, pool: Array | None) -> list[str]:
    if pool is None or head.class_shares:
        return []
    if (k := unfair_class(rows := head.evidence.scored_rows, pool)) is None:
        return []
    among_labelled = float(rows.mean(rows.probabilities[:, k])[0])
    return [notices.unfair_sample(head.classes[k], among_labelled, float(pool[:, k].mean()))]


def read_shares(given: Any, rows: ScoredRows, target: Target) -> tuple[Estimate, ...]:
    """From a list, or from a mapping whose unnamed classes divide the rest as their labels do."""
    assert isinstance(target, ClassTarget)
    shares = np.full(target.n_classes, np.nan)
    if hasattr(given, "items"):
        given = dict(given.items())
    positions = (
        [target.position(k, "A class") for k in given] if isinstance(given, Mapping) else ...
    )
    try:
        values = np.array(list(given.values() if isinstance(given, Mapping) else given), float)
        shares[positions] = values.reshape(shares[positions].shape)
    except (TypeError, ValueError):
        values = np.zeros(1)
    rest, others = 1 - np.nansum(shares), rows.class_shares() * np.isnan(shares)
    if (
        not values.size
        or not (values > 0).all()
        or (rest <= 0 if others.any() else abs(rest) > 0.011)
    ):
        raise InputError(
            "Class shares must be above 0 and add up to 1. Give them by class, in the order of "
            f"the classes, or as 'pool' to have them estimated; got {given!r}."
        )
    shares = np.nan_to_num(shares) + (rest * others / others.sum() if others.any() else 0)
    return tuple(Estimate("share", *[share] * 3) for share in (shares / shares.sum()).tolist())


def may_leak(head: Head) -> bool:
    """A column that was made from the labels would hide the model's errors from a count."""
    return notices.leaking_columns.__name__ in map(notices.kind_of, head.summary.notices)


def counted_shares(head: Head) -> TableCounts:
    """The shares in the table that the model was fitted on. Some labels must be of random rows."""
    known, n_unlabelled = head.evidence, head.summary.n_unlabeled
    assert known.at_random is not None
    pool = None if may_leak(head) else known.pool
    if pool is None:  # One row can stand for all, if all get the same prediction.
        outputs = np.zeros((len(known.y) + min(n_unlabelled, 1), len(head.classes)))
    else:
        outputs = np.r_[np.where(np.isfinite(known.oof), known.oof, pool.mean(axis=0)), pool]
    n_predicted = len(outputs) - len(known.y)
    y, at_random = np.r_[known.y, [np.nan] * n_predicted], np.pad(known.at_random, (0, n_predicted))
    n_omitted = max(n_unlabelled - n_predicted, 0)
    return TableCounts(
        head.classes,
        count_rows(y, outputs, at_random, n_omitted=n_omitted),
        has_model=pool is not None,
        n_predicted=n_predicted if n_omitted else None,
    )


def estimate_shares(head: Head, pool: Array | None) -> tuple[Estimate, ...]:
    """The pool's class shares: counted, if it is like a table with random rows; or else guessed."""
    known = head.evidence
    if known.sample is None or not _is_own_table(head, pool):
        return _likeliest_shares(known.scored_rows, _label_shares(head), pool)
    found = counted_shares(head).whole
    ends = np.column_stack([found.value, found.low, found.high]).tolist()
    return tuple(Estimate("share", *own) for own in ends)


def _label_shares(head: Head) -> Array:
    """Among all the labels, random or not: what the model has learned to expect."""
    known = head.evidence
    return np.asarray(np.bincount(known.y, known.weights, len(head.classes)) / known.weights.sum())


def _is_own_table(head: Head, pool: Array | None) -> bool:
    """Whether `pool` looks like the rows that the model was fitted on, or its unlabelled ones."""
    known = head.evidence
    if (own := known.pool) is None or pool is None:
        return own is pool
    labelled = len(known.y) / (len(known.y) + head.summary.n_unlabeled)
    whole = (1 - labelled) * own.mean(axis=0) + labelled * known.oof[known.held_out].mean(axis=0)
    errors = np.sqrt(own.var(axis=0) / len(own) + pool.var(axis=0) / len(pool))
    gaps = np.abs(np.array([own.mean(axis=0), whole]) - pool.mean(axis=0))
    return bool((gaps <= _ALIKE_ERRORS * errors).all(axis=1).any())


def _likeliest_shares(rows: ScoredRows, held: Array, pool: Array | None) -> tuple[Estimate, ...]:
    """From the model alone. They are right if the labelled rows were chosen by their class."""
    if pool is None:
        raise InputError(
            "The model has too few unlabelled rows to estimate the class shares from. Give some "
            "(--unlabeled, or X_unlabeled in Python), or give the shares."
        )
    matched, error = _matching_the_mean(rows, pool)
    if not held.all() or np.median(error) > _LARGEST_ERROR:
        raise InputError(
            "The model tells the classes apart too poorly to estimate their shares. Give the "
            "shares, or label a random sample and fit again."
        )
    if (matched < -2 * error).any():
        # No mixture of the labelled classes looks like the pool. So the rows were chosen by their
        # columns, which leaves the probabilities right.
        shares = pool.mean(axis=0)
        low, high = shares / 2 - error, shares * 1.5 + error
    else:
        shares = held
        for _ in range(_EM_STEPS):  # Saerens, Latinne and Decaestecker (2002).
            counts = normalised(pool * shares / held).sum(axis=0) + 0.5
            shares = counts / counts.sum()
        low, high = np.minimum(shares, matched) - 2 * error, np.maximum(shares, matched) + 2 * error
    ends = np.clip([shares, low, high], 0, 1).T.tolist()
    return tuple(Estimate("share", *own) for own in ends)


def _matching_the_mean(rows: ScoredRows, pool: Array) -> tuple[Array, Array]:
    """Each class's share that would give the pool its mean probability, and its standard error."""
    shares, errors = np.zeros(pool.shape[1]), np.full(pool.shape[1], np.inf)
    for k, column in enumerate(pool.T):
        if (own := rows.y == k).all() or not own.any():
            continue
        (high, high_error), (low, low_error) = (
            rows.mean(rows.probabilities[:, k], side) for side in (own, ~own)
        )
        if high > low:
            shares[k] = (column.mean() - low) / (high - low)
            inside = np.clip(shares[k], 0, 1)
            variance = (inside * high_error) ** 2 + ((1 - inside) * low_error) ** 2
            errors[k] = np.sqrt(variance + column.var() / len(column)) / (high - low)
    return shares, errors


def shifted(
    head: Head, pool: Array | None, shares: tuple[Estimate, ...]
) -> tuple[Head, Array | None]:
    """`head` and `pool`, for rows that come in these `shares`. The head has no rule."""
    known = head.evidence
    rows, wanted = known.scored_rows, np.array([share.value for share in shares])
    held = _label_shares(head)
    factors = np.where(held > 0, wanted / np.maximum(held, 1e-300), 1)
    weights = known.weights * factors[known.y]
    if known.sample is not None:  # The figures rest on the random rows, whose shares are their own.
        weights[known.sample] = rows.weights * wanted[rows.y] / rows.class_shares()[rows.y]
    if pool is not None:
        # Rows chosen by their class need the whole correction, and rows chosen by their columns
        # none: their probabilities are right. The pool shows how much gives the wanted shares.
        options = [factors**power for power in np.linspace(1, 0, 41)]
        misses = [np.square(normalised(pool * f).mean(axis=0) - wanted) / wanted for f in options]
        factors = options[int(np.sum(misses, axis=1).argmin())]
        weights[known.scored] = _raked(rows, pool, wanted, weights[known.scored])

    def corrected(probabilities: Array | None) -> Any:
        return None if probabilities is None else normalised(probabilities * factors)

    unfair = notices.unfair_sample.__name__
    kept = tuple(each for each in head.summary.notices if notices.kind_of(each) != unfair)
    return replace(
        head,
        output=chain(head.output, Rescale(np.zeros(len(factors)), factors)),
        evidence=replace(
            known, oof=corrected(known.oof), pool=corrected(known.pool), weights=weights
        ),
        summary=replace(head.summary, notices=kept),
        class_shares=shares,
        rule=None,
        decision=None,
    ), corrected(pool)


def _raked(rows: ScoredRows, pool: Array, shares: Array, weights: Array) -> Array:
    """Weights under which the labelled rows have these `shares`, and the pool's probabilities."""
    common = int(shares.argmax())
    own, others = rows.probabilities[:, common], pool[:, common]
    edges = np.unique(np.quantile(own, np.arange(1, _BINS) / _BINS))
    bins = np.searchsorted(edges, own)
    wanted = np.bincount(np.searchsorted(edges, others), minlength=_BINS) + 0.5
    total = weights.sum()
    for _ in range(_RAKINGS):
        for codes, totals in ((bins, wanted), (rows.y, shares)):
            weights = weights * totals[codes] / np.bincount(codes, weights)[codes]
    return np.asarray(weights * total / weights.sum())
