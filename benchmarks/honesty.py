"""Whether estimates and error bars are true, and whether unlabelled rows ever hurt."""

import numpy as np
import pandas as pd

from benchmarks.harness import SEEDS, Split, error_of, fitted, is_regression, row_losses
from benchmarks.manual import markdown

TRACK, N_LABELS, COVERAGE, Z = "few_labels", 300, 0.9, 1.96
CUTS, HOURS_LABELLED, HOURS_TESTED = (6000, 9000, 12_000, 15_000), 1000, 2000


def confidence_gap(model, rows):
    """The mean gap between confidence and accuracy, over ten equal groups of test rows."""
    probabilities = model.predict_proba(rows.X_test)
    confidence = probabilities.max(axis=1)
    gaps = confidence - (model.classes_[probabilities.argmax(axis=1)] == rows.y_test.to_numpy())
    return float(np.mean([abs(g.mean()) for g in np.array_split(gaps[np.argsort(confidence)], 10)]))


def on_noise(_, seed):
    X = np.random.default_rng(seed).normal(size=(1120, 300))
    model = fitted(Split(X[:120], np.arange(120) % 2, X[120:]), seed)
    said = any("Nothing was learned" in sentence for sentence in model.summary_.findings())
    return {"estimate": model.estimate_.value, "said": said}


def estimates(run, seeds=SEEDS, tables=()):
    """`estimate_` against the test accuracy on `few_labels`, and five fits of pure noise."""

    def measure(table, seed):
        if is_regression(run.split(TRACK, table, seed).y):
            return {}
        rows, model = run.fit(TRACK, table, seed)
        stated = {end: getattr(model.estimate_, end) for end in ("value", "low", "high")}
        found = {"test": 1 - error_of(model, rows), "gap": confidence_gap(model, rows)}
        return stated | found | {"n_test": len(rows.y_test)}

    fits = run.each("estimates", measure, tables or run.tables(TRACK), seeds).dropna()
    noise = run.each("estimates", on_noise, ["pure noise"], range(5))
    value, test = fits.value, fits.test
    sampling = Z * np.sqrt(test * (1 - test) / fits.n_test)
    low = value - np.hypot(value - fits.low, sampling)
    high = value + np.hypot(fits.high - value, sampling)
    pull = Z**2 / N_LABELS
    wilson = 2 * Z * np.sqrt((value * (1 - value) + pull / 4) / N_LABELS) / (1 + pull)
    widths = (fits.high - fits.low) / wilson
    figures = {
        "Estimate minus test accuracy, mean": f"{(value - test).mean():+.4f}",
        "Fits whose interval, widened by the test set's own error, holds the test accuracy": (
            f"{test.between(low, high).mean():.0%} of {len(fits)}"
        ),
        "Width over Wilson's, mean and largest": f"{widths.mean():.2f}, {widths.max():.2f}",
        "Gap between confidence and accuracy, mean": f"{fits.gap.mean():.3f}",
        "Pure noise (120 labels, 300 columns, 1,000 unlabelled rows): mean estimate": (
            f"{noise.estimate.mean():.3f}"
        ),
        "Pure noise: summaries that say nothing was learned": f"{noise.said.sum()} of {len(noise)}",
    }
    run.publish("benchmarks.md", "estimates", markdown(("What", "Measured"), figures.items()))


def coverage(run, seeds=SEEDS, tables=()):
    """How often sets and intervals at 0.9 hold the truth on `few_labels`, and their sizes."""

    def measure(table, seed):
        rows, model = run.fit(TRACK, table, seed)
        y = rows.y_test.to_numpy()
        if is_regression(y):
            low, high = model.predict_interval(rows.X_test, COVERAGE).T
            held, size = (low <= y) & (y <= high), {"width": np.mean(high - low) / y.std()}
        else:
            sets = model.predict_set(rows.X_test, COVERAGE)
            held = (sets & (y[:, None] == model.classes_)).any(axis=1)
            size = {"set_size": sets.sum(axis=1).mean()}
        return {name: float(value) for name, value in (size | {"held": held.mean()}).items()}

    fits = run.each("coverage", measure, tables or run.tables(TRACK), seeds)
    means = fits.groupby("table").mean().reindex(columns=["held", "set_size", "width"])
    means = means.sort_values("held")
    means.loc["**mean**"] = means.mean()
    lines = [
        (name, f"{held:.3f}", *("" if np.isnan(size) else f"{size:.2f}" for size in sizes))
        for name, (held, *sizes) in means.iterrows()
    ]
    header = ("Table", "Coverage", "Set size", "Width over the target's SD")
    run.publish("benchmarks.md", "coverage", markdown(header, lines))


def unlabelled(run, seeds=SEEDS, tables=()):
    """The error on `few_labels` with unlabelled rows over that without them, seeds pooled."""

    def measure(table, seed):
        rows, model = run.fit(TRACK, table, seed)
        models = {"used": model, "unused": run.fit(TRACK, table, seed, unlabeled=False)[1]}
        return {"power": 0.5 if is_regression(rows.y) else 1} | {
            name: row_losses(rows.y_test, each.predict(rows.X_test)).tolist()
            for name, each in models.items()
        }

    fits, effects = run.each("unlabelled", measure, tables or run.tables(TRACK), seeds), []
    for table, group in fits.groupby("table"):
        used, unused = np.concatenate(list(group.used)), np.concatenate(list(group.unused))
        gaps = used - unused
        z = gaps.mean() / (gaps.std(ddof=1) / np.sqrt(len(gaps))) if gaps.any() else 0.0
        effects.append((z, table, (used.mean() / unused.mean()) ** group.power.iloc[0]))
    header = ("Table", "Error with, over error without", "Paired standard errors")
    lines = [(table, f"{ratio:.3f}", f"{z:+.1f}") for z, table, ratio in sorted(effects)]
    run.publish("benchmarks.md", "unlabelled", markdown(header, lines))


def time_order(run):
    """Fit on the past and test on the future: is the estimate by time nearer than a shuffled one?

    `bike_sharing` has a row for each hour of two years. At each cut, 1,000 earlier hours are
    labelled, and the next 2,000 are the test. Both models see the hour's number as a column.
    """
    table = pd.read_parquet(run.source("bike_sharing"))
    X, y = table.drop(columns="target").assign(when=np.arange(len(table))), table["target"]
    options = {"candidates": ["linear", "extra_trees", "lightgbm"], "keep_features": "when"}

    def measure(cut):
        past = np.random.default_rng(0).choice(cut, HOURS_LABELLED, replace=False)
        future, cells = slice(cut, cut + HOURS_TESTED), [f"{cut:,}"]
        rows = Split(X.iloc[past], y.iloc[past], None, X[future], y[future])
        for time_column in (None, "when"):
            model = fitted(rows, 0, time_column=time_column, n_jobs=run.n_jobs, **options)
            cells += [f"{model.estimate_.value:.1f}", f"{error_of(model, rows):.1f}"]
        return cells

    header = ("Cut", "Shuffled: estimate", "Its test error", "By time: estimate", "Its test error")
    print(markdown(header, [run.remembered(f"time_order/{cut}", measure, cut) for cut in CUTS]))
