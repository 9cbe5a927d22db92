"""Time and error of the working tree against an earlier commit, for each preset and each stage.

    python benchmarks/release.py DATA [--commit 3a16947] [--presets NAME ...] [--tables NAME ...]

The two take turns on each table, each in its own warm process, so run it on an idle machine. Each
fit is remembered under runs/release; delete that folder after changing the library. With all
tables, the result goes into docs/performance.md.
"""

import argparse
import multiprocessing
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest import mock

import pandas as pd
from pages import fill, markdown

ROOT = Path(__file__).resolve().parent.parent
PRESETS = ("fast", "balanced", "best")
STAGES = {"race": "The race", "self_train": "Self-training", "rest": "All else"}


def source_of(commit, folder):
    subprocess.run(
        ["git", "archive", "-o", folder / "src.tar", commit, "src"], cwd=ROOT, check=True
    )
    with tarfile.open(folder / "src.tar") as archive:
        archive.extractall(folder, filter="data")
    return folder / "src"


def process_with(source):
    """A process that imports blindfit from `source`."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _use, (source,))


def _use(source):
    sys.path.insert(0, str(source))


def warm_up():
    from sklearn.datasets import load_digits

    from blindfit import BlindfitClassifier

    X, y = load_digits(n_class=3, return_X_y=True)
    BlindfitClassifier(preset="fast").fit(X[:100], y[:100], X_unlabeled=X[100:]).predict(X)


def fit(data, table, preset, students):
    """Without `students`, the error is that of the race alone."""
    import tracks

    from blindfit.search import run

    rows, seconds = tracks.split(data, "few_labels", table, 0), dict.fromkeys(STAGES, 0.0)

    def timed(stage, function, *arguments):
        start = time.perf_counter()
        if students or stage == "race":
            function(*arguments)
        seconds[stage] = time.perf_counter() - start

    stages = {stage: partial(timed, stage, getattr(run, stage)) for stage in ("race", "self_train")}
    with mock.patch.multiple(run, **stages):
        start = time.perf_counter()
        model = tracks.fitted(rows, 0, preset=preset)
        whole = time.perf_counter() - start
    seconds["rest"] = whole - sum(seconds.values())
    error = tracks.error(rows.y_test, model.predict(rows.X_test))
    return seconds | {"whole": whole, "error": error}


def measure(options, tables):
    """For each side, preset and choice of students: a frame with a row for each table."""
    import tracks

    presets = {"old": options.old_presets, "new": options.presets}
    kinds = [
        (side, preset, students)
        for students in (True, False)[: 1 + options.race_error]
        for side in presets
        for preset in presets[side]
    ]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        sources = {"old": source_of(options.commit, Path(folder)), "new": ROOT / "src"}
        processes = {side: stack.enter_context(process_with(sources[side])) for side in sources}
        for warming in [process.submit(warm_up) for process in processes.values()]:
            warming.result()

        def result(table, side, *how):
            name = "-".join(map(str, (options.commit, table, side, *how)))
            return tracks.remembered(
                tracks.RUNS / "release" / f"{name}.json",
                lambda: processes[side].submit(fit, options.data, table, *how).result(),
            )

        found = [[result(table, *kind) for kind in kinds] for table in tables]
    return {kind: pd.DataFrame(fits) for kind, *fits in zip(kinds, *found, strict=True)}


def compared(fits):
    from tracks import geometric_mean

    rows = []
    for (side, preset, students), new in fits.items():
        for against in dict.fromkeys(("balanced", preset)) if side == "new" and students else ():
            if (old := fits.get(("old", against, True))) is None:
                continue
            race_error, raced = "", (("new", preset, False), ("old", against, False))
            if raced[0] in fits:
                race_error = f"{geometric_mean(fits[raced[0]].error / fits[raced[1]].error):.3f}"
            rows.append(
                [
                    f"`{preset}` ({new.whole.median():.1f} s)",
                    f"`{against}` ({old.whole.median():.1f} s)",
                    f"{geometric_mean(old.whole / new.whole):.2f}",
                    f"{(old.whole / new.whole).min():.2f}",
                    *(f"{old[stage].sum() / new[stage].sum():.2f}" for stage in STAGES),
                    f"{geometric_mean(new.error / old.error):.3f}",
                    *[race_error] * bool(race_error),
                ]
            )
    header = ["Today", "Against", "Times as quick", "At worst", *STAGES.values(), "Error"]
    return markdown([*header, "Error of the race"][: len(rows[0])], rows)


def main():
    import tracks

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--commit", default="3a16947")
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=PRESETS)
    parser.add_argument("--old-presets", nargs="+", choices=PRESETS, default=PRESETS)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--race-error", action="store_true", help="also fit without students")
    options = parser.parse_args()
    table = compared(measure(options, options.tables or tracks.tables(options.data, "few_labels")))
    print(table)
    if not options.tables:
        fill("performance.md", {"release": table})


if __name__ == "__main__":
    main()
