"""The speed of single algorithms, against a peer or the machine's own rate. It must be idle."""

import time
from dataclasses import replace
from functools import partial
from itertools import pairwise
from unittest import mock

import numpy as np
from sklearn.preprocessing import QuantileTransformer

from benchmarks.libfann import LIBRARY, Fann
from benchmarks.speed import publish_ratios
from benchmarks.timing import best_time
from blindfit import GaussRank, SigmoidNetClassifier, SparseFiltering
from blindfit.learners.contract import Run, TrainingData
from blindfit.learners.nets import Nets
from blindfit.problem.folds import Folds
from blindfit.runtime import backend

FOLDS, ROWS, CLASSES = 5, 1000, 10
COLUMNS, FEATURES = 1875, 400
SIGMOID_SHAPES = ((1875, 200, 200, 9), (400, 100, 9), (800, 9, 9))
SIGMOID_EPOCHS = 50  # As many as the recipe trains.


def product_rate(size=2048):
    """Floating-point operations a second in one large float32 matrix product."""
    matrix = np.random.default_rng(0).standard_normal((size, size), np.float32)
    return 2 * size**3 / best_time(lambda: matrix @ matrix, repeats=8)


def in_each_precision(measure):
    """`measure(precision)` on NumPy, and on PyTorch where that has native bfloat16."""
    with mock.patch.object(backend, "has_native_bfloat16", lambda device: False):
        yield measure("float32")
    if backend.has_native_bfloat16("cpu"):
        yield measure("bfloat16")


def fold_data(n_columns):
    rng = np.random.default_rng(0)
    held_out = np.arange(ROWS) % FOLDS == np.arange(FOLDS)[:, None]
    X, y = rng.normal(size=(ROWS, n_columns)).astype("f4"), rng.integers(CLASSES, size=ROWS)
    return TrainingData(X, y, CLASSES, np.ones(ROWS), Folds(~held_out, held_out))


def over_a_loop(hidden):
    data, nets = fold_data(8), Nets(hidden=hidden, batch_size=128, epochs=80)
    masks = zip(data.folds.train, data.folds.held_out, strict=True)
    alone = [replace(data, folds=Folds(train[None], held[None])) for train, held in masks]
    loop = best_time(lambda: [nets.train(fold, Run()) for fold in alone])
    return (
        f"Five fold nets of 8-{'-'.join(map(str, hidden))}, batched: speed",
        loop / best_time(lambda: nets.train(data, Run())),
        "a loop over the same nets",
    )


def over_the_product_rate(precision):
    data, nets = fold_data(400), Nets(hidden=(256, 256), batch_size=256, epochs=100)
    weights = [a * b for a, b in pairwise((400, *nets.hidden, CLASSES))]
    # Three products for each layer, but no gradient is needed for the inputs.
    work = 2 * (3 * sum(weights) - weights[0]) * FOLDS * nets.batch_size * nets.total_steps(800)
    return (
        f"Five fold nets of 400-256-256, {precision}: useful arithmetic",
        work / best_time(lambda: nets.train(data, Run())) / product_rate(),
        "the float32 matrix-product rate",
    )


def nets(run):
    """The fold nets: batched against a loop, and against the matrix-product rate."""
    lines = [over_a_loop((64, 64, 64)), over_a_loop((128, 128))]
    publish_ratios(run, "nets", [*lines, *in_each_precision(over_the_product_rate)])


def share_of_product_rate(n_rows, iterations, precision="float32"):
    X = np.random.default_rng(0).standard_normal((n_rows, COLUMNS), np.float32)
    model = SparseFiltering(FEATURES, max_iter=iterations, device="cpu", random_state=0)
    start = time.perf_counter()
    model.fit(X)
    seconds = time.perf_counter() - start
    # Two products an iteration. The line search's extra ones count as lost time.
    return (
        f"Sparse filtering, {n_rows:,} x {COLUMNS:,} to {FEATURES}, in {precision}",
        4 * X.size * FEATURES * model.n_iter_ / seconds / product_rate(),
        "the float32 matrix-product rate",
    )


def sparse_filtering(run):
    """Its arithmetic rate, L-BFGS included, against plain matrix products."""
    large = in_each_precision(partial(share_of_product_rate, 140_000, 15))
    publish_ratios(run, "sparse_filtering", [share_of_product_rate(11_000, 30), *large])


def over_libfann(sizes, n_rows):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n_rows, sizes[0])) / 2).astype(np.float32)
    y = rng.integers(sizes[-1], size=n_rows)
    with Fann(sizes, 0.3, X, y) as fann:
        theirs = best_time(fann.train_epoch)
    model = SigmoidNetClassifier(sizes[1:-1], max_epochs=SIGMOID_EPOCHS, random_state=0)
    return theirs / (best_time(lambda: model.fit(X, y), repeats=2) / SIGMOID_EPOCHS)


def sigmoid_net(run):
    """Rows a second in `SigmoidNetClassifier` against the real libfann, on one core."""
    if LIBRARY is None:
        raise SystemExit("This needs libfann (Debian: libfann-dev).")
    # With many more rows than columns, the dual form is not used.
    cases = [(sizes, ROWS) for sizes in SIGMOID_SHAPES] + [(SIGMOID_SHAPES[0], 4 * ROWS)]
    lines = [
        (
            f"Sigmoid net {'-'.join(map(str, sizes))}, {n_rows:,} rows: rows a second",
            over_libfann(sizes, n_rows),
            "libfann, one core",
        )
        for sizes, n_rows in cases
    ]
    publish_ratios(run, "sigmoid_net", lines)


def gauss_rank(run):
    """`GaussRank` against scikit-learn's `QuantileTransformer`."""
    X = np.random.default_rng(0).lognormal(size=(1_000_000, 20))
    ours, theirs = GaussRank(), QuantileTransformer(output_distribution="normal", random_state=0)

    def seconds(transformer, method):
        return best_time(lambda: getattr(transformer, method)(X), repeats=2)

    lines = [
        (
            f"GaussRank `{method}`, 1,000,000 x 20: speed",
            seconds(theirs, method) / seconds(ours, method),
            "QuantileTransformer",
        )
        for method in ("fit_transform", "transform")
    ]
    publish_ratios(run, "gauss_rank", lines)
