"""Labelling through `Session`: whether its estimates hold, and what its random rows cost."""

from dataclasses import asdict
from unittest.mock import patch

import numpy as np
import pandas as pd

import blindfit
from benchmarks.harness import error, geometric_mean, is_regression, row_losses
from benchmarks.manual import markdown
from blindfit.labelling.job import RANDOM_EVERY

COUNTS, BATCH, TABLE_ROWS = (60, 120, 300), 20, 2500
# The share of the labels that are replaced, among the test rows too.
LABELS = {"true": 0.0, "noisy": 0.15, "useless": 0.9}
OTHER_ARMS = ("chosen", "random")
TITLES = {"true": "True labels", "noisy": "15% wrong", "useless": "90% shuffled"}


def rows_and_labels(run, table, seed, kind):
    """The table to label, its labels, and the test rows with theirs."""
    rows = run.split("ordinary", table, seed)
    X = pd.concat([rows.X, rows.unlabeled])[:TABLE_ROWS]
    y = run.protocol._shuffled(run.source(table), seed)[1].to_numpy()
    rng = np.random.default_rng([seed, 1])
    others = rng.permutation(y)
    if kind == "noisy" and not is_regression(y):
        classes, codes = np.unique(y, return_inverse=True)
        others = classes[(codes + rng.integers(1, len(classes), len(y))) % len(classes)]
    y = np.where(rng.random(len(y)) < LABELS[kind], others, y)
    return X, y[X.index], rows.X_test, y[rows.X_test.index]


def labelled(X, y, seed, counts, at_random=False):
    """The session, as it reaches each count of labels."""
    session = blindfit.Session(X, random_state=seed)
    for count in range(BATCH, max(counts) + 1, BATCH):
        rows = session.suggest(BATCH, at_random=at_random)
        session.label(rows, y[rows])
        if count in counts:
            yield count, session


def score(y, predicted):
    return error(y, predicted) if is_regression(y) else 1 - row_losses(y, predicted).mean()


def quick_score(session, y):
    """On all the table's rows, each predicted without its label. No public name gives this."""
    if (learned := session._job.learned()) is None:
        return np.nan
    outputs = learned.opinions(np.arange(len(y)))
    if is_regression(y):
        return score(y, outputs[:, 0])
    return np.mean(np.array(learned.names)[outputs.argmax(axis=1)] == y.astype(str))


def running(run, table, seed, kind):
    X, y, *_ = rows_and_labels(run, table, seed, kind)
    return [
        asdict(session.estimate()) | {"count": count, "truth": quick_score(session, y)}
        for count, session in labelled(X, y, seed, COUNTS)
    ]


def finished(run, table, seed, kind, arm, counts):
    X, y, X_test, y_test = rows_and_labels(run, table, seed, kind)
    records = []
    every = 10**9 if arm == "chosen" else RANDOM_EVERY
    with patch("blindfit.labelling.job.RANDOM_EVERY", every):
        for count, session in labelled(X, y, seed, counts, at_random=arm == "random"):
            before, seen = session.estimate(), pd.Series(session.y).dropna()
            if seen.nunique() < 2:  # No model can be fitted, and the one class is the answer.
                constant = np.full(len(y_test), seen.iloc[0])
                records.append(asdict(before) | {"count": count, "error": error(y_test, constant)})
                continue
            model = session.finish(preset="fast", n_jobs=1)
            predicted = model.predict(X_test)
            records.append(
                asdict(session.estimate())
                | {"count": count, "truth": score(y_test, predicted)}
                | {"error": error(y_test, predicted), "before": [before.low, before.high]}
            )
    return records


def coverage_table(records):
    rated = records.dropna(subset=["truth", "value"])
    rated = rated.assign(held=rated.truth.between(rated.low, rated.high))
    cells = []
    for (kind, count), group in rated.groupby(["kind", "count"], sort=False):
        classes, amounts = group[group.metric == "accuracy"], group[group.metric != "accuracy"]
        cells.append(
            [
                TITLES[kind],
                count,
                f"**{group.held.mean():.1%}** of {len(group)}",
                *(f"{part.held.sum()} of {len(part)}" for part in (classes, amounts)),
                f"{(classes.value - classes.truth).mean():+.3f}",
                f"{(classes.high - classes.low).mean():.2f}",
            ]
        )
    header = ["Labels", "How many", "The interval holds", "Classes", "Amounts"]
    return markdown([*header, "Accuracy: mean miss", "Mean width"], cells)


def all_tables(run):
    return [*run.tables("ordinary"), *run.tables("embeddings")]


def session_estimate(run, seeds=(0, 1, 2, 3), tables=()):
    """`Session.estimate()` against the true score of the quick model that it describes."""
    records = pd.DataFrame(
        record | {"kind": kind}
        for seed in seeds
        for kind in LABELS
        for table in tables or all_tables(run)
        for record in run.remembered(
            f"session/{table}-{seed}-{kind}", running, run, table, seed, kind
        )
    )
    run.publish("benchmarks.md", "session_estimate", coverage_table(records))


def session_finish(run, seeds=(0,), tables=(), counts=COUNTS, labels=("true",)):
    """The finished model's estimate, and its error beside chosen rows alone or random rows alone.

    Amounts are only ever drawn at random, so the errors are compared on the tables of classes.
    """

    def fits(table, seed, kind, arm):
        name = f"session/{table}-{seed}-{kind}-{arm}-{'-'.join(map(str, counts))}"
        records = run.remembered(name, finished, run, table, seed, kind, arm, counts)
        return [record | {"table": table, "kind": kind, "arm": arm} for record in records]

    records = []
    for seed in seeds:
        for kind in labels:
            for table in tables or all_tables(run):
                records += fits(table, seed, kind, "mixed")
                if kind == "true" and records[-1]["metric"] == "accuracy":
                    records += fits(table, seed, kind, "chosen") + fits(table, seed, kind, "random")
    records = pd.DataFrame(records)
    run.publish("benchmarks.md", "session_finish", coverage_table(records[records.arm == "mixed"]))
    if "true" not in labels:
        return
    compared = records[(records.kind == "true") & (records.metric == "accuracy")]
    # One test row in a thousand keeps a table without errors from deciding the mean.
    errors = compared.pivot_table("error", "table", ["count", "arm"]).clip(lower=0.001)
    cells = [
        [count]
        + [f"{geometric_mean(errors[count].mixed / errors[count][arm]):.3f}" for arm in OTHER_ARMS]
        for count in counts
    ]
    header = [
        "Labels",
        "Error over that with chosen rows alone",
        "Over that with random rows alone",
    ]
    run.publish("benchmarks.md", "session_price", markdown(header, cells))
