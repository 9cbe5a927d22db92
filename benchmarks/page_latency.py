"""How long the labelling page keeps its user waiting, on 50,000 rows of 384 columns.

    python benchmarks/page_latency.py [--write]

The rows are made up, in 77 clusters. For the texts, their vectors are put in a temporary cache
under the default encoder, which is downloaded. `--write` puts the result in the manual.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from page_client import Client
from pages import fill, markdown

from blindfit.io.table import ReadOptions
from blindfit.labelling.source import Inputs, Source
from blindfit.labelling.store import Store
from blindfit.tables.encoders.cache import Cache
from blindfit.tables.encoders.encoder import Encoder
from blindfit.tables.encoders.texts import read_text
from blindfit.tables.roles import Roles

ROWS, COLUMNS, CLASSES = 50_000, 384, 77
BURSTS, BURST, PAUSE = 4, 25, 0.1


def make_tables(folder):
    rng = np.random.default_rng(0)
    y = rng.integers(CLASSES, size=ROWS)
    X = rng.standard_normal((CLASSES, COLUMNS), np.float32)[y]
    X += 3 * rng.standard_normal(X.shape, np.float32)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    pl.DataFrame(X).write_parquet(folder / "numbers.parquet")
    texts = [f"This is message {i}, and it is about as long as a customer's." for i in range(ROWS)]
    pl.DataFrame({"text": texts}).write_csv(folder / "texts.csv")
    encoder = Encoder.named("text")
    assert encoder.length == COLUMNS
    Cache(f"text-{encoder.fingerprint}").write([read_text(text)[0] for text in texts], X)
    return [f"class {code}" for code in y]


def save_labels(file, roles, path, labels):
    source = Source(Inputs(str(file), ReadOptions(), roles))
    source.encode()
    store = Store(path, source)
    store.save({row: store.line(row, label) for row, label in enumerate(labels)})


def measure(file, text, n_labels, truth):
    path, flags = file.with_name(f"{file.stem}-labels.csv"), [f"--text={name}" for name in text]
    save_labels(file, Roles(text=text), path, truth[:n_labels])
    program = [sys.executable, "-m", "blindfit", "label", file, "-o", path, *flags]
    started, waits, lags = time.perf_counter(), [], []
    with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as server:
        try:
            client = Client(server.stdout.readline())
            row = client.first_row()
            restart = time.perf_counter() - started
            for _ in range(BURSTS):
                # Labels come faster than refits, so one is always running when the last arrives.
                for _ in range(BURST):
                    time.sleep(PAUSE)
                    sent = time.perf_counter()
                    row = client.give(row, truth[row])
                    waits.append(time.perf_counter() - sent)
                while client.ask("status")["status"]["is_learning"]:
                    time.sleep(0.05)
                lags.append(time.perf_counter() - sent)
        finally:
            server.terminate()
    wait = 1000 * np.percentile(waits, 95)
    return [f"{n_labels:,}", f"{wait:.0f} ms", f"{max(lags):.1f} s", f"{restart:.1f} s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, os.environ["BLINDFIT_CACHE"] = Path(name), name
        truth = make_tables(folder)
        rows = [
            ["Texts, with cached vectors", *measure(folder / "texts.csv", ("text",), 300, truth)],
            ["Numbers, in Parquet", *measure(folder / "numbers.parquet", (), 2000, truth)],
        ]
    header = ["Table", "Labels at the start", "The next row, 95th percentile"]
    print(table := markdown([*header, "Until a label is learned, at worst", "A restart"], rows))
    if options.write:
        fill("labelling.md", {"latency": table})


if __name__ == "__main__":
    main()
