"""How the files here were written, by commit b0a9972. Never run it over them."""

import json
import os
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd

import blindfit
from blindfit.studies import save_candidate

HERE = Path(__file__).parent
SMALL = {"preset": "fast", "cv": 2, "random_state": 0, "n_jobs": 1}
TUNING = {"max_epochs": 3, "n_trials": 3, "cv": 2, "random_state": 0, "n_jobs": 1}
TARGETS = ["label", "amount", "flag"]
METHODS = ["predict", "predict_proba", "predict_set", "predict_interval", "unfamiliar"]
TEXTS = {
    "billing": "I was charged twice for {}|The invoice for {} is wrong|Refund me for {}, please",
    "delivery": "Where is {}?|The courier lost {}|I have waited three weeks for {}",
}
GOODS = ["the lamp", "my boots", "a kettle", "two chairs", "the café table", "my tent"]


def table(n, seed):
    rng = np.random.default_rng(seed)
    cluster = np.arange(n) % 3
    X = pd.DataFrame(rng.normal(size=(n, 2)) + 3 * np.eye(3)[cluster, :2], columns=["size", "hue"])
    X = X.round(3).assign(town=rng.choice(["Zürich", "Bern", "St. Gallen"], n))
    amount = (X["size"] - X.hue + (X.town == "Bern") + 0.3 * rng.normal(size=n)).round(2)
    X.loc[3::17, "hue"] = np.nan
    flag = np.where(np.arange(n) % 21 == 0, "yes", "no")
    return X.assign(label=np.array(["a", "b", "007"])[cluster], amount=amount, flag=flag)


def tickets():
    rows = [
        (text.format(good), topic)
        for good in GOODS
        for topic, texts in TEXTS.items()
        for text in texts.split("|")
    ]
    return pd.DataFrame(rows, columns=["message", "topic"])


def vectors(n, seed):
    centres = np.random.default_rng(0).normal(size=(3, 100))
    rows = centres[np.arange(n) % 3] + 3 * np.random.default_rng(seed).normal(size=(n, 100))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("f4")


def new_rows(name):
    """The rows on which a model's results are recorded."""
    if name == "vectors":
        return np.load(HERE / "vectors.npy")
    if name == "texts":
        return pd.read_parquet(HERE / "tickets.parquet")[["message"]][24:]
    return pd.read_parquet(HERE / "new.parquet").drop(columns=TARGETS)


def results(model, rows):
    """All that a model answers, as JSON data."""
    if hasattr(model, "targets_"):
        each = {name: results(one, rows) for name, one in model.targets_.items()}
        return {"predict": np.asarray(model.predict(rows)).tolist(), "targets": each}
    found = {m: getattr(model, m)(rows).tolist() for m in METHODS if hasattr(model, m)}
    estimate = model.estimate_
    found["estimate"] = [estimate.metric, estimate.value, estimate.low, estimate.high]
    found["oof"] = np.nan_to_num(model.oof_predictions_, nan=-1)[:40].tolist()
    found["leaderboard"] = model.leaderboard_[["candidate", "weight"]].to_numpy().tolist()
    found["notices"] = list(model.summary_.notices)
    found["stores_rows"] = model.summary_.stores_rows
    if hasattr(model, "decision_"):
        found["decision"] = [model.decision_.threshold, model.decision_.recall.value]
    if model.summary_.agreement is not None:
        found["agreement"] = model.summary_.agreement.value
    return found


def models():
    rows = pd.read_parquet(HERE / "train.parquet")
    X, few = rows.drop(columns=TARGETS), {"candidates": ["linear", "scaled_kernel"], **SMALL}
    Classifier, Regressor = blindfit.BlindfitClassifier, blindfit.BlindfitRegressor
    two = Classifier(**few).fit(X[:60], rows.label[:60] == "a", X_unlabeled=X[60:])
    classes = Classifier(**few).fit(X[:60], rows.label[:60], X_unlabeled=X[60:])
    texts, unit = pd.read_parquet(HERE / "tickets.parquet")[:24], vectors(130, 1)
    reader = Classifier(encoders={"message": blindfit.TextEncoder()}, **SMALL)
    made = {
        "classes": classes,
        "number": Regressor(**few).fit(X[:60], rows.amount[:60]),
        "several": Classifier(**few).fit(
            X[:60], rows[["label", "amount"]][:60].assign(amount=rows.amount[:60] > 0)
        ),
        "several_numbers": Regressor(**few).fit(
            X[:60], rows[["amount"]][:60].assign(square=rows.amount[:60] ** 2)
        ),
        "rule": two.with_class_shares({True: 0.2}).decide(recall=0.8),
        "distilled": classes.distill(X[100:], validation=(X[60:100], rows.label[60:100]), n_jobs=1),
        "handful": Classifier(**SMALL).fit(X[:12], rows.label[:12], X_unlabeled=X[12:]),
        "rare": Classifier(**SMALL).fit(X[:130], rows.flag[:130], X_unlabeled=X[130:]),
        "vectors": Classifier(**SMALL).fit(unit[:30], np.arange(30) % 3, X_unlabeled=unit[30:]),
        "texts": reader.fit(texts[["message"]], texts.topic),
    }
    for name, model in made.items():
        model.save(HERE / f"{name}.blindfit")
        found = results(blindfit.load(HERE / f"{name}.blindfit"), new_rows(name))
        (HERE / f"{name}.json").write_text(json.dumps(found) + "\n")


def study():
    rows = pd.read_parquet(HERE / "train.parquet")[:60]
    X = rows.drop(columns=TARGETS)
    best = blindfit.tune(X, rows.label, storage=HERE / "tune.study", **TUNING)
    save_candidate(best, HERE / "tune.json")


def sheets():
    """Each is filled in with the true labels, which `sheets.json` lists by row."""
    import openpyxl

    rows = pd.read_parquet(HERE / "train.parquet")[:40]
    pool = rows.drop(columns=TARGETS)
    pool.insert(0, "sample", [f"{i:03}" for i in range(40)])
    pool.to_csv(HERE / "pool.csv", index=False)
    truth, wanted = rows.label.replace("007", "c"), {}
    for name, flag in [("by_id.csv", "--id"), ("by_row.csv", "--drop"), ("by_row.xlsx", "--drop")]:
        line = ["suggest", "pool.csv", flag, "sample", "-n", "8", "-o", name]
        subprocess.run([sys.executable, "-m", "blindfit", *line], check=True)
        if name.endswith(".xlsx"):
            book = openpyxl.load_workbook(name)
            picked = [int(cells[1].value) - 1 for cells in book.active.iter_rows(min_row=2)]
            for line, row in enumerate(picked, 2):
                book.active.cell(line, 3).value = truth[row]
            book.save(name)
        else:
            sheet = pd.read_csv(name, dtype=str, keep_default_na=False)
            picked = sheet["sample"].astype(int).tolist()
            sheet.assign(label=truth[picked].to_numpy()).to_csv(name, index=False)
        wanted[name] = {row: truth[row] for row in picked}
    wanted["labels.csv"] = labels_file(rows.label)
    (HERE / "sheets.json").write_text(json.dumps(wanted) + "\n")


def labels_file(truth):
    line = ["label", "pool.csv", "--id", "sample", "-o", "labels.csv", "--no-browser"]
    server = subprocess.Popen([sys.executable, "-m", "blindfit", *line], stdout=subprocess.PIPE)
    address = server.stdout.readline().decode().strip().replace("/?", "/act?")
    given = {row: truth[row] for row in (5, 0, 7, 11, 20, 3)}
    for row, label in [*given.items(), (9, None)]:
        action = {"action": "label", "tab": "one", "row": row, "was": None, "label": label}
        body = json.dumps(action | {"is_new": True}).encode()
        while json.load(urllib.request.urlopen(address, body))["status"]["phase"] == "loading":
            time.sleep(0.2)
    server.terminate()
    server.wait()
    Path(".labels.csv.lock").unlink(missing_ok=True)
    return given


if __name__ == "__main__":
    if (HERE / "sheets.json").exists():
        sys.exit("These files stand for files in users' hands, and are never written again.")
    os.chdir(HERE)
    table(300, seed=0).to_parquet("train.parquet")
    table(12, seed=1).to_parquet("new.parquet")
    tickets().to_parquet("tickets.parquet")
    np.save("vectors.npy", vectors(6, 2))
    for step in (models, study, sheets):
        step()
