"""The labelling page: its waits, and what outlasts a kill."""

import http.client
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import polars as pl

from benchmarks.manual import markdown
from blindfit.cli import main as command
from blindfit.io.datasets import TrainingFiles
from blindfit.io.table import ReadOptions
from blindfit.labelling.source import FileSource, Inputs
from blindfit.labelling.store import LabelStore
from blindfit.tables.encoders.encoder import Encoder, Wish
from blindfit.tables.encoders.texts import read_text
from blindfit.tables.roles import Roles

ROWS, COLUMNS, CLASSES = 50_000, 384, 77
BURSTS, BURST, PAUSE = 4, 25, 0.1
ROWS_TO_KILL_OVER = 5000


class Client:
    """Uses the server as the page does."""

    def __init__(self, address):
        self.address = urlsplit(address.strip())
        self.connection = http.client.HTTPConnection(self.address.netloc)

    def ask(self, action, **details):
        body = json.dumps({"action": action, "tab": "benchmark", **details})
        self.connection.request("POST", f"/act?{self.address.query}", body.encode())
        reply = json.load(self.connection.getresponse())
        assert "problem" not in reply, reply["problem"]
        return reply

    def first_row(self):
        while "row" not in (reply := self.ask("resume")):
            time.sleep(0.05)
        return reply["row"]["row"]

    def give(self, row, label):
        """Returns the next row."""
        return self.ask("label", row=row, was=None, label=label, is_new=True)["row"]["row"]


def make_tables(folder):
    rng = np.random.default_rng(0)
    y = rng.integers(CLASSES, size=ROWS)
    X = rng.standard_normal((CLASSES, COLUMNS), np.float32)[y]
    X += 3 * rng.standard_normal(X.shape, np.float32)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    pl.DataFrame(X).write_parquet(folder / "numbers.parquet")
    texts = [f"This is message {i}, and it is about as long as a customer's." for i in range(ROWS)]
    pl.DataFrame({"text": texts}).write_csv(folder / "texts.csv")
    encoder = Encoder.named(Wish("text"))
    assert encoder.length == COLUMNS
    encoder.cache.write([read_text(text)[0] for text in texts], X)
    return [f"class {code}" for code in y]


def save_labels(file, roles, path, labels):
    source = FileSource(Inputs(str(file), ReadOptions(), roles))
    source.encode()
    store = LabelStore(path, source)
    store.save({row: store.line(row, label) for row, label in enumerate(labels)})


def waits_on(file, text, n_labels, truth):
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


def page_latency(run):
    """Made-up rows in 77 clusters, also as the cached vectors of the default text encoder."""
    with tempfile.TemporaryDirectory() as name:
        folder, os.environ["BLINDFIT_CACHE"] = Path(name), name
        truth = make_tables(folder)
        rows = [
            ["Texts, with cached vectors", *waits_on(folder / "texts.csv", ("text",), 300, truth)],
            ["Numbers, in Parquet", *waits_on(folder / "numbers.parquet", (), 2000, truth)],
        ]
    header = ["Table", "Labels at the start", "The next row, 95th percentile"]
    header += ["Until a label is learned, at worst", "A restart"]
    run.publish("benchmarks.md", "latency", markdown(header, rows))


def serve(folder, pipe):
    sys.stdout = SimpleNamespace(write=pipe.send, flush=lambda: None, isatty=lambda: False)
    sys.stderr = (folder / "log.txt").open("a")
    command(["label", str(folder / "rows.csv"), "-o", str(folder / "labels.csv")])


def on_disk(folder):
    """The labels by row, as `fit` reads them."""
    files = [str(folder / "labels.csv")]
    y = TrainingFiles([str(folder / "rows.csv")], ReadOptions(), Roles(), label_files=files).y
    return {row: label for row, label in enumerate(y) if label}


def kill_often(count, folder):
    rng, confirmed, lost, mid_write = np.random.default_rng(0), {}, set(), 0
    pl.DataFrame(rng.normal(size=(ROWS_TO_KILL_OVER, 8))).write_csv(folder / "rows.csv")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["blindfit.labelling.server"])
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


def page_kills(run, count=50):
    """Kill `blindfit label` while labels pour in. It fails if a confirmed one is lost."""
    with tempfile.TemporaryDirectory() as folder:
        counts = kill_often(count, Path(folder))
    header = ["Kills", "In the middle of a write", "Labels confirmed", "Lost or changed"]
    run.publish("benchmarks.md", "kills", markdown(header, [[f"{n:,}" for n in counts]]))
    if counts[-1]:
        sys.exit("Confirmed labels were lost.")
