"""From raw texts and a handful of labels, beside published marks; and the choice of encoder.

    python benchmarks/raw_texts.py DATA [--seeds 0 1 2] [--encoder NAME]
    python benchmarks/raw_texts.py DATA --compare NAME ...

The test rows are those of few_labels. The first rows of each class among the others are labelled,
and the rest are the pool. Each fit is remembered under runs/, so a stopped run goes on.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tracks
from pages import markdown
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize

from blindfit import TextEncoder

LABELS = {"banking77": 5, "ag_news": 8, "customer_reviews": 8}
PUBLISHED = {"banking77": 0.824, "ag_news": 0.829, "customer_reviews": 0.885}
COMPARED = {"banking77": 10, "ag_news": 60, "customer_reviews": 200}  # texts of each class
DRAWS = 40


def split(data, table, seed):
    path, protocol = data / "texts" / f"{table}.parquet", tracks.protocol(data)
    rows, (X, y) = protocol.few_labels(path, seed), protocol._shuffled(path, seed)
    spare = y.drop(rows.y_test.index)
    known = spare.groupby(spare).head(LABELS[table]).index
    return rows._replace(X=X.loc[known], y=y[known], unlabeled=X.loc[spare.index.difference(known)])


def accuracy(data, table, seed, encoder):
    rows = split(data, table, seed)
    model = tracks.fitted(rows, seed, encoders={"text": TextEncoder(encoder)})
    return 1 - tracks.error(rows.y_test, model.predict(rows.X_test))


def marks(data, seeds, encoder):
    runs = tracks.RUNS / "raw_texts" / Path(encoder or "default").name
    for table, labels in LABELS.items():
        found = [
            tracks.remembered(
                runs / f"{table}-{seed}.json", partial(accuracy, data, table, seed, encoder)
            )
            for seed in seeds
        ]
        yield {
            "Texts": table,
            "Labels a class": labels,
            "Accuracy": f"{np.mean(found):.1%}",
            "Each seed": ", ".join(f"{value:.1%}" for value in found),
            "Published": f"{PUBLISHED[table]:.1%}",
        }


def compared(data, name):
    """Ridge regression on a sample, since encoding whole tables with each encoder takes hours.

    The rate is that of texts that were not cached, so start with an empty cache.
    """
    encoder, record, seconds, count = TextEncoder(name).fit(), {"Encoder": name}, 0, 0
    for table, size in COMPARED.items():
        rows = pd.read_parquet(data / "texts" / f"{table}.parquet").sample(frac=1, random_state=0)
        rows = rows.groupby("target").head(size).reset_index(drop=True)
        started = time.process_time()
        X, y, scores = encoder.transform(rows.text), rows.target.to_numpy(str), []
        seconds, count = seconds + time.process_time() - started, count + len(X)
        X = normalize(X - X.mean(axis=0))
        for draw in range(DRAWS):
            known = rows.index.isin(
                rows.groupby("target").sample(LABELS[table], random_state=draw).index
            )
            scores.append(RidgeClassifier(0.5).fit(X[known], y[known]).score(X[~known], y[~known]))
        record[table] = f"{np.mean(scores):.1%}"
    return record | {"Texts a second": f"{count / seconds:.0f}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--encoder")
    parser.add_argument("--compare", nargs="+", metavar="NAME")
    options = parser.parse_args()
    if options.compare:
        records = [compared(options.data, name) for name in options.compare]
    else:
        records = list(marks(options.data, options.seeds, options.encoder))
    print(markdown(list(records[0]), [record.values() for record in records]))


if __name__ == "__main__":
    main()
