"""Everything that a run works on, checked once and then frozen."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.notices import copies, folds_split_groups
from blindfit.problem.copies import equal_rows, samples_of, with_samples_grouped
from blindfit.problem.dataset import FEWEST_RANDOM_ROWS, MIN_LABELLED_ROWS, Dataset
from blindfit.problem.drift import drift_notices
from blindfit.problem.encoding import vector_columns
from blindfit.problem.folds import Folds, fold_count, folds_from_splits, shuffled_folds, time_folds
from blindfit.problem.measured_once import amounts_as_ids
from blindfit.problem.metrics import Metric
from blindfit.problem.rows import Matrix, row_keys, sample_positions, sample_rows
from blindfit.problem.scorer import Scorer
from blindfit.tables.cells import shown
from blindfit.tables.kinds import time_position
from blindfit.tables.targets import (
    aligned,
    encode_labels,
)

if TYPE_CHECKING:
    from blindfit.problem.representations import Representations

_TRIAL_ROWS, _COMPARED_POOL_ROWS = 2000, 1000


@dataclass(frozen=True)
class Problem(Dataset):
    """A data set with its folds and its metric. `groups` also joins the rows of one sample.

    Attributes:
        pool: The unlabelled rows to learn from: all of them, until `with_pool` chooses.
        times: For folds in time order, when each labelled row and each row of the pool arose.
            Infinity stands for an unknown time.
    """

    folds: Folds
    metric: Metric
    seed: int
    device: str
    pool: Matrix
    times: tuple[Array, Array] | None

    @cached_property
    def scorer(self) -> Scorer:
        """Scores predictions for the rows in `folds.scored`."""
        everything = Scorer(self.target, self.metric, self.y, self.weights, self.groups)
        return everything.on(self.folds.scored)

    @cached_property
    def representations(self) -> "Representations":
        from blindfit.problem.representations import Representations

        levels, vectors = self.schema.level_counts, vector_columns(self.schema)
        return Representations(
            levels, self.X, self.pool, self.seed, self.device, vectors, self.store_rows
        )

    @property
    def sample(self) -> Array | None:
        """A mask of the scored rows that were drawn at random, if they are enough to measure on."""
        return random_sample(self.at_random, self.folds.scored & (self.weights > 0))

    def with_pool(self, positions: Array) -> Self:
        """This problem with only the rows of the pool at `positions`, which are in order."""
        pool = self.pool if len(positions) == self.pool.shape[0] else self.pool[positions]
        times = self.times and (self.times[0], self.times[1][positions])
        prior = self.prior and self.prior.with_pool(positions)
        return replace(self, pool=pool, times=times, prior=prior)

    def with_new_rows(self, most: int) -> Self:
        """This problem with a sample of the pool, less the rows of labelled samples."""
        sampled = self.with_pool(sample_positions(self.pool.shape[0], most))
        if not sampled.pool.shape[0] or not len(self.y):
            return sampled
        own, others = np.split(samples_of([self.X, sampled.pool], self.schema), [len(self.y)])
        is_known = np.isin(others, own) | np.isin(row_keys(sampled.pool), row_keys(self.X))
        return sampled.with_pool(np.flatnonzero(~is_known))

    def pool_by_fold(self) -> Array:
        """A mask (folds, pool): in time order, a fold may not learn from the rows after it."""
        if self.times is None:
            return np.ones((len(self.folds), self.pool.shape[0]), bool)
        labelled, pool = self.times
        return np.array(
            [pool < labelled[h].min() if h.any() else pool <= np.inf for h in self.folds.held_out]
        )


def random_sample(at_random: Array | None, held_out: Array) -> Array | None:
    """Those of the mask `held_out` that are `at_random`. None if that leaves too few."""
    if at_random is None:
        return None
    sample = held_out & at_random
    return sample if sample.sum() >= min(FEWEST_RANDOM_ROWS, max(held_out.sum(), 1)) else None


def build_problem(
    dataset: Dataset,
    *,
    cv: Any,
    seed: int,
    metric: Any = None,
    device: str = "cpu",
    time_column: Any = None,
    validation: Any = None,
    stratified: bool = True,
    only_equal_rows: bool = False,
) -> Problem:
    """Settle the folds and the metric.

    Args:
        cv: A count of folds, a splitter, or a list of splits of the labelled rows.
        time_column: The name or position of a column, along which `cv` folds follow each other.
        validation: A pair of rows and labels, which join the data set as the only rows scored.
        only_equal_rows: No other rows are of one sample, as in the folds of some stored studies.
    """
    if validation is not None:
        dataset, cv = _with_validation(dataset, validation)
    found = dataset.target.metric(metric)
    few = sample_positions(len(dataset.y), _TRIAL_ROWS)
    # Only a prior allows so few labels that none can be spared to score.
    is_unscored = (
        dataset.prior is not None and np.count_nonzero(dataset.weights) < MIN_LABELLED_ROWS
    )
    if not is_unscored:
        found.try_on(dataset.y[few], dataset.target.matrix(dataset.y[few]), dataset.weights[few])
    if only_equal_rows or validation is not None or is_unscored:
        samples = equal_rows(dataset.X)
    else:  # Beside the pool, a tight cluster with a few labels is seen to be no sample.
        both = [dataset.X, sample_rows(dataset.unlabeled, _COMPARED_POOL_ROWS)]
        ids = [*dataset.ids, *(amounts_as_ids(dataset) if dataset.groups is None else ())]
        samples = samples_of(both, dataset.schema, ids)[: len(dataset.y)]
    groups, n_copies = with_samples_grouped(samples, dataset.groups)
    if dataset.groups is not None and not only_equal_rows and _is_chained(groups, dataset.groups):
        groups, n_copies = with_samples_grouped(equal_rows(dataset.X), dataset.groups)
    count, times = fold_count(cv), None
    if is_unscored:
        folds = Folds(*(np.full((1, len(dataset.y)), trains) for trains in (True, False)))
    elif time_column is not None:
        if count is None:
            raise InputError("With a time column, cv must be a count of folds, not a splitter.")
        times = _times(dataset, time_column)
        folds = time_folds(count, times[0], dataset.weights, dataset.groups)
        folds = folds if groups is None else folds.keeping_apart(groups, dataset.weights)
    elif count is not None:
        strata = dataset.target.strata(dataset.y) * stratified
        folds = shuffled_folds(count, np.where(dataset.weights > 0, strata, -1), groups, seed)
    else:
        folds = folds_from_splits(_splits(cv, dataset, groups), dataset.weights)
        times = _row_order(dataset, folds) if validation is None else None
    notices: list[str] = []
    if validation is not None:
        groups = None
    elif not is_unscored:
        notices = _notices(dataset, folds, groups, n_copies, times is not None)
    given = {field.name: getattr(dataset, field.name) for field in fields(Dataset)}
    given |= {"groups": groups, "ids": (), "notices": (*dataset.notices, *notices)}
    return Problem(
        **given,
        folds=folds,
        metric=found,
        seed=seed,
        device=device,
        pool=dataset.unlabeled,
        times=times,
    )


def _is_chained(merged: Array | None, given: Array) -> bool:
    """Whether samples that cross the user's groups have made one of most of the rows."""
    largest = np.bincount(given if merged is None else merged).max()
    return bool(largest > max(len(given) / 2, np.bincount(given).max()))


def _splits(cv: Any, dataset: Dataset, groups: Array | None) -> Any:
    if hasattr(cv, "split"):
        yield from cv.split(dataset.X, dataset.y, None if dataset.groups is None else groups)
    else:
        yield from cv


def _times(dataset: Dataset, column: Any) -> tuple[Array, Array]:
    schema = dataset.schema
    names = [c.name for c in schema.columns]
    position = time_position(column, names)
    name = names[position]
    if schema.columns[position].kind not in ("number", "date") or dataset.is_sparse:
        raise InputError(
            f"The time column {shown(name)} must hold dates or numbers that vary, in a table "
            "that is not sparse. Write dates like 2024-01-31."
        )
    at = schema.feature_names.index(name)
    labelled, pool = (np.array(rows[:, at], float) for rows in (dataset.X, dataset.unlabeled))
    if n_missing := np.count_nonzero(np.isnan(labelled)):
        raise InputError(
            f"{n_missing:,} labelled rows have no time in {shown(name)}. Add it, or remove them."
        )
    return labelled, np.nan_to_num(pool, nan=np.inf)


def _row_order(dataset: Dataset, folds: Folds) -> tuple[Array, Array] | None:
    """A splitter that never trains on later rows takes the rows' positions for their times."""
    labelled, inside = np.flatnonzero(dataset.labelled), np.flatnonzero(~dataset.labelled)
    inside = np.setdiff1d(inside, np.flatnonzero(dataset.skipped))
    if folds.look_ahead(labelled):
        return None
    return labelled, np.r_[inside, np.full(dataset.unlabeled.shape[0] - len(inside), np.inf)]


def _notices(
    dataset: Dataset, folds: Folds, groups: Array | None, n_copies: int, in_order: bool
) -> list[str]:
    notices, n_rows = list[str](), len(dataset.y)
    if dataset.groups is not None and folds.split_up(dataset.groups):
        notices.append(folds_split_groups())
    if groups is not None and n_copies >= 0.1 * n_rows:
        notices.append(copies(n_copies, folds.split_up(groups)))
    # Each of several targets is checked by itself.
    return notices if in_order or dataset.y.ndim > 1 else notices + drift_notices(dataset)


def _with_validation(dataset: Dataset, validation: Any) -> tuple[Dataset, Any]:
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise InputError("validation must be a pair (X, y) of rows and their labels.")
    try:
        X = dataset.schema.encode(validation[0])
        y = encode_labels(aligned(validation[1], "y", len(X)), dataset.target.classes)
    except InputError as error:
        raise InputError(f"In the validation rows: {error}") from None
    if not len(y):
        raise InputError("There are no validation rows. Give some, or leave validation out.")
    X, y = np.concatenate([dataset.X, X]), np.concatenate([dataset.y, y])
    splits = [np.split(np.arange(len(y)), [len(dataset.y)])]
    return replace(dataset, X=X, y=y, weights=np.ones(len(y)), groups=None), splits
