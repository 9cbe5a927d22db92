"""What `preset="best"` with ten minutes gains over the default.

    python benchmarks/more_time.py DATA [--n-jobs N] [--tables NAME ...] [--write]

Each fit is remembered under runs/, so a stopped run goes on where it was. With --write, the table
goes into docs/benchmarks.md.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import accuracy
import tracks
from pages import fill, markdown

# These were named before any of them was run with ten minutes.
TABLES = ("black_box", "bike_sharing", "letter", "madelon", "pol", "semeion")
SEED, SECONDS = 0, 600


def measure(data, track, table, n_jobs):
    rows = tracks.split(data, track, table, SEED)
    start = time.perf_counter()
    model = tracks.fitted(rows, SEED, preset="best", time_limit=SECONDS, n_jobs=n_jobs)
    seconds = time.perf_counter() - start
    return {"error": tracks.error(rows.y_test, model.predict(rows.X_test)), "seconds": seconds}


def compared(data, runs, table, n_jobs):
    """The default's error, that of `best`, and the seconds that `best` used."""
    track = table if table in tracks.TRACKS else "few_labels"
    path = runs / "more_time" / f"{table}.json"
    best = tracks.remembered(path, partial(measure, data, track, table, n_jobs))
    (default,) = accuracy.results(data, runs, track, [SEED], [table], n_jobs).error
    return default, best["error"], best["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--runs", type=Path, default=tracks.RUNS)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    found = {t: compared(options.data, options.runs, t, options.n_jobs) for t in options.tables}
    cells = [
        (table, f"{default:.4g}", f"{best:.4g}", f"{best / default:.3f}", f"{used / SECONDS:.0%}")
        for table, (default, best, used) in found.items()
    ]
    mean = tracks.geometric_mean([best / default for default, best, _ in found.values()])
    cells.append(("**geometric mean**", "", "", f"**{mean:.3f}**", ""))
    print(text := markdown(("Table", "Default", "`best`", "Ratio", "Of the limit"), cells))
    if options.write:
        fill("benchmarks.md", {"more_time": text})


if __name__ == "__main__":
    main()
