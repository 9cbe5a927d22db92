"""How a default fit grows when one side of the table grows tenfold."""

import time
import warnings

import numpy as np
from release import warm_up
from timing import in_new_process

from blindfit import BlindfitClassifier, BlindfitWarning

BASE = {"labelled rows": 300, "unlabelled rows": 1000, "columns": 50, "classes": 3}


def fit_seconds(n_labelled, n_unlabelled, n_columns, n_classes):
    """Each class is three clusters of ten hidden factors; the columns are noisy mixtures."""
    rng = np.random.default_rng(0)
    clusters = rng.permutation(n_labelled + n_unlabelled) % (3 * n_classes)
    factors = rng.normal(size=(3 * n_classes, 10))[clusters] + rng.normal(size=(len(clusters), 10))
    X = np.float32(factors @ rng.normal(size=(10, n_columns)))
    X += rng.standard_normal(X.shape, np.float32)
    model, y = BlindfitClassifier(random_state=0), clusters[:n_labelled] % n_classes
    warm_up()
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=BlindfitWarning):
        model.fit(X[:n_labelled], y, X_unlabeled=X[n_labelled:])
    return time.perf_counter() - start


def measure(data):
    in_new_process(warm_up)
    seconds, megabytes = in_new_process(fit_seconds, *BASE.values())
    sides = ", ".join(f"{size:,} {side}" for side, size in BASE.items())
    against, rows = f"{sides} ({seconds:.1f} s, {megabytes:,.0f} MB)", []
    for side, size in BASE.items():
        longer, larger = in_new_process(fit_seconds, *(BASE | {side: 10 * size}).values())
        for what, ratio in (("time", longer / seconds), ("memory", larger / megabytes)):
            rows.append(
                {"what": f"Ten times the {side}: {what}", "ratio": ratio, "against": against}
            )
            against = "the same"
    return rows
