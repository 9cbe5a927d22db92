"""A default fit at the size of the Black Box contest: 141,000 rows of 1,875 float32 columns."""

import tempfile
import time
from pathlib import Path

import numpy as np
import tracks
from timing import in_new_process, warm_up

from blindfit import BlindfitClassifier

N_UNLABELLED = 140_000


def write_table(data, folder):
    """`fashion_box`, with noisy repeats of its unlabelled rows. Returns its megabytes."""
    rows = tracks.split(data, "fashion_box", "fashion_box", 0)
    for name in ("X", "y", "X_test", "y_test"):
        np.save(folder / name, np.ascontiguousarray(getattr(rows, name)))
    rng, plain = np.random.default_rng(0), rows.unlabeled.to_numpy()
    repeated, noise = np.resize(plain, (N_UNLABELLED, plain.shape[1])), 0.01 * plain[:1000].std()
    for chunk in np.array_split(repeated, 100):
        chunk += noise * rng.standard_normal(chunk.shape, np.float32)
    np.save(folder / "unlabeled", repeated)
    return (repeated.nbytes + rows.X.to_numpy().nbytes) / 1e6


def fit(folder):
    """The table is read into memory whole, so the peak includes it."""
    X, y, extra = (np.load(folder / f"{name}.npy") for name in ("X", "y", "unlabeled"))
    start = time.perf_counter()
    model = BlindfitClassifier(random_state=0).fit(X, y, X_unlabeled=extra)
    seconds = time.perf_counter() - start
    X_test, y_test = (np.load(folder / f"{name}.npy") for name in ("X_test", "y_test"))
    return seconds, 1 - model.score(X_test, y_test)


def measure(data):
    in_new_process(warm_up)
    with tempfile.TemporaryDirectory() as name:
        size, _ = in_new_process(write_table, data, Path(name))
        (seconds, error), megabytes = in_new_process(fit, Path(name))
    return [
        {
            "what": f"A default fit ({seconds:.0f} s, error {error:.2%}): peak memory",
            "ratio": megabytes / size,
            "against": f"the table's {size:,.0f} MB",
        }
    ]
