"""The tracks on which labels are scarcest: a rare class, a handful of labels, and odd pools.

    python benchmarks/scarce_labels.py DATA [--tracks NAME ...] [--seeds 0 1 2] [--tables NAME ...]

Each fit is remembered under runs/, so a stopped run goes on where it was. With --write, the
tables go into docs/benchmarks.md.
"""

import argparse
import warnings
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tracks
from pages import fill, markdown
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.preprocessing import StandardScaler

TRACKS = ("rare", "handful", "long_tail", "embeddings", "strangers", "one_label")
WITH_STRANGERS = ("banking77", "cifar10", "isolet", "letter", "optdigits", "usps")
RIVALS = {"strangers": "blindfit without the pool", "one_label": "poisson"}


def tables(data, track):
    if track == "strangers":
        return WITH_STRANGERS
    return tracks.tables(data, "handful" if track == "one_label" else track)


def source(data, table):
    paths = (data / folder / f"{table}.parquet" for folder in ("tables", "embeddings"))
    return next(path for path in paths if path.exists())


def split(data, track, table, seed):
    path = source(data, table)
    if track != "one_label":
        return getattr(tracks.protocol(data), track)(path, seed)
    rows = tracks.protocol(data).handful(path, seed)
    first = ~rows.y.duplicated()
    return rows._replace(X=rows.X[first], y=rows.y[first])


def measure(data, track, table, seed, n_jobs):
    rows = split(data, track, table, seed)
    model = tracks.fitted(rows, seed, n_jobs=n_jobs)
    predicted = (
        model.predict_proba(rows.X_test)[:, 1] if track == "rare" else model.predict(rows.X_test)
    )
    record = {
        "table": table,
        "seed": seed,
        "error": tracks.protocol(data).error(rows.y_test, predicted),
        "estimate": asdict(model.estimate_),
    }
    if track == "one_label":
        record["rival"] = poisson_error(rows)
    if track == "strangers":
        alone = tracks.fitted(rows, seed, unlabeled=False, n_jobs=n_jobs)
        record["rival"] = tracks.error(rows.y_test, alone.predict(rows.X_test))
        record |= flagged(model, rows, split(data, "handful", table, seed))
    return record


def poisson_error(rows):
    """Poisson learning cannot predict new rows, so the test rows join its graph."""
    import graphlearning

    X = StandardScaler().fit_transform(pd.concat([rows.X, rows.X_test, rows.unlabeled[:10_000]]))
    classes, codes = np.unique(rows.y, return_inverse=True)
    search = graphlearning.weightmatrix.knnsearch(X, 11, method="brute")
    graph = graphlearning.weightmatrix.knn(None, 10, knn_data=search)
    learner = graphlearning.ssl.poisson(graph, solver="gradient_descent")
    predicted = learner.fit_predict(np.arange(len(codes)), codes)[len(codes) :][: len(rows.y_test)]
    return tracks.error(rows.y_test, classes[predicted])


def flagged(model, rows, every_class):
    """The share of unknown classes' test rows that is flagged, and by distance at equal alarms."""
    X, is_unknown = every_class.X_test, ~every_class.y_test.isin(rows.y).to_numpy()
    ours = model.unfamiliar(X)
    scaler = StandardScaler().fit(pd.concat([rows.X, rows.unlabeled]))
    distance = pairwise_distances_argmin_min(scaler.transform(X), scaler.transform(rows.X))[1]
    limit = np.quantile(distance[~is_unknown], 1 - ours[~is_unknown].mean())
    return {
        "false alarms": ours[~is_unknown].mean(),
        "flagged": ours[is_unknown].mean(),
        "by distance": np.mean(distance[is_unknown] > limit),
    }


def against_rivals(data, track, fits):
    """For each table: our mean error, the rival and its mean error, and the ratio."""
    found = fits.groupby("table").mean(numeric_only=True)
    if track in RIVALS:
        found["name"] = RIVALS[track]
    else:
        peers = tracks.peer_errors(data).query("track == @track and seed in @fits.seed")
        means = peers.groupby(["table", "peer"]).error.mean()
        found["name"] = [means[table].idxmin() for table in found.index]
        found["rival"] = [means[table].min() for table in found.index]
    return found.assign(ratio=found.error / found.rival).sort_values("ratio")


def account(data, track, fits):
    found = against_rivals(data, track, fits)
    shares = [name for name in ("flagged", "by distance", "false alarms") if name in found]
    cells = [
        [table, f"{row.error:.3f}", row["name"], f"{row.rival:.3f}", f"{row.ratio:.2f}"]
        for table, row in found.iterrows()
    ]
    for line, values in zip(cells, found[shares].to_numpy(), strict=True):
        line += [f"{value:.0%}" for value in values]
    mean = f"**{tracks.geometric_mean(found.ratio):.3f}**"
    cells.append(("**geometric mean**", "", "", "", mean, *[""] * len(shares)))
    header = ("Table", "Error", "Rival", "Its error", "Ratio", *map(str.capitalize, shares))
    by_seed = ", ".join(
        f"{tracks.geometric_mean(against_rivals(data, track, group).ratio):.3f} (seed {seed})"
        for seed, group in fits.groupby("seed")
    )
    text = f"{markdown(header, cells)}\n\nEach seed alone: {by_seed}."
    if track == "handful":
        estimates, accuracy = pd.DataFrame(fits.estimate.tolist()), 1 - fits.error
        holds = ((estimates.low <= accuracy) & (accuracy <= estimates.high)).mean()
        text += (
            f" The estimate minus the test accuracy is {(estimates.value - accuracy).mean():+.3f} "
            f"on average, and its interval holds the latter in {holds:.0%} of {len(fits)} fits."
        )
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tracks", nargs="+", choices=TRACKS, default=TRACKS)
    parser.add_argument("--seeds", type=int, nargs="+", default=(0, 1, 2))
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--runs", type=Path, default=tracks.RUNS)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for track in options.tracks:
        fits = pd.DataFrame(
            tracks.remembered(
                options.runs / "scarce_labels" / f"{track}-{table}-{seed}.json",
                partial(measure, options.data, track, table, seed, options.n_jobs),
            )
            for seed in options.seeds
            for table in options.tables or tables(options.data, track)
        )
        print(f"\n{track}\n{(text := account(options.data, track, fits))}", flush=True)
        if options.write:
            fill("benchmarks.md", {track: text})


if __name__ == "__main__":
    main()
