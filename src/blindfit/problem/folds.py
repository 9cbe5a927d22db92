"""The folds that all candidates share."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError

_DEALT_ONE_BY_ONE = 20_000


@dataclass(frozen=True)
class Folds:
    """Boolean masks of shape (folds, rows). A row may be held out never, once or several times.

    A last fold that holds nothing out is final: its member alone predicts new rows.
    """

    train: Array
    held_out: Array

    def __len__(self) -> int:
        return len(self.train)

    @property
    def scored(self) -> Array:
        """A mask of the rows that get an out-of-fold prediction."""
        return np.asarray(self.held_out.any(axis=0))

    @property
    def predicting(self) -> slice:
        """The folds whose members are averaged to predict new rows."""
        return slice(None) if self.held_out[-1].any() else slice(-1, None)

    def covering(self) -> "Folds":
        """These folds, and a final one on all rows if some rows would otherwise teach nothing."""
        if self.train.any(axis=0).all():
            return self
        everything = np.ones_like(self.train[:1])
        return Folds(np.r_[self.train, everything], np.r_[self.held_out, ~everything])

    def always_training_on(self, rows: Array) -> "Folds":
        """These folds, of which none holds out the rows in the mask `rows`."""
        held_out = self.held_out & ~rows
        kept = held_out.any(axis=1) if held_out.any() else np.arange(len(self)) == 0
        return Folds((self.train | rows)[kept], held_out[kept])

    def keeping_apart(self, groups: Array, weights: Array) -> "Folds":
        """These folds, of which none trains on a group that it scores.

        If that takes most of the training rows, the groups recur, as they will among new rows.
        """
        train = self.train & ~np.array([np.isin(groups, groups[own]) for own in self.held_out])
        is_enough = (train @ weights).all() and 2 * train.sum() >= self.train.sum()
        return Folds(train, self.held_out) if is_enough else self

    def look_ahead(self, times: Array) -> bool:
        """Whether some fold trains on a row that is later than one that it scores."""
        return any(
            times[train].max() > times[held_out].min()
            for train, held_out in zip(self.train, self.held_out, strict=True)
            if held_out.any()
        )

    def split_up(self, groups: Array) -> bool:
        """Whether some fold trains on a group and scores it too."""
        return any(
            np.isin(groups[held_out], groups[train]).any()
            for train, held_out in zip(self.train, self.held_out, strict=True)
        )


def fold_count(cv: Any) -> int | None:
    """`cv` as a count, or None if it is a splitter or a list of splits."""
    if isinstance(cv, numbers.Integral) and int(cv) >= 2:
        return int(cv)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(f"cv must be a count of at least 2, or a splitter; got {cv!r}.")
    return None


def folds_from_splits(splits: Iterable[tuple[Any, Any]], weights: Array) -> Folds:
    try:
        pairs = list(splits)
        train, held_out = np.zeros((2, len(pairs), len(weights)), bool)
        for fold, (train_rows, test_rows) in enumerate(pairs):
            train[fold, train_rows], held_out[fold, test_rows] = True, True
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"cv cannot split the {len(weights):,} labelled rows: {str(error).rstrip('.')}."
        ) from None
    usable = held_out @ weights > 0
    if not usable.any() or (train & held_out).any() or not (train @ weights > 0).all():
        raise InputError("cv must give each fold rows to train on, apart from those it holds out.")
    kept = held_out.any(axis=1)
    return Folds(train[kept], held_out[kept])


def shuffled_folds(count: int, strata: Array, groups: Array | None, seed: int) -> Folds:
    """Deal whole groups to the folds, evening out each stratum, however rare.

    Stratum -1 holds the rows without weight. There is at most one fold for each other group.
    """
    groups = np.arange(len(strata)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    stratum = np.full(len(sizes), -1)
    np.maximum.at(stratum, groups, strata.astype(int))
    count = min(count, int(np.count_nonzero(stratum >= 0)))
    if count < 2:
        raise InputError(
            "Scoring needs labelled rows with weight in at least two groups, and there is one. "
            "Label more samples, or check the groups."
        )
    shuffle = np.random.default_rng(seed).random(len(sizes))
    order, fold_of = np.lexsort((shuffle, -sizes, -stratum)), np.empty(len(sizes), int)
    if sizes.max() == 1 or len(sizes) > _DEALT_ONE_BY_ONE:
        fold_of[order] = np.arange(len(order)) % count
    else:
        totals, in_stratum = np.zeros(count), np.zeros((stratum.max() + 2, count))
        for group in order:
            fold = fold_of[group] = np.lexsort((totals, in_stratum[stratum[group]]))[0]
            in_stratum[stratum[group], fold] += sizes[group]
            totals[fold] += sizes[group]
    held_out = fold_of[groups] == np.arange(count)[:, None]
    return Folds(~held_out, held_out)


def time_folds(count: int, times: Array, weights: Array, groups: Array | None) -> Folds:
    """Each fold scores one stretch of the later half of the rows, and trains on all before it.

    Rows of one moment stay together, and a fold does not train on a group that it scores.
    """
    counted = times[weights > 0]
    shares = np.linspace(0.5, 1, count, endpoint=False)
    starts = np.unique(np.quantile(counted, shares, method="higher"))
    starts = starts[starts > counted.min()]
    if not len(starts):
        starts = np.unique(counted)[1:2]
    train = times < starts[:, None]
    held_out = ~train & (times < np.r_[starts[1:], np.inf][:, None])
    if groups is not None:
        for fold in range(len(starts)):
            train[fold] &= ~np.isin(groups, groups[held_out[fold]])
    usable = train @ weights > 0
    if not usable.any():
        raise InputError(
            "Folds in time order need earlier rows to train on, and every labelled row has the "
            "same time or shares a group with a later one. Check the time column and the groups."
        )
    return Folds(train[usable], held_out[usable])
