"""Texts beside columns, and the choice of encoders."""

import gzip
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize

from benchmarks.harness import SEEDS, Split, error_of, fitted
from benchmarks.manual import markdown
from blindfit import ImageEncoder, TextEncoder

LABELS = {"banking77": 5, "ag_news": 8, "customer_reviews": 8}
SAMPLED = {"banking77": 10, "ag_news": 60, "customer_reviews": 200}  # texts of each class
TEXT_ENCODERS = ["intfloat/e5-small-v2"] + [
    f"sentence-transformers/all-{name}-v2" for name in ("MiniLM-L6", "MiniLM-L12", "mpnet-base")
]
IMAGE_ENCODERS = ["facebook/dinov2-small", "microsoft/resnet-50", "google/vit-base-patch16-224"]
SIGNALS = ["The text", "The columns", "Both"]


def accuracy(rows, seed, **options):
    encoders = {"text": TextEncoder()} if "text" in rows.X else None
    model = fitted(rows, seed, encoders=encoders, n_jobs=1, **options)
    return 1 - error_of(model, rows)


def over_seeds(run, name, measure, seeds):
    return [run.remembered(f"encoders/{name}-{seed}", measure, seed) for seed in seeds]


def beside_columns(run, signal, size, arm, seed):
    """News items paired at random with the central pixel's four bands in satimage."""
    news, land = (
        pd.read_parquet(run.data / name).sample(1800, random_state=seed, ignore_index=True)
        for name in ("texts/ag_news.parquet", "tables/satimage.parquet")
    )
    text, columns = news[["text"]], land.iloc[:, 16:20]
    halves = news.target.isin(np.unique(news.target)[:2]), columns.iloc[:, 0].rank(pct=True) > 0.5
    both = halves[0].astype(str) + halves[1].astype(str)
    y = dict(zip(SIGNALS, (news.target, land.target, both), strict=True))[signal]
    X = {"text": text, "columns": columns, "both": text.join(columns)}.get(arm)
    if X is None:
        X = pd.DataFrame(TextEncoder().fit_transform(text)).add_prefix("e").join(columns)
    known = y[:1200].groupby(y[:1200]).head(size).index
    rows = X.loc[known], y[known], X[:1200].drop(known), X[1200:], y[1200:]
    return accuracy(Split(*rows), seed, preset="fast")


def texts_and_columns(run, seeds=SEEDS):
    """The accuracy where the class depends on the text, on the columns, or on both."""
    header = ("The class depends on", "Labels a class", "That alone", "As plain numbers", "Weighed")
    lines = []
    for signal, alone in zip(SIGNALS, ("text", "columns", None), strict=True):
        for size in (5, 40):
            cells = []
            for arm in (alone, "plain", "both"):
                measure = partial(beside_columns, run, signal, size, arm)
                found = arm and over_seeds(run, f"{signal}-{size}-{arm}", measure, seeds)
                cells.append(f"{np.mean(found):.1%}" if found else "")
            lines.append((signal, size, *cells))
    run.publish("benchmarks.md", "mixed", markdown(header, lines))


def few_shot(encoder, cells, y, labels):
    """Ridge regression on a sample, since each encoder would take hours over whole tables."""
    X, y, scores = encoder.fit_transform(cells), pd.Series(np.asarray(y, str)), []
    X = normalize(X - X.mean(axis=0))
    for draw in range(20):
        known = y.index.isin(y.groupby(y).sample(labels, random_state=draw).index)
        scores.append(RidgeClassifier(0.5).fit(X[known], y[known]).score(X[~known], y[~known]))
    return np.mean(scores)


def sampled(run, table):
    rows = pd.read_parquet(run.data / "texts" / f"{table}.parquet")
    return rows.sample(frac=1, random_state=0).groupby("target").head(SAMPLED[table])


def text_encoders(run):
    """The accuracy from a few labels with each encoder, which is downloaded."""
    encoders = {
        f"`{TEXT_ENCODERS[0]}`": TextEncoder(),
        "The same in 32 bits": TextEncoder(int8=False),
        "In 32 bits, without its prompt": TextEncoder(int8=False, prompt=""),
    } | {f"`{name}`": TextEncoder(name) for name in TEXT_ENCODERS[1:]}
    lines = []
    for name, encoder in encoders.items():
        cells = []
        for table, labels in LABELS.items():
            rows = sampled(run, table)
            cells.append(f"{few_shot(encoder, rows.text, rows.target, labels):.1%}")
        lines.append((name, *cells))
    run.publish("benchmarks.md", "texts", markdown(("Encoder", *SAMPLED), lines))


def image_encoders(run):
    """The accuracy from five labels a class with each encoder, which is downloaded."""

    def read(name, header):
        path = run.protocol.FASHION / f"t10k-{name}-ubyte.gz"
        return np.frombuffer(gzip.decompress(path.read_bytes()), "u1", offset=header)

    images, y = read("images-idx3", 16).reshape(-1, 28, 28), pd.Series(read("labels-idx1", 8))
    y = y.groupby(y).head(15)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{row}.png") for row in y.index]
        for row, path in zip(y.index, paths, strict=True):
            Image.fromarray(images[row]).save(path)
        lines = [
            (f"`{name}`", f"{few_shot(ImageEncoder(name), paths, y, 5):.1%}")
            for name in IMAGE_ENCODERS
        ]
    run.publish("benchmarks.md", "pictures", markdown(("Encoder", "Fashion-MNIST"), lines))
