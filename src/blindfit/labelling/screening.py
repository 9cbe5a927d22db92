"""Which unread rows are likeliest to be of one class, by their words and their vectors."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import normalize

from blindfit.arrays import Array
from blindfit.learners.gaussian_process import Posterior

# In these scripts no space ends a word, so each character counts as one. So does an emoji.
_UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Emoji_Presentation}"
)
_WORD = rf"[{_UNSPACED}]|[\w--[{_UNSPACED}]]{{2,}}"
_STEM = 6  # letters, by which "randomised" and "randomly" are one word
_HASHES, _CHUNK_ROWS, _LANDMARKS = 2**22, 2048, 400
_VECTORS_BESIDE_WORDS = 0.1  # the weight of their similarity, where that of the words has 1
_SHARES, _LOG_PRIOR, _TUNING_LABELS = (0.005, 0.03, 0.15, 0.5, 0.95), -0.5 * np.arange(5), 250
_PENALTY, _POSITIVES_WEIGHT = 5.0, 20.0


class Ranker:
    """Ridge regression on the TF-IDF of words and word pairs, and on the encoded rows.

    Making one reads every text once. It keeps no labels, so any thread may call `rank`.

    Args:
        points: From `points_of`. They hold every column that the model would use.
        texts: The table's text columns, if it has any.
        seed: For the order of rows that nothing tells apart.
        vectors: For each column that an encoder read, its vectors, with NaN for an empty cell.
    """

    def __init__(
        self,
        points: Array,
        texts: pl.DataFrame | None = None,
        seed: int = 0,
        *,
        vectors: Sequence[Array] = (),
    ) -> None:
        self._order = np.random.default_rng(seed).permutation(len(points))
        self._words = _tf_idf(texts, len(points))
        self._vectors = _directions(vectors) if vectors else np.zeros((len(points), 0), np.float32)
        if self._words.nnz:
            self._vectors *= _VECTORS_BESIDE_WORDS**0.5
        self._points = _smooth_features(points, seed)

    def rank(self, rows: Sequence[int] | Array, is_positive: Sequence[bool] | Array) -> Array:
        """The positions of all rows but the labelled `rows`, the likeliest first.

        Until there is a positive the order is random, which keeps the stopping rule valid.
        """
        rows, is_positive = np.asarray(rows, int), np.asarray(is_positive, bool)
        unread = self._order[~np.isin(self._order, rows)]
        if not is_positive.any():
            return unread
        return unread[np.argsort(-self._scores(rows, is_positive)[unread], kind="stable")]

    def _scores(self, rows: Array, is_positive: Array) -> Array:
        """Conjugate gradients never form the kernel, so the cost is linear in the labels."""
        words, n, n_positive = self._words[rows], len(rows), int(is_positive.sum())
        # Only the terms that these rows hold get a weight.
        terms, columns = np.unique(words.indices, return_inverse=True)
        words = sparse.csr_array((words.data, columns, words.indptr), shape=(n, len(terms)))
        vectors, points = self._vectors[rows], self._points[rows]
        targets = np.where(is_positive, 1, -1).astype(np.float32)
        has_content = self._words.nnz or self._vectors.size
        share = _share_of_points(words, vectors, points, targets) if has_content else 1.0
        weights = np.where(is_positive, _POSITIVES_WEIGHT / n_positive, 1 / max(n - n_positive, 1))
        noise = (_PENALTY * weights.mean() / weights).astype(np.float32)

        def times_kernel(v: Array) -> Array:
            content = words @ (words.T @ v) + vectors @ (v @ vectors)
            mixed = (1 - share) * content + share * (points @ (v @ points))
            return np.asarray(mixed + v.sum() + noise * v)

        kernel = LinearOperator((n, n), times_kernel, dtype=np.float32)
        dual, _ = cg(kernel, targets, rtol=1e-4, maxiter=200, M=sparse.diags_array(1 / (1 + noise)))
        by_term = np.zeros(self._words.shape[1], np.float32)
        by_term[terms] = words.T @ dual
        content = self._words @ by_term + self._vectors @ (dual @ vectors)
        return np.asarray((1 - share) * content + share * (self._points @ (dual @ points)))


def _share_of_points(words: sparse.csr_array, vectors: Array, points: Array, y: Array) -> float:
    """How much the points count against the texts, by the marginal likelihood of the labels.

    A paper's year says little beside its abstract, and a payment's note little beside its amount.
    """
    some = np.random.default_rng(0).permutation(len(y))[:_TUNING_LABELS]
    words, vectors, points, y = words[some], vectors[some], points[some], y[some]
    by_content, by_points = (words @ words.T).toarray() + vectors @ vectors.T, points @ points.T
    evidence = []
    for share in _SHARES:
        fit = Posterior((1 - share) * by_content + share * by_points + 1, 1.0, y)
        evidence.append(-0.5 * (len(y) * np.log(y @ fit.coefficients) + fit.log_determinant))
    chances = softmax(np.array(evidence) + _LOG_PRIOR)
    return float(np.exp(chances @ np.log(_SHARES)))


def _tf_idf(texts: pl.DataFrame | None, n_rows: int) -> sparse.csr_array:
    """Terms are hashed, since a vocabulary of word pairs takes more memory than the texts."""
    if texts is None or not texts.width:
        return sparse.csr_array((n_rows, 1), dtype=np.float32)
    hasher = HashingVectorizer(
        analyzer=_terms, n_features=_HASHES, alternate_sign=False, norm=None, dtype=np.float32
    )
    counts = hasher.transform(_stems(texts))
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
    return sparse.csr_array(weighting.transform(counts, copy=False))


def _stems(texts: pl.DataFrame) -> Iterator[list[str]]:
    joined = pl.concat_str(pl.all().cast(pl.String), separator=" ", ignore_nulls=True)
    words = joined.str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
    stems = words.list.eval(pl.element().str.head(_STEM))
    for chunk in texts.iter_slices(_CHUNK_ROWS):
        yield from chunk.select(stems).to_series().to_list()


def _terms(stems: list[str]) -> list[str]:
    return stems + [f"{first} {second}" for first, second in pairwise(stems)]


def _smooth_features(points: Array, seed: int) -> Array:
    """Features whose products are near a Gaussian kernel, so that a class may have any shape."""
    spread = float(points.var(axis=0).sum()) or 1.0
    kernel = Nystroem(
        gamma=2 / spread, n_components=min(_LANDMARKS, len(points)), random_state=seed
    )
    return np.asarray(kernel.fit_transform(points), np.float32)


def _directions(vectors: Sequence[Array]) -> Array:
    """Unit rows, less what all share: an encoder's vectors point much the same way."""
    parts = []
    for column in vectors:
        is_filled, part = ~np.isnan(column[:, 0]), np.nan_to_num(column.astype(np.float32))
        part[is_filled] -= part.sum(axis=0) / max(is_filled.sum(), 1)
        parts.append(normalize(part, copy=False))
    return np.asarray(normalize(np.hstack(parts), copy=False))
