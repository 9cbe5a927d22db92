"""What the classes' names and hints are worth, on raw texts with the default encoder."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import blindfit
from benchmarks.harness import SEEDS, error, error_of, fitted, table_with_means
from benchmarks.manual import markdown
from benchmarks.texts import SETS, text_split

HINTED_LABELS, TAUGHT_ROWS = 3, 1000


def descriptions(run, table, rows):
    listed = pd.read_csv(run.data / "texts" / "classes.csv").query("table == @table")
    bare = {name: name.replace("_", " ") for name in sorted(rows.y_test.unique())}
    return dict(zip(listed["class"], listed.description, strict=True)) or bare


def model_of(rows, seed, **known):
    if not len(rows.y):
        rows = rows._replace(
            X=rows.unlabeled, y=pd.Series(None, rows.unlabeled.index, object), unlabeled=None
        )
    return fitted(rows, seed, encoders={"text": blindfit.TextEncoder()}, n_jobs=1, **known)


def nearest_description(rows, classes):
    """With whichever of the encoder's two prompts for the descriptions does better."""
    vectors, errors = blindfit.TextEncoder().fit_transform(rows.X_test.text), []
    for prompt in ("query: ", "passage: "):
        described = blindfit.TextEncoder(prompt=prompt).fit_transform(list(classes.values()))
        errors.append(
            error(rows.y_test, np.array(list(classes))[(vectors @ described.T).argmax(1)])
        )
    return min(errors)


def with_names(run, table, seed):
    splits = {labels: text_split(run, table, seed, labels) for labels in (0, 1, 5)}
    classes = descriptions(run, table, splits[0])
    wrong = dict(zip(np.roll(list(classes), 1).tolist(), classes.values(), strict=True))
    found = {"Nearest": nearest_description(splits[0], classes)}
    for labels, rows in splits.items():
        found[f"{labels}, named"] = error_of(model_of(rows, seed, classes=classes), rows)
        if labels:
            found[f"{labels}, alone"] = error_of(model_of(rows, seed), rows)
    return found | {"5, misnamed": error_of(model_of(rows, seed, classes=wrong), rows)}


def names(run, tables=(), seeds=SEEDS):
    """The error with the classes' descriptions, beside no label, one or five for each class."""
    found = run.each("names", partial(with_names, run), tables or SETS, seeds)
    found = found.groupby("table", sort=False).mean()
    ratios = {
        "No labels: error": found["0, named"],
        "Over the nearest description's": found["0, named"] / found.Nearest,
        "One label: over no names": found["1, named"] / found["1, alone"],
        "Five labels: over no names": found["5, named"] / found["5, alone"],
        "Five labels, wrong names: over no names": found["5, misnamed"] / found["5, alone"],
    }
    formats = dict.fromkeys(ratios, ".2f") | {"No labels: error": ".3f"}
    text = table_with_means(pd.DataFrame(ratios), formats, list(ratios)[1:])
    run.publish("benchmarks.md", "names", text)


def with_hints(run, table, seed):
    """The hint is naive Bayes on word counts. The rows that it learned from are then set aside."""
    rows = text_split(run, table, seed, HINTED_LABELS)
    truth = pd.read_parquet(run.data / "texts" / f"{table}.parquet").set_index("text").target
    taught, pool = rows.unlabeled[:TAUGHT_ROWS], rows.unlabeled[TAUGHT_ROWS:]
    teacher = make_pipeline(CountVectorizer(), MultinomialNB(alpha=0.3))
    teacher.fit(taught.text, truth[~truth.index.duplicated()][taught.text])
    rows, rng = rows._replace(unlabeled=pool), np.random.default_rng(seed)
    makers = {"Words": teacher.predict, "Random": lambda t: rng.choice(teacher.classes_, len(t))}
    found = {"None": error_of(model_of(rows, seed), rows)}
    for name, make in makers.items():
        parts = {part: getattr(rows, part) for part in ("X", "unlabeled", "X_test")}
        hinted = rows._replace(**{part: X.assign(hint=make(X.text)) for part, X in parts.items()})
        model = model_of(hinted, seed, hints=["hint"])
        found |= {name: error_of(model, hinted), f"{name}, absent": error_of(model, rows)}
    return found | {"Hint": error(rows.y_test, teacher.predict(rows.X_test.text))}


def with_real_hints(run, table, seed):
    rows = run.protocol.sixty(run.data / "hinted" / f"{table}.parquet", seed)
    bare = rows._replace(**{p: getattr(rows, p)[["text"]] for p in ("X", "unlabeled", "X_test")})
    model, every = model_of(rows, seed, hints=["hint"]), pd.concat([rows.X, rows.unlabeled])
    unlabelled = rows._replace(y=rows.y[:0], unlabeled=every)
    named = model_of(unlabelled, seed, hints=["hint"], classes=sorted(rows.y.unique()))
    on_hints = model_of(bare._replace(X=every[["text"]], y=every.hint, unlabeled=None), seed)
    return {
        "The hints themselves; a blank counts as wrong": error(
            rows.y_test, rows.X_test.hint.to_numpy()
        ),
        "60 labels and the hints; new rows have hints": error_of(model, rows),
        "No labels, the names and the hints; new rows have hints": error_of(named, rows),
        "60 labels and the hints; new rows have none": error_of(model, bare),
        "The hints taken for labels; new rows have none": error_of(on_hints, bare),
        "60 labels alone": error_of(model_of(bare, seed), bare),
    }


def hints(run, tables=(), seeds=SEEDS):
    """The error with a language model's hints, with a word-count model's, and with random ones."""
    real = run.each("real_hints", partial(with_real_hints, run), ["movie_reviews"], seeds)
    lines = [
        (name, f"{own:.3f}") for name, own in real.drop(columns=["table", "seed"]).mean().items()
    ]
    run.publish("benchmarks.md", "real_hints", markdown(("Fitted on", "Error"), lines))
    found = run.each("hints", partial(with_hints, run), tables or SETS, seeds)
    found = found.groupby("table", sort=False).mean()
    errors = {"Error without hints": found["None"], "The hint's own error": found.Hint}
    ratios = {
        "With the hint": found.Words / found["None"],
        "The same, on rows that lack it": found["Words, absent"] / found["None"],
        "With a random hint": found.Random / found["None"],
    }
    formats = dict.fromkeys(errors, ".3f") | dict.fromkeys(ratios, ".2f")
    run.publish(
        "benchmarks.md", "hints", table_with_means(pd.DataFrame(errors | ratios), formats, ratios)
    )
