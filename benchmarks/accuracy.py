"""Test error over the best peer's, on the four tracks.

    python benchmarks/accuracy.py DATA [--tracks NAME ...] [--seeds 0 1 2] [--tables NAME ...]

Each fit is remembered under runs/, so a stopped run goes on where it was. Delete that folder
after changing the library. `accuracy_page.py` turns the fits into docs/benchmarks.md's tables.
"""

import argparse
import warnings
from dataclasses import asdict
from functools import partial
from pathlib import Path

import ablation
import error_bars
import numpy as np
import pandas as pd
import tracks

SEEDS = {"few_labels": (0, 1, 2), "black_box": (0, 1, 2), "fashion_box": (0,), "all_labels": (0,)}


def measure(data, track, table, seed, n_jobs):
    rows = tracks.split(data, track, table, seed)
    with ablation.watching() as searches:
        model = tracks.fitted(rows, seed, n_jobs=n_jobs)
    summary = model.summary_
    with warnings.catch_warnings(record=True, action="always") as raised:
        predicted = model.predict(rows.X_test)
    record = {
        "track": track,
        "table": table,
        "seed": seed,
        "error": tracks.error(rows.y_test, predicted),
        "n_test": len(predicted),
        "estimate": asdict(summary.estimate),
        "notices": [*summary.notices, *(str(warning.message) for warning in raised)],
        "weights": {s.candidate: s.weight for s in summary.leaderboard if s.weight},
    }
    if track == "few_labels":
        record["ablation"] = ablation.errors(searches[0], model, rows)
        record["losses"] = tracks.row_losses(rows.y_test, predicted).tolist()
        record["error_bars"] = error_bars.measure(model, rows.X_test, rows.y_test)
        record["calibration_error"] = calibration_error(model, rows)
    return record


def calibration_error(model, rows):
    """The mean gap between confidence and accuracy, over ten equal groups of test rows."""
    if tracks.is_regression(rows.y):
        return None
    probabilities = model.predict_proba(rows.X_test)
    confidence = probabilities.max(axis=1)
    gaps = confidence - (model.classes_[probabilities.argmax(axis=1)] == rows.y_test.to_numpy())
    return float(np.mean([abs(g.mean()) for g in np.array_split(gaps[np.argsort(confidence)], 10)]))


def results(data, runs, track, seeds=None, tables=None, n_jobs=None):
    """One row for each fit, made now unless it is remembered."""
    return pd.DataFrame(
        tracks.remembered(
            runs / "accuracy" / f"{track}-{table}-{seed}.json",
            partial(measure, data, track, table, seed, n_jobs),
        )
        for seed in seeds or SEEDS[track]
        for table in tables or tracks.tables(data, track)
    )


def against_peers(fits, peers):
    """For each table: our mean error, the best peer and its mean error, and the ratio."""
    peers = peers[peers.track == fits.track[0]]
    shared = peers[peers.seed.isin(fits.seed)]
    means = (shared if len(shared) else peers).groupby(["table", "peer"]).error.mean()
    table = fits.groupby("table")[["error"]].mean()
    table["best peer"] = [means[name].idxmin() for name in table.index]
    table["its error"] = [means[name].min() for name in table.index]
    table["ratio"] = table.error / table["its error"]
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tracks", nargs="+", choices=tracks.TRACKS, default=tracks.TRACKS)
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--peers", type=Path, help="a file from peers.py, instead of peers.csv")
    parser.add_argument("--runs", type=Path, default=tracks.RUNS)
    options = parser.parse_args()
    peers = pd.read_csv(options.peers) if options.peers else tracks.peer_errors(options.data)
    for track in options.tracks:
        fits = results(
            options.data, options.runs, track, options.seeds, options.tables, options.n_jobs
        )
        table = against_peers(fits, peers)
        print(f"\n{track}\n{table.to_string(float_format='{:.4g}'.format)}")
        print(
            f"Geometric mean {tracks.geometric_mean(table.ratio):.3f}, worst "
            f"{table.ratio.max():.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
