import csv
import http.client
import json
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from blindfit.io.datasets import TrainingFiles
from blindfit.io.table import ReadOptions
from blindfit.labelling.server import serving
from blindfit.labelling.source import FileSource, Inputs
from blindfit.labelling.worker import Worker
from blindfit.tables.roles import Roles

SETTINGS = {"candidates": ["linear"], "device": "cpu", "n_jobs": 1, "random_state": 0}
FRUITS = ["apple", "pear", "plum"]


class Page:
    """A running page. It learns only when a test says so."""

    def __init__(self, site, source, path, classes, find):
        self.find = find
        self.site, self.source, self.path, self.classes = site, source, path, classes
        self.address = urlsplit(site.address)

    def prepare(self):
        self.worker = Worker(self.site, self.source, self.path, self.classes, SETTINGS, self.find)
        self.job = self.worker.job

    def request(self, path, body=None, headers=None, query=None):
        connection = http.client.HTTPConnection(self.address.netloc)
        query = self.address.query if query is None else query
        connection.request("POST" if body else "GET", f"{path}?{query}", body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def ask(self, action, tab="one", **details):
        body = json.dumps({"action": action, "tab": tab, **details})
        return json.loads(self.request("/act", body).body)

    def give(self, labels, tab="one"):
        for row, label in labels.items():
            was = self.labels.get(row)
            reply = self.ask("label", tab, row=row, was=was, label=label, is_new=True)
            assert "problem" not in reply
        return reply

    def learn(self):
        self.job.learn(curve_seconds=60)
        return self.ask("status")["status"]

    def finish(self):
        """Run the full fit to its end."""
        assert "problem" not in self.ask("finish")
        while (finish := self.ask("status")["status"]["finish"])["state"] == "running":
            time.sleep(0.2)
        assert finish["state"] == "done", finish
        return finish

    @property
    def keys(self):
        return {c["name"]: c["key"] for c in self.ask("status")["status"]["classes"]}

    @property
    def labels(self):
        return self.job.labels.by_row


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Start the page on a file, with no other running."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as running:

        def start(
            file="rows.csv",
            output="labels.csv",
            classes=(),
            ready=True,
            task=None,
            find=None,
            labels=(),
            at_random=False,
            **roles,
        ):
            running.close()
            inputs = Inputs(str(file), ReadOptions(), Roles(**roles), (), labels, task, at_random)
            source = FileSource(inputs)
            site = running.enter_context(serving(source, Path(output), 0))
            page = Page(site, source, Path(output), classes, find)
            if ready:
                page.prepare()
            return page

        start.stop = running.close
        yield start


@pytest.fixture
def write(tmp_path):
    def write(rows, name="rows.csv", encoding="utf-8", **dialect):
        with (tmp_path / name).open("w", newline="", encoding=encoding) as file:
            csv.writer(file, **dialect).writerows(rows)

    return write


@pytest.fixture
def read(tmp_path):
    def read(name="labels.csv"):
        with (tmp_path / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture
def fruit(write):
    """The header and 90 rows of rows.csv. Row i is in cluster i % 3, and its note says so."""
    rng = np.random.default_rng(0)
    rows = [["id", "size", "hue", "note"]]
    for i in range(90):
        size, hue = np.array([[0, 0], [9, 0], [0, 9]][i % 3]) + rng.normal(size=2)
        rows.append([f"{i:03}", size, hue, f"This {FRUITS[i % 3]} was picked from tree no. {i}"])
    write(rows)
    return rows


@pytest.fixture
def as_fit_reads(tmp_path, monkeypatch):
    """The labels by row, as `fit FILE --labels LABELS` takes them, and the `TrainingFiles`."""
    monkeypatch.chdir(tmp_path)

    def as_fit_reads(file="rows.csv", labels="labels.csv", **roles):
        training = TrainingFiles(
            [str(file)], ReadOptions(), Roles(**roles), label_files=[str(labels)]
        )
        return {row: y for row, y in enumerate(training.y) if y is not None and y == y}, training

    return as_fit_reads
