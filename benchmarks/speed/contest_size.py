"""A default fit at the size of the Black Box contest: 141,000 rows of 1,875 float32 columns."""

import tempfile
import time
from pathlib import Path

import numpy as np
from release import ROOT, process_with, source_of, warm_up
from timing import in_new_process, with_peak

N_UNLABELLED = 140_000
RELEASE = "3a16947"


def write_table(data, folder):
    """`fashion_box`, with noisy repeats of its unlabelled rows. Returns its megabytes."""
    import tracks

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
    from blindfit import BlindfitClassifier  # Only now, since the process chooses whose.

    X, y, extra = (np.load(folder / f"{name}.npy") for name in ("X", "y", "unlabeled"))
    start = time.perf_counter()
    model = BlindfitClassifier(random_state=0).fit(X, y, X_unlabeled=extra)
    seconds = time.perf_counter() - start
    X_test, y_test = (np.load(folder / f"{name}.npy") for name in ("X_test", "y_test"))
    return seconds, 1 - model.score(X_test, y_test)


def fit_with(source, folder):
    with process_with(source) as process:
        process.submit(warm_up).result()  # The kernels are then in the cache.
    with process_with(source) as process:
        return process.submit(with_peak, fit, folder).result()


def measure(data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        size, _ = in_new_process(write_table, data, folder)
        (seconds, error), megabytes = fit_with(ROOT / "src", folder)
        (old_seconds, old_error), old_megabytes = fit_with(source_of(RELEASE, folder), folder)
    table = f"the table's {size:,.0f} MB"
    return [
        {"what": what, "ratio": ratio, "against": against}
        for what, ratio, against in (
            (
                f"A default fit ({seconds:.0f} s): speed",
                old_seconds / seconds,
                f"the first release ({old_seconds:.0f} s)",
            ),
            (f"Its error ({error:.2%})", error / old_error, "the first release"),
            ("Its peak memory", megabytes / size, table),
            ("The first release's peak memory", old_megabytes / size, table),
        )
    ]
