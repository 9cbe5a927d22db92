"""The arguments of `fit`, checked and encoded."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from msgspec import structs

from blindfit.arrays import Array, issparse
from blindfit.errors import InputError
from blindfit.findings.notices import columns_seldom_filled, index_in_another_order
from blindfit.inference.evaluator import as_dense
from blindfit.problem.copies import sample_ids
from blindfit.problem.pool_sample import EncodingBudget, encoded_sample
from blindfit.problem.prior import (
    Prior,
    are_in_words,
    checked_classes,
    read_prior,
    with_named_classes,
)
from blindfit.problem.rows import Matrix, busiest_columns, sample_positions, sample_rows, stacked
from blindfit.problem.stand_ins import FEWEST_ROWS
from blindfit.problem.target import TARGETS, ClassTarget, Target, implied_task
from blindfit.runtime.options import one_of
from blindfit.tables.columns import Column
from blindfit.tables.encoders.choice import wishes
from blindfit.tables.frames import SparseFrame, as_frame
from blindfit.tables.kinds import infer_schema
from blindfit.tables.schema import VIEW, Schema
from blindfit.tables.targets import (
    aligned,
    checked_weights,
    group_codes,
    random_mask,
)

MIN_LABELLED_ROWS, FEWEST_RANDOM_ROWS = 4, 10
_SCREENED_ROWS, _SMALL_COUNT = 20, 255
_SPARSE_CELLS, _SPARSE_DENSITY = 2**21, 0.25
_CHECKED_COLUMNS, _CHECKED_SPARSE_COLUMNS = 2048, 256
_NEEDS_NAMES = "No row has a label. To learn from the hints alone, name the classes (--classes)."
_NEEDS_TEXTS = (
    "No row has a label. The classes' names can stand in for labels only if they are words, beside "
    "a column of texts (--text, or encoders), or else beside hints. Label a few dozen rows."
)


@dataclass(frozen=True)
class Dataset:
    """Encoded rows. `X` and `unlabeled` may be the caller's own arrays: never write to them."""

    schema: Schema
    target: Target
    X: Matrix
    y: Array
    weights: Array
    groups: Array | None
    unlabeled: Matrix
    labelled: Array  # a mask over the rows of the X that was given
    notices: tuple[str, ...]
    ids: tuple[Array, ...] = field(default=(), kw_only=True)  # until they are part of the groups
    store_rows: bool = field(default=False, kw_only=True)  # whether a model may keep them
    # Like `y`: which labels are of rows drawn at random. None if they do not say.
    at_random: Array | None = field(default=None, kw_only=True)
    # Which rows were not encoded, and so are not in `unlabeled`: of X, and then of X_unlabeled.
    skipped: Array = field(default_factory=lambda: np.zeros(0, bool), kw_only=True)
    prior: Prior | None = field(default=None, kw_only=True)

    @property
    def n_unlabeled(self) -> int:
        return int(self.unlabeled.shape[0] + self.skipped.sum())

    @property
    def is_sparse(self) -> bool:
        return bool(issparse(self.X))

    @cached_property
    def checked_columns(self) -> Array:
        """The columns in which to look for odd rows: all, unless that would take long."""
        if self.is_sparse:
            # From as many rows of each kind, or the choice would make them seem to differ.
            count = min(self.X.shape[0], self.unlabeled.shape[0])
            both = [sample_rows(rows, count) for rows in (self.X, self.unlabeled)]
            return busiest_columns(stacked(both) if count > 20 else self.X, _CHECKED_SPARSE_COLUMNS)
        columns = np.flatnonzero(np.array(self.schema.level_counts) != VIEW)
        return np.asarray(columns[sample_positions(len(columns), _CHECKED_COLUMNS)])

    @property
    def checks_all_columns(self) -> bool:
        return not self.is_sparse and len(self.checked_columns) == self.X.shape[1]

    @property
    def checked_level_counts(self) -> tuple[int, ...]:
        return tuple(self.schema.level_counts[column] for column in self.checked_columns)

    def checked(self, rows: Matrix) -> Array:
        """The `checked_columns` of `rows`, dense."""
        return np.asarray(
            rows if self.checks_all_columns else as_dense(rows[:, self.checked_columns])
        )


def prepare(
    X: Any,
    y: Any,
    *,
    task: str | None,
    X_unlabeled: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    at_random: Any = None,
    categorical_features: Any = None,
    keep_features: Any = None,
    time_column: Any = None,
    keep_sparse: bool = False,
    positive: Any = None,
    encoders: Any = None,
    store_rows: bool = False,
    budget: EncodingBudget | None = None,
    views: bool = False,
    classes: Any = None,
    hints: Any = None,
) -> Dataset:
    """Freeze a schema on `X` and encode everything. Rows with a missing `y` are unlabelled.

    With no `task`, it is the one that `y` implies. With `keep_sparse`, a sparse matrix stays so
    unless it is small or mostly filled. Without `store_rows`, the schema leaves out each level and
    each column of numbers that fewer than five rows have. Texts and pictures are slow to encode, so
    of their unlabelled rows only a sample within `budget` is. With named `classes` and
    either texts or `hints`, a class needs no label.
    """
    named = checked_classes(classes)
    if y is None and not named and hints is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    frame = as_frame(X)
    values = np.full(len(frame), None) if y is None else aligned(y, "y", frame.shape[0])
    task = ClassTarget.task if named and task is None else task
    kind = TARGETS[one_of("task", implied_task(values) if task is None else task, TARGETS)]
    target, encoded_y, labelled = kind.read(values)
    has_texts = any(wish.kind == "text" for wish in wishes(encoders, frame.roles).values())
    has_hints = np.size(frame.roles.hints if hints is None else hints) > 0
    has_prior = bool(named) and (has_hints or (has_texts and are_in_words(named)))
    if not labelled.any() and not has_prior and (named or has_hints):
        raise InputError(_NEEDS_TEXTS if named else _NEEDS_NAMES)
    notices, descriptions = list[str](), dict[Any, str]()
    if named and isinstance(target, ClassTarget):
        target, encoded_y, descriptions, notices = with_named_classes(
            target, encoded_y, named, needs_labels=not has_prior
        )
    has_pool = X_unlabeled is not None or not labelled.all()
    # A pool can spread a single label of each class.
    if not has_prior and not (has_pool and target.n_classes > 1):
        require_rows(len(encoded_y))
    weights = checked_weights(sample_weight, labelled) if labelled.any() else np.zeros(0)
    if not has_prior or len(np.unique(encoded_y[weights > 0])) > 1:
        notices += target.check(encoded_y, weights)
    at_random_mask = random_mask(at_random, labelled)
    target = target.with_default_positive(encoded_y, share_weights(weights, at_random_mask))
    target = target if positive is None else target.with_positive(positive)
    notices += _misaligned(
        frame.data, y=y, sample_weight=sample_weight, groups=groups, at_random=at_random
    )
    schema, found = infer_schema(
        frame,
        labelled | has_prior | has_hints,  # Then every row teaches.
        categorical_features,
        keep_features,
        time_column,
        encoders,
        fewest_rows=1 if store_rows else FEWEST_ROWS,
        unlabeled=X_unlabeled,
        views=views,
        hints=hints,
    )
    if isinstance(name := getattr(y, "name", None), str) and name and not schema.roles.target:
        schema = replace(schema, roles=structs.replace(schema.roles, target=name))
    stays_sparse = keep_sparse and _is_worth_sparse(frame, X_unlabeled, schema)
    if budget and schema.vector_spans:
        own = schema.encode_rows(frame, np.flatnonzero(labelled))
        unlabeled, skipped = encoded_sample(schema, frame, labelled, X_unlabeled, budget)
    else:
        encoded = schema.encode_sparse(frame) if stays_sparse else schema.encode(frame)
        unlabeled = _unlabelled_rows(schema, encoded, labelled, X_unlabeled)
        own, skipped = encoded if labelled.all() else encoded[labelled], np.zeros(0, bool)
    if not store_rows and not stays_sparse and (thin := _thin_columns(schema, own, unlabeled)):
        kept = np.array([name not in thin for name in schema.feature_names])
        columns = (Column(c.name, "ignored") if c.name in thin else c for c in schema.columns)
        schema = replace(schema, columns=tuple(columns))
        own, unlabeled = own[:, kept], unlabeled[:, kept]
        notices.append(columns_seldom_filled(thin, FEWEST_ROWS))
    tables = [frame] if X_unlabeled is None else [frame, X_unlabeled]
    prior, of_hints = read_prior(schema, target, descriptions, tables, labelled, skipped)
    return Dataset(
        schema=schema,
        target=target,
        X=own if stays_sparse else np.ascontiguousarray(own),
        y=encoded_y,
        weights=weights,
        groups=group_codes(groups, labelled),
        unlabeled=unlabeled,
        labelled=labelled,
        notices=(*found, *notices, *of_hints),
        ids=sample_ids(frame, schema, labelled),
        store_rows=store_rows,
        at_random=at_random_mask,
        skipped=skipped,
        prior=prior,
    )


def share_weights(weights: Array, at_random: Array | None) -> Array:
    """The weights by which to count the classes. A rare class may fill most of the chosen rows."""
    is_enough = (
        at_random is not None and np.count_nonzero(weights * at_random) >= FEWEST_RANDOM_ROWS
    )
    return np.asarray(weights * at_random) if is_enough else weights


def _thin_columns(schema: Schema, labelled: Array, unlabelled: Array) -> list[str]:
    """The columns of numbers or dates whose mean would give away the values of a few rows.

    All other rows are empty there, or have one value. A flag or a small count tells nothing. If
    that leaves no column, none is named.
    """
    names = {column.name for column in schema.columns if column.kind in ("number", "date")}
    start = np.concatenate([labelled[:_SCREENED_ROWS], unlabelled[:_SCREENED_ROWS]])
    # Only a column that is mostly empty, or mostly one value, in the first rows can be such.
    usual = np.sort(start, axis=0)[len(start) // 2]
    thin = []
    for at in np.flatnonzero(((start != usual) & ~np.isnan(start)).sum(axis=0) < FEWEST_ROWS):
        values = np.concatenate([labelled[:, at], unlabelled[:, at]])
        filled = values[~np.isnan(values)]
        odd = filled[filled != usual[at]]
        is_telling = ((odd % 1 != 0) | (np.abs(odd) > _SMALL_COUNT)).any()
        is_seldom_filled = 0 < len(filled) < min(FEWEST_ROWS, len(values))
        if is_seldom_filled or (is_telling and len(odd) < FEWEST_ROWS <= len(filled) - len(odd)):
            thin.append(schema.feature_names[at])
    thin = [name for name in thin if name in names]
    return thin if len(thin) < len(schema.feature_names) else []


def require_rows(n_labelled: int) -> None:
    if n_labelled < MIN_LABELLED_ROWS:
        found = f"Only {n_labelled} sample(s) have" if n_labelled else "No row has"
        raise InputError(
            f"{found} a label. At least {MIN_LABELLED_ROWS} labelled rows are needed, "
            "and a few dozen for a useful model."
        )


def _misaligned(X: Any, **vectors: Any) -> list[str]:
    """pandas users expect rows to be paired by index, and scikit-learn pairs them by position."""

    def index(table: Any) -> Any:
        return table.index if hasattr(table, "iloc") else None

    return [
        index_in_another_order(name)
        for name, vector in vectors.items()
        if index(X) is not None
        and index(vector) is not None
        and not X.index.equals(vector.index)
        and X.index.isin(vector.index).all()
    ]


def _is_worth_sparse(frame: Any, X_unlabeled: Any, schema: Schema) -> bool:
    if not isinstance(frame, SparseFrame) or any(c.kind != "number" for c in schema.columns):
        return False
    n_rows, n_columns = frame.shape
    cells = (n_rows + getattr(X_unlabeled, "shape", (0,))[0]) * n_columns
    return bool(cells > _SPARSE_CELLS and frame.matrix.nnz < _SPARSE_DENSITY * n_rows * n_columns)


def _unlabelled_rows(schema: Schema, encoded: Matrix, labelled: Array, X_unlabeled: Any) -> Matrix:
    rows = np.flatnonzero(~labelled)
    is_one_run = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    own = encoded[rows[0] : rows[-1] + 1] if is_one_run else encoded[rows]
    if X_unlabeled is None or (hasattr(X_unlabeled, "shape") and X_unlabeled.shape[:1] == (0,)):
        return own
    try:
        if not issparse(encoded):
            extra = schema.encode(X_unlabeled)
        elif isinstance(as_frame(X_unlabeled), SparseFrame):
            extra = schema.encode_sparse(X_unlabeled)
        else:
            extra = scipy.sparse.csr_array(schema.encode(X_unlabeled))
    except InputError as error:
        raise InputError(f"In the unlabelled rows: {error}") from None
    return stacked([own, extra]) if len(rows) else extra
