"""Test error on the fixed splits: over the best peer's, and over that with other settings."""

import time
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.preprocessing import StandardScaler

from benchmarks import peers
from benchmarks.harness import (
    SEEDS,
    error_of,
    fitted,
    geometric_mean,
    is_regression,
    table_with_means,
)
from benchmarks.manual import DOCS, markdown

RIVALS = {"strangers": "blindfit without the pool", "one_label": "poisson"}
FORMATS = {"Error": ".4g", "Rival": "", "Its error": ".4g", "Ratio": ".3f"}
SHARES = ("Flagged", "By distance", "False alarms")
# These were named before any of them was run with ten minutes.
GIVEN_MORE_TIME = ("black_box", "bike_sharing", "letter", "madelon", "pol", "semeion")
MORE_SECONDS = 600
ORDINARY, POOL = ("ordinary_handful", "ordinary_sixty", "ordinary"), "Over that without the pool"
# Some ordinary tables are nearly solved, so this is added to error rates before they are divided.
SLACK = 0.005
CURVE_TABLES = ("kr_vs_kp", "waveform_40", "segmentation", "mfeat_karhunen")


def measure(run, track, table, seed):
    rows, model = run.fit(track, table, seed)
    X = rows.X_test
    predicted = model.predict_proba(X)[:, 1] if track == "rare" else model.predict(X)
    record = {"error": run.protocol.error(rows.y_test, predicted), "n_test": len(X)}
    if track == "one_label":
        record["rival"] = peers.poisson_error(rows)
    if track in ORDINARY:
        record["alone"] = error_of(run.fit(track, table, seed, unlabeled=False)[1], rows)
        record["slack"] = 0 if is_regression(rows.y) else SLACK
    if track == "strangers":
        record["rival"] = error_of(run.fit(track, table, seed, unlabeled=False)[1], rows)
        record |= flagged(model, rows, run.split("handful", table, seed))
    return record | {"estimate": asdict(model.summary_.estimate)}


def flagged(model, rows, every_class):
    """The share of unknown classes' test rows that is flagged, and by distance at equal alarms."""
    X, is_unknown = every_class.X_test, ~every_class.y_test.isin(rows.y).to_numpy()
    ours = model.unfamiliar(X)
    scaler = StandardScaler().fit(pd.concat([rows.X, rows.unlabeled]))
    distance = pairwise_distances_argmin_min(scaler.transform(X), scaler.transform(rows.X))[1]
    limit = np.quantile(distance[~is_unknown], 1 - ours[~is_unknown].mean())
    shares = ours[is_unknown], distance[is_unknown] > limit, ours[~is_unknown]
    return dict(zip(SHARES, map(np.mean, shares), strict=True))


def default_fits(run, track, seeds, tables=()):
    return run.each(track, partial(measure, run, track), tables or run.tables(track), seeds)


def against_rivals(run, track, fits):
    """For each table: our mean error, the rival and its mean error, and the ratio."""
    found = fits.groupby("table").mean(numeric_only=True).rename(columns={"error": "Error"})
    if track in RIVALS:
        found["Rival"], found["Its error"] = RIVALS[track], found.rival
    else:
        found = found.join(peers.best(run.peer_errors(track), fits.seed))
    slack = found.get("slack", 0)
    if "alone" in found:
        found[POOL] = (found["Error"] + slack) / (found.alone + slack)
    found["Ratio"] = (found["Error"] + slack) / (found["Its error"] + slack)
    return found.sort_values("Ratio")


def against_one_peer(run, track, fits, found):
    """A sentence on the peer that is best over all of the tables, of those that ran on all."""
    errors, slack = run.peer_errors(track), found.get("slack", 0)
    errors = errors[errors.seed.isin(fits.seed)].pivot_table("error", "table", "peer")
    errors = errors.reindex(found.index).dropna(axis=1).add(slack, axis=0)
    ratios = errors.rdiv(found["Error"] + slack, axis=0).apply(geometric_mean)
    return f"Over the best single peer, {ratios.idxmax()}: {ratios.max():.3f}."


def each_seed_alone(run, track, fits):
    ratios = ", ".join(
        f"{geometric_mean(against_rivals(run, track, group).Ratio):.3f} (seed {seed})"
        for seed, group in fits.groupby("seed")
    )
    return f"Each seed alone: {ratios}."


def compared(track, run, seeds, tables):
    fits = default_fits(run, track, seeds, tables)
    found = against_rivals(run, track, fits)
    formats = FORMATS | {name: ".0%" for name in SHARES if name in found}
    formats |= {POOL: ".2f"} if POOL in found else {}
    text = table_with_means(found, formats, ["Ratio", POOL])
    if len(found) > 1:
        text += f"\n\n{each_seed_alone(run, track, fits)}"
        if track not in RIVALS and fits.seed.isin(run.peer_errors(track).seed).all():
            text += f" {against_one_peer(run, track, fits, found)}"
    if track == "handful":
        estimates, accuracy = pd.DataFrame(fits.estimate.tolist()), 1 - fits.error
        holds = accuracy.between(estimates.low, estimates.high).mean()
        bias = (estimates.value - accuracy).mean()
        text += (
            f"\n\nThe estimate minus the test accuracy is {bias:+.3f} on average, and its "
            f"interval holds the latter in {holds:.0%} of {len(fits)} fits."
        )
    run.publish("benchmarks.md", track, text)
    if run.write and track == "few_labels":
        draw(found)


def draw(found):
    figure = Figure(figsize=(7, 5.5), layout="constrained")
    axes = figure.subplots()
    colours = ["#2166ac" if ratio < 1 else "#d97706" for ratio in found.Ratio]
    bars = axes.barh(found.index, found.Ratio - 1, left=1, color=colours)
    axes.bar_label(bars, found.Rival, padding=3, fontsize=8, color="#555555")
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xlabel="blindfit's error over that of the best peer, which is named")
    axes.set_xlim(found.Ratio.min() - 0.2, found.Ratio.max() + 0.15)
    axes.invert_yaxis()
    figure.savefig(DOCS / "images" / "few-labels.png", dpi=110)


def _track(name, default_seeds=SEEDS):
    def track(run, seeds=default_seeds, tables=()):
        """blindfit's test error with default settings, over its rival's. Below 1 is a win."""
        compared(name, run, seeds, tables)

    return track


few_labels, black_box, embeddings = map(_track, ("few_labels", "black_box", "embeddings"))
rare, handful, long_tail = map(_track, ("rare", "handful", "long_tail"))
one_label, strangers = map(_track, ("one_label", "strangers"))
fashion_box, all_labels = _track("fashion_box", (0,)), _track("all_labels", (0,))
ordinary_handful, ordinary_sixty, ordinary = (_track(name, (0, 1)) for name in ORDINARY)


def curve(run, seeds=(0,), tables=()):
    """The test error as labels are added, class by class in turn.

    Plans change after eight labels a class and after 500 labels, so both sides of each are shown.
    """
    each_class, in_all = (1, 2, 4, 8, 9, 20), (500, 501, 1000)

    def measure(table, seed):
        rows, everything = run.split("few_labels", table, seed), pd.read_parquet(run.source(table))
        spare = everything.iloc[np.random.default_rng(seed).permutation(len(everything))]
        spare = spare.reset_index(drop=True).drop(rows.X_test.index)
        spare = spare.iloc[np.argsort(spare.groupby("target").cumcount(), kind="stable")]
        X, y, errors = spare.drop(columns="target"), spare.target, {}
        for count in (*each_class, *in_all):
            n = count * y.nunique() if count in each_class else count
            some = rows._replace(X=X[:n], y=y[:n], unlabeled=X[n:])
            errors[str(count)] = error_of(fitted(some, seed, n_jobs=run.n_jobs), rows)
        return errors

    found = run.each("curve", measure, tables or CURVE_TABLES, seeds).drop(columns="seed")
    header = ["Table", *(f"{n} a class" for n in each_class), *(f"{n:,} labels" for n in in_all)]
    means = found.groupby("table").mean().map("{:.3f}".format)
    run.publish("benchmarks.md", "curve", markdown(header, means.itertuples()))


def stored_rows(run, tracks=("few_labels", "handful"), seeds=(0,), tables=()):
    """The test error with `store_rows=False`, over that with `store_rows=True`."""

    def both(track, table, seed):
        fits = (run.fit(track, table, seed, store_rows=stores) for stores in (False, True))
        without, with_them = (error_of(model, rows) for rows, model in fits)
        return {"Without": without, "With": with_them}

    for track in tracks:
        if names := [table for table in run.tables(track) if not tables or table in tables]:
            fits = run.each(f"stored_rows/{track}", partial(both, track), names, seeds)
            found = fits.groupby("table").mean().assign(Ratio=lambda f: f.Without / f.With)
            formats = {"Without": ".4g", "With": ".4g", "Ratio": ".3f"}
            table = table_with_means(found.sort_values("Ratio"), formats, ["Ratio"])
            run.publish("benchmarks.md", f"stored_rows/{track}", f"On `{track}`:\n\n{table}")


def more_time(run, tables=()):
    """The test error of the preset `best` with ten minutes, over the default's. Seed 0."""

    def both(table, seed):
        rows, default = run.fit(table if table == "black_box" else "few_labels", table, seed)
        start = time.perf_counter()
        best = fitted(rows, seed, preset="best", time_limit=MORE_SECONDS, n_jobs=run.n_jobs)
        used = (time.perf_counter() - start) / MORE_SECONDS
        before, after = error_of(default, rows), error_of(best, rows)
        return {"Default": before, "`best`": after, "Ratio": after / before, "Of the limit": used}

    found = run.each("more_time", both, tables or GIVEN_MORE_TIME, [0]).set_index("table")
    formats = {"Default": ".4g", "`best`": ".4g", "Ratio": ".3f", "Of the limit": ".0%"}
    run.publish("benchmarks.md", "more_time", table_with_means(found, formats, ["Ratio"]))
