"""Several targets in one model: its error beside the peers', and its time beside a fit for each."""

import time
from functools import cache

import numpy as np

from benchmarks.accuracy import against_rivals, each_seed_alone
from benchmarks.harness import SEEDS, fitted, table_with_means

TRACK = "several_targets"
ERROR, TIME = "Error over single fits'", "Time over single fits'"


def timed_scores(rows, seed):
    """Numbers or each flag's probability for the test rows, and the seconds of the fit."""
    start = time.process_time()
    model = fitted(rows, seed, n_jobs=1)
    seconds = time.process_time() - start
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(rows.X_test))[..., 1].T, seconds
    return model.predict(rows.X_test), seconds


def one_target(rows, k):
    return rows._replace(y=rows.y.iloc[:, k])


def several_targets(run, seeds=SEEDS, tables=(), alone=3):
    """Times are process seconds on one thread, with the first seed.

    Up to --alone evenly spaced targets are fitted alone, and stand for all.
    """
    error, tables = run.protocol.error, tables or run.tables(TRACK)
    # So that neither side pays for imports and compiling.
    warm_up = cache(lambda: timed_scores(one_target(run.split(TRACK, "energy", 0), 0), 0))

    @cache
    def joint_fit(table, seed):
        warm_up()
        rows = run.split(TRACK, table, seed)
        return rows, *timed_scores(rows, seed)

    def together(table, seed):
        rows, predicted, _ = joint_fit(table, seed)
        return {"error": error(rows.y_test, predicted)}

    def against_each_alone(table, seed):
        rows, predicted, seconds = joint_fit(table, seed)
        count = rows.y.shape[1]
        some = np.linspace(0, count, min(alone, count), endpoint=False).astype(int)
        scores, times = zip(*(timed_scores(one_target(rows, k), seed) for k in some), strict=True)
        truth = rows.y_test.iloc[:, some]
        return {
            "Targets": count,
            ERROR: error(truth, predicted[:, some]) / error(truth, np.column_stack(scores)),
            TIME: seconds / (count * np.mean(times)),
        }

    fits = run.each(TRACK, together, tables, seeds)
    singly = run.each(f"{TRACK}/{alone}-alone", against_each_alone, tables, seeds[:1])
    found = against_rivals(run, TRACK, fits).join(singly.drop(columns="seed").set_index("table"))
    ratios = ["Ratio", ERROR, TIME]
    formats = {"Targets": "", "Error": ".3f", "Rival": ""} | dict.fromkeys(ratios, ".2f")
    text = f"{table_with_means(found, formats, ratios)}\n\n{each_seed_alone(run, TRACK, fits)}"
    run.publish("benchmarks.md", TRACK, text)
