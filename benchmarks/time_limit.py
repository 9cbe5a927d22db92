"""Does `time_limit` hold on odd and large tables, and is the model still worth having?"""

import time

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks.manual import markdown
from blindfit import BlindfitClassifier, BlindfitRegressor

TEST_ROWS = 1000


def clusters(n_labelled, n_columns, n_classes, n_unlabelled=0, gap=4.0):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(n_labelled + n_unlabelled + TEST_ROWS) % n_classes)
    centres = gap / n_columns**0.5 * rng.standard_normal((n_classes, n_columns), np.float32)
    return centres[y] + rng.standard_normal((len(y), n_columns), np.float32), y, n_labelled


def amounts(n_labelled, n_columns):
    X = clusters(n_labelled, n_columns, 3)[0]
    return X, X[:, :5].sum(axis=1) + np.sin(3 * X[:, 5].astype(float)), n_labelled


def word_counts(n_labelled=2000, n_words=30_000, n_classes=4, length=80):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_labelled + TEST_ROWS)
    words = (n_words ** rng.random((len(y), length))).astype(int)
    topical = rng.integers(n_words, size=(n_classes, 300))[
        y[:, None], rng.integers(300, size=words.shape)
    ]
    words = np.where(rng.random(words.shape) < 0.05, topical, words).ravel()
    cells = (np.repeat(np.arange(len(y)), length), words)
    return sparse.csr_array((np.ones(len(words)), cells), (len(y), n_words)), y, n_labelled


def mixed_text(n_labelled):
    """Every cell is text, as in a file: numbers, categories and dates."""
    X, y, _ = clusters(n_labelled, 12, 3)
    frame = pd.DataFrame(X.round(3)).add_prefix("x").astype(str)
    frame["shop"] = [f"shop {k}" for k in np.arange(len(y)) * 7 % 300]
    frame["day"] = (np.datetime64("2020-01-01") + np.arange(len(y)) % 1500).astype(str)
    return frame, y, n_labelled


SHAPES = {
    "2,000 x 8, 500 classes": lambda: clusters(2000, 8, 500, gap=20),
    "200,000 x 50": lambda: clusters(200_000, 50, 2, gap=2),
    "200,000 x 50, a number": lambda: amounts(200_000, 50),
    "100,000 x 14 of text": lambda: mixed_text(100_000),
    "sparse 2,000 x 30,000": word_counts,
    "3,000 x 200, pool of 200,000": lambda: clusters(3000, 200, 10, 200_000),
    "1,000 x 18,750, pool of 5,000": lambda: clusters(1000, 18_750, 9, 5000, gap=8),
    "10,000 x 1,875": lambda: clusters(10_000, 1875, 9),
    "3,000 x 60, 260 classes, pool of 20,000": lambda: clusters(3000, 60, 260, 20_000, gap=6),
    "50,000 x 60, 40 classes": lambda: clusters(50_000, 60, 40),
}


def measure(shape, limit, **options):
    X, y, n_labelled = SHAPES[shape]()
    kind = BlindfitRegressor if y.dtype.kind == "f" else BlindfitClassifier
    model = kind(time_limit=limit, random_state=0, **options)
    rows = {"X": X[:n_labelled], "y": y[:n_labelled], "X_unlabeled": X[n_labelled:-TEST_ROWS]}
    start = time.perf_counter()
    model.fit(**rows)
    seconds = time.perf_counter() - start
    score = f"{model.score(X[-TEST_ROWS:], y[-TEST_ROWS:]):.3f}"
    if sparse.issparse(X):
        peer = LogisticRegression(max_iter=1000).fit(rows["X"], rows["y"])
        score += f" (logistic regression {peer.score(X[-TEST_ROWS:], y[-TEST_ROWS:]):.3f})"
    return f"{seconds:.1f} s; {score}"


def time_limit(run, limits=(5, 15), tables=(), preset="balanced", metric=None):
    """The promise is 1.15 times the limit plus 2 seconds. The tables are made up.

    Each cell has the time of `fit`, and the accuracy or R² on new rows.
    """
    options = {"preset": preset, "metric": metric, "n_jobs": run.n_jobs}
    lines = [
        (shape, *(measure(shape, limit, **options) for limit in limits))
        for shape in tables or SHAPES
    ]
    header = (f"Limit {limit:g} s, promise {1.15 * limit + 2:.3g} s" for limit in limits)
    print(markdown(("Labelled rows x columns", *header), lines))
