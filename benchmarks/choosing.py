"""From no labels to nine a class in three batches of `suggest`, against as many random rows."""

from dataclasses import asdict

import numpy as np
import pandas as pd

import blindfit
from benchmarks.harness import SEEDS, error_of, fitted, geometric_mean
from benchmarks.manual import markdown

A_CLASS, BATCHES = 3, 3


def pool_with_labels(run, table, seed):
    """The split, and its labelled and unlabelled rows together, shuffled, with every label."""
    rows = run.split("handful", table, seed)
    pool = pd.concat([rows.X, rows.unlabeled]).sort_index()
    _, y = run.protocol._shuffled(run.source(table), seed)
    return rows, pool, y[pool.index]


def one_fit(rows, pool, y, known, seed, n_next):
    rest = np.setdiff1d(np.arange(len(pool)), known)
    given = rows._replace(X=pool.iloc[known], y=y.iloc[known], unlabeled=pool.iloc[rest])
    model = fitted(given, seed, n_jobs=1)
    scored = np.isfinite(model.oof_predictions_[:, 0])
    held_out = model.classes_[model.oof_predictions_[scored].argmax(axis=1)]
    return asdict(model.summary_.estimate) | {
        "error": error_of(model, rows),
        "uncorrected": np.mean(held_out == given.y[scored]) if scored.any() else np.nan,
        "classes": given.y.nunique() / y.nunique(),
        "next": rest[model.suggest(given.unlabeled, n_next)].tolist() if n_next else [],
    }


def both_arms(run, table, seed):
    rows, pool, y = pool_with_labels(run, table, seed)
    size = A_CLASS * y.nunique()

    def fit(arm, batch, known, n_next=0):
        name = f"choosing/{table}-{seed}-{arm}-{batch}"
        record = run.remembered(name, one_fit, rows, pool, y, known, seed, n_next)
        return record | {"table": table, "seed": seed, "arm": arm, "batch": batch}

    known = blindfit.suggest(pool, size, random_state=seed).tolist()
    for batch in range(1, BATCHES + 1):
        yield (record := fit("chosen", batch, known, size * (batch < BATCHES)))
        known = known + record["next"]
    for batch in (1, BATCHES):
        yield fit("random", batch, list(range(batch * size)))


def errors_table(fits):
    means = fits.pivot_table("error", "table", ["batch", "arm"])
    ratios = {batch: means[batch].chosen / means[batch].random for batch in (1, BATCHES)}
    cells = [[table] for table in ratios[BATCHES].sort_values().index]
    for line in cells:
        for batch, ratio in ratios.items():
            errors = means[batch].loc[line[0]]
            line += [f"{errors.random:.3f}", f"{errors.chosen:.3f}", f"{ratio[line[0]]:.2f}"]
    overall = [("", "", f"**{geometric_mean(ratio):.3f}**") for ratio in ratios.values()]
    cells.append(["**geometric mean**", *overall[0], *overall[1]])
    header = ["Table"]
    for batch in ratios:
        header += [f"Random, {A_CLASS * batch} a class", "Chosen", "Ratio"]
    return markdown(header, cells)


def estimates_table(fits):
    cells = []
    for (arm, batch), group in fits.groupby(["arm", "batch"]):
        rated = group.dropna(subset="value")
        accuracy = 1 - rated.error
        misses = [rated[column] - accuracy for column in ("uncorrected", "value")]
        cells.append(
            [
                f"{arm.capitalize()}, {A_CLASS * batch} a class",
                f"{group.classes.mean():.0%}",
                *(f"{miss.mean():+.3f} ({miss.abs().mean():.3f})" for miss in misses),
                f"{accuracy.between(rated.low, rated.high).sum()} of {len(rated)}",
            ]
        )
    header = ("Labels", "Classes found", "Held-out labels alone", "`estimate_`", "Interval holds")
    return markdown(header, cells)


def choosing(run, seeds=SEEDS, tables=()):
    """The tables, pools and test rows are those of `handful`, and the settings the defaults."""
    fits = pd.DataFrame(
        record
        for seed in seeds
        for table in tables or run.tables("handful")
        for record in both_arms(run, table, seed)
    )
    text = (
        f"Test errors, with seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}:\n\n"
        f"{errors_table(fits)}\n\nThe estimate minus the test accuracy, on average (and its mean "
        f"size):\n\n{estimates_table(fits)}"
    )
    run.publish("benchmarks.md", "labelling", text)
