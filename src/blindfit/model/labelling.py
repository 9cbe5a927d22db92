"""From a user's table to the rows to label: the first ones, and the next ones for a model."""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.model.choosing import choose, highest, points_of, row_weights, weighted_sample
from blindfit.model.chunks import rows_at
from blindfit.model.fitted import Fitted
from blindfit.problem.encoding import vector_columns
from blindfit.problem.representations import Representations
from blindfit.problem.rows import Rows
from blindfit.runtime.options import draw_seed
from blindfit.tables.frames import SparseFrame, as_frame
from blindfit.tables.kinds import infer_schema

_MOST_DENSE_CELLS = 2**21
_EMBEDDED_ROWS = 10_000
_FARTHEST = 1e9  # Sums of its square fit in a float32.


def suggest(
    X: Any,
    n: int,
    *,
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
    everyone = np.ones(frame.shape[0], bool)
    schema, _ = infer_schema(frame, everyone, categorical_features, encoders=encoders)
    is_sparse = isinstance(frame, SparseFrame) and not any(schema.level_counts)
    rows = schema.encode_sparse(frame) if is_sparse else schema.encode(frame)
    return first_rows(rows, schema.level_counts, n, seed, vectors=vector_columns(schema))


def first_rows(
    rows: Rows,
    level_counts: Sequence[int],
    n: int,
    seed: int,
    labelled: Array | None = None,
    vectors: Sequence[range] = (),
) -> Array:
    """With no model, among encoded rows of which those in the mask `labelled` have a label."""
    if sparse.issparse(rows) and np.prod(rows.shape) <= max(_MOST_DENSE_CELLS, 4 * rows.nnz):
        rows = rows.toarray()
    if not sparse.issparse(rows):
        return choose(points_of(rows, level_counts, vectors), n, labelled=labelled, seed=seed)
    from blindfit.search.representations import REPRESENTATIONS

    rows = sparse.csr_array(rows, dtype=np.float32)
    topics = Representations(level_counts, rows, rows[:0]).view(REPRESENTATIONS["topics"])
    return choose(points_of(topics.labelled), n, labelled=labelled, seed=seed)


def next_rows(fitted: Fitted, chunks: Iterator[Array], doubt: Array, keys: Array, n: int) -> Array:
    """With a model, among the rows in `chunks`. They come in the order of their `doubt`."""
    distinct = np.unique(keys, return_index=True)[1]
    if len(distinct) <= n:
        return highest(doubt, keys, n)
    size, rng = max(_EMBEDDED_ROWS, 2 * n), np.random.default_rng(0)
    sample, weights = weighted_sample(distinct, row_weights(doubt), size, rng)
    sample, weights = np.sort(sample), weights[np.argsort(sample)]
    with np.errstate(all="ignore"):
        parts = [fitted.embed(rows).astype(np.float32) for rows in rows_at(chunks, sample)]
        parts += [] if fitted.embedded_rows is None else [fitted.embedded_rows]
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
