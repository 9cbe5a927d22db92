"""From a user's table to the rows to label: the first ones, and the next ones for a model."""

import numbers
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning, InputError
from blindfit.model.choosing import (
    choose,
    class_doubt,
    highest,
    points_of,
    row_weights,
    weighted_sample,
)
from blindfit.model.chunks import encoded_chunks, rows_at
from blindfit.model.fitted import Fitted, normalised
from blindfit.model.hints import disagreement
from blindfit.model.prediction import Prediction, answer
from blindfit.problem.copies import samples_of
from blindfit.problem.encoding import vector_columns
from blindfit.problem.representations import Representations
from blindfit.problem.rows import Matrix, row_keys
from blindfit.problem.target import TARGETS, ClassTarget, NumberTarget
from blindfit.runtime.options import draw_seed, one_of
from blindfit.tables.cells import as_level
from blindfit.tables.frames import Frame, SparseFrame, as_frame
from blindfit.tables.kinds import infer_schema
from blindfit.tables.schema import Schema

_MOST_DENSE_CELLS, _COMPARED_CELLS = 2**21, 2**25
_REPRESENTED_ROWS = 10_000
_FARTHEST = 1e9  # Sums of its square fit in a float32.


def suggest(
    X: Any,
    n: int,
    *,
    task: str | None = None,
    random_state: Any = None,
    categorical_features: Any = None,
    encoders: Mapping[Any, Any] | None = None,
) -> Array:
    """The positions in `X` of the first `n` rows to label, the most useful first.

    It needs no labels and no model. The rows are typical of the table's clusters, small ones
    included. Once they are labelled, fit a model and go on with its own `suggest`.

    Args:
        X: Any table that `fit` takes, without the target.
        n: How many rows. About three for each class that you expect is a good start.
        task: "regression", if the labels will be amounts. The rows are then random ones, since
            typical rows miss the extremes.
        random_state: A seed.
        categorical_features: As for the estimators.
        encoders: As for the estimators: an encoder for each column of texts or pictures.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> sorted(y[suggest(X, 3, random_state=0)].tolist())
        [0, 1, 2]
    """
    frame = as_frame(X)
    n, seed = checked_count(n, frame.shape[0]), draw_seed(random_state)
    schema, rows, notices = encoded_rows(frame, categorical_features, encoders)
    for notice in notices if encoders else ():
        warnings.warn(notice, BlindfitWarning, stacklevel=2)
    return first_rows(rows, schema.level_counts, n, seed, vectors=vector_columns(schema), task=task)


def encoded_rows(
    frame: Frame, categorical_features: Any, encoders: Mapping[Any, Any] | None, hints: Any = None
) -> tuple[Schema, Matrix, list[str]]:
    """A table without labels, typed on all its rows; and the notices of that."""
    everyone = np.ones(frame.shape[0], bool)
    schema, notices = infer_schema(
        frame, everyone, categorical_features, encoders=encoders, fewest_rows=1, hints=hints
    )
    is_sparse = isinstance(frame, SparseFrame) and not any(schema.level_counts)
    return schema, schema.encode_sparse(frame) if is_sparse else schema.encode(frame), notices


def first_rows(
    rows: Matrix,
    level_counts: Sequence[int],
    n: int,
    seed: int,
    labelled: Array | None = None,
    vectors: Sequence[range] = (),
    task: str | None = None,
) -> Array:
    """With no model, among encoded rows of which those in the mask `labelled` have a label."""
    labelled = np.zeros(rows.shape[0], bool) if labelled is None else labelled
    if task is not None and one_of("task", task, TARGETS) == NumberTarget.task:
        keys, order = (
            row_keys(rows),
            np.random.default_rng(seed).permutation(np.flatnonzero(~labelled)),
        )
        return order[highest(-1.0 * np.isin(keys[order], keys[labelled]), keys[order], n)]
    return choose(points_among(rows, level_counts, vectors), n, labelled=labelled, seed=seed)


def points_among(rows: Matrix, level_counts: Sequence[int], vectors: Sequence[range]) -> Array:
    """`points_of`, for encoded rows that may be sparse."""
    if sparse.issparse(rows) and np.prod(rows.shape) <= max(_MOST_DENSE_CELLS, 4 * rows.nnz):
        rows = rows.toarray()
    if not sparse.issparse(rows):
        return points_of(rows, level_counts, vectors)
    from blindfit.search.representations import REPRESENTATIONS

    rows = sparse.csr_array(rows, dtype=np.float32)
    topics = Representations(level_counts, rows, rows[:0]).view(REPRESENTATIONS["topics"])
    return points_of(topics.labelled)


def random_order(n_rows: int, seed: int) -> Array:
    """All rows, in the order in which they are drawn at random. Its first rows are the sample."""
    # Salted, so that it is not the order that a user gets from the same seed.
    return np.random.default_rng([seed, 0x5A3F]).permutation(n_rows)


def next_rows(fitted: Fitted, X: Any, n: int, find: Any = None, labelled: Any = None) -> Array:
    """With a model: the positions in the user's table `X`, as the estimators' `suggest` says."""
    if fitted.tags and find is not None:
        fitted, find = fitted.of_target(as_level(find) or ""), True
    # Tags share their rows, so any one of them can say which are labelled, and which alike.
    whole, fitted = fitted, fitted.of_target(fitted.names[0]) if fitted.tags else fitted
    target, n = fitted.head.target, checked_count(n)
    sought = None
    if find is not None:
        if not isinstance(target, ClassTarget):
            raise InputError("find needs a model of classes. Leave it out.")
        sought = target.position(find, "The class to find")

    def interest(prediction: Prediction) -> Array | None:
        if (probabilities := prediction.probabilities) is None:
            return None
        if whole.tags and (weights := prediction.head.decision_weights) is not None:
            probabilities = normalised(probabilities * weights)  # Doubt is greatest at a threshold.
        if sought is not None:
            return probabilities[:, sought]
        return np.maximum(class_doubt(probabilities), disagreement(fitted, prediction.chunk.rows))

    each = answer(whole, X, interest, lambda p: p.chunk.keys, warn=False)
    scores, keys = (
        np.mean([own for own, _ in each], axis=0) if whole.tags else each[0][0],
        each[0][1],
    )
    chunks = partial(encoded_chunks, fitted.schema, X, fitted.chunk_rows)
    free = _unlabelled_rows(fitted, chunks(), keys, n, labelled)
    if scores is None:  # For a number, chosen rows have taught no more than random ones.
        free = np.random.default_rng(len(fitted.head.evidence.y)).permutation(free)
        return free[highest(np.zeros(len(free)), keys[free], n)]
    if sought is not None:
        return free[highest(scores[free], keys[free], n)]
    return _doubtful_rows(fitted, chunks(), scores, keys, free, n)


def _unlabelled_rows(
    fitted: Fitted, chunks: Iterator[Array], keys: Array, n: int, labelled: Any
) -> Array:
    """The positions of the rows of no labelled sample. There must be `n`, and `keys` hashes all."""
    known = fitted.head.evidence
    checked_count(n, len(keys))
    is_known = np.isin(known.shortened(keys), () if known.row_keys is None else known.row_keys)
    labelled = np.zeros(len(keys), bool) if labelled is None else np.asarray(labelled)
    if labelled.dtype != bool or labelled.shape != keys.shape:
        raise InputError(f"labelled must be True or False for each of the {len(keys):,} rows.")
    is_known |= np.isin(keys, keys[labelled])
    if known.rows_agree_by_chance:  # Then a row that equals a labelled one may well be new.
        is_known = is_known if np.count_nonzero(~is_known) >= n else labelled
    elif is_known.any() and len(keys) * fitted.n_inputs <= _COMPARED_CELLS:
        # The model has only hashes, but here are the labelled rows to compare the others with.
        rows = fitted.schema.without_hints(np.concatenate(list(chunks)))
        samples = samples_of([rows[is_known], rows[~is_known]], fitted.schema)
        own, others = np.split(samples, [np.count_nonzero(is_known)])
        is_known[np.flatnonzero(~is_known)] = np.isin(others, own)
    if len(free := np.flatnonzero(~is_known)) < n:
        raise InputError(
            f"{n:,} rows were asked for, and all but {len(free):,} of the {len(keys):,} are "
            "labelled already, or are copies of labelled rows. Ask for fewer, or give other rows."
        )
    return free


def _doubtful_rows(
    fitted: Fitted, chunks: Iterator[Array], doubt: Array, keys: Array, free: Array, n: int
) -> Array:
    """Among the rows of `chunks` at `free`, in the order of their `doubt`."""
    distinct = free[np.unique(keys[free], return_index=True)[1]]
    if len(distinct) <= n:
        return free[highest(doubt[free], keys[free], n)]
    size, rng = max(_REPRESENTED_ROWS, 2 * n), np.random.default_rng(0)
    sample, weights = weighted_sample(distinct, row_weights(doubt), size, rng)
    sample, weights = np.sort(sample), weights[np.argsort(sample)]
    with np.errstate(all="ignore"):
        parts = [fitted.represented(rows).astype(np.float32) for rows in rows_at(chunks, sample)]
        parts += [] if fitted.head.anchors is None else [fitted.head.anchors]
        points = points_of(np.nan_to_num(np.concatenate(parts).clip(-_FARTHEST, _FARTHEST)))
    labelled = np.arange(len(points)) >= len(sample)
    weights = np.pad(weights, (0, len(points) - len(sample)))
    chosen = sample[choose(points, n, labelled=labelled, doubt=weights)]
    return chosen[np.argsort(-doubt[chosen], kind="stable")]


def checked_count(n: Any, n_rows: float = np.inf) -> int:
    if not isinstance(n, numbers.Integral) or int(n) < 1:
        raise InputError(f"n must be a whole number of rows, 1 or more; got {n!r}.")
    if int(n) > n_rows:
        raise InputError(f"{n:,} rows were asked for, and there are {n_rows:,}. Lower n.")
    return int(n)
