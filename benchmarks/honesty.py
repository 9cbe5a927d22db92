"""Is the estimate true, do unlabelled rows ever hurt, and is noise called noise?

    python benchmarks/honesty.py DATA

It builds on accuracy.py's fits, and is resumable in the same way.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import accuracy
import numpy as np
import pandas as pd
import tracks

from blindfit import BlindfitClassifier
from blindfit.problem.scorer import wilson

N_LABELS = 300


def estimates(fits):
    """How `estimate_` compares with the test accuracy, over the classification fits."""
    rows = pd.DataFrame(list(fits.estimate)).assign(test=1 - fits.error, n_test=fits.n_test)
    rows = rows[rows.metric == "accuracy"]
    sampling = 1.96 * np.sqrt(rows.test * (1 - rows.test) / rows.n_test)
    low = rows.value - np.hypot(rows.value - rows.low, sampling)
    high = rows.value + np.hypot(rows.high - rows.value, sampling)
    widths = (rows.high - rows.low) / [np.ptp(wilson(value, N_LABELS)) for value in rows.value]
    return {
        "Estimate minus test accuracy, mean": f"{(rows.value - rows.test).mean():+.4f}",
        "Fits whose interval, widened by the test set's own error, holds the test accuracy": (
            f"{rows.test.between(low, high).mean():.0%} of {len(rows)}"
        ),
        "Width over Wilson's, mean and largest": f"{widths.mean():.2f}, {widths.max():.2f}",
        "Gap between confidence and accuracy, mean": f"{fits.calibration_error.mean():.3f}",
    }


def losses_without(data, table, seed):
    rows = tracks.split(data, "few_labels", table, seed)
    model = tracks.fitted(rows, seed, unlabeled=False, n_jobs=1)
    return tracks.row_losses(rows.y_test, model.predict(rows.X_test)).tolist()


def unlabelled_effect(data, runs, fits):
    """For each table, seeds pooled: the error with over the error without, and the paired z."""
    effects = {}
    for table, group in fits.groupby("table"):
        ours = np.concatenate(list(group.losses))
        without = np.concatenate(
            [
                tracks.remembered(
                    runs / "without" / f"{table}-{seed}.json",
                    partial(losses_without, data, table, seed),
                )
                for seed in group.seed
            ]
        )
        power = 1 if group.estimate.iloc[0]["metric"] == "accuracy" else 0.5
        gaps = ours - without
        z = gaps.mean() / (gaps.std(ddof=1) / np.sqrt(len(gaps))) if gaps.any() else 0.0
        effects[table] = {"with / without": (ours.mean() / without.mean()) ** power, "z": z}
    return pd.DataFrame(effects).T


def noise_fit(seed):
    rows = np.random.default_rng(seed).normal(size=(1120, 300))
    model = BlindfitClassifier(random_state=seed)
    model.fit(rows[:120], np.arange(120) % 2, X_unlabeled=rows[120:])
    said = any("Nothing was learned" in sentence for sentence in model.summary_.findings())
    return {"estimate": model.estimate_.value, "said": said}


def pure_noise(runs):
    fits = pd.DataFrame(
        tracks.remembered(runs / "noise" / f"{seed}.json", partial(noise_fit, seed))
        for seed in range(5)
    )
    return {
        "Pure noise (120 labels, 300 columns, 1,000 unlabelled rows): mean estimate": (
            f"{fits.estimate.mean():.3f}"
        ),
        "Pure noise: summaries that say nothing was learned": f"{fits.said.sum()} of {len(fits)}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=tracks.RUNS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    fits = accuracy.results(options.data, options.runs, "few_labels")
    for what, figure in (estimates(fits) | pure_noise(options.runs)).items():
        print(f"{what}: {figure}", flush=True)
    print(unlabelled_effect(options.data, options.runs, fits).round(2).to_string())


if __name__ == "__main__":
    main()
