"""blindfit against the peers with few labels, from a clone alone.

    python benchmarks/rerun.py [TABLE.parquet ...] [--seeds 0 1 2] [--runs FOLDER]

With no table it takes four that come with scikit-learn. `sources.py` fetches larger ones. A
table's column `target` holds floats for regression, and anything else for classes.
"""

import argparse
import time
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pages
import pandas as pd
import peers
import tracks
from sklearn import datasets
from sklearn.model_selection import train_test_split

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
    return SimpleNamespace(
        X=X, y=labelled.target, unlabeled=unlabeled, X_test=X_test, y_test=test.target
    )


def measure(method, rows, seed):
    if method != "blindfit":
        return peers.result(method, rows, seed)
    start = time.perf_counter()
    model = tracks.fitted(rows, seed)
    seconds = time.perf_counter() - start
    with warnings.catch_warnings(action="ignore"):
        return {"error": tracks.error(rows.y_test, model.predict(rows.X_test)), "seconds": seconds}


def means(name, table, methods, seeds, runs):
    """Each method's mean error and seconds on one table."""
    records = []
    for seed in seeds:
        rows = split(table, seed)
        for method in methods:
            work = partial(measure, method, rows, seed)
            path = runs and runs / "rerun" / f"{name}-{seed}-{method}.json"
            if result := tracks.remembered(path, work) if path else work():
                records.append({"method": method, **result})
    return pd.DataFrame(records).groupby("method").mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--runs", type=Path, help="keep each result here, to resume a long run")
    options = parser.parse_args()
    absent = [name for name, module in OPTIONAL_PEERS.items() if not find_spec(module)]
    rivals = [name for name in peers.NAMES if name not in absent]
    print(f"Peers: {', '.join(rivals)}.")
    if absent:
        print(f"Left out, for want of the `peers` extra: {', '.join(absent)}.")
    tables = {path.stem: pd.read_parquet(path) for path in options.tables} or {
        name: getattr(datasets, f"load_{name}")(as_frame=True).frame for name in BUNDLED
    }
    header = ["Table", "Labels", "Error", "Best peer", "Its error", "Ratio", "Time over all peers'"]
    print(f"\n{pages.markdown(header, [])}", flush=True)
    ratios = []
    for name, table in tables.items():
        found = means(name, table, ["blindfit", *rivals], options.seeds, options.runs)
        ours, theirs = found.loc["blindfit"], found.drop("blindfit")
        best = theirs.error.min()
        ratios += [ours.error / best] if best else []
        cells = [name, len(split(table, 0).y), f"{ours.error:.4g}", theirs.error.idxmin()]
        cells += [f"{best:.4g}", f"{ratios[-1]:.2f}" if best else "none"]
        print("|", *(f"{c} |" for c in cells), f"{ours.seconds / theirs.seconds.sum():.1f} |")
    if ratios:
        print(f"\nGeometric mean of the ratios: {tracks.geometric_mean(ratios):.2f}.")


if __name__ == "__main__":
    main()
