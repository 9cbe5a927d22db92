"""A distilled copy against its original: error, agreement, size and one row's time."""

import time
import timeit

import numpy as np
import pandas as pd

import blindfit
from benchmarks.harness import error_of, geometric_mean


def measure(path, copy_path, rows, seed):
    model, started = blindfit.load(path), time.process_time()
    model.distill(rows.unlabeled, random_state=seed).save(copy_path)
    seconds, copy = time.process_time() - started, blindfit.load(copy_path)
    errors = [error_of(each, rows) for each in (model, copy)]
    return {
        "columns": rows.X.shape[1],
        "pool": len(rows.unlabeled),
        "original": errors[0],
        "copy": errors[1],
        "ratio": errors[1] / errors[0],
        "agreement": copy.summary_.agreement.value,
        "original MB": path.stat().st_size / 1e6,
        "copy MB": copy_path.stat().st_size / 1e6,
        "CPU seconds": seconds,
        "form": copy.summary_.leaderboard[0].description.removeprefix("Small net on "),
    }


def one_row_ms(path, X):
    """The median time for a row of an array: of floats, or of objects if there are categories."""
    model, array = blindfit.load(path), X[:25].to_numpy()
    model.predict(array[:1])
    times = [timeit.timeit(lambda row=row: model.predict(row), number=4) for row in array[:, None]]
    return 1e3 * np.median(times) / 4


def distillation(run, seed=0, tables=(), latency=False):
    """The copy learns from the split's unlabelled rows. --latency needs an idle machine."""
    results = {}
    for track in ("few_labels", "black_box"):
        for table in run.tables(track):
            if tables and table not in tables:
                continue
            rows = run.split(track, table, seed)
            path = run.model_file(f"{track}-{table}", rows, seed)
            copy_path = path.with_stem(f"{path.stem}-distilled")
            name = f"distillation/{table}-{seed}"
            results[table] = run.remembered(name, measure, path, copy_path, rows, seed)
            if latency:
                results[table]["original ms"] = one_row_ms(path, rows.X_test)
                results[table]["copy ms"] = one_row_ms(copy_path, rows.X_test)
    frame = pd.DataFrame.from_dict(results, orient="index")
    print(frame.to_string(float_format="{:.3g}".format))
    print(f"Geometric mean of copy / original error: {geometric_mean(frame.ratio):.3f}")
