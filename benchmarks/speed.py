"""The time and memory of whole fits and of predictions. They need an idle machine."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import blindfit
from benchmarks.harness import Split, error_of, fitted, geometric_mean, is_regression
from benchmarks.manual import DOCS, markdown
from benchmarks.timing import best_time, in_new_process

PRESETS = ("fast", "balanced", "best")
PEERS = ("realmlp", "catboost", "lightgbm", "extra_trees", "svm", "linear", "sklearn_mlp")
BASE = {"labelled rows": 300, "unlabelled rows": 1000, "columns": 50, "classes": 3}
CONTEST_UNLABELLED, ROWS_TIMED = 140_000, 100
TABLE = """
import blindfit, numpy
X = numpy.random.default_rng(0).normal(size=(600, 30))
"""
JOBS = {
    "A `fast` fit of 300 labels and 300 unlabelled rows": """
model = blindfit.BlindfitClassifier(preset="fast", random_state=0)
model.fit(X[:300], X[:300, 0] * X[:300, 1] > X[:300, 2], X_unlabeled=X[300:]).save("model")
""",
    "Loading that model, and predicting 600 rows": "blindfit.load('model').predict(X)",
    "Loading it, and predicting one row": "blindfit.load('model').predict(X[:1])",
}


def publish_ratios(run, name, lines):
    """Each line has what was measured, a ratio, and what that is against."""
    cells = [(what, f"{ratio:.3g}", against) for what, ratio, against in lines]
    run.publish("performance.md", name, markdown(("What", "Ratio", "Against"), cells))


def warm_up():
    from sklearn.datasets import load_digits

    X, y = load_digits(n_class=3, return_X_y=True)
    fitted(Split(X[:100], y[:100], X[100:]), None, preset="fast").predict(X)


def timed_fit(rows):
    """A default model, and the seconds that it took."""
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=blindfit.BlindfitWarning):
        return fitted(rows, 0), time.perf_counter() - start


def presets(run, tables=()):
    """Error against fit time on every third `few_labels` table. It needs the `peers` extra."""
    from benchmarks.compare import measure

    def fit(table, name):
        method, options = (name, {}) if name in PEERS else ("blindfit", {"preset": name})
        return measure(method, run.split("few_labels", table, 0), 0, **options)

    warm_up()
    # They take turns on each table, so that a slow spell of the machine meets them all.
    fits = pd.DataFrame(
        {"name": name} | run.remembered(f"presets/{table}-{name}", fit, table, name)
        for table in tables or run.tables("few_labels")[::3]
        for name in (*PRESETS, *PEERS)
    ).groupby("name")
    seconds, errors = fits.seconds.median(), fits.error.agg(geometric_mean)
    errors, lines = errors / errors["realmlp"], []
    for name in PRESETS:
        what = f"`{name}`: median time ({seconds[name]:.1f} s)"
        lines.append((what, seconds[name] / seconds["realmlp"], "RealMLP"))
        lines.append((f"`{name}`: error", errors[name], "RealMLP"))
    publish_ratios(run, "presets", lines)
    if run.write:
        draw(seconds, errors)


def draw(seconds, errors):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(seconds[list(PRESETS)], errors[list(PRESETS)], "o-", label="blindfit's presets")
    for name, marker in zip(PEERS, "sD^v+x*", strict=True):
        axes.plot(seconds[name], errors[name], marker, color="dimgrey", label=name)
    for name in PRESETS:
        axes.annotate(name, (seconds[name], errors[name]), (5, 5), textcoords="offset points")
    axes.set(
        xscale="log", xlabel="Median fit time (s)", ylabel="Error over RealMLP's (geometric mean)"
    )
    axes.margins(0.15)
    axes.legend(loc="lower left")
    figure.savefig(DOCS / "images" / "error-against-time.png", dpi=110)


def fit_seconds(n_labelled, n_unlabelled, n_columns, n_classes):
    """Each class is three clusters of ten hidden factors; the columns are noisy mixtures."""
    rng = np.random.default_rng(0)
    clusters = rng.permutation(n_labelled + n_unlabelled) % (3 * n_classes)
    factors = rng.normal(size=(3 * n_classes, 10))[clusters] + rng.normal(size=(len(clusters), 10))
    X = np.float32(factors @ rng.normal(size=(10, n_columns)))
    X += rng.standard_normal(X.shape, np.float32)
    warm_up()
    return timed_fit(Split(X[:n_labelled], clusters[:n_labelled] % n_classes, X[n_labelled:]))[1]


def growth(run):
    """How a default fit grows when one side of the table grows tenfold."""
    in_new_process(warm_up)
    seconds, megabytes = in_new_process(fit_seconds, *BASE.values())
    sides = ", ".join(f"{size:,} {side}" for side, size in BASE.items())
    against, lines = f"{sides} ({seconds:.1f} s, {megabytes:,.0f} MB)", []
    for side, size in BASE.items():
        longer, larger = in_new_process(fit_seconds, *(BASE | {side: 10 * size}).values())
        for what, ratio in (("time", longer / seconds), ("memory", larger / megabytes)):
            lines.append((f"Ten times the {side}: {what}", ratio, against))
            against = "the same"
    publish_ratios(run, "growth", lines)


def write_contest_table(run, folder):
    """`fashion_box`, with noisy repeats of its unlabelled rows. Returns its megabytes."""
    rows = run.split("fashion_box", "fashion_box", 0)
    for name in ("X", "y", "X_test", "y_test"):
        np.save(folder / name, np.ascontiguousarray(getattr(rows, name)))
    rng, plain = np.random.default_rng(0), rows.unlabeled.to_numpy()
    repeated, noise = (
        np.resize(plain, (CONTEST_UNLABELLED, plain.shape[1])),
        0.01 * plain[:1000].std(),
    )
    for chunk in np.array_split(repeated, 100):
        chunk += noise * rng.standard_normal(chunk.shape, np.float32)
    np.save(folder / "unlabeled", repeated)
    return (repeated.nbytes + rows.X.to_numpy().nbytes) / 1e6


def fit_contest_table(folder):
    """The table is read into memory whole, so the peak includes it."""
    rows = Split(*(np.load(folder / f"{name}.npy") for name in Split._fields))
    model, seconds = timed_fit(rows)
    return seconds, error_of(model, rows)


def contest_size(run):
    """A default fit at the size of the Black Box contest: 141,000 rows of 1,875 columns."""
    with tempfile.TemporaryDirectory() as name:
        size, _ = in_new_process(write_contest_table, run, Path(name))
        in_new_process(warm_up)  # The compiled kernels are then in the cache.
        (seconds, error), megabytes = in_new_process(fit_contest_table, Path(name))
    what = f"A default fit ({seconds:.0f} s, with an error of {error:.2%}): peak memory"
    publish_ratios(run, "contest_size", [(what, megabytes / size, f"the table's {size:,.0f} MB")])


def python_seconds(*arguments, folder=None, cache=""):
    environment, start = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder, env=environment)
    return time.perf_counter() - start


def first_run(run):
    """A new process's first fit and predictions, with Numba's cache empty and then filled."""
    peer = best_time(lambda: python_seconds("-c", "import sklearn.linear_model"), repeats=2)
    lines, against = [], f"starting Python and importing scikit-learn ({peer:.1f} s)"
    with tempfile.TemporaryDirectory() as folder:
        for number, (job, program) in enumerate(JOBS.items()):
            for which in ("first run", "later runs"):
                ours = python_seconds(
                    "-c", TABLE + program, folder=folder, cache=f"{folder}/{number}"
                )
                what = f"{job}, {which} ({ours:.1f} s): time"
                lines.append((what, ours / peer, against))
                against = "the same"
    ours, peer = (
        best_time(lambda a=a: python_seconds(*a))
        for a in (["-m", "blindfit", "--help"], ["-c", "import numpy"])
    )
    what, against = f"`blindfit --help` ({ours:.2f} s): time", "starting Python and importing NumPy"
    publish_ratios(run, "first_run", [*lines, (what, ours / peer, against)])


def median_ms(model, X):
    rows = [X[i : i + 1] for i in range(ROWS_TIMED)]
    model.predict(rows[0])
    return 1000 * np.median([timeit.timeit(lambda r=r: model.predict(r), number=1) for r in rows])


def one_row_times(run, table):
    """For a row of an array and of a frame: our milliseconds, and LightGBM's."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    rows, model = run.fit("few_labels", table, 0)
    texts = rows.X.select_dtypes(exclude="number")
    frame = rows.X.astype(dict.fromkeys(texts, "category"))
    array = frame.assign(**{name: frame[name].cat.codes for name in texts}).to_numpy(float)
    peer = (LGBMRegressor if is_regression(rows.y) else LGBMClassifier)(verbosity=-1)
    return [
        (median_ms(model, ours), median_ms(peer.fit(theirs, rows.y), theirs))
        for ours, theirs in ((rows.X.to_numpy(), array), (rows.X, frame))
    ]


def latency(run, tables=()):
    """One row through a loaded default model, on every third `few_labels` table."""
    found = np.array([one_row_times(run, t) for t in tables or run.tables("few_labels")[::3]])
    lines = []
    for form, (ours, theirs) in zip(("an array", "a frame"), found.transpose(1, 2, 0), strict=True):
        what = (
            f"One row of {form} ({np.median(ours):.2f} ms at the median of {len(ours)} tables, "
            f"{ours.max():.2f} at the slowest): time"
        )
        lines.append((what, np.median(ours / theirs), "one LightGBM model"))
    publish_ratios(run, "latency", lines)
