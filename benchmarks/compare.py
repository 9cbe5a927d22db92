"""blindfit against the peers with few labels, from a clone alone."""

import time
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from benchmarks import peers
from benchmarks.harness import SEEDS, Split, error_of, fitted, geometric_mean
from benchmarks.manual import markdown

BUNDLED = ("breast_cancer", "diabetes", "digits", "wine")
MOST_LABELS, MOST_TEST_ROWS, MOST_UNLABELLED = 300, 2000, 20_000
OPTIONAL_PEERS = {"catboost": "catboost", "realmlp": "pytabkit"}


def split(table, seed):
    """A quarter of the rows keep their labels. The others are halved: test rows, and unlabelled."""
    n_labels = min(MOST_LABELS, len(table) // 4)
    labelled, others = train_test_split(table, train_size=n_labels, random_state=seed)
    n_test = min(MOST_TEST_ROWS, len(others) // 2)
    test, unlabelled = others[:n_test], others[n_test:][:MOST_UNLABELLED]
    X, X_test, unlabeled = (part.drop(columns="target") for part in (labelled, test, unlabelled))
    return Split(X, labelled.target, unlabeled, X_test, test.target)


def measure(method, rows, seed, **options):
    """The test error, and the seconds of the fit. None for a peer that cannot do the task."""
    if method != "blindfit":
        return peers.result(method, rows, seed)
    start = time.perf_counter()
    model = fitted(rows, seed, **options)
    return {"seconds": time.perf_counter() - start, "error": error_of(model, rows)}


def means(run, table, methods, seeds):
    """Each method's mean error and seconds on one table."""
    content, records = pd.util.hash_pandas_object(table).sum(), []
    for seed in seeds:
        rows = split(table, seed)
        for method in methods:
            name = f"compare/{content}-{seed}-{method}"
            if result := run.remembered(name, measure, method, rows, seed, n_jobs=run.n_jobs):
                records.append({"method": method, **result})
    return pd.DataFrame(records).groupby("method").mean()


def compare(run, files=(), seeds=SEEDS):
    """Without --files, it takes four tables that come with scikit-learn.

    A Parquet file's column `target` holds floats for regression, and anything else for classes.
    """
    absent = [name for name, module in OPTIONAL_PEERS.items() if not find_spec(module)]
    rivals = [name for name in peers.NAMES if name not in absent]
    print(f"Peers: {', '.join(rivals)}.")
    if absent:
        print(f"Left out, for want of the `peers` extra: {', '.join(absent)}.")
    tables = {Path(path).stem: pd.read_parquet(path) for path in files} or {
        name: getattr(datasets, f"load_{name}")(as_frame=True).frame for name in BUNDLED
    }
    header = ["Table", "Labels", "Error", "Best peer", "Its error", "Ratio", "Time over all peers'"]
    print(f"\n{markdown(header, [])}", flush=True)
    ratios = []
    for name, table in tables.items():
        found = means(run, table, ["blindfit", *rivals], seeds)
        ours, theirs = found.loc["blindfit"], found.drop("blindfit")
        best = theirs.error.min()
        ratios += [ours.error / best] if best else []
        cells = [name, len(split(table, 0).y), f"{ours.error:.4g}", theirs.error.idxmin()]
        cells += [f"{best:.4g}", f"{ratios[-1]:.2f}" if best else "none"]
        print("|", *(f"{c} |" for c in cells), f"{ours.seconds / theirs.seconds.sum():.1f} |")
    if ratios:
        print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.2f}.")
