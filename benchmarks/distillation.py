"""A distilled copy against its original: error, agreement, size and one row's time.

The copy learns from the split's unlabelled rows. On `black_box` these are the test rows, as in
the contest. Originals, copies and results stay under runs/, so a stopped run goes on.
"""

import argparse
import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tracks

import blindfit

FOLDER = tracks.RUNS / "distillation"


def original(name, rows, seed):
    path = FOLDER / "originals" / f"{name}.blindfit"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        tracks.fitted(rows, seed).save(path)
    return path


def measure(data, track, table, seed):
    name, rows = f"{track}-{table}-{seed}", tracks.split(data, track, table, seed)
    path, copy_path = original(name, rows, seed), FOLDER / f"{name}.blindfit"
    model, started = blindfit.load(path), time.process_time()
    model.distill(rows.unlabeled, random_state=seed).save(copy_path)
    seconds, copy = time.process_time() - started, blindfit.load(copy_path)
    errors = [tracks.error(rows.y_test, each.predict(rows.X_test)) for each in (model, copy)]
    return {
        "table": table,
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", help="only these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--latency", action="store_true", help="time one row; needs an idle machine"
    )
    arguments = parser.parse_args()
    data, seed, results = arguments.data, arguments.seed, []
    warnings.simplefilter("ignore", blindfit.BlindfitWarning)
    for track in ("few_labels", "black_box"):
        for table in tracks.tables(data, track):
            if arguments.tables and table not in arguments.tables:
                continue
            name = f"{track}-{table}-{seed}"
            job = partial(measure, data, track, table, seed)
            result = tracks.remembered(FOLDER / f"{name}.json", job)
            if arguments.latency:
                X = tracks.split(data, track, table, seed).X_test
                for who, folder in (("original", FOLDER / "originals"), ("copy", FOLDER)):
                    result[f"{who} ms"] = one_row_ms(folder / f"{name}.blindfit", X)
            results.append(result)
    frame = pd.DataFrame(results)
    print(frame.to_string(index=False, float_format="{:.3g}".format))
    print(f"Geometric mean of copy / original error: {tracks.geometric_mean(frame.ratio):.3f}")


if __name__ == "__main__":
    main()
