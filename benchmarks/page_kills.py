"""Kill `blindfit label` while labels pour in. Every confirmed label must outlast it.

    python benchmarks/page_kills.py [--count 50] [--write]

The exit status is 1 if one is lost or changed. `--write` puts the result in the manual.
"""

import argparse
import http.client
import multiprocessing
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
from page_client import Client
from pages import fill, markdown

from blindfit.cli import main as command
from blindfit.io.table import ReadOptions
from blindfit.labelling.training import Training
from blindfit.tables.roles import Roles

ROWS = 5000


def serve(folder, pipe):
    sys.stdout = SimpleNamespace(write=pipe.send, flush=lambda: None, isatty=lambda: False)
    sys.stderr = (folder / "log.txt").open("a")
    command(["label", str(folder / "rows.csv"), "-o", str(folder / "labels.csv")])


def on_disk(folder):
    """The labels by row, as `fit` reads them."""
    files = [str(folder / "labels.csv")]
    y = Training([str(folder / "rows.csv")], ReadOptions(), Roles(), label_files=files).y
    return {row: label for row, label in enumerate(y) if label}


def run(count, folder):
    rng, confirmed, lost, mid_write = np.random.default_rng(0), {}, set(), 0
    pl.DataFrame(rng.normal(size=(ROWS, 8))).write_csv(folder / "rows.csv")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["blindfit.labelling.serving"])
    for _ in range(count):
        ours, theirs = context.Pipe()
        server = context.Process(target=serve, args=(folder, theirs))
        server.start()
        theirs.close()
        client = Client(ours.recv())
        row = client.first_row()
        confirmed[row], row = "a", client.give(row, "a")
        threading.Timer(rng.uniform(0, 0.25), server.kill).start()
        with suppress(OSError, http.client.HTTPException):
            while True:
                label = str(rng.choice(["a", "b", "007", "=1+1"]))
                following = client.give(row, label)
                confirmed[row], row = label, following
        server.join()
        mid_write += any(folder.glob(".*.part"))
        found = on_disk(folder)
        lost |= {row for row, label in confirmed.items() if found.get(row) != label}
    return count, mid_write, len(confirmed), len(lost)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        counts = run(options.count, Path(folder))
    header = ["Kills", "In the middle of a write", "Labels confirmed", "Lost or changed"]
    print(table := markdown(header, [[f"{count:,}" for count in counts]]))
    if options.write:
        fill("labelling.md", {"kills": table})
    sys.exit(counts[-1] > 0)


if __name__ == "__main__":
    main()
