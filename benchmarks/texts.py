"""Accuracy from raw texts with the default encoder: classes, tags, new kinds and the export."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path
from timeit import timeit
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

import blindfit
from benchmarks import release
from benchmarks.harness import SEEDS, Split, error, error_of, fitted, remembered, table_with_means
from benchmarks.manual import markdown

SETS = ("trec", "customer_reviews", "ag_news", "sst2", "banking77")
SETFIT_LABELS, KNOWN_INTENTS, FALSE_ALARMS = 8, 20, 0.05


def text_split(run, table, seed, labels=None):
    """That of `few_labels`. With `labels`, so many rows of each class are labelled instead."""
    path = run.data / ("texts" if table in SETS else "tagged") / f"{table}.parquet"
    rows = Split(*run.protocol.few_labels(path, seed))  # The protocol's own cannot be pickled.
    if labels is None:
        return rows
    X, y = run.protocol._shuffled(path, seed)
    spare = y.drop(rows.y_test.index)
    known = spare.groupby(spare).head(labels).index
    return rows._replace(X=X.loc[known], y=y[known], unlabeled=X.loc[spare.index.difference(known)])


def text_model(rows, seed, **options):
    return fitted(rows, seed, encoders={"text": blindfit.TextEncoder()}, n_jobs=1, **options)


def text_fit(run, table, seed, labels=None):
    """The split, and its model, which tracks share."""
    rows, encoders = text_split(run, table, seed, labels), {"text": blindfit.TextEncoder()}
    return rows, blindfit.load(run.model_file(f"{table}-{labels}", rows, seed, encoders=encoders))


def text_error(rows, seed):
    return error_of(text_model(rows, seed), rows)


def against_release(run, table, seed):
    rows, model = text_fit(run, table, seed)
    then = partial(release.call, release.sources(run)[1], text_error, rows, seed)
    path = run.runs / "peers" / f"release-{table}-{seed}.json"
    return {"Error": error_of(model, rows), "Release 0.1's": remembered(path, then)}


def raw_texts(run, tables=(), seeds=SEEDS):
    """The error with 300 labels, against that of release 0.1."""
    found = run.each("raw_texts", partial(against_release, run), tables or SETS, seeds)
    found = found.groupby("table", sort=False).mean()
    found["Ratio"] = found.Error / found["Release 0.1's"]
    formats = {"Error": ".3f", "Release 0.1's": ".3f", "Ratio": ".2f"}
    run.publish("benchmarks.md", "raw_texts", table_with_means(found, formats, ["Ratio"]))


def setfit_result(rows, seed):
    """With the library's defaults, and the prompt that the encoder's card asks for."""
    import torch
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("medium")  # Twice as quick, where the CPU has bfloat16.
    encoder = blindfit.TextEncoder().fit().encoder_
    texts, tests = ((encoder.prompt + X.text).tolist() for X in (rows.X, rows.X_test))
    classes, codes = np.unique(rows.y, return_inverse=True)
    model = SetFitModel.from_pretrained(encoder.name, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        options = TrainingArguments(folder, seed=seed, save_strategy="no", report_to="none")
        started = time.process_time()
        Trainer(model, options, Dataset.from_dict({"text": texts, "label": codes})).train()
        seconds = time.process_time() - started
    return error(rows.y_test, classes[model.predict(tests, as_numpy=True)]), seconds


def against_setfit(run, table, seed):
    rows, model = text_fit(run, table, seed, SETFIT_LABELS)
    path = run.runs / "peers" / f"setfit-{table}-{seed}.json"
    theirs, seconds = remembered(path, partial(setfit_result, rows, seed))
    return {"Error": error_of(model, rows), "SetFit's": theirs, "SetFit's seconds": seconds}


def fit_seconds(run, table, seed):
    """Those of a fit on cached vectors, and of encoding its rows at the pace of 256 of them."""
    rows, encoder = text_split(run, table, seed, SETFIT_LABELS), blindfit.TextEncoder().fit()
    clock = partial(timeit, timer=time.process_time, number=1)
    fitting = clock(partial(text_model, rows, seed))
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, BLINDFIT_CACHE=folder):
        pace = clock(partial(encoder.transform, rows.unlabeled[:256])) / 256
    return fitting + pace * (len(rows.X) + len(rows.unlabeled))


def setfit(run, tables=(), seeds=SEEDS):
    """The error with eight labels a class, against SetFit's on the same encoder."""
    found = run.each("setfit", partial(against_setfit, run), tables or SETS[:3], seeds)
    found = found.groupby("table", sort=False).mean()
    found["Ratio"] = found.Error / found["SetFit's"]
    found["Seconds"] = [
        run.remembered(f"setfit/{table}-seconds", fit_seconds, run, table, seeds[0])
        for table in found.index
    ]
    formats = {"Error": ".3f", "SetFit's": ".3f", "Ratio": ".2f"}
    formats |= {"Seconds": ".0f", "SetFit's seconds": ".0f"}
    run.publish("benchmarks.md", "setfit", table_with_means(found, formats, ["Ratio"]))


def one_against_rest(X, y, X_test, seed):
    """Logistic regression for one tag. C and the threshold are tuned on held-out predictions."""
    best, folds = -1, StratifiedKFold(int(np.clip(y.sum(), 2, 5)), shuffle=True, random_state=seed)
    for C in (0.001, 0.01, 0.1, 1):
        model = LogisticRegression(C=C, max_iter=300)
        chances = cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]
        precision, recall, cuts = precision_recall_curve(y, chances)
        f1 = (2 * precision * recall / (precision + recall + 1e-12))[:-1]
        if f1.max() > best:
            best, cut, chosen = f1.max(), cuts[f1.argmax()], model
    return chosen.fit(X, y).predict_proba(X_test)[:, 1] >= cut


def tag_scores(run, table, seed):
    rows = text_split(run, table, seed)
    known, truth = (y.str.replace(" ", "").str.get_dummies(";") for y in (rows.y, rows.y_test))
    model = text_model(rows, seed, tags=";")
    tags = model.predict(rows.X_test)
    ours = [[name in own for name in truth] for own in tags]
    encoder = blindfit.TextEncoder().fit()
    scaler = StandardScaler().fit(encoder.transform(pd.concat([rows.X, rows.unlabeled])))
    X, X_test = (scaler.transform(encoder.transform(X)) for X in (rows.X, rows.X_test))
    theirs = np.transpose([one_against_rest(X, known[name], X_test, seed) for name in truth])
    return {
        "blindfit": f1_score(truth, ours, average="macro"),
        "Its own estimate": model.estimate_.value,
        "Logistic regression": f1_score(truth, theirs, average="macro"),
    }


def publish_seeds(run, name, found, how):
    found = found.drop(columns="table").set_index("seed")
    found.loc["**mean**"] = found.mean()
    lines = [(seed, *(format(cell, how) for cell in cells)) for seed, cells in found.iterrows()]
    run.publish("benchmarks.md", name, markdown(["Seed", *found], lines))


def tags(run, seeds=SEEDS):
    """Macro F1 on go_emotions with 300 labels, against logistic regression for each tag."""
    found = run.each("tags", partial(tag_scores, run), ["go_emotions"], seeds)
    publish_seeds(run, "tags", found, ".3f")


def flagged_shares(run, labels, table, seed):
    """Neither the labels nor the pool hold an intent that is unseen."""
    from blindfit.model.prediction import answer  # Not above, where the release would need it.

    rows = text_split(run, table, seed, labels)
    y = run.protocol._shuffled(run.data / "texts" / f"{table}.parquet", seed)[1]
    known = y.isin(np.random.default_rng(seed).permutation(np.unique(y))[:KNOWN_INTENTS])
    X, y, pool = (part[known[part.index]] for part in rows[:3])
    model = text_model(rows._replace(X=X, y=y, unlabeled=pool), seed)
    is_new, flags = ~known[rows.X_test.index].to_numpy(), model.unfamiliar(rows.X_test)
    queries = (lambda p: p.chunk.remoteness), (lambda p: -p.outputs.max(axis=1))
    ours, theirs = (
        np.mean(found[is_new] > np.quantile(found[~is_new], 1 - FALSE_ALARMS))
        for found in answer(model.fitted_, rows.X_test, *queries, warn=False)[0]
    )
    return {
        "Flagged": flags[is_new].mean(),
        "False alarms": flags[~is_new].mean(),
        "At 5% false alarms": ours,
        "By the least confidence, at 5%": theirs,
    }


def unseen_intents(run, seeds=SEEDS):
    """The rows of 57 unseen intents that `unfamiliar` flags, when 20 are known."""
    means = {
        labels: run.each(
            f"unseen_intents-{labels}", partial(flagged_shares, run, labels), ["banking77"], seeds
        )
        .drop(columns=["table", "seed"])
        .mean()
        for labels in (5, 15)
    }
    lines = [(labels, *(f"{share:.1%}" for share in own)) for labels, own in means.items()]
    run.publish("benchmarks.md", "unseen", markdown(["Labels a class", *means[5].index], lines))


def exported_difference(run, table, count):
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    rows, model = text_fit(run, table, 0)
    X = rows.X_test[:count]
    with tempfile.TemporaryDirectory() as folder:
        blindfit.export_onnx(model, Path(folder, "model"))
        tokenizer = Tokenizer.from_file(f"{folder}/model/tokenizer.json")
        session = InferenceSession(f"{folder}/model/model.onnx")
    found = tokenizer.encode_batch(X.text.tolist())
    feed = {
        "input_ids": [t.ids for t in found],
        "attention_mask": [t.attention_mask for t in found],
    }
    labels, probabilities = session.run(["label", "probabilities"], feed)
    apart = np.abs(probabilities - model.predict_proba(X)).max()
    return int((labels != model.predict(X)).sum()), f"{apart:.1e}"


def text_export(run, count=200):
    """The exported model against `predict`, on test rows."""
    lines = [
        (
            table,
            count,
            *run.remembered(f"text_export/{table}", exported_difference, run, table, count),
        )
        for table in ("trec", "ag_news", "banking77")
    ]
    header = ("Table", "Texts", "Labels that differ", "Largest difference of a probability")
    run.publish("benchmarks.md", "text_export", markdown(header, lines))
