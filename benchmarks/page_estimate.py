"""How near the labelling page's running estimate is to its quick model's test accuracy.

    python benchmarks/page_estimate.py TABLE.parquet... [--seed 1] [--write]

Each table has a column `target` of classes, which answers for the user. `--write` puts the result
in the manual.
"""

import argparse

import numpy as np
import pandas as pd
from pages import fill, markdown

from blindfit.labelling.advice import Adviser, Question
from blindfit.model.choosing import points_of
from blindfit.tables.frames import as_frame
from blindfit.tables.kinds import infer_schema

POOL, TEST, COUNTS = 2000, 1000, (30, 100, 300)


def follow(path, seed):
    """At each count of labels: the test accuracy, and the estimate with its ends."""
    table = pd.read_parquet(path).sample(frac=1, random_state=seed)[: POOL + TEST]
    y, frame = table.pop("target").astype(str).to_numpy(object), as_frame(table)
    schema, _ = infer_schema(frame, np.ones(len(y), bool))
    test, pool = np.split(points_of(schema.encode(frame), schema.level_counts), [len(y) // 3])
    adviser, labels = Adviser(pool), {}
    while len(labels) <= COUNTS[-1]:
        question = Question("classification", labels, [], [], None)
        advice = adviser.advise(question)
        if len(labels) in COUNTS:
            estimate = adviser.progress(question, advice.learned, 0)[0][-1][1]
            codes = advice.learned.model.predict(test).argmax(axis=1)
            truth = np.mean(np.array(advice.learned.names)[codes] == y[: len(test)])
            yield truth, estimate.value, estimate.low, estimate.high
        step = 3 if len(labels) < 30 else 10 if len(labels) < 100 else 20
        labels |= {row: y[len(test) + row] for row in advice.queue[:step]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    results = np.array([list(follow(path, options.seed)) for path in options.tables])
    rows = []
    for count, (truth, value, low, high) in zip(COUNTS, results.transpose(1, 2, 0), strict=True):
        miss, held = value - truth, np.sum((low <= truth) & (truth <= high))
        ends = f"{miss.min():+.2f} to {miss.max():+.2f}"
        rows.append([count, f"{np.abs(miss).mean():.3f}", ends, f"{held} of {len(truth)}"])
    header = ["Labels", "Mean miss", "Estimate minus test accuracy", "The interval holds it"]
    print(table := markdown(header, rows))
    if options.write:
        fill("labelling.md", {"estimate": table})


if __name__ == "__main__":
    main()
