"""The tables of docs/encoders.md: raw texts, texts beside columns, and the choice of encoders.

    python benchmarks/encoders.py DATA marks|mixed [--seeds 0 1 2]
    python benchmarks/encoders.py DATA texts|pictures

Each result is remembered under runs/, so a stopped run goes on where it was.
"""

import argparse
import gzip
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tracks
from pages import fill, markdown
from PIL import Image
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize

from blindfit import ImageEncoder, TextEncoder

RUNS = tracks.RUNS / "encoders"
LABELS = {"banking77": 5, "ag_news": 8, "customer_reviews": 8}
PUBLISHED = {"banking77": "82.4% (FastFit)", "ag_news": "82.9% (SetFit)"}
PUBLISHED |= {"customer_reviews": "88.5% (SetFit)"}
SAMPLED = {"banking77": 10, "ag_news": 60, "customer_reviews": 200}  # texts of each class
TEXT_ENCODERS = ["intfloat/e5-small-v2"] + [
    f"sentence-transformers/all-{name}-v2" for name in ("MiniLM-L6", "MiniLM-L12", "mpnet-base")
]
IMAGE_ENCODERS = ["facebook/dinov2-small", "microsoft/resnet-50", "google/vit-base-patch16-224"]
SIGNALS = ["The text", "The columns", "Both"]


def accuracy(rows, seed, **options):
    encoders = {"text": TextEncoder()} if "text" in rows.X else None
    model = tracks.fitted(rows, seed, encoders=encoders, n_jobs=1, **options)
    return 1 - tracks.error(rows.y_test, model.predict(rows.X_test))


def over_seeds(name, measure, seeds):
    return [tracks.remembered(RUNS / f"{name}-{s}.json", partial(measure, s)) for s in seeds]


def from_raw_texts(data, table, seed):
    """The test rows of few_labels. Of the others, the first of each class are labelled."""
    path, protocol = data / "texts" / f"{table}.parquet", tracks.protocol(data)
    rows, (X, y) = protocol.few_labels(path, seed), protocol._shuffled(path, seed)
    spare = y.drop(rows.y_test.index)
    known = spare.groupby(spare).head(LABELS[table]).index
    pool = X.loc[spare.index.difference(known)]
    return accuracy(rows._replace(X=X.loc[known], y=y[known], unlabeled=pool), seed)


def marks(data, seeds):
    yield "Texts", "Labels a class", "blindfit", "Each seed", "Published"
    for table, labels in LABELS.items():
        found = over_seeds(table, partial(from_raw_texts, data, table), seeds)
        each = ", ".join(f"{value:.1%}" for value in found)
        yield table, labels, f"{np.mean(found):.1%}", each, PUBLISHED[table]


def beside_columns(data, signal, size, arm, seed):
    """News items paired at random with the central pixel's four bands in satimage."""
    news, land = (
        pd.read_parquet(data / name).sample(1800, random_state=seed, ignore_index=True)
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
    return accuracy(tracks.protocol(data).Split(*rows), seed, preset="fast")


def mixed(data, seeds):
    yield "The class depends on", "Labels a class", "That alone", "As plain numbers", "Weighed"
    for signal, alone in zip(SIGNALS, ("text", "columns", None), strict=True):
        for size in (5, 40):
            cells = []
            for arm in (alone, "plain", "both"):
                measure = partial(beside_columns, data, signal, size, arm)
                found = arm and over_seeds(f"{signal}-{size}-{arm}", measure, seeds)
                cells.append(f"{np.mean(found):.1%}" if found else "")
            yield signal, size, *cells


def few_shot(encoder, cells, y, labels):
    """Ridge regression on a sample, since each encoder would take hours over whole tables."""
    X, y, scores = encoder.fit_transform(cells), pd.Series(np.asarray(y, str)), []
    X = normalize(X - X.mean(axis=0))
    for draw in range(20):
        known = y.index.isin(y.groupby(y).sample(labels, random_state=draw).index)
        scores.append(RidgeClassifier(0.5).fit(X[known], y[known]).score(X[~known], y[~known]))
    return f"{np.mean(scores):.1%}"


def texts(data, seeds):
    yield "Encoder", *SAMPLED
    for name in TEXT_ENCODERS:
        cells = []
        for table, size in SAMPLED.items():
            rows = pd.read_parquet(data / "texts" / f"{table}.parquet")
            rows = rows.sample(frac=1, random_state=0).groupby("target").head(size)
            cells.append(few_shot(TextEncoder(name), rows.text, rows.target, LABELS[table]))
        yield f"`{name}`", *cells


def pictures(data, seeds):
    def read(name, header):
        path = tracks.protocol(data).FASHION / f"t10k-{name}-ubyte.gz"
        return np.frombuffer(gzip.decompress(path.read_bytes()), "u1", offset=header)

    images, y = read("images-idx3", 16).reshape(-1, 28, 28), pd.Series(read("labels-idx1", 8))
    y = y.groupby(y).head(15)
    yield "Encoder", "Fashion-MNIST"
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{row}.png") for row in y.index]
        for row, path in zip(y.index, paths, strict=True):
            Image.fromarray(images[row]).save(path)
        for name in IMAGE_ENCODERS:
            yield f"`{name}`", few_shot(ImageEncoder(name), paths, y, 5)


def main():
    tables = {make.__name__: make for make in (marks, mixed, texts, pictures)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    header, *rows = tables[options.table](options.data, options.seeds)
    print(table := markdown(header, rows))
    fill("encoders.md", {options.table: table})


if __name__ == "__main__":
    main()
