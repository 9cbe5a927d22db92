"""A user's job, done with the installed blindfit in the current folder. `check.py` runs it."""

import io
import json
import os
import platform
import re
import runpy
import shlex
import subprocess
import sys
import sysconfig
import warnings
from contextlib import redirect_stderr, redirect_stdout
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_breast_cancer

import blindfit
import blindfit.cli

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / "tests" / "stored" / "release_1"


def command(*arguments):
    """Run in this process, which has loaded the libraries already."""
    printed = io.StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            blindfit.cli.main(arguments)
    except SystemExit as ending:
        assert not ending.code, f"blindfit {arguments[0]} failed:\n{printed.getvalue()}"


def stored_models_load_save_and_predict():
    rows = pd.read_csv(ROOT / "tests" / "stored" / "rows.csv")
    for name in ("every_operation", "classifier"):
        path = ROOT / "tests" / "stored" / f"{name}.blindfit"
        wanted = json.loads(path.with_suffix(".json").read_text())["results"]["predict_proba"]
        blindfit.load(path).save("again.blindfit")
        found = blindfit.load("again.blindfit").predict_proba(rows)
        np.testing.assert_allclose(found, wanted, atol=1e-6)


def the_installed_command_predicts_a_csv_file():
    program = Path(sysconfig.get_path("scripts")) / "blindfit"
    model, rows = RELEASE / "command_amount.blindfit", RELEASE / "new.csv"
    subprocess.run([program, "predict", model, rows, "-o", "found.csv"], check=True)
    wanted = pd.read_csv(RELEASE / "command_amount.csv").amount
    np.testing.assert_allclose(pd.read_csv("found.csv").amount, wanted, rtol=1e-5)


def the_readme_runs():
    text, namespace = (ROOT / "README.md").read_text("utf-8"), {"print": lambda *_: None}
    for language, code in re.findall(r"^```(python|console)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(code, namespace)
        else:
            for line in re.findall(r"^\$ blindfit (.*)", code.replace("\\\n", ""), re.M):
                command(*shlex.split(line))
    labels = load_breast_cancer().target
    assert (pd.read_csv("predictions.csv").label == labels).mean() > 0.9


def a_frame_is_fitted_saved_loaded_and_predicted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=200), "town": rng.choice(["Bern", "Zürich"], 200)})
    X["day"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, 200), "D")
    y = X["size"] + (X.town == "Bern") + (X.day - X.day.min()).dt.days / 300
    options = {"preset": "fast", "candidates": ["linear", "lightgbm", "nets"], "random_state": 0}
    model = blindfit.BlindfitRegressor(**options).fit(X[:100], y[:100])
    statuses = model.leaderboard_.status
    assert not statuses.str.startswith("failed").any(), list(statuses)
    model.save("frame.blindfit")
    np.testing.assert_array_equal(blindfit.load("frame.blindfit").predict(X), model.predict(X))
    assert model.score(X[100:], y[100:]) > 0.9


def the_other_formats_and_commands_run():
    for suffix in ("xlsx", "parquet"):
        command("transform", "train.csv", "--target=label", "-o", f"ranked.{suffix}")
        fit = ["--target=label", "--candidates=linear,lightgbm", "-o", "ranked.blindfit"]
        command("fit", f"ranked.{suffix}", *fit)
    command("report", "model.blindfit", "--data", "train.csv", "-o", "report.html")
    command("export", "model.blindfit", "-o", "model.onnx")
    command("tune", "train.csv", "--target=label", "--n-trials=2", "--max-epochs=3", "-o", "t.json")
    for recipe, short in (("romaszko", "filter_iterations=5"), ("jahrer", "autoencoder_epochs=2")):
        fit = ["--target=label", f"--recipe={recipe}", f"--set={short}", "--set=max_epochs=3"]
        command("fit", "train.csv", *fit, "--cv=2", "-o", f"{recipe}.blindfit")
    command("demo", "--digits", "--preset=fast", "--time-limit=5")


def texts_and_pictures_are_learned():
    makers = runpy.run_path(str(ROOT / "tests" / "tiny_encoders.py"))
    os.environ["BLINDFIT_CACHE"] = "cache"
    for i in range(12):
        Image.new("L", (8, 8), 200 * (i % 2) + i).save(f"{i}.png")
    X = pd.DataFrame({"text": ["good", "bad"] * 6, "image": [f"{i}.png" for i in range(12)]})
    for name, kind in {"text": blindfit.TextEncoder, "image": blindfit.ImageEncoder}.items():
        encoders = {name: kind(makers[f"save_{name}_encoder"](Path(name)))}
        model = blindfit.BlindfitClassifier(candidates=["linear"], encoders=encoders)
        model.fit(X[[name]], X.text).save("encoded.blindfit")
        assert blindfit.load("encoded.blindfit").score(X, X.text) == 1


def the_default_text_encoder_learns_and_exports():
    os.environ["BLINDFIT_CACHE"] = "cache"
    texts = [f"My {thing} {fate}" for thing in "abcdef" for fate in ("never came", "is broken")]
    pd.DataFrame({"text": texts, "topic": ["late", "damage"] * 6}).to_csv("texts.csv", index=False)
    command("fit", "texts.csv", "--text=text", "--target=topic", "-o", "texts.blindfit")
    command("export", "texts.blindfit", "-o", "texts/")
    assert blindfit.load("texts.blindfit").predict(["The sofa never came"]) == ["late"]


def main():
    assert ROOT / "src" not in Path(blindfit.__file__).parents, "This is not the installed copy."
    warnings.simplefilter("ignore", blindfit.BlindfitWarning)
    has_torch = "--torch" in sys.argv
    assert bool(find_spec("torch")) == has_torch, "Only `encoders` and `gpu` may bring PyTorch."
    steps = [
        stored_models_load_save_and_predict,
        the_installed_command_predicts_a_csv_file,
        the_readme_runs,
        a_frame_is_fitted_saved_loaded_and_predicted,
        the_other_formats_and_commands_run,
        *[the_default_text_encoder_learns_and_exports] * bool(find_spec("onnxruntime")),
        *[texts_and_pictures_are_learned] * has_torch,
    ]
    shown = ["numpy", "pandas", "polars", "scikit-learn", *["torch"] * has_torch]
    print(f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in shown), sep=", ")
    for step in steps:
        step()
        print(f"ok: {step.__name__.replace('_', ' ')}", flush=True)


if __name__ == "__main__":
    main()
