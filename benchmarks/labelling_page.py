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

from benchmarks import release
from benchmarks.manual import markdown
from blindfit.cli import main as command
from blindfit.io.datasets import TrainingFiles
from blindfit.io.table import ReadOptions
from blindfit.labelling.source import FileSource, Inputs
from blindfit.labelling.store import LabelStore
from blindfit.tables.encoders.encoder import Encoder, Wish
from blindfit.tables.encoders.texts import read_text
from blindfit.tables.roles import Roles
from blindfit.tables.tags import NO_TAG

ROWS, COLUMNS, CLASSES = 50_000, 384, 77
BURSTS, BURST, PAUSE = 4, 25, 0.1
ROWS_TO_KILL_OVER = 5000


class Client:
    """Uses the server as the page does."""

    def __init__(self, address):
        assert address, "`blindfit label` did not start."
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


def news_items(data, count):
    """The set has 7,600, so each item is the first half of one and the second half of another."""
    texts = pl.read_parquet(data / "texts" / "ag_news.parquet")["text"].str.split(" ").to_list()
    pairs = np.random.default_rng(0).integers(len(texts), size=(count, 2))
    halves = (texts[a][: len(texts[a]) // 2] + texts[b][len(texts[b]) // 2 :] for a, b in pairs)
    return pl.DataFrame({"text": list(map(" ".join, halves))}).with_row_index("id")


def time_to_first_row(items, source):
    """With blindfit's code from the folder `source`, and an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        items.write_csv(Path(folder, "news.csv"))
        program = [sys.executable, "-m", "blindfit", "label", "news.csv", "--id=id", "--text=text"]
        program += ["-o", "labels.csv"]
        env = release.environment(source, BLINDFIT_CACHE=folder)
        started = time.perf_counter()
        with subprocess.Popen(program, stdout=subprocess.PIPE, cwd=folder, env=env) as server:
            try:
                client = Client(server.stdout.readline().decode())
                client.first_row()
                seconds = time.perf_counter() - started
                return seconds, client.ask("status")["status"].get("n_encoded", len(items))
            finally:
                server.terminate()


def page_opening(run, count=20_000):
    """Against release 0.1, whose time is extrapolated from two smaller tables."""
    items, (now, then), (few, more) = news_items(run.data, count), release.sources(run), (400, 2400)
    short, long = (time_to_first_row(items[:n], then)[0] for n in (few, more))
    whole = short + (long - short) * (count - few) / (more - few)
    seconds, n_encoded = sorted(time_to_first_row(items, now) for _ in range(3))[1]
    header = ["Version", "Until the first row", "Rows encoded by then", "Share of the earlier time"]
    measured = f"{short:.1f} s for {few:,} items, and {long:.1f} s for {more:,}"
    rows = [
        ["Release 0.1", f"{whole:.0f} s, from {measured}", f"{count:,}", ""],
        ["This one", f"{seconds:.1f} s", f"{n_encoded:,}", f"1/{whole / seconds:.0f}"],
    ]
    run.publish("benchmarks.md", "opening", markdown(header, rows))


def serve(folder, pipe, flags):
    sys.stdout = SimpleNamespace(write=pipe.send, flush=lambda: None, isatty=lambda: False)
    sys.stderr = (folder / "log.txt").open("a")
    command(["label", str(folder / "rows.csv"), "-o", str(folder / "labels.csv"), *flags])


def on_disk(folder):
    """The labels by row, as `fit` reads them."""
    files = [str(folder / "labels.csv")]
    y = TrainingFiles([str(folder / "rows.csv")], ReadOptions(), Roles(), label_files=files).y
    return {row: label for row, label in enumerate(y) if label}


def pour_labels(client, labels, rng, confirmed, from_grids):
    """Single rows and grids in turn. It records what the server confirms, and yields after each."""
    while True:
        row = client.first_row()
        # A row from a grid may be drawn later, and then gets the same label again.
        label = confirmed.get(row) or str(rng.choice(labels))
        client.give(row, label)
        confirmed[row] = label
        yield
        tiles = client.ask("grid", name=None, like=None, passed=[])["grid"]["tiles"]
        if ticked := {tile["row"]: tile["label"] for tile in tiles[::2]}:
            client.ask("confirm", labels=list(ticked.items()), unticked=[])
            confirmed |= ticked
            from_grids.update(ticked)
        yield


def kill_often(count, folder, labels, flags):
    rng, confirmed, from_grids, lost, scratch = np.random.default_rng(0), {}, set(), set(), set()
    pl.DataFrame(rng.normal(size=(ROWS_TO_KILL_OVER, 8))).write_csv(folder / "rows.csv")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.labelling_page", "blindfit.labelling.worker"])
    for _ in range(count):
        ours, theirs = context.Pipe()
        server = context.Process(target=serve, args=(folder, theirs, flags))
        server.start()
        theirs.close()
        pouring = pour_labels(Client(ours.recv()), labels, rng, confirmed, from_grids)
        next(pouring), next(pouring)
        threading.Timer(rng.uniform(0, 0.25), server.kill).start()
        with suppress(OSError, http.client.HTTPException):
            for _ in pouring:
                pass
        server.join()
        scratch.update(folder.glob(".*.part"))
        found = on_disk(folder)
        lost |= {row for row, label in confirmed.items() if found.get(row) != label}
        confirmed = found | confirmed  # A label may be saved just before its reply is cut off.
    return count, len(scratch), len(confirmed), len(from_grids), len(lost)


def page_kills(run, count=50):
    """Kill `blindfit label` while labels pour in. It fails if a confirmed one is lost."""
    kinds = {
        "Classes": (["a", "b", "007", "=1+1"], []),
        "Tags": (["a", "007;b", "=1+1;a;b", NO_TAG], ["--tags"]),
    }
    rows = []
    for kind, (labels, flags) in kinds.items():
        with tempfile.TemporaryDirectory() as folder:
            rows.append([kind, *(f"{n:,}" for n in kill_often(count, Path(folder), labels, flags))])
    header = ["Labels", "Kills", "In the middle of a write", "Labels confirmed", "In a grid"]
    run.publish("benchmarks.md", "kills", markdown([*header, "Lost or changed"], rows))
    if any(row[-1] != "0" for row in rows):
        sys.exit("Confirmed labels were lost.")
