"""What the tracks share: the fixed splits, fits, errors, and a store that lets a run resume.

The data folder holds `tables/*.parquet` and `peers.csv`; `protocol.py`, which fixes the splits,
lies beside it.
"""

import hashlib
import importlib.util
import json
import sys
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import blindfit
from benchmarks import manual

SEEDS = (0, 1, 2)
WITH_STRANGERS = ("banking77", "cifar10", "isolet", "letter", "optdigits", "usps")


class Split(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    unlabeled: pd.DataFrame
    X_test: pd.DataFrame | None = None
    y_test: pd.Series | None = None


@dataclass(frozen=True)
class Run:
    """The options that every track has."""

    data: Path | None
    runs: Path
    peers_file: Path | None = None
    n_jobs: int | None = None
    write: bool = False

    @property
    def protocol(self):
        return _module_at(self.data.resolve().parent / "protocol.py")

    @property
    def folder(self):
        """For blindfit's results. A change to its source starts a new one."""
        return self.runs / _source_hash()

    def peer_errors(self, track):
        errors = pd.read_csv(self.peers_file or self.data / "peers.csv")
        return errors[errors.track == track]

    def tables(self, track):
        if track == "strangers":
            return WITH_STRANGERS
        listed = pd.read_csv(self.data / "peers.csv")
        track = "handful" if track == "one_label" else track
        return sorted(listed.table[listed.track == track].unique())

    def source(self, table):
        folders = ("tables", "ordinary", "embeddings", "several_targets")
        for path in (self.data / folder / f"{table}.parquet" for folder in folders):
            if path.exists():
                return path
        sys.exit(f"{self.data} has no table {table!r}.")

    def split(self, track, table, seed):
        if track == "one_label":
            rows = self.split("handful", table, seed)
            first = ~rows.y.duplicated()
            return rows._replace(X=rows.X[first], y=rows.y[first])
        make = getattr(self.protocol, track)
        return make(seed) if track == table else make(self.source(table), seed)

    def model_file(self, name, rows, seed, **options):
        """The model of `rows`, fitted once for every track that asks by this name and options."""
        words = [name, str(seed), *(f"{key}={value}" for key, value in sorted(options.items()))]
        path = self.folder / "models" / f"{'-'.join(words)}.blindfit"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            fitted(rows, seed, n_jobs=self.n_jobs, **options).save(path)
        return path

    def fit(self, track, table, seed, **options):
        """The split, and its model."""
        rows = self.split(track, table, seed)
        return rows, blindfit.load(self.model_file(f"{track}-{table}", rows, seed, **options))

    def remembered(self, name, measure, *arguments, **options):
        return remembered(self.folder / f"{name}.json", partial(measure, *arguments, **options))

    def each(self, name, measure, tables, seeds):
        """A frame with a row for each table and seed, from the dict `measure(table, seed)`."""
        return pd.DataFrame(
            {"table": table, "seed": seed}
            | self.remembered(f"{name}/{table}-{seed}", measure, table, seed)
            for seed in seeds
            for table in tables
        )

    def publish(self, page, name, text):
        """Print `text`. With --write, it also becomes that table of the manual."""
        print(text, flush=True)
        if self.write:
            manual.fill(page, name, text)


def remembered(path, measure):
    """The JSON result stored at `path`; `measure()` makes it the first time."""
    if not path.exists():
        text, scratch = json.dumps(measure()), path.with_suffix(".part")
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.write_text(text)
        scratch.replace(path)
    return json.loads(path.read_text())


def is_regression(y):
    return np.asarray(y).dtype.kind == "f"


def fitted(rows, seed, *, unlabeled=True, groups=None, **options):
    """A model with default settings but for `options`."""
    kind = blindfit.BlindfitRegressor if is_regression(rows.y) else blindfit.BlindfitClassifier
    pool = rows.unlabeled if unlabeled else None
    return kind(random_state=seed, **options).fit(rows.X, rows.y, X_unlabeled=pool, groups=groups)


def row_losses(y, predicted):
    """Squared errors, or 1 for each wrong label."""
    y = np.asarray(y)
    return (predicted - y) ** 2 if is_regression(y) else (predicted != y).astype(float)


def error(y, predicted):
    """RMSE, or the error rate."""
    mean = row_losses(y, predicted).mean()
    return float(np.sqrt(mean) if is_regression(y) else mean)


def error_of(model, rows):
    return error(rows.y_test, model.predict(rows.X_test))


def geometric_mean(ratios):
    return float(np.exp(np.mean(np.log(np.asarray(ratios, float)))))


def table_with_means(frame, formats, averaged):
    """A line for each row of `frame`, and one with the geometric means of the columns `averaged`.

    `formats` has the format of each column to show.
    """
    lines = [
        [name, *(format(frame.at[name, column], how) for column, how in formats.items())]
        for name in frame.index
    ]
    means = [f"**{geometric_mean(frame[c]):.3f}**" if c in averaged else "" for c in formats]
    lines += [["**geometric mean**", *means]] * (len(frame) > 1)
    return manual.markdown(["Table", *formats], lines)


@cache
def _module_at(path):
    sys.dont_write_bytecode = True
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def _source_hash():
    files = sorted(Path(blindfit.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
