"""Sparse filtering's arithmetic rate, L-BFGS included, against plain matrix products."""

import time

import numpy as np
from timing import product_rate

from blindfit import SparseFiltering
from blindfit.features.sparse_objective import product_precision

COLUMNS, FEATURES = 1875, 400


def share_of_product_rate(n_rows, iterations):
    X = np.random.default_rng(0).standard_normal((n_rows, COLUMNS), np.float32)
    model = SparseFiltering(FEATURES, max_iter=iterations, device="cpu", random_state=0)
    start = time.perf_counter()
    model.fit(X)
    seconds = time.perf_counter() - start
    # Two products an iteration. The line search's extra ones count as lost time.
    return 4 * X.size * FEATURES * model.n_iter_ / seconds / product_rate()


def measure(data):
    SparseFiltering(2, max_iter=2, device="cpu").fit(np.eye(3))  # Load PyTorch's optimisers.
    return [
        {
            "what": f"Sparse filtering, {n_rows:,} x {COLUMNS:,} to {FEATURES}, in "
            + str(product_precision(n_rows * COLUMNS, FEATURES, "cpu")).removeprefix("torch."),
            "ratio": share_of_product_rate(n_rows, iterations),
            "against": "the float32 matrix-product rate",
        }
        for n_rows, iterations in ((11_000, 30), (140_000, 15))
    ]
