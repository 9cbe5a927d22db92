"""Several targets in one model: its error beside the peers', and its time beside a fit for each.

    python benchmarks/several_targets.py DATA [--seeds 0 1 2] [--tables NAME ...] [--write]

Times are process seconds on one thread, with the first seed. Each result is remembered under
runs/, so a stopped run goes on where it was. With --write, the table goes into docs/benchmarks.md.
"""

import argparse
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import tracks
from pages import fill, markdown

from blindfit import BlindfitClassifier, BlindfitRegressor

TRACK = "several_targets"


def split(data, table, seed):
    return tracks.protocol(data).several_targets(data / TRACK / f"{table}.parquet", seed)


def timed_fit(rows, y, seed):
    kind = BlindfitRegressor if tracks.is_regression(y.to_numpy()) else BlindfitClassifier
    start = time.process_time()
    model = kind(random_state=seed, n_jobs=1).fit(rows.X, y, X_unlabeled=rows.unlabeled)
    return model, time.process_time() - start


@cache
def warm_up(data):
    """So that neither side pays for imports and compiling."""
    rows = split(data, "energy", 0)
    timed_fit(rows, rows.y.iloc[:, 0], 0)


def scores(model, X):
    """Numbers, or each flag's probability of being set."""
    if not hasattr(model, "predict_proba"):
        return model.predict(X)
    return np.asarray(model.predict_proba(X))[..., 1].T


@cache
def joint_fit(data, table, seed):
    """The scores for the test rows, and the seconds that the fit took."""
    warm_up(data)
    rows = split(data, table, seed)
    model, seconds = timed_fit(rows, rows.y, seed)
    return scores(model, rows.X_test), seconds


def together(data, table, seed):
    rows = split(data, table, seed)
    predicted, _ = joint_fit(data, table, seed)
    error = tracks.protocol(data).error(rows.y_test, predicted)
    return {"table": table, "seed": seed, "error": error}


def against_each_alone(data, table, seed, most):
    """Up to `most` evenly spaced targets are fitted alone, and stand for all."""
    rows, error = split(data, table, seed), tracks.protocol(data).error
    predicted, seconds = joint_fit(data, table, seed)
    count = rows.y.shape[1]
    some = np.linspace(0, count, min(most, count), endpoint=False).astype(int)
    fits = [timed_fit(rows, rows.y.iloc[:, k], seed) for k in some]
    truth, alone = rows.y_test.iloc[:, some], [scores(each, rows.X_test) for each, _ in fits]
    return {
        "targets": count,
        "seconds": seconds,
        "alone": count * float(np.mean([own for _, own in fits])),
        "error over alone": error(truth, predicted[:, some]) / error(truth, np.column_stack(alone)),
    }


def against_peers(data, fits):
    """For each table: our mean error, the best peer and its mean error, and the ratio."""
    found = fits.groupby("table")[["error"]].mean()
    peers = tracks.peer_errors(data).query("track == @TRACK and seed in @fits.seed")
    means = peers.groupby(["table", "peer"]).error.mean()
    found["peer"] = [means[table].idxmin() for table in found.index]
    found["rival"] = [means[table].min() for table in found.index]
    return found.assign(ratio=found.error / found.rival).sort_values("ratio")


def account(data, fits, times):
    found = against_peers(data, fits).join(times).assign(time=lambda f: f.seconds / f.alone)
    ratios = ["ratio", "error over alone", "time"]
    cells = [
        (table, row.targets, f"{row.error:.3f}", row.peer, *(f"{row[r]:.2f}" for r in ratios))
        for table, row in found.iterrows()
    ]
    means = (f"**{tracks.geometric_mean(found[r]):.3f}**" for r in ratios)
    cells.append(("**geometric mean**", "", "", "", *means))
    header = ("Table", "Targets", "Error", "Best peer", "Error over the peer's")
    header += ("Error over single fits'", "Time over single fits'")
    by_seed = ", ".join(
        f"{tracks.geometric_mean(against_peers(data, group).ratio):.3f} (seed {seed})"
        for seed, group in fits.groupby("seed")
    )
    return f"{markdown(header, cells)}\n\nOver each seed's own best peer: {by_seed}."


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=(0, 1, 2))
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--alone", type=int, default=3, help="How many targets to fit alone.")
    parser.add_argument("--runs", type=Path, default=tracks.RUNS)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    data, runs, first = options.data, options.runs / TRACK, options.seeds[0]
    tables = options.tables or tracks.tables(data, TRACK)
    fits = pd.DataFrame(
        tracks.remembered(runs / f"{table}-{seed}.json", partial(together, data, table, seed))
        for seed in options.seeds
        for table in tables
    )
    times = [
        tracks.remembered(
            runs / f"time-{table}-{first}-{options.alone}.json",
            partial(against_each_alone, data, table, first, options.alone),
        )
        for table in tables
    ]
    print(text := account(data, fits, pd.DataFrame(times, tables)))
    if options.write:
        fill("benchmarks.md", {TRACK: text})


if __name__ == "__main__":
    main()
