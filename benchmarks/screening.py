"""Finding a rare class: the rows read against ASReview's, and when `may_stop` says yes.

ASReview and buscarpy need the `peers` extra.
"""

import math

import numpy as np
import pandas as pd

import blindfit
from benchmarks.harness import SEEDS, geometric_mean, remembered
from benchmarks.manual import markdown

REVIEWS = ("adhd", "nudging", "software_reviews", "triptans")
THINNED = ("ag_news", "banking77", "customer_reviews", "sst2", "trec")
RECALL, CONFIDENCE, STEP = 0.95, 0.95, 10
THINNED_POSITIVES, THINNED_NEGATIVES = 40, 1160


def texts_and_truth(run, table):
    """A review as it is. Of other texts a sample, in which the first class by name is rare."""
    if table in REVIEWS:
        frame = pd.read_parquet(run.data / "screening" / f"{table}.parquet")
        return frame.drop(columns="target"), (frame.target == "yes").to_numpy()
    frame = pd.read_parquet(run.data / "texts" / f"{table}.parquet").sample(frac=1, random_state=0)
    sought = frame.target == frame.target.min()
    frame = pd.concat([frame[sought][:THINNED_POSITIVES], frame[~sought][:THINNED_NEGATIVES]])
    frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    return frame[["text"]], (frame.target == frame.target.min()).to_numpy()


def one_of_each_class(truth, seed):
    rng = np.random.default_rng(seed)
    return [int(rng.choice(np.flatnonzero(rows))) for rows in (truth, ~truth)]


def wanted(truth):
    return math.ceil(RECALL * truth.sum())


def share_read(truth, order):
    """Until `RECALL` of the positives were found."""
    return float(np.flatnonzero(truth[order])[wanted(truth) - 1] + 1) / len(truth)


def asreview_share(X, truth, seed):
    """With its default model. It takes a title and an abstract."""
    from asreview import ActiveLearningCycle
    from asreview.models.models import get_ai_config

    cycle = ActiveLearningCycle.from_meta(get_ai_config()["value"])
    papers = X.rename(columns={"text": "abstract"}).reindex(columns=["title", "abstract"])
    features, order = cycle.transform(papers.astype(object)), one_of_each_class(truth, seed)
    while truth[order].sum() < wanted(truth):
        unread = np.setdiff1d(np.arange(len(truth)), order)
        cycle.fit(features[order], truth[order].astype(int))
        order += unread[cycle.rank(features[unread])[:STEP]].tolist()
    return share_read(truth, order)


def buscarpy_stops(read, n_rows):
    from buscarpy import calculate_h0

    return calculate_h0(read.astype(int), n_rows, RECALL) < 1 - CONFIDENCE


def screened(X, truth, seed):
    """One job, until the positives are found and `may_stop` has said yes."""
    encoders = {name: blindfit.TextEncoder() for name in X}
    session = blindfit.Session(
        X, classes=["yes", "no"], encoders=encoders, find="yes", random_state=seed
    )
    rows, order, stop, peer_was_sooner = one_of_each_class(truth, seed), [], None, False
    while True:
        session.label(rows, np.where(truth[rows], "yes", "no").tolist())
        order += rows
        if stop is None and session.may_stop(recall=RECALL, confidence=CONFIDENCE):
            stop = len(order)
        if stop is None:
            peer_was_sooner |= bool(buscarpy_stops(truth[order], len(truth)))
        elif truth[order].sum() >= wanted(truth):
            break
        rows = [int(row) for row in session.suggest(STEP)]
    return {
        "blindfit": share_read(truth, order),
        "stop": stop / len(truth),
        "recall": float(truth[order[:stop]].sum() / truth.sum()),
        "later": peer_was_sooner,
    }


def both(run, table, seed):
    X, truth = texts_and_truth(run, table)
    path = run.runs / "peers" / "screening" / f"{table}-{seed}.json"
    peer = remembered(path, lambda: asreview_share(X, truth, seed))
    sizes = {"rows": len(truth), "positives": int(truth.sum())}
    return screened(X, truth, seed) | sizes | {"asreview": peer}


def results_table(runs):
    lines, ratios = [], []
    for table, own in runs.groupby("table", sort=False):
        mean = own.mean(numeric_only=True)
        ratios.append(mean.blindfit / mean.asreview)
        sizes = [table, f"{mean.positives:.0f} of {mean.rows:,.0f}"]
        reading = [f"{mean.blindfit:.1%}", f"{mean.asreview:.1%}", f"{ratios[-1]:.2f}"]
        lines.append([*sizes, *reading, f"{mean.stop:.0%}", *stops(own)])
    overall = ["**All**", "", "", "", f"**{geometric_mean(ratios):.2f}**", "", *stops(runs)]
    header = ["Texts", "Positives", "Read to find 95%", "ASReview", "Ratio", "Stops after"]
    return markdown([*header, "Recall met", "Later than buscarpy"], [*lines, overall])


def stops(runs):
    return [
        f"{count} of {len(runs)}" for count in ((runs.recall >= RECALL).sum(), runs.later.sum())
    ]


def screening(run, seeds=SEEDS, tables=()):
    """From one row of each class, ten rows a step. Both tools start from the same two rows."""
    for name, group in (("screening", REVIEWS), ("screening_others", THINNED)):
        if chosen := [table for table in group if table in (tables or group)]:
            runs = run.each("screening", lambda *job: both(run, *job), chosen, seeds)
            run.publish("benchmarks.md", name, results_table(runs))
